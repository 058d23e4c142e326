"""No credential that a plugin keeps leaves by a tool or by SQL, or stays in a snapshot."""

import subprocess
from pathlib import Path

import pytest
from pymysql.converters import escape_str
from sqlalchemy import make_url

from phpclaw_admin.demo import wordpress_schema as wp
from phpclaw_admin.demo.words import Person
from phpclaw_admin.sites.discovery import SiteRequest, discover
from phpclaw_admin.sites.reader import SiteReader
from phpclaw_admin.tools.results import to_json
from tests.secrets import planted
from tests.secrets.test_sweep import guarded_rows, pages, variations
from tests.support.servers import program
from tests.support.site_tools import SITE_TOOLS
from tests.support.sites import LoadedSite, toolbox_on
from tests.support.wordpress_calls import YESTERDAY, BlankSite

#: So much of a credential counts as a leak, in any letter case.
PIECE = 12
#: SQL searches known content and prose whole, so these are cut only from what is shown and kept.
SEARCHED_WHOLE = {"link in a post", "order note", "menu parameter", "Flamingo", "support ticket"}


def leaks(text):
    text = text.lower()
    return {
        label
        for label, secret in planted.SECRETS.items()
        if any(secret[at : at + PIECE].lower() in text for at in range(max(len(secret) - PIECE, 0) + 1))
    }


def add_tables(site, tables):
    for name, row in tables.items():
        table, columns = site.spec.prefix + name, ", ".join(f"`{column}` TEXT" for column in row)
        site.sql(
            f"CREATE TABLE {table} (id INT PRIMARY KEY, {columns});"
            f"INSERT INTO {table} VALUES (1, {', '.join(map(escape_str, row.values()))})"
        )


@pytest.fixture(scope="module")
def wordpress(mariadb, tmp_path_factory):
    database, ann = mariadb.create_database(), Person("Ann", "Reader", "ann")
    blank = BlankSite(mariadb.url(database), tmp_path_factory.mktemp("planted"))
    blank.write_file("wp-config.php", "<?php define('DB_NAME', 'wp'); $table_prefix = 'wp_';")
    blank.write_file("wp-content/debug.log", "\n".join(planted.LOG))
    with blank.writing() as site:
        site.options |= planted.OPTIONS
        site.add_user(ann, "editor", YESTERDAY, planted.USER_META)
        page = site.add_post("page", "Home", YESTERDAY, meta=planted.POST_META)
        site.add_comment(page, ann, "Nice", YESTERDAY, meta=planted.COMMENT_META)
        for kind, title, content in planted.POSTS:
            post = site.add_post(kind, title, YESTERDAY, post_content=content)
            site.add_post(
                "revision", title, YESTERDAY, status="inherit", post_content=content, post_parent=post
            )
        for kind, content in planted.COMMENTS:
            site.add_comment(page, ann, content, YESTERDAY, comment_type=kind)
        site.rows.add(wp.SCHEDULED_ACTIONS, hook="acme", status="failed", args=planted.JOB_ARGUMENTS)
    loaded = LoadedSite("planted", blank.spec, mariadb, database)
    add_tables(loaded, planted.TABLES)
    return loaded


@pytest.fixture(scope="module")
def joomla(fresh_site):
    site = fresh_site("made-joomla-mysql")
    prefix = site.spec.prefix
    add_tables(site, planted.JOOMLA_TABLES)
    script = ["SET sql_mode = ''"]
    for table, column, value in planted.JOOMLA_CELLS:
        script.append(f"UPDATE {prefix}{table} SET {column} = {escape_str(value)} LIMIT 1")
    for name, value in planted.JOOMLA_FIELDS.items():
        script += [
            f"INSERT INTO {prefix}fields (context, name, state) VALUES ('com_content.article', '{name}', 1)",
            f"INSERT INTO {prefix}fields_values SELECT LAST_INSERT_ID(), id, '{value}' FROM {prefix}content",
        ]
    site.sql(";".join(script))
    return site


@pytest.fixture(params=["wordpress", "joomla"])
def site(request):
    return request.getfixturevalue(request.param)


def dump_of(site):
    options = ["--no-defaults", f"--socket={site.server.socket}", "-uroot"]
    return subprocess.check_output([program("mariadb-dump"), *options, site.database])


def named_calls(site, tool):
    if tool.name == "wp_option":
        yield from ({"option_name": name} for name in planted.OPTIONS if "_transient_acme" not in name)
        yield from ({"search": letter, "include_values": True, "limit": 200} for letter in "ae_")
    if tool.name == "wp_query":
        for kind in ("revision", *(kind for kind, *_ in planted.POSTS)):
            yield {"post_type": kind, "post_status": "any", "columns": ["*"]}
    if tool.name == "wp_comments":
        yield from ({"type": kind, "columns": ["*"]} for kind, _ in planted.COMMENTS)
    if tool.name in ("db_query", "joomla_database_query"):
        yield from ({"sql": f"SELECT * FROM {table}"} for table in site.sql("SHOW TABLES").split())


def test_every_credential_is_planted(wordpress, joomla):
    stored = (dump_of(wordpress) + dump_of(joomla)).decode(errors="replace") + "\n".join(planted.LOG)
    assert leaks(stored) == set(planted.SECRETS)


def test_none_leaves_by_a_tool(site):
    toolbox, found = toolbox_on(site.spec, SITE_TOOLS), {}
    for tool in toolbox.available():
        shown, named = [], list(named_calls(site, tool))
        for arguments in (*variations(tool), *named):
            for outcome in (
                pages(toolbox, tool, arguments)
                if "sql" not in arguments
                else [toolbox.run(tool.name, arguments)]
            ):
                expected = (None, "BLOCKED_OPTION", "BLOCKED_IDENTIFIER")
                assert outcome.error_code not in ("TOOL_FAILED", "DATABASE_ERROR"), (tool.name, arguments)
                assert arguments not in named or outcome.error_code in expected, outcome.envelope
                shown.append(to_json(outcome.envelope))
        found |= dict.fromkeys(leaks("".join(shown)), tool.name)
    assert not found, str(found)


def test_only_those_in_content_or_prose_are_there_for_a_query_to_test(site):
    with SiteReader(site.spec) as db:
        rows = [guarded_rows(db, f"SELECT * FROM {table.name}") for table in db.catalog()]
    found = leaks(str(rows)) - SEARCHED_WHOLE
    assert not found, str(found)


def test_none_is_in_a_snapshots_file(site, tmp_path):
    (tmp_path / "dump.sql").write_bytes(dump_of(site))
    spec = discover(SiteRequest("planted", dump=tmp_path / "dump.sql"), tmp_path)
    found = leaks(Path(make_url(spec.database_url).database).read_bytes().decode(errors="replace"))
    assert not found, str(found)
