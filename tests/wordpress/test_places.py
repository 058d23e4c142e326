"""Known content is read whole, secrets never, and of unknown places only what is harmless."""

import json
from dataclasses import replace

import pytest

from phpclaw_admin.caller import CONSOLE
from phpclaw_admin.demo import wordpress_schema as wp
from phpclaw_admin.demo.words import Person
from phpclaw_admin.sites.phpvalues import serialize
from phpclaw_admin.sites.secrets import WITHHELD
from tests.support.wordpress_calls import (
    NO_PERSONAL_DATA,
    PUBLIC_ONLY,
    YESTERDAY,
    ask,
    column,
    refusal,
    rows,
    rows_of,
)

TOKEN = "q7Lm2Xv9Rt4Bn8Kc3Wd6"
READER = Person("Ann", "Reader", "ann77")


def hidden_data(envelope):
    return " ".join(item["message"] for item in envelope["warnings"] if item["code"] == "HIDDEN_DATA")


@pytest.mark.parametrize(
    ("name", "stored", "shown"),
    [
        (
            "woocommerce_authorize_net_cim_credit_card_settings",
            {"enabled": "yes", "api_transaction_key": "sesame"},
            {"enabled": "yes", "api_transaction_key": WITHHELD},
        ),
        (
            "wpcf7",
            {"version": "6.1", "recaptcha": {f"6Lc{TOKEN}": "sesame"}},
            {"version": "6.1", "recaptcha": {f"{WITHHELD} 1": WITHHELD}},
        ),
        ("acme_mail", {"mode": "live", "lozinka": "sesame"}, {"mode": "live", "lozinka": WITHHELD}),
        ("acme", {"port": 587, "feld": TOKEN}, {"port": 587, "feld": WITHHELD}),
    ],
)
def test_a_plugins_option_keeps_its_structure_and_is_named(blank, name, stored, shown):
    with blank.writing() as site:
        site.options[name] = stored
    for arguments in ({"option_name": name}, {"search": name, "include_values": True}):
        envelope = ask(blank, "wp_option", **arguments)
        assert json.loads(rows_of(envelope)[0]["value"]) == shown
        assert f"option {name}" in hidden_data(envelope)


def test_the_harmless_options_of_the_cms_are_read(blank):
    stored = {
        "woocommerce_registration_generate_password": "yes",
        "moderation_keys": "casino\nv1agra",
        "disallowed_keys": "203.0.113.9\nfree $$$",
    }
    with blank.writing() as site:
        site.options |= stored
    envelope = ask(blank, "wp_option", option_name=list(stored))
    assert {row["option_name"]: row["value"] for row in rows_of(envelope)} == stored
    assert hidden_data(envelope) == ""


def test_an_administrator_can_open_an_option(blank):
    with blank.writing() as site:
        site.options["acme_token_help"] = "<b>Ask</b> at the desk"
    assert refusal(blank, "wp_option", option_name="acme_token_help")["code"] == "BLOCKED_OPTION"
    blank.spec = replace(blank.spec, opened=("acme_token_help",))
    assert column("value", blank, "wp_option", option_name="acme_token_help") == ["<b>Ask</b> at the desk"]


def test_a_token_in_an_options_name_is_neither_shown_nor_counted(blank):
    with blank.writing() as site:
        site.options[f"_transient_magic_link_{TOKEN}"] = 1
    assert TOKEN not in json.dumps(ask(blank, "wp_option", search="transient"))
    right, wrong = (ask(blank, "wp_option", search=guess) for guess in ("link_q7L", "link_q7M"))
    assert right == wrong


def test_a_jobs_arguments_keep_only_what_is_harmless(blank):
    arguments = [42, "daily", TOKEN]
    with blank.writing() as site:
        site.options["cron"] = {1_900_000_000: {"acme": {"k": {"schedule": False, "args": arguments}}}}
        site.rows.add(wp.SCHEDULED_ACTIONS, hook="acme", status="failed", args=json.dumps(arguments))
    for more in ({}, {"actions": "failed"}):
        envelope = ask(blank, "wp_cron", columns=["args"], **more)
        assert rows_of(envelope) == [{"args": [42, "daily", WITHHELD]}]
        assert "args" in hidden_data(envelope)
    assert TOKEN not in json.dumps(ask(blank, "wp_option", option_name="cron"))


def test_public_posts_are_searched_whole_and_lose_only_the_credential(blank):
    extras = ["", f"key=AIza{'a1' * 17}b", "https://zoom.example/j/1?pwd=sesame", 'data-secret="sesame"']
    extras += ["/x?_wpnonce=sesame", "<br>Password: sesame<br>See you there"]
    with blank.writing() as site:
        for extra in extras:
            site.add_post("post", "Post", YESTERDAY, post_content=f"About oldbrand {extra}")
    excerpts = column("excerpt", blank, "wp_query", search="oldbrand")
    assert [text[:14] for text in excerpts] == ["About oldbrand"] * 6
    assert [text for text in excerpts if "sesame" in text or "AIza" in text] == []
    assert rows(blank, "wp_query", search="-oldbrand") == []


