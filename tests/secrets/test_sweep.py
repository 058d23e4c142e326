"""No tool, mode, column or query reveals a secret of a site, whether the real CMS or our generator wrote it.

The calls are found from the tools' declarations, so a new tool or argument is swept without being named.
"""

import re
from itertools import product

import pytest

from phpclaw_admin.sites.reader import SiteReader
from phpclaw_admin.sites.sqlguard.errors import BlockedIdentifierError
from phpclaw_admin.sites.sqlguard.guard import rewrite
from phpclaw_admin.tools.params import Choice, Flag
from phpclaw_admin.tools.results import to_json
from tests.support.site_tools import SITE_TOOLS
from tests.support.sites import toolbox_on

SITES = ["shop-hpos", "shop-legacy", "joomla-mysql", "joomla-pgsql", "made-hpos", "made-joomla-pgsql"]
SITES += ["shop-hpos+connector", "joomla-pgsql+connector"]
MOST_PAGES = 15


@pytest.fixture(scope="module", params=SITES)
def site(request, shared_site):
    return shared_site(request.param)


def secrets_of(site):
    """An administrator may read a private post."""
    if site.name.startswith("made-"):
        return site.made.secrets
    return [
        secret["value"] for secret in site.truth["secrets"] if "private post" not in secret.get("where", "")
    ]


def leaks(site, text):
    return [secret for secret in secrets_of(site) if to_json(secret)[1:-1] in text or secret in text]


def variations(tool):
    """Each example, flag and choice. A listing asks for every column, a full page at a time."""
    params = {param.name: param for param in tool.params}
    widest = {}
    if "columns" in params:
        widest["columns"] = [column.name for column in tool.columns]
    for name in {"limit", "posts_per_page", "lines"} & params.keys():
        widest[name] = params[name].maximum
    yield from (example.arguments for example in tool.examples)
    yield widest
    includes = {name: True for name in params if name.startswith(("include_", "with_"))}
    yield widest | includes
    for param in params.values():
        if isinstance(param, Flag):
            yield widest | {param.name: True}
        elif isinstance(param, Choice) and not param.name.startswith("order"):
            yield from (widest | includes | {param.name: value} for value in param.values)


def targeted_calls(site, tool):
    """The calls that need a name from the site."""
    if tool.name == "wp_option":
        names = site.sql(f"SELECT option_name FROM {site.spec.prefix}options").splitlines()
        yield from ({"option_name": name} for name in names)
        yield from ({"search": letter, "include_values": True, "limit": 200} for letter in "ae_")
    if tool.name == "wp_query":
        types = site.sql(f"SELECT DISTINCT post_type FROM {site.spec.prefix}posts").splitlines()
        for kind, status in product(types, ("any", "trash")):
            yield {"post_type": kind, "post_status": status, "columns": ["*"], "posts_per_page": 50}
    if tool.name == "wp_comments":
        yield {"type": "order_note", "columns": ["*"], "limit": 50}


def pages(toolbox, tool, arguments):
    for _ in range(MOST_PAGES):
        outcome = toolbox.run(tool.name, arguments)
        yield outcome
        meta = outcome.envelope["meta"]
        if meta.get("next_offset"):
            arguments = arguments | {"offset": meta["next_offset"]}
        elif meta.get("next_page"):
            arguments = arguments | {"paged": meta["next_page"]}
        else:
            return


def test_no_tool_reveals_a_secret(site):
    toolbox = toolbox_on(site.spec, SITE_TOOLS)
    assert len(toolbox.available()) >= 6
    for tool in toolbox.available():
        calls = {
            to_json(arguments): arguments for arguments in (*variations(tool), *targeted_calls(site, tool))
        }
        for arguments in calls.values():
            for outcome in pages(toolbox, tool, arguments):
                assert outcome.error_code not in ("TOOL_FAILED", "DATABASE_ERROR"), (tool.name, arguments)
                assert leaks(site, to_json(outcome.envelope) + str(outcome.evidence)) == [], (
                    tool.name,
                    arguments,
                )


def guarded_rows(db, statement):
    """Every row, before the toolbox's last scrubbing, which HEX() or a predicate would get past."""
    try:
        return db.run_sql(rewrite(statement, db, 10**6).sql, 10**6)[1]
    except BlockedIdentifierError:
        return []


def test_no_query_reveals_a_secret(site):
    is_postgresql = site.spec.dialect == "postgresql"
    quoted = '"{}"' if is_postgresql else "`{}`"
    as_text = "CAST({} AS TEXT)" if is_postgresql else "{}"
    in_hex = "encode(convert_to({}, 'UTF8'), 'hex')" if is_postgresql else "LOWER(HEX({}))"
    stored = set()
    with SiteReader(site.spec) as db:
        for table in db.catalog():
            everything = f"SELECT * FROM {table.name}"
            held = leaks(site, str(db.run_sql(everything, 10**6)[1]))
            stored.update(held)
            assert leaks(site, str(guarded_rows(db, everything))) == [], table.name
            texts = [
                column.name for column in table.columns if re.search("char|text|blob|bytea", column.type)
            ]
            cells = [in_hex.format(as_text.format(quoted.format(name))) for name in texts]
            hexes = [secret.encode().hex() for secret in held[:40] or secrets_of(site)[:1]]
            # Column by column where there are secrets, so that one refusal does not end the search.
            for cell in cells if held else [f"CONCAT_WS(' ', '', {', '.join(cells or ['1'])})"]:
                source = f"FROM {table.name}"
                encoded = str(guarded_rows(db, f"SELECT {cell} {source}"))
                assert not any(secret in encoded for secret in hexes), (source, cell)
                guesses = " OR ".join(f"{cell} LIKE '%{secret}%'" for secret in hexes)
                assert guarded_rows(db, f"SELECT 1 {source} WHERE {guesses}") == [], (source, cell)
    assert len(stored) > 20, "without the guard, the sweep should find the secrets"


def test_a_salt_kept_in_an_option_is_not_found_in_any_way(fresh_site):
    site, salt = fresh_site("made-hpos"), "pepper-and-NaCl-0451"
    site.sql(f"REPLACE INTO wp_options (option_name, option_value) VALUES ('auth_salt', '{salt}')")
    toolbox = toolbox_on(site.spec, SITE_TOOLS)
    for name, arguments in [
        ("wp_option", {"option_name": "auth_salt"}),
        ("wp_option", {"option_name": "AUTH_SALT "}),
        ("wp_option", {"option_name": "àuth_sàlt"}),
        ("wp_option", {"search": "auth", "include_values": True}),
        ("db_query", {"sql": "SELECT option_value FROM wp_options WHERE option_name LIKE 'auth_s%'"}),
    ]:
        assert salt not in to_json(toolbox.run(name, arguments).envelope)
