"""What a role may not read, it cannot list, count or search for."""

import json

import pytest

from phpclaw_admin.demo import wordpress_schema as wp
from phpclaw_admin.demo.words import Person
from tests.support.wordpress_calls import (
    NO_PERSONAL_DATA,
    NO_UNPUBLISHED,
    PUBLIC_ONLY,
    YESTERDAY,
    ask,
    column,
    refusal,
    rows,
    warnings_of,
)

READER = Person("Ann", "Reader", "ann77")


@pytest.fixture
def site(blank):
    with blank.writing() as site:
        menu = site.add_term("nav_menu", "Main")
        for title, kind, columns in (
            ("Open", "post", {}),
            ("Hidden draft", "post", {"status": "draft"}),
            ("Hidden private", "post", {"status": "private"}),
            ("Hidden entry", "flamingo_inbound", {}),
        ):
            post = site.add_post(kind, title, YESTERDAY, **columns)
            site.add_comment(post, READER, f"On {title}", YESTERDAY)
            site.add_post("attachment", f"Photo of {title}", YESTERDAY, status="inherit", post_parent=post)
            if kind == "post":
                item = site.add_post("nav_menu_item", "", YESTERDAY, terms=[menu])
                site.add_meta(
                    wp.POSTMETA, item, {"_menu_item_type": "post_type", "_menu_item_object_id": post}
                )
        site.add_comment(1, READER, "Hidden held", YESTERDAY, comment_approved="0")
        site.add_comment(1, READER, "Hidden note", YESTERDAY, comment_type="note")
        site.options["sticky_posts"] = [1, 4]
    return blank


def test_only_public_content_is_listed_or_counted(site):
    answers = [
        rows(site, "wp_query", PUBLIC_ONLY, post_type="any", post_status="any"),
        rows(site, "wp_comments", PUBLIC_ONLY),
        rows(site, "wp_media", PUBLIC_ONLY),
        rows(site, "wp_menus", PUBLIC_ONLY, menu="main"),
    ]
    assert [len(found) for found in answers] == [1] * 4
    assert "Hidden" not in json.dumps(answers)
    for tool in ("wp_query", "wp_comments", "wp_media"):
        envelope = ask(site, tool, PUBLIC_ONLY, aggregate=True)
        assert (envelope["data"]["stats"]["total"], warnings_of(envelope)) == (1, ["PUBLIC_ONLY"])
    assert ask(site, "wp_query", PUBLIC_ONLY, schema=True, post_type="post")["data"]["stats"]["sticky"] == 1
    assert column("item_count", site, "wp_menus", PUBLIC_ONLY) == [1]
    assert column("item_count", site, "wp_menus") == [3]


def test_asking_for_what_the_role_lacks_is_refused_rather_than_empty(site):
    for tool, caller, arguments in (
        ("wp_query", PUBLIC_ONLY, {"post_status": "draft"}),
        ("wp_query", PUBLIC_ONLY, {"post_status": "private", "aggregate": True}),
        ("wp_query", PUBLIC_ONLY, {"post_type": "flamingo_inbound"}),
        ("wp_query", NO_PERSONAL_DATA, {"post_type": "flamingo_inbound"}),
        ("wp_comments", PUBLIC_ONLY, {"status": "hold"}),
        ("wp_comments", NO_PERSONAL_DATA, {"type": "order_note"}),
        ("wp_users", NO_PERSONAL_DATA, {"email": "ann"}),
        ("read_log", NO_PERSONAL_DATA, {}),
        ("read_log", NO_UNPUBLISHED, {}),
    ):
        assert refusal(site, tool, caller, **arguments)["code"] == "FORBIDDEN"


def test_personal_data_is_withheld_and_cannot_be_searched(site):
    envelope = ask(site, "wp_comments", NO_PERSONAL_DATA, columns=["*"])
    assert READER.email not in json.dumps(envelope)
    assert envelope["meta"]["withheld_columns"] == ["author_email", "author_ip"]
    assert rows(site, "wp_comments", NO_PERSONAL_DATA, search=READER.email) == []
    assert len(rows(site, "wp_comments", search=READER.email)) == 5
    assert column("title", site, "wp_query", post_type="flamingo_inbound") == ["Hidden entry"]