@pytest.fixture
def custom(blank):
    """Two plugins' types with rewrite rules, and one post of each with a comment, a file and a menu item."""
    texts = {
        "wpcode": "<?php define('SMTP', 'sesame');",
        "event": f"A concert in the park. Stream it with {TOKEN} tonight.",
    }
    rules = {
        f"{kind}/([^/]+)(?:/([0-9]+))?/?$": f"index.php?{kind}=$matches[1]&page=$matches[2]" for kind in texts
    }
    with blank.writing() as site:
        site.options["rewrite_rules"] = rules | {"venue/([^/]+)/?$": "index.php?venue=$matches[1]"}
        menu, venue = site.add_term("nav_menu", "Main"), site.add_term("venue", "Park")
        for kind, text in texts.items():
            post = site.add_post(kind, f"My {kind}", YESTERDAY, post_content=text, terms=[venue])
            site.add_comment(post, READER, "Nice", YESTERDAY)
            site.add_post("attachment", "Photo", YESTERDAY, status="inherit", post_parent=post)
            target = {"_menu_item_type": "post_type", "_menu_item_object_id": post}
            site.add_post("nav_menu_item", "", YESTERDAY, terms=[menu], meta=target)
        site.add_post("event", "Settings", YESTERDAY, post_content=serialize({"a": "sesame"}))
    return blank


def public_counts(site):
    calls = {
        "wp_query": {"post_type": "any"},
        "wp_comments": {},
        "wp_media": {},
        "wp_menus": {"menu": "main"},
    }
    return [len(rows(site, tool, PUBLIC_ONLY, **arguments)) for tool, arguments in calls.items()]


def test_a_rewrite_rule_makes_nothing_public(custom):
    for kind in ("wpcode", "event"):
        assert refusal(custom, "wp_query", PUBLIC_ONLY, post_type=kind)["code"] == "FORBIDDEN"
    assert refusal(custom, "wp_taxonomy", PUBLIC_ONLY, taxonomy="venue")["code"] == "FORBIDDEN"
    assert public_counts(custom) == [0, 0, 0, 0]
    assert column("name", custom, "wp_taxonomy", NO_PERSONAL_DATA, taxonomy="venue") == ["Park"]


def test_an_administrator_can_mark_a_type_public(custom):
    custom.spec = replace(custom.spec, public_types=("event",))
    assert public_counts(custom) == [2, 1, 1, 1]


@pytest.mark.parametrize("caller", [CONSOLE, NO_PERSONAL_DATA], ids=["console", "editor"])
def test_prose_of_an_unknown_type_is_read_and_code_is_not(custom, caller):
    envelope = ask(custom, "wp_query", caller, post_type="any", columns=["*"])
    assert {row["title"]: row["excerpt"] for row in rows_of(envelope)} == {
        "My wpcode": WITHHELD,
        "My event": f"A concert in the park. Stream it with {WITHHELD} tonight.",
        "Settings": WITHHELD,
    }
    assert "post type wpcode" in hidden_data(envelope)
    assert column("title", custom, "wp_query", caller, post_type="any", search="concert") == ["My event"]


@pytest.mark.parametrize("search", ["{}", "-{}", "concert -{}", '"with {}"'])
def test_a_search_answers_a_right_guess_as_it_does_a_wrong_one(custom, search):
    for mode in ({}, {"aggregate": True}):
        answers = [
            ask(custom, "wp_query", post_type="any", search=search.format(guess), **mode)
            for guess in ("zzzzz", "sesame", TOKEN[:5], "withheld")
        ]
        assert answers == answers[:1] * 4
        assert "post type event" in hidden_data(answers[0])


def test_a_key_kept_as_a_title_leaves_by_no_slug_link_or_comment(blank):
    with blank.writing() as site:
        site.add_comment(site.add_post("acme_seat", TOKEN, YESTERDAY), READER, "Renewed", YESTERDAY)
        site.add_comment(1, READER, '{"sent":"sesame"}', YESTERDAY, comment_type="acme_delivery")
    shown = [
        ask(blank, "wp_query", post_type="acme_seat", columns=["*"]),
        ask(blank, "wp_comments", columns=["*"]),
        ask(blank, "wp_comments", search="sesame"),
    ]
    assert [envelope["meta"]["total"] for envelope in shown] == [1, 2, 0]
    assert TOKEN.lower() not in json.dumps(shown).lower()
    assert "sesame" not in json.dumps(shown)
    assert all(map(hidden_data, shown))
