"""The survey of a Joomla site."""

from collections import defaultdict

from sqlalchemy import func, or_, select

from phpclaw_admin.caller import READ_UNPUBLISHED
from phpclaw_admin.sites.dates import date_text
from phpclaw_admin.sites.joomla_access import ROOT_ASSET, is_super_user, may
from phpclaw_admin.sites.joomla_tables import (
    assets,
    content,
    extensions,
    groups,
    json_object,
    memberships,
    users,
)
from phpclaw_admin.sites.reader import SiteReader
from phpclaw_admin.sites.secrets import WITHHELD
from phpclaw_admin.sites.secrets.values import scrub_content
from phpclaw_admin.sites.tables import site_table
from phpclaw_admin.tools.health.findings import Item, Sign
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
from phpclaw_admin.tools.joomla.visibility import ARTICLES, STATE_CODES, STATES, is_live
from phpclaw_admin.tools.wordpress.stored import as_int

_modules = site_table("modules", "id title content published")
_profiles = site_table("user_profiles", "user_id profile_key")
_styles = site_table("template_styles", "template client_id home")
_POWERS = {
    "core.admin": "do anything",
    "core.login.admin": "open the back end",
    "core.edit": "edit any article",
}
_CONFIGURATION = {
    "live_site": "The site address", "robots": "The rule for search engines", "sitename": "The site name",
    "offline": "Offline mode", "debug": "Debugging", "offset": "The time zone",
}  # fmt: skip
_USER_OPTIONS = "index.php?option=com_config&view=component&component=com_users"
#: As Joomla installs them.
_REGISTERED, _ADMINISTRATOR, _GUEST = 2, 7, 9


def _powers_by_group(db: SiteReader) -> dict[int, tuple[str, list[str]]]:
    """Each group's title, and what it can do by its own rules and those of the groups above it."""
    rules = json_object(db.scalar(select(assets.c.rules).where(assets.c.name == ROOT_ASSET)))
    tree, found = db.rows(select(groups)), {}
    for group in tree:
        line = [str(other["id"]) for other in tree if other["lft"] <= group["lft"] <= other["rgt"]]
        can = []
        for action, word in _POWERS.items():
            rule = rules.get(action)
            verdicts = (
                [rule[key] in (1, "1") for key in line if key in rule] if isinstance(rule, dict) else []
            )
            can += [word] if verdicts and all(verdicts) else []
        found[group["id"]] = group["title"], can
    return found


def _settings(survey: Survey) -> None:
    db = survey.context.db
    entries = {}
    for name, label in _CONFIGURATION.items():
        value = db.settings.get(name)
        if name in ("offline", "debug") and value is not None:
            value = "on" if value in (True, "1") else "off"
        entries[name] = Entry(label, None if value is None else str(value), name in ("live_site", "robots"))
    if "noindex" in (robots := entries["robots"].value or "").lower():
        item = Item("Robots", robots, link="index.php?option=com_config")
        survey.signs.append(
            Sign("search_engines", "warning", "Search engines are told not to index the site.", [item])
        )
    if db.has_table("template_styles"):
        default = select(_styles.c.template).where(_styles.c.client_id == 0, _styles.c.home == "1")
        entries["template"] = Entry("The template", db.scalar(default))
    survey.record("settings", entries | _registration(survey), whole=False)


def _registration(survey: Survey) -> dict[str, Entry]:
    db = survey.context.db
    stored = db.scalar(
        select(extensions.c.params).where(
            extensions.c.type == "component", extensions.c.element == "com_users"
        )
    )
    # A snapshot keeps no extension's settings.
    if stored is None or stored == WITHHELD or (db.spec.snapshot_at and not json_object(stored)):
        survey.gaps.append("registration settings")
        return {}
    params, powers = json_object(stored), _powers_by_group(db)
    is_open = str(params.get("allowUserRegistration", "0")) not in ("0", "", "False", "None")
    group, can = powers.get(as_int(params.get("new_usertype", _REGISTERED)), (None, []))
    if group and can:
        items = [
            Item("Allow User Registration", "Yes" if is_open else "No", link=_USER_OPTIONS),
            Item("New User Registration Group", f"{group}, which can: {', '.join(can)}", link=_USER_OPTIONS),
        ]
        survey.signs.append(registration_sign(group, items, is_open=is_open))
    guests, can = powers.get(as_int(params.get("guest_usergroup", _GUEST)), (None, []))
    if can:
        summary = f"Every visitor is in the group {guests}, which can {', '.join(can)}."
        survey.signs.append(
            Sign(
                "role:guest", "problem", summary, [Item("Guest User Group", str(guests), link=_USER_OPTIONS)]
            )
        )
    return {
        "users_can_register": Entry("Open registration", "on" if is_open else "off", True),
        "default_role": Entry("The group of new accounts", group, True),
    }


def _roles(survey: Survey) -> None:
    powers = _powers_by_group(survey.context.db)
    if any(can for _, can in powers.values()):
        entries = {
            str(key): Entry(title, ", ".join(can) or "nothing special", bool(can))
            for key, (title, can) in powers.items()
        }
        survey.record("roles", entries)


