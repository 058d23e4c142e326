import json
import re
import sqlite3
from contextlib import closing

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from phpclaw_admin.agent.stand_ins import Restorer, StandIns
from phpclaw_admin.sites.sqlguard.parsing import parse_query
from phpclaw_admin.tools.results import Result, ToolError
from phpclaw_admin.tools.sql.db_query import DbQuery
from phpclaw_admin.tools.sql_personal import personal_in_sql
from phpclaw_admin.tools.woocommerce.wc_get_orders import WcGetOrders

PEOPLE = {"Siobhán O'Brien": "name", "ann@example.com": "email", "07700 900123": "phone", "王小明": "name"}
quick = settings(max_examples=200, derandomize=True, deadline=None)


def knowing(*names, key=b"key"):
    stand_ins = StandIns(key, [DbQuery(), WcGetOrders()])
    for name in names:
        stand_ins.stand_in(name, "name")
    return stand_ins


def labels(text):
    return re.sub(r"_[b-z]{10}", "", text)


def test_a_stand_in_depends_on_the_value_and_the_key_alone():
    first = knowing("Bob Ray").stand_in("Ann Lee", "name")

    assert knowing().stand_in("Ann Lee", "name") == first
    assert knowing(key=b"other").stand_in("Ann Lee", "name") != first
    assert knowing().stand_in("Ann Lea", "name") != first


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("ann@example.com, +44 20 7946 0958, (555) 123-4567", "Email, Phone, Phone"),
        ("write to o'brien@example.ie. Or 020 7946 0958.", "write to Email. Or Phone."),
        ("from 203.0.113.9 and 2001:db8::1f.", "from IP and IP."),
        ("ANN LEE's order, not Joann Leeds's", "Person's order, not Joann Leeds's"),
        ("Bill paid the bill in May", "Person paid the bill in May"),
        ("谢谢王小明先生", "谢谢Person先生"),
        ("Bill@example.com", "Email"),
        ("card 4111 1111 1111 1111", "card [REDACTED_PII]"),
        ("1234.50 on 2026-03-09 10:20:30, version 4.9.8.1, logo@2x.png, the editor", None),
    ],
)
def test_what_is_replaced_in_a_sentence(text, shown):
    assert labels(knowing("Ann Lee", "Bill", "May", "editor", "王小明").hide(text)) == (shown or text)


def test_declared_values_are_replaced_and_then_known_in_the_rest_of_the_result():
    row = {"id": 7, "customer_name": "Ann Lee", "billing_phone": "5550100", "customer_note": "For Ann Lee"}
    envelope = Result({"orders": [row, {"id": 8, "customer_name": ""}]}).envelope()

    hidden = knowing().hide_result("wc_get_orders", {}, envelope)

    assert json.loads(labels(json.dumps(hidden)))["data"]["orders"] == [
        {"id": 7, "customer_name": "Person", "billing_phone": "Phone", "customer_note": "For Person"},
        {"id": 8, "customer_name": ""},
    ]
    assert envelope["data"]["orders"][0]["customer_name"] == "Ann Lee"


@quick
@given(st.data())
def test_a_reply_is_restored_wherever_its_chunks_end(data):
    stand_ins = knowing()
    spellings = (str, str.lower, str.upper, lambda word: word.replace("_", "\\_"))
    people = [
        (f" {spell(stand_ins.stand_in(value, kind))}", f" {value}")
        for value, kind in PEOPLE.items()
        for spell in spellings
    ]
    words = [
        (word, word) for word in (" Person", " IP", " e", " ship_it", "'s", "**", "\n", " Email_a", "です")
    ]
    parts = data.draw(st.lists(st.sampled_from(people + words), max_size=8))
    written, expected = ("".join(part[side] for part in parts) for side in (0, 1))
    cuts = sorted(data.draw(st.lists(st.integers(0, len(written)), max_size=30)))
    restorer = Restorer(stand_ins)

    pieces = [restorer.feed(written[start:end]) for start, end in zip([0, *cuts], [*cuts, None], strict=True)]

    assert "".join(pieces) + restorer.finish() == expected


def test_only_what_may_begin_a_stand_in_is_held_back():
    restorer = Restorer(knowing("Ann Lee"))

    assert [restorer.feed(chunk) for chunk in ("The", " top one is Per", "haps")] == [
        "The",
        " top one is ",
        "Perhaps",
    ]


