"""The survey of a WordPress site."""

from collections.abc import Mapping
from datetime import UTC, datetime

from sqlalchemy import ColumnElement, func, or_, select

from phpclaw_admin.caller import EVERY, READ_PERSONAL_DATA, READ_UNPUBLISHED
from phpclaw_admin.plurals import counted
from phpclaw_admin.sites.dates import date_text
from phpclaw_admin.sites.expressions import contains, resembles
from phpclaw_admin.sites.phpvalues import php_array
from phpclaw_admin.sites.reader import SiteReader
from phpclaw_admin.sites.secrets import WITHHELD, known
from phpclaw_admin.sites.secrets.places import Place, Places
from phpclaw_admin.sites.secrets.rows import shown_post_text
from phpclaw_admin.sites.secrets.text import cut_tokens
from phpclaw_admin.sites.wordpress_tables import options, posts, usermeta, users
from phpclaw_admin.tools.health.findings import Item, Sign, digest
from phpclaw_admin.tools.health.markup import host_of
from phpclaw_admin.tools.health.survey import (
    MOST_ACCOUNTS,
    Administrator,
    Probe,
    Survey,
    has_markup,
    read_versions,
    registration_sign,
)
from phpclaw_admin.tools.history import Entry
from phpclaw_admin.tools.woocommerce.order_store import ORDER
from phpclaw_admin.tools.woocommerce.shop import Shop
from phpclaw_admin.tools.woocommerce.tables import customers
from phpclaw_admin.tools.wordpress.inventory import plugin_inventory
from phpclaw_admin.tools.wordpress.registry import public_post_types
from phpclaw_admin.tools.wordpress.roles import (
    administrators_among,
    capabilities_key,
    registered_roles,
    roles_in,
)
from phpclaw_admin.tools.wordpress.stored import (
    active_plugins,
    as_int,
    load_meta,
    network_array,
    option,
    option_array,
)
from phpclaw_admin.tools.wordpress.updates import last_update_check

#: With any of these, an account can take the site over or read its customers.
_POWERS = {
    "manage_options": "change settings", "install_plugins": "install plugins", "edit_plugins": "edit code",
    "edit_themes": "edit themes", "promote_users": "promote users", "edit_users": "edit users",
    "unfiltered_html": "post scripts", "manage_woocommerce": "run the shop",
    "edit_others_posts": "edit any post",
}  # fmt: skip
#: The roles that strangers are given.
_VISITORS = ("subscriber", "customer")
_SETTINGS = {
    "siteurl": "The WordPress address", "home": "The site address", "users_can_register": "Open registration",
    "default_role": "The role of new accounts", "blog_public": "Search engine access",
    "blogname": "The site title", "stylesheet": "The theme", "permalink_structure": "The permalink structure",
    "timezone_string": "The time zone", "show_on_front": "What the front page shows",
    "default_comment_status": "Commenting on new posts", "comment_moderation": "Comment moderation",
    "woocommerce_currency": "The shop's currency", "woocommerce_calc_taxes": "Tax calculation",
    "woocommerce_coming_soon": "The shop's coming-soon mode", "woocommerce_manage_stock": "Stock management",
    "woocommerce_enable_guest_checkout": "Guest checkout",
}  # fmt: skip
_GUARDED = ("siteurl", "home", "users_can_register", "default_role", "blog_public")
_SWITCHES = ("users_can_register", "blog_public", "comment_moderation")
_SHIPPING = ("flat_rate", "free_shipping", "local_", "international_delivery", "pickup_location")
#: Where a gateway keeps who is paid. None of them is a secret, and only a digest is kept.
_PAYEES = ("email", "receiver_email", "merchant_email", "merchant_id", "publishable_key")
_NO_CONTENT = ("revision", "oembed_cache", "customize_changeset", "scheduled-action", *known.ORDER_TYPES)


def _readable(db: SiteReader, *names: str) -> dict[str, str]:
    places = Places(db.spec)
    if places.hides_table("options") or places.adds_column("options", "option_value"):
        return {}
    stored = db.options(*(name for name in names if places.option(name) is not Place.SECRET))
    return {name: value for name, value in stored.items() if value != WITHHELD}


def _powers_by_role(db: SiteReader) -> dict[str, list[str]]:
    stored = option_array(db, f"{db.prefix}user_roles")
    if not stored:
        return {"administrator": ["change settings"], "editor": ["edit any post"]}
    granted = {str(slug): php_array(php_array(facts).get("capabilities")) for slug, facts in stored.items()}
    return {slug: [word for name, word in _POWERS.items() if has.get(name)] for slug, has in granted.items()}


def _is_on(stored: str | None) -> bool:
    """As PHP reads it."""
    return stored not in (None, "", "0")


