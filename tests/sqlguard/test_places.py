"""Known content is read whole, a secret never, and an unknown place as far as it is harmless."""

import sqlite3
from contextlib import closing
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st
from sqlalchemy import func, select

from phpclaw_admin.sites import wordpress_tables as wp
from phpclaw_admin.sites.masking import masked_post_text
from phpclaw_admin.sites.reader import SiteReader
from phpclaw_admin.sites.secrets import WITHHELD
from phpclaw_admin.sites.secrets.forms import is_harmless
from phpclaw_admin.sites.secrets.masks import MaskWriter
from phpclaw_admin.sites.secrets.places import Place, Places
from phpclaw_admin.sites.spec import SiteSpec
from phpclaw_admin.sites.statements import literal
from phpclaw_admin.sites.survey import EntryError, Survey
from phpclaw_admin.tools.sql import TOOLS
from tests.support.sites import toolbox_on

MAPS_KEY = "AIza" + "Sy0aB1cD2eF3gH4iJ5kL6mN7oP8qR9sT0uV"
POSTS = [
    ("post", "Plain", "We were oldbrand once."),
    ("post", "Map", f"oldbrand is at <iframe src='https://maps.example/?key={MAPS_KEY}'> here"),
    ("post", "Call", "oldbrand meets at https://zoom.example/j/1?pwd=hunter2hunter today"),
    ("post", "Embed", 'oldbrand <blockquote data-secret="hunter2hunter">quoted</blockquote>'),
    ("post", "Link", "oldbrand /wp-admin/?action=x&_wpnonce=hunter2hunter link"),
    ("wpcode", "Mailer", "the login is ann and hunter2hunter"),
    ("widget_thing", "Thing", "<?php connect('ann', 'hunter2hunter');"),
    ("recipe", "Soup", "Boil the leeks. Our supplier's id is q8Zr4kLm0vB7xT2nW9pY4sD6."),
]
META = [
    *(("day_pass", "40"), ("day_pass", "60"), ("capacity", "12"), ("_price", "5"), ("venue", "Town Hall")),
    *[("_stripe_charge_captured", "yes")] * 25,
    *(("kennwort", "sommerregen"), ("notiz", "hunter2hunter"), ("layout", "<p>hunter2hunter</p>" * 1100)),
]
TABLES = {
    "options (option_name varchar(191), option_value text)": [("blogname", "Shop"), ("wpcf7", "x")],
    "posts (`ID` int, post_parent int, post_password varchar(255), post_type varchar(20), "
    "post_title text, post_content text)": [
        *((number, 0, "", *post) for number, post in enumerate(POSTS, 1)),
        (20, 6, "", "revision", "Mailer", "the login was ann and hunter2hunter"),
    ],
    "postmeta (meta_key varchar(255), meta_value text)": META,
    "comments (comment_type varchar(20), comment_content text)": [
        ("comment", "See WP2026x = great"),
        ("plugin_note", "Issued 9f86d081884c7d659a2feaa0c55ad015"),
    ],
    "users (user_email varchar(100), user_pass varchar(255))": [("ann@example.com", "hunter2hunter")],
    "snippets (name varchar(100), code text, active int)": [("CRM", "$api_key = 'hunter2hunter';", 1)],
    "mail_log (receiver varchar(200), message text)": [("ann@example.com", "Hi\nPassword: hunter2hunter")],
}


@pytest.fixture(scope="module", params=["site_server", "postgresql", "sqlite"])
def site(request, tmp_path_factory):
    dialect = request.param.replace("site_server", "mysql")
    script = ""
    for definition, rows in TABLES.items():
        values = ", ".join(f"({', '.join(literal(cell, dialect) for cell in row)})" for row in rows)
        script += f"CREATE TABLE wp_{definition}; INSERT INTO wp_{definition.split()[0]} VALUES {values};"
    if dialect == "sqlite":
        path = tmp_path_factory.mktemp("places") / "site.db"
        with closing(sqlite3.connect(path)) as connection:
            connection.executescript(script)
        return SiteSpec("site", "wordpress", f"sqlite:///{path}", "wp_")
    server = request.getfixturevalue(request.param)
    database = server.create_database()
    server.sql(script if dialect == "mysql" else script.replace("`", '"'), database)
    return SiteSpec("site", "wordpress", server.url(database), "wp_")


def ask(site, sql):
    """The rows, and what the result says was withheld."""
    envelope = toolbox_on(site, TOOLS).run("db_query", {"sql": sql}).envelope
    assert envelope["success"], envelope["error"]
    notes = [warning["message"] for warning in envelope["warnings"] if warning["code"] == "HIDDEN_DATA"]
    return [tuple(row.values()) for row in envelope["data"]["rows"]], "".join(notes)