@pytest.mark.parametrize(("kept", "shown"), [(3, "Per"), (9, "…"), (14, "Ann Lee")])
def test_a_stream_that_is_cut_shows_no_half_stand_in(kept, shown):
    stand_ins = knowing()
    restorer, word = Restorer(stand_ins), stand_ins.stand_in("Ann Lee", "name")

    assert restorer.feed(f"It is {word[:kept]}") + restorer.finish() == f"It is {shown}"


@quick
@given(st.text("ab '\"`\\%;-/*#\n", min_size=1).filter(lambda text: text == text.strip()))
def test_a_value_stays_one_literal_in_sql(value):
    stand_ins = knowing()
    word = stand_ins.stand_in(value, "name")
    sent = {"sql": f"SELECT /* it's {word} */ '{word}', {word}, 'it''s {word}' -- {word}"}
    expected = [value, value, f"it's {value}"]

    for dialect in ("mysql", "postgresql"):
        sql = stand_ins.restore_arguments("db_query", sent, [dialect])["sql"]
        assert [item.name for item in parse_query(sql, dialect).expressions] == expected
    with closing(sqlite3.connect(":memory:")) as database:
        sql = stand_ins.restore_arguments("db_query", sent, ["sqlite"])["sql"]
        assert list(database.execute(sql).fetchone()) == expected


def test_a_binding_gets_the_plain_value_and_a_stored_statement_hides_again():
    stand_ins = knowing()
    word = stand_ins.stand_in("O'Brien", "name")
    sent = {"sql": f"SELECT '{word}', %s", "bindings": [word]}

    restored = stand_ins.restore_arguments("db_query", sent, ["mysql"])

    assert restored == {"sql": "SELECT 'O''Brien', %s", "bindings": ["O'Brien"]}
    assert stand_ins.hide_all(restored, ours=True) == sent


def test_a_made_up_stand_in_is_refused_and_not_searched_for():
    with pytest.raises(ToolError, match="Email_bcdfghjkmn stands for nothing known"):
        knowing().restore_arguments("wc_get_orders", {"customer_email": "Email_bcdfghjkmn"}, ["mysql"])


META = "FROM wp_postmeta"