def _accounts(survey: Survey) -> None:
    """In Joomla's tools a login is personal data and a name is not, so accounts go by their names."""
    db = survey.context.db
    listed = select(*users.c["id", "name", "registerDate"], is_super_user(db).label("is_super"))
    rows = db.rows(listed.where(may(db, "core.login.admin")).order_by(users.c.id.desc()).limit(MOST_ACCOUNTS))
    if not rows or len(rows) == MOST_ACCOUNTS:
        survey.gaps.append("some accounts" if rows else "accounts")
    if not rows:
        return
    held = defaultdict(list)
    titles = select(memberships.c.user_id, groups.c.title).where(
        memberships.c.group_id == groups.c.id, memberships.c.user_id.in_([row["id"] for row in rows])
    )
    for row in db.rows(titles):
        held[row["user_id"]].append(row["title"])
    entries, powers = {}, _powers_by_group(db)
    # An Administrator can install code, and so is one step from being a Super User.
    commanding = {title for key, (title, _) in powers.items() if key == _ADMINISTRATOR}
    for row in rows:
        key, made, titled = str(row["id"]), date_text(row["registerDate"]) or "", sorted(held[row["id"]])
        is_admin = bool(row["is_super"]) or not commanding.isdisjoint(titled)
        entries[key] = Entry(row["name"], ", ".join(titled), is_admin, made)
        if is_admin:
            link = f"index.php?option=com_users&task=user.edit&id={key}"
            survey.administrators[key] = Administrator(
                Item(row["name"], f"{', '.join(titled)}; registered on", made, link, is_account=True)
            )
    newest = db.scalar(select(func.max(users.c.id)))
    survey.record("users", entries, whole=len(rows) < MOST_ACCOUNTS, newest=int(newest))


def _tokens(survey: Survey) -> None:
    db = survey.context.db
    if (staff := survey.state.get("users")) is None or not db.has_table("user_profiles"):
        return
    holders = select(_profiles.c.user_id).where(
        _profiles.c.profile_key == "joomlatoken.token", _profiles.c.user_id.in_(list(map(int, staff.entries)))
    )
    keys = (str(row["user_id"]) for row in db.rows(holders))
    survey.record(
        "passwords",
        {f"{key}:token": Entry(staff.entries[key].label, "API token", True) for key in keys},
        whole=staff.whole,
    )


def _emails(survey: Survey) -> None:
    db, staff = survey.context.db, survey.state["users"].entries if "users" in survey.state else {}
    admins = [int(key) for key, entry in staff.items() if entry.guarded]
    rows = db.rows(select(users.c.id, users.c.email).where(users.c.id.in_(admins))) if admins else ()
    entries = {str(row["id"]): Entry(staff[str(row["id"])].label, row["email"], True) for row in rows}
    sender = db.settings.get("mailfrom")
    survey.record(
        "emails", entries | {"site": Entry("the site's sender", str(sender) if sender else None, True)}
    )


def _extensions(survey: Survey) -> None:
    wanted = ("name", "type", "element", "folder", "client_id", "enabled", "locked", "manifest_cache")
    # One that is only discovered is not installed.
    rows = survey.context.db.rows(
        select(*extensions.c[wanted]).where(func.coalesce(extensions.c.state, 0) != -1)
    )
    installed, enabled = {}, {}
    for row in rows:
        key = f"{row['type']}/{row['folder']}/{row['element']}/{row['client_id']}"
        enabled[key] = Entry(row["name"], "enabled" if row["enabled"] else "disabled")
        # Joomla's own come and go with its version.
        if not row["locked"]:
            version = json_object(row["manifest_cache"]).get("version")
            installed[key] = Entry(row["name"], str(version) if version else None)
    if rows:
        survey.record("extensions", installed)
        survey.record("enabled", enabled)


def _articles(survey: Survey) -> None:
    context = survey.context
    ids = select(content.c.id).where(
        content.c.state != STATES["trashed"],
        or_(has_markup(content.c.introtext), has_markup(content.c.fulltext)),
    )
    wanted = ("id", "title", "state", "modified", "introtext", "fulltext")
    rows = select(*content.c[wanted], is_live(context).label("is_live")).select_from(ARTICLES)
    for row in survey.texts(ids, rows, "articles"):
        place = Item(
            scrub_content(row["title"]),
            f"article {row['id']}, {STATE_CODES.get(str(row['state']), 'unpublished')}",
            date_text(row["modified"]) or "",
            f"index.php?option=com_content&task=article.edit&id={row['id']}",
            requires="" if row["is_live"] else READ_UNPUBLISHED,
        )
        survey.scan(f"{row['introtext'] or ''}{row['fulltext'] or ''}", place, [host_of(context.profile.url)])


def _custom_modules(survey: Survey) -> None:
    ids = select(_modules.c.id).where(
        _modules.c.published != STATES["trashed"], has_markup(_modules.c.content)
    )
    for row in survey.texts(ids, select(_modules), "modules"):
        place = Item(
            scrub_content(row["title"]),
            f"module {row['id']}",
            link=f"index.php?option=com_modules&task=module.edit&id={row['id']}",
            requires="" if row["published"] == STATES["published"] else READ_UNPUBLISHED,
        )
        survey.scan(row["content"], place, [host_of(survey.context.profile.url)])


PROBES: list[tuple[str, Probe]] = [
    ("versions", read_versions),
    ("settings", _settings),
    ("groups", _roles),
    ("accounts", _accounts),
    ("API tokens", _tokens),
    ("email addresses", _emails),
    ("", _extensions),
]
SCANS: list[tuple[str, Probe]] = [("articles", _articles), ("modules", _custom_modules)]