def test_code_and_logs_in_a_plugins_table_are_withheld_and_named(site):
    rows, note = ask(site, "SELECT * FROM wp_snippets")
    assert (rows, "snippets.code" in note, "snippets.name" in note) == ([("CRM", WITHHELD, "1")], True, False)
    rows, note = ask(site, "SELECT * FROM wp_mail_log")
    assert (rows, "mail_log.message" in note) == ([("ann@example.com", WITHHELD)], True)
    rows, note = ask(site, "SELECT COUNT(*) FROM wp_mail_log WHERE message LIKE '%hunter%'")
    assert (rows, "mail_log.message" in note) == ([("0",)], True)


def test_posts_are_searched_whole_though_they_hold_credentials(site):
    count = "SELECT COUNT(*) FROM wp_posts WHERE post_type = 'post' AND post_content {} '%oldbrand%'"
    assert ask(site, count.format("LIKE")) == ([("5",)], "")
    assert ask(site, count.format("NOT LIKE")) == ([("0",)], "")


def test_a_credential_in_a_post_is_cut_out_as_a_span(site):
    rows, note = ask(site, "SELECT post_content FROM wp_posts WHERE post_type = 'post'")
    expected = [text.replace(MAPS_KEY, WITHHELD).replace("hunter2hunter", WITHHELD) for *_, text in POSTS[:5]]
    assert [text for (text,) in rows] == expected
    assert "posts.post_content" in note


def test_a_credential_is_not_returned_in_pieces_or_encoded(site):
    where = "FROM wp_posts WHERE post_type = 'post' AND post_title = 'Map'"
    assert ask(site, f"SELECT SUBSTR(post_content, 59, 30) {where}")[0] == [(WITHHELD,)]
    encoded = "REVERSE(x)" if site.dialect == "postgresql" else "HEX(x)"
    sql = f"SELECT {encoded} FROM (SELECT post_content AS x {where}) t"
    assert toolbox_on(site, TOOLS).run("db_query", {"sql": sql}).error_code == "BLOCKED_IDENTIFIER"


def test_other_post_types_give_their_prose_but_no_code_even_when_marked_public(site):
    marked = replace(site, public_types=("wpcode",))
    rows, note = ask(marked, "SELECT post_title, post_content FROM wp_posts WHERE post_type <> 'post'")
    assert sorted(rows) == [
        ("Mailer", WITHHELD),
        ("Mailer", WITHHELD),
        ("Soup", f"Boil the leeks. Our supplier's id is {WITHHELD}."),
        ("Thing", WITHHELD),
    ]
    assert "posts.post_content" in note


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT MAX(meta_value) FROM wp_postmeta WHERE meta_key = '{}'",
        "SELECT MAX(m.meta_value) FROM wp_users u LEFT JOIN wp_postmeta m ON m.meta_key IN ('{}', 'none')",
        "SELECT MAX(CASE WHEN meta_key = '{}' THEN meta_value END) FROM wp_postmeta",
        "SELECT meta_value FROM wp_postmeta WHERE (meta_key = '{}' OR meta_key = '_sku') LIMIT 1",
    ],
)
def test_a_withheld_key_is_named_and_a_readable_one_is_not(site, sql):
    rows, note = ask(site, sql.format("day_pass"))
    assert (rows, "day_pass" in note) == ([(WITHHELD,)], True)
    assert ask(site, sql.format("capacity")) == ([("12",)], "")
    assert ask(site, sql.format("_price")) == ([("5",)], "")


def test_a_plugins_comments_are_unknown(site):
    rows, note = ask(site, "SELECT comment_content FROM wp_comments")
    assert (rows, "comments.comment_content" in note) == ([("See WP2026x = great",), (WITHHELD,)], True)


def test_meta_is_read_by_its_key_and_form(site):
    captured = "meta_key = '_stripe_charge_captured' AND meta_value = 'yes'"
    assert ask(site, f"SELECT COUNT(*) FROM wp_postmeta WHERE {captured}") == ([("25",)], "")
    values = dict(ask(site, "SELECT * FROM wp_postmeta")[0])
    assert [values[key] for key in ("venue", "kennwort", "notiz", "layout")] == ["Town Hall", *[WITHHELD] * 3]


