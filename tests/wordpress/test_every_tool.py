"""Rules that hold for all the WordPress tools."""

import json

import pytest

from phpclaw_admin.tools.listing import ListTool
from tests.support.wordpress_calls import PUBLIC_ONLY, TOOLS, ask, outcome, refusal, rows, rows_of

LIST_TOOLS = [tool for tool in TOOLS if isinstance(tool, ListTool)]
LISTS = [
    ("wp_query", {"post_type": "any", "post_status": "any"}),
    ("wp_query", {"orderby": "comment_count"}),
    ("wp_query", {"post_type": "page"}),
    ("wp_users", {"orderby": "post_count"}),
    ("wp_comments", {"orderby": "comment_author"}),
    ("wp_taxonomy", {"orderby": "count"}),
    ("wp_media", {"orderby": "author"}),
    ("wp_menus", {"menu": "main menu"}),
    ("wp_cron", {}),
    ("wp_cron", {"actions": "pending"}),
    ("wp_plugins", {}),
]


def sized(tool, size):
    return {"posts_per_page" if tool == "wp_query" else "limit": size}


def every_column(name):
    return [column.name for tool in LIST_TOOLS if tool.name == name for column in tool.columns]


@pytest.mark.parametrize(
    "tool", [tool for tool in TOOLS if tool.name != "site_changes"], ids=lambda tool: tool.name
)
def test_each_example_answers_by_itself_on_the_demo(blog, tool):
    for example in tool.examples:
        assert rows_of(ask(blog, tool.name, **example.arguments))


@pytest.mark.parametrize("tool", [tool for tool in TOOLS if tool.kind], ids=lambda tool: tool.name)
def test_schema_mode_describes_the_tool(blog, tool):
    envelope = ask(blog, tool.name, schema=True)
    assert envelope["meta"] == {"mode": "schema", "database_query_performed": False}
    assert envelope["data"]["wordpress_capability"] == "phpclaw_use_chat"
    assert envelope["data"]["phpclaw_capability"].startswith("wordpress.")
    assert refusal(blog, tool.name, schema=True, aggregate=True)["code"] == "CONFLICTING_MODES"


@pytest.mark.parametrize(
    ("tool", "arguments", "code", "detail"),
    [
        ("wp_query", {"limit": 5}, "UNKNOWN_ARGUMENT", "accepted_arguments"),
        ("wp_query", {"posts_per_page": 51}, "INVALID_LIMIT", None),
        ("wp_query", {"post_status": "live"}, "INVALID_STATUS", "valid_statuses"),
        ("wp_query", {"columns": ["post_password"]}, "BLOCKED_COLUMN", "blocked_columns"),
        ("wp_query", {"date_after": "03/04/2026"}, "INVALID_DATE", None),
        ("wp_users", {"role": " "}, "INVALID_ROLE", None),
        ("wp_users", {"role": "x" * 101}, "ROLE_TOO_LONG", None),
        ("wp_users", {"role": "wizard"}, "UNKNOWN_ROLE", "valid_roles"),
        ("wp_users", {"orderby": "user_pass"}, "INVALID_ORDERBY", "valid_orderby"),
        ("wp_users", {"order": "up"}, "INVALID_ORDER", None),
        ("wp_users", {"user_id": 0}, "INVALID_ARGUMENT", None),
        ("wp_comments", {"search": "x" * 256}, "SEARCH_TOO_LONG", None),
        ("wp_comments", {"offset": 10_001}, "INVALID_OFFSET", None),
        ("wp_option", {}, "INVALID_ARGUMENT", None),
        ("wp_option", {"option_name": "home", "search": "home"}, "CONFLICTING_MODES", None),
        ("wp_option", {"option_name": "AUTH_SALT"}, "BLOCKED_OPTION", "blocked_substrings"),
        ("wp_taxonomy", {"taxonomy": "genre"}, "UNKNOWN_TAXONOMY", "valid_taxonomies"),
        ("wp_menus", {"columns": ["colour"]}, "UNKNOWN_COLUMN", "available_columns"),
        ("read_log", {"lines": 201}, "INVALID_LINES", None),
        ("read_log", {"level": "loud"}, "INVALID_LEVEL", "valid_levels"),
    ],
)
def test_a_bad_argument_has_its_own_code(blog, tool, arguments, code, detail):
    error = refusal(blog, tool, **arguments)
    assert error["code"] == code
    assert error[detail or "message"]


@pytest.mark.parametrize(("tool", "arguments"), LISTS)
def test_paging_visits_each_row_once(made_shop, tool, arguments):
    whole = rows(made_shop, tool, **arguments, **sized(tool, 50))
    assert len(whole) == ask(made_shop, tool, **arguments)["meta"]["total"] > 0
    assert rows(made_shop, tool, **arguments, **sized(tool, len(whole) // 6 + 1)) == whole


@pytest.mark.parametrize(("tool", "arguments"), LISTS[1:])
def test_a_larger_page_takes_no_more_queries(made_shop, tool, arguments):
    def queries(size):
        done = outcome(made_shop, tool, columns=every_column(tool), **arguments, **sized(tool, size))
        return len(done.evidence[0].queries)

    assert queries(50) <= queries(1)


def test_no_mode_or_column_shows_a_secret(any_shop):
    statuses = ("any", "trash")
    calls = [(tool.name, {mode: True}) for tool in TOOLS for mode in ("schema", "aggregate")]
    calls += [
        ("wp_query", {"post_type": kind, "post_status": s})
        for kind in any_shop.truth["post_counts"]
        if not kind.startswith("shop_order")
        for s in statuses
    ]
    calls += [
        ("wp_comments", {"type": kind, "limit": 50}) for kind in any_shop.truth["comment_counts_by_type"]
    ]
    calls += [*LISTS[3:], ("wp_cron", {"actions": "failed"})]
    answers = [outcome(any_shop, tool, **arguments).envelope for tool, arguments in calls[: len(TOOLS) * 2]]
    for tool, arguments in calls[len(TOOLS) * 2 :]:
        answers.append(rows(any_shop, tool, columns=every_column(tool), **sized(tool, 50) | arguments))
    answers += [rows(any_shop, "wp_option", search=part, include_values=True, limit=200) for part in "_aeo"]
    answers.append(ask(any_shop, "site_health"))
    text = json.dumps(answers, ensure_ascii=False)
    secrets = [secret for secret in any_shop.truth["secrets"] if "private post" not in secret["where"]]
    assert [secret["where"] for secret in secrets if secret["value"] in text] == []


def test_a_protected_or_private_text_cannot_be_found_by_searching(any_shop):
    for secret in (s for s in any_shop.truth["secrets"] if s["kind"] == "protected_content"):
        search = {"search": secret["value"], "post_type": "any", "post_status": "any"}
        assert rows(any_shop, "wp_query", PUBLIC_ONLY, **search) == []
        assert len(rows(any_shop, "wp_query", **search)) == ("private post" in secret["where"])


def test_a_column_may_be_named_as_in_the_database(blog):
    def listed(*columns):
        return rows(blog, "wp_comments", columns=list(columns))

    assert listed("comment_author", "Comment_Content") == listed("author", "content")
    assert list(listed("comment_author")[0]) == ["id", "author"]