def _settings(survey: Survey) -> None:
    db = survey.context.db
    values = _readable(db, *_SETTINGS)
    shown = values | {name: "on" if _is_on(values[name]) else "off" for name in _SWITCHES if name in values}
    entries = {name: Entry(label, shown.get(name), name in _GUARDED) for name, label in _SETTINGS.items()}
    survey.record("settings", entries)
    if not values.keys() >= {"siteurl", "home"} or not Places(db.spec).added.isdisjoint(_GUARDED):
        survey.gaps.append("some settings")
    _registration(survey, values)
    if shown.get("blog_public") == "off":
        item = Item("Search engine visibility", "Discouraged", link="options-reading.php")
        survey.signs.append(
            Sign("search_engines", "warning", "Search engines are told not to index the site.", [item])
        )
    # A constant in wp-config.php overrides the option.
    home, core = (
        host_of(str(db.settings.get(f"WP_{name.upper()}") or values.get(name, ""))).removeprefix("www.")
        for name in ("home", "siteurl")
    )
    if home and core and not (f".{home}".endswith(f".{core}") or core.endswith(f".{home}")):
        items = [
            Item(_SETTINGS[name], host, link="options-general.php")
            for name, host in (("home", home), ("siteurl", core))
        ]
        summary = f"The site address is on {home}, but the WordPress address is on {core}."
        survey.signs.append(Sign(f"address:{home}:{core}", "warning", summary, items))


def _registration(survey: Survey, values: Mapping[str, str]) -> None:
    db, role = survey.context.db, values.get("default_role", "")
    is_open = _is_on(values.get("users_can_register"))
    if "multisite" in db.profile.features:
        is_open = db.network_options("registration").get("registration") in ("user", "all")
    if powers := _powers_by_role(db).get(role):
        items = [
            Item("Anyone can register", "Yes" if is_open else "No", link="options-general.php"),
            Item("Default role", f"{role}, which can: {', '.join(powers)}", link="options-general.php"),
        ]
        survey.signs.append(registration_sign(role, items, is_open=is_open))


def _roles(survey: Survey) -> None:
    db = survey.context.db
    if not _readable(db, f"{db.prefix}user_roles") or not option_array(db, f"{db.prefix}user_roles"):
        return
    powers = _powers_by_role(db)
    survey.record(
        "roles",
        {slug: Entry(slug, ", ".join(can) or "nothing special", bool(can)) for slug, can in powers.items()},
    )
    for slug in filter(powers.get, _VISITORS):
        summary = f"Every {slug} has the powers of staff: the role can {', '.join(powers[slug])}."
        items = [Item(f"The role {slug}", f"Can {power}") for power in powers[slug]]
        survey.signs.append(Sign(f"role:{slug}:{len(items)}", "problem", summary, items))


def _accounts(survey: Survey) -> None:
    db = survey.context.db
    key, level = capabilities_key(db), f"{db.prefix}user_level"
    # A capability may also be given to a user directly, as an intruder's script may do.
    names = [*(slug for slug, can in _powers_by_role(db).items() if can), "manage_options"]
    holders = select(usermeta.c.user_id).where(
        usermeta.c.meta_key == key, or_(*(contains(usermeta.c.meta_value, f'"{name}"') for name in names))
    )
    network = [str(login) for login in network_array(db, "site_admins").values()]
    is_held: ColumnElement[bool] = users.c.ID.in_(holders)
    is_held = or_(is_held, users.c.user_login.in_(network)) if network else is_held
    listed = (
        select(*users.c["ID", "user_login", "user_registered"]).where(is_held).order_by(users.c.ID.desc())
    )
    accounts = {row["ID"]: row for row in db.rows(listed.limit(MOST_ACCOUNTS))}
    admins = administrators_among(db, accounts)
    # Every working site has one, so its tables are being restored or cannot be read.
    if not admins or len(accounts) == MOST_ACCOUNTS:
        survey.gaps.append("some accounts" if admins else "accounts")
    if not admins:
        return
    meta = load_meta(db, usermeta, accounts, [key, level])
    entries, orders = {}, _orders_by(survey, admins - {min(admins)})
    for user_id, row in accounts.items():
        roles, made = roles_in(meta[user_id].get(key), db), date_text(row["user_registered"]) or ""
        is_admin = user_id in admins
        by_role = any(registered_roles(db)[role].manages_options for role in roles)
        held = ", ".join(sorted(roles) + ["administrator (without the role)"] * (is_admin and not by_role))
        if is_admin or set(roles) & set(names):
            entries[str(user_id)] = Entry(row["user_login"], held, is_admin, made)
        if is_admin:
            link = f"user-edit.php?user_id={user_id}"
            item = Item(row["user_login"], f"{held}; registered on", made, link, is_account=True)
            # WordPress raises the level whenever it changes a role, and a query that forges one does not.
            is_forged = "administrator" in roles and meta[user_id].get(level) == "0"
            past = _past(roles, orders.get(user_id), is_forged, by_role or row["user_login"] in network)
            survey.administrators[str(user_id)] = Administrator(item, past, is_forged)
    newest = db.scalar(select(func.max(users.c.ID)))
    survey.record("users", entries, whole=len(accounts) < MOST_ACCOUNTS, newest=int(newest))