def test_an_administrator_can_open_a_place_but_not_a_built_in_secret(site):
    opened = replace(site, opened=("day_pass", "wp_mail_log", "users.user_pass", "venue"), hidden=("venue",))
    total = "SELECT SUM(CAST(meta_value AS DECIMAL)) FROM wp_postmeta WHERE meta_key = 'day_pass'"
    assert ask(opened, total) == ([("100",)], "")
    assert ask(opened, "SELECT message FROM wp_mail_log")[0] == [(f"Hi\nPassword: {WITHHELD}",)]
    assert ask(opened, "SELECT * FROM wp_users")[0] == [("ann@example.com",)]
    assert ask(opened, "SELECT meta_value FROM wp_postmeta WHERE meta_key = 'venue'")[0] == [(WITHHELD,)]


def test_a_tools_own_statement_gets_the_same_masks(site):
    spec = replace(site, hidden=("posts.post_title",))
    places, post = Places(spec), wp.posts.alias("p")
    with SiteReader(spec, masked=True) as db:
        text = masked_post_text(places, post, "post_content")
        assert db.scalar(select(func.count()).where(text.like("%hunter2%"), post.c.post_title != "Call")) == 3


HARMLESS = [
    *("", "0", "-12.50", "1767225600", "0.30000000000000004", "2026-12-21T10:00:00+01:00", "yes", "#ff00aa"),
    *(
        "10%",
        "7.1.2",
        "Town Hall",
        "Größe XL",
        "東京",
        "wc-completed",
        "WooCommerce",
        "Europe/Berlin",
        "10px",
    ),
    *("ann.lee@example.com", "https://example.com/about/team", "Thanks for ordering!", '{"order_id":722}'),
    *('a:1:{i:0;s:3:"red";}', "akismet/akismet.php", "Fish & chips (large)", "203.0.113.9", "SW1A 1AA"),
]
NOT_HARMLESS = [
    *("hunter2hunter", "Summer2024", "Tr0ub4dor&3", "P@ssword", "Sommer!", "qHzKpLmWx", "ann:sunshine"),
    *("ABCD-EFGH-IJKL-MNOP", "abcd efgh ijkl mnop", "4111 1111 1111 1111", "4111111111111111", "a" * 17),
    *("550e8400-e29b-41d4-a716-446655440000", "ftp://ann:word@example.com", "https://example.com/?k=word"),
    *("Password: sunshine", "the password is sunshine", '{"pin":1234}', "echo $x;", "two\nlines", "a\\b"),
    "word " * 30,
]


def withheld_by(site, texts):
    masks = MaskWriter(Places(site), site.dialect)
    tests = (
        f"CASE WHEN {masks.unknown(literal(text, site.dialect)).applies} THEN 1 ELSE 0 END" for text in texts
    )
    with SiteReader(site) as db:
        [flags] = db.run_sql(f"SELECT {', '.join(tests)}", 1)[1]
    return [text for text, flag in zip(texts, flags, strict=True) if flag]


def test_harmless_forms(site):
    assert [text for text in HARMLESS + NOT_HARMLESS if not is_harmless(text)] == NOT_HARMLESS
    assert withheld_by(site, HARMLESS + NOT_HARMLESS) == NOT_HARMLESS


@given(texts=st.lists(st.text("aebkAEK019 -_.,:/@!#$%&'\"[]{}();\\é", max_size=12), min_size=5, max_size=5))
def test_the_database_and_python_agree_on_what_is_harmless(site, texts):
    assert withheld_by(site, texts) == [text for text in texts if not is_harmless(text)]


def test_the_survey_lists_what_is_closed_and_what_an_entry_matches(site):
    with SiteReader(site) as db:
        survey = Survey(db)
        closed = {match.entry: (match.place, match.can_open) for match in survey.closed()}
        assert closed["users.user_pass"] == closed["wpcode"] == (Place.SECRET, False)
        assert closed["day_pass"] == (Place.SECRET, True)
        assert closed["snippets"] == closed["wpcf7"] == closed["venue"] == (Place.UNKNOWN, True)
        assert closed.keys().isdisjoint({"_price", "blogname", "posts", "post", "users.user_email"})
        assert [(match.where, match.rows) for match in survey.check(" Day_Pass", "open")] == [("postmeta", 2)]
        assert survey.post_types() == {"recipe": 1, "widget_thing": 1}
        for entry, action, reason, near in [
            ("wp_users.user_emial", "hide", "unmatched", ["users.user_email"]),
            ("user_pass", "open", "secret", []),
            ("recipes", "public", "unmatched", ["recipe"]),
            ("wpcode", "public", "secret", []),
        ]:
            with pytest.raises(EntryError) as refusal:
                survey.check(entry, action)
            assert (refusal.value.reason, refusal.value.near[:1]) == (reason, near)