@pytest.mark.parametrize(
    ("sql", "columns", "personal"),
    [
        ("SELECT ID, display_name AS a, post_title AS email FROM wp_users, wp_posts", "ID a email", "a"),
        ("SELECT UPPER(CONCAT(first_name, ' ', last_name)), COUNT(email) FROM wp_x", "a b", "a"),
        ("SELECT GROUP_CONCAT(city ORDER BY email), GROUP_CONCAT(phone) FROM wp_x", "a b", "b"),
        (
            "SELECT CASE WHEN email = '' THEN 'no' ELSE city END, RANK() OVER (ORDER BY email) FROM t",
            "a b",
            "",
        ),
        ("SELECT b, c FROM (SELECT user_login AS b, ID AS c FROM wp_users) t", "b c", "b"),
        ("SELECT * FROM (SELECT t.* FROM (SELECT user_login AS b, ID FROM wp_users) t) u", "b ID", "b"),
        ("WITH t(x, y) AS (SELECT ID, user_login FROM wp_users) SELECT y, x FROM t", "y x", "y"),
        ("WITH t(x, y) AS (SELECT * FROM wp_users) SELECT y FROM t", "y", "y"),
        ("SELECT post_title, ID FROM wp_posts UNION SELECT user_login, ID FROM wp_users", "a b", "a"),
        ("SELECT 1, 2 UNION SELECT * FROM wp_users", "a b", "a b"),
        ("SELECT (SELECT display_name FROM wp_users WHERE ID = post_author), ID FROM wp_posts", "a b", "a"),
        ("SELECT user_login AS e, (SELECT e) FROM wp_users", "a b", "a b"),
        (
            "SELECT * FROM wp_users a JOIN wp_users b ON 1",
            "ID user_login ID_2 user_login_2",
            "user_login user_login_2",
        ),
        ("SELECT u.name, c.title, t.name FROM #__users u, #__content c, #__tags t", "a b c", "a"),
        ("SELECT wp_users.display_name FROM {prefix}users", "a", "a"),
        (
            "WITH RECURSIVE r(a) AS (SELECT title FROM t UNION SELECT a || title FROM r, t) SELECT a FROM r",
            "a",
            "",
        ),
        ("SELECT row_to_json(u) FROM j_users u", "a", "a"),
        ('SELECT "username" FROM j_users', "a", "a"),
        (f"SELECT meta_value {META} WHERE meta_key = '_billing_last_name'", "a", "a"),
        (f"SELECT meta_value {META} WHERE post_id = 1 AND meta_key IN ('_sku', '_price')", "a", ""),
        (f"SELECT meta_value {META} WHERE meta_key = '_sku' OR post_id = 1", "a", "a"),
        (f"SELECT meta_value {META} WHERE meta_key NOT LIKE '_sku'", "a", "a"),
        (f"SELECT meta_value {META} WHERE meta_key NOT IN ('_sku')", "a", "a"),
        (f"SELECT meta_value {META} WHERE meta_key LIKE '%billing%'", "a", "a"),
        (f"SELECT meta_value {META} WHERE meta_key LIKE '%price%'", "a", ""),
        (
            "SELECT MAX(CASE WHEN meta_key = '_billing_phone' THEN meta_value END), "
            f"MAX(IF(meta_key = '_sku', meta_value, '')), "
            f"MAX(CASE meta_key WHEN '_sku' THEN meta_value END) {META}",
            "a b c",
            "a",
        ),
        (
            "SELECT s.meta_value, n.meta_value FROM wp_posts LEFT JOIN wp_postmeta s ON s.meta_key = '_sku' "
            "JOIN wp_postmeta n ON n.post_id = ID AND n.meta_key = 'first_name'",
            "a b",
            "b",
        ),
        ("SELECT k.meta_key, v.meta_value FROM wp_postmeta k, wp_postmeta v", "a b", "b"),
        (f"SELECT meta_key, MAX(meta_value) {META} GROUP BY post_id", "a b", "b"),
        (
            "WITH RECURSIVE r(a, b) AS (SELECT email, '' FROM t UNION SELECT b, a FROM r) SELECT b FROM r",
            "b",
            "b",
        ),
    ],
)
def test_sql_columns_are_followed_to_their_tables(sql, columns, personal):
    envelope = Result({"rows": [dict.fromkeys(columns.split(), "some text")]}).envelope()

    assert [place.path[-1] for place in personal_in_sql({"sql": sql}, envelope)] == personal.split()


@pytest.mark.parametrize(
    "sql",
    [
        f"SELECT * {META}",
        f"SELECT meta_key, LEFT(meta_value, 50) {META}",
        f"SELECT * FROM (SELECT meta_key, meta_value {META} "
        "UNION SELECT meta_key, meta_value FROM wp_usermeta) t",
    ],
)
def test_a_rows_own_key_says_whether_its_value_is_personal(sql):
    pairs = {"_billing_first_name": "Ann", "_billing_city": "Leeds", "_billing_postcode": "10115"}
    rows = [{"meta_key": key, "meta_value": value} for key, value in pairs.items()]

    hidden = knowing().hide_result("db_query", {"sql": sql}, Result({"rows": rows}).envelope())

    assert [labels(row["meta_value"]) for row in hidden["data"]["rows"]] == ["Person", "Leeds", "Address"]


def test_a_value_of_unknown_meaning_is_shown_only_if_it_is_a_figure_or_date():
    rows = [{"v": value} for value in ("Ann", "07700900123", "19.99", "3", "2026-03-09 10:00:00")]
    sent = {"sql": f"SELECT meta_value v {META} WHERE post_id = %d", "bindings": ["4"]}

    hidden = knowing().hide_result("db_query", sent, Result({"rows": rows}).envelope())

    assert [labels(row["v"]) for row in hidden["data"]["rows"]] == [
        "Private",
        "Private",
        "19.99",
        "3",
        rows[4]["v"],
    ]


def test_a_value_that_the_database_quotes_in_an_error_is_replaced():
    said = 'The database refused the query: invalid input syntax for type integer: "Ann Lee"'
    sent = {"sql": "SELECT CAST(name AS integer) FROM j_users"}

    hidden = knowing().hide_result("db_query", sent, ToolError("INVALID_SQL", said).envelope())

    assert labels(hidden["error"]["message"]) == said.replace("Ann Lee", "Private")