def _past(roles: list[str], orders: int | None, is_forged: bool, by_role: bool) -> str:
    reasons = {
        f"placed {counted(orders or 0, 'order')} as a customer": orders,
        "is on the shop's list of customers": orders == 0,
        f"also has the role {' and '.join(role for role in roles if role in _VISITORS)}": set(roles)
        & set(_VISITORS),
        "was given the role straight in the database": is_forged,
        "holds the power without the role": not by_role,
    }
    return " and ".join(reason for reason, holds in reasons.items() if holds)


def _orders_by(survey: Survey, user_ids: set[int]) -> dict[int, int]:
    """Of those who are customers."""
    context = survey.context
    may_read = not context.caller.tool_groups.isdisjoint((EVERY, "shop"))
    if not (user_ids and may_read and "woocommerce" in context.profile.features):
        return {}
    orders = Shop(context.db).orders()
    theirs = orders.having("customer_id", lambda value: value.in_(list(map(str, sorted(user_ids)))))
    buyers = (
        orders.select(orders["customer_id"].label("buyer")).where(orders.type == ORDER, theirs).subquery()
    )
    rows = context.db.rows(select(buyers.c.buyer, func.count().label("found")).group_by(buyers.c.buyer))
    listed = select(customers.c.user_id).where(customers.c.user_id.in_(sorted(user_ids)))
    known_to_shop = context.db.rows(listed) if context.db.has_table("wc_customer_lookup") else ()
    return {row["user_id"]: 0 for row in known_to_shop} | {as_int(row["buyer"]): row["found"] for row in rows}


def _passwords(survey: Survey) -> None:
    """Only that one exists, and since when. Even its name stays on the site."""
    if (staff := survey.state.get("users")) is None:
        return
    db, entries, is_whole = survey.context.db, {}, staff.whole
    held = load_meta(db, usermeta, map(int, staff.entries), ["_application_passwords"])
    for user_id, meta in held.items():
        stored = meta.get("_application_passwords", "")
        passwords = [php_array(each) for each in php_array(stored, db.encoding).values()]
        is_whole = is_whole and (bool(passwords) or stored in ("", "a:0:{}"))
        for password in passwords:
            made = datetime.fromtimestamp(min(max(as_int(password.get("created")), 0), 2**32), UTC)
            key = f"{user_id}:{digest([password.get('uuid'), password.get('created')])}"
            entries[key] = Entry(
                staff.entries[str(user_id)].label, "application password", True, str(date_text(made))
            )
    survey.record("passwords", entries, whole=is_whole)
    if not is_whole:
        survey.gaps.append("application passwords")


def _emails(survey: Survey) -> None:
    db, stored = survey.context.db, _readable(survey.context.db, "admin_email", "new_admin_email")
    staff = survey.state["users"].entries if "users" in survey.state else {}
    admins = [int(key) for key, entry in staff.items() if entry.guarded]
    rows = db.rows(select(users.c.ID, users.c.user_email).where(users.c.ID.in_(admins))) if admins else ()
    entries = {str(row["ID"]): Entry(staff[str(row["ID"])].label, row["user_email"], True) for row in rows}
    entries["site"] = Entry("the site's administrator", stored.get("admin_email"), True)
    survey.record("emails", entries)
    if (wanted := stored.get("new_admin_email")) and wanted != stored.get("admin_email", wanted):
        item = Item("Awaiting confirmation", wanted, link="options-general.php", requires=READ_PERSONAL_DATA)
        summary = "A change of the administrator email address is waiting to be confirmed."
        survey.signs.append(Sign(f"email:pending:{digest(wanted)}", "warning", summary, [item]))


def _plugins(survey: Survey) -> None:
    context = survey.context
    inventory, noted = plugin_inventory(context), last_update_check(context, "plugins")
    has_files = bool(context.site.folder or context.db.connector)
    if _readable(context.db, "active_plugins") and active_plugins(context) is not None:
        survey.record("active", {one.file: Entry(one.name, "") for one in inventory.plugins if one.active})
    # Where the files are usually read, what the database remembers of them may be out of date.
    unseen = set(inventory.unseen) if has_files else set()
    seen = [one for one in inventory.plugins if one.file not in unseen]
    if seen:
        entries = {
            one.file: Entry(one.name, None if one.file in unseen else one.version)
            for one in inventory.plugins
        }
        source = "files" if has_files else "database"
        survey.record("plugins", entries, whole=has_files or bool(noted.installed), source=source)


def _themes(survey: Survey) -> None:
    context = survey.context
    if not context.db.connector:
        installed = last_update_check(context, "themes").installed
        entries = {folder: Entry(folder, version) for folder, version in installed.items()}
    else:
        told = context.db.connector.inventory
        entries = {one.file: Entry(one.name, one.version) for one in (told.themes if told else ())}
    if entries:
        survey.record("themes", entries)


def _payments(survey: Survey) -> None:
    db = survey.context.db
    if "woocommerce" not in db.profile.features:
        return
    named = select(options.c.option_name).where(resembles(options.c.option_name, "woocommerce_%_settings"))
    names = [row["option_name"] for row in db.rows(named)]
    stored = _readable(db, *names, "woocommerce_gateway_order", "woocommerce_bacs_accounts")
    ordered = php_array(stored.get("woocommerce_gateway_order"), db.encoding)
    methods, payees = {}, {}
    parsed = {name: php_array(stored.get(name), db.encoding) for name in names}
    for name, settings in parsed.items():
        key = name.removeprefix("woocommerce_").removesuffix("_settings")
        is_gateway = "title" in settings or key in ordered or key == "woocommerce_payments"
        if not (is_gateway and "enabled" in settings) or key.startswith(_SHIPPING):
            continue
        in_test = "yes" in (settings.get("testmode"), settings.get("test_mode"), settings.get("sandbox"))
        state = ("in test mode" if in_test else "on") if settings["enabled"] == "yes" else "off"
        label = cut_tokens(str(settings.get("title") or key))
        methods[key] = Entry(label, state)
        paid = [settings.get(field) for field in _PAYEES]
        paid += [stored.get("woocommerce_bacs_accounts")] if key == "bacs" else []
        payees[key] = Entry(label, digest(paid) if any(paid) else None, True)
    survey.record("payments", methods, whole=all(parsed.values()))
    survey.record("payees", payees)


def _own_hosts(db: SiteReader) -> list[str]:
    return [host_of(db.profile.url), host_of(option(db, "home"))]


def _posts(survey: Survey) -> None:
    db = survey.context.db
    places, hosts, public = Places(db.spec), _own_hosts(db), public_post_types(db)
    ids = select(posts.c.ID).where(
        posts.c.post_type.not_in(_NO_CONTENT),
        posts.c.post_status.not_in(("trash", "auto-draft")),
        or_(has_markup(posts.c.post_content), has_markup(posts.c.post_excerpt)),
    )
    wanted = (
        "ID",
        "post_type",
        "post_status",
        "post_title",
        "post_content",
        "post_excerpt",
        "post_modified_gmt",
    )
    rows = select(*posts.c[wanted], (posts.c.post_password != "").label("locked"))
    for row in survey.texts(ids, rows, "posts"):
        kind, status = row["post_type"], row["post_status"]
        is_public = status == "publish" and kind in public and not row["locked"]
        place = Item(
            shown_post_text(places, kind, row["post_title"] or "", is_title=True)[:200] or "(no title)",
            f"{kind} {row['ID']}, {'published' if status == 'publish' else status}",
            date_text(row["post_modified_gmt"]) or "",
            f"post.php?post={row['ID']}&action=edit",
            requires="" if is_public else READ_UNPUBLISHED,
        )
        text = f"{row['post_excerpt'] or ''}{row['post_content'] or ''}"
        survey.scan(text, place, hosts, is_closed=bool(row["locked"]) or places.closes_type(kind))
    # An empty table may be half-way through a restore, so no script counts as gone.
    if not survey.traces and db.scalar(select(posts.c.ID).limit(1)) is None:
        survey.record("scripts", {}, whole=False)


def _options(survey: Survey) -> None:
    db = survey.context.db
    places, hosts = Places(db.spec), _own_hosts(db)
    # Transients cache other sites' feeds and embeds.
    ids = select(options.c.option_id).where(
        ~contains(options.c.option_name, "_transient_"), has_markup(options.c.option_value)
    )
    for row in survey.texts(ids, select(options.c.option_name, options.c.option_value), "options"):
        name = row["option_name"]
        if places.option(name) is not Place.SECRET:
            is_widget = name.startswith("widget_")
            place = Item(
                cut_tokens(name), "widget" if is_widget else "option", link="widgets.php" * is_widget
            )
            survey.scan(row["option_value"], place, hosts)


PROBES: list[tuple[str, Probe]] = [
    ("versions", read_versions),
    ("settings", _settings),
    ("roles", _roles),
    ("accounts", _accounts),
    ("application passwords", _passwords),
    ("email addresses", _emails),
    ("", _plugins),
    ("", _themes),
    ("", _payments),
]
SCANS: list[tuple[str, Probe]] = [("posts", _posts), ("widgets and options", _options)]
