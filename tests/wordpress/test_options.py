import json

from phpclaw_admin.demo import wordpress_schema as wp
from phpclaw_admin.sites.phpvalues import PhpObject
from phpclaw_admin.sites.secrets import WITHHELD
from tests.support.wordpress_calls import ask, column, rows, warnings_of


def value_of(site, name):
    return column("value", site, "wp_option", option_name=name)[0]


def test_serialized_lengths_count_bytes_and_damage_is_reported(blank):
    with blank.writing() as site:
        site.options |= {"whole_title": 's:7:"Hi 🎥";', "damaged": 's:7:"Hi ?";'}
    envelope = ask(blank, "wp_option", option_name=["whole_title", "damaged", "absent"])
    assert envelope["data"]["options"] == [
        {"option_name": "whole_title", "value": "Hi 🎥", "found": True},
        {"option_name": "damaged", "value": WITHHELD, "damaged": True, "found": True},
        {"option_name": "absent", "value": "", "found": False},
    ]
    assert warnings_of(envelope) == ["VALUE_SCRUBBING_IS_PARTIAL", "DAMAGED_VALUE", "HIDDEN_DATA"]


def test_a_salt_is_not_reached_by_search_or_by_a_look_alike_name(blank):
    with blank.writing() as site:
        site.options |= {"auth_salt": "pepper", "author_description": "Writes"}
    envelope = ask(blank, "wp_option", search="AUTH", include_values=True)
    assert [row["value"] for row in envelope["data"]["options"]] == ["Writes"]
    assert envelope["meta"]["total"] == 2
    assert "BLOCKED_OPTION" in warnings_of(envelope)
    assert column("found", blank, "wp_option", option_name="auth_sált") == [False]


def test_secrets_are_withheld_at_any_depth_before_the_value_is_cut(blank):
    with blank.writing() as site:
        site.options |= {
            "mailer": {"smtp": PhpObject("Smtp", {"pwd": "hunter2", "port": 25}), "limit": float("inf")},
            "blogdescription": "x" * 480 + " https://user:hunter2hunter2@example.com/" + "é" * 100,
        }
    assert json.loads(value_of(blank, "mailer")) == {"smtp": {"pwd": WITHHELD, "port": 25}, "limit": "inf"}
    feed = value_of(blank, "blogdescription")
    assert "hunt" not in feed
    assert len(feed.removesuffix("...[truncated]").encode()) == 500


def test_search_gives_types_byte_sizes_and_every_spelling_of_autoload(blank):
    stored = {"yes": "é", "on": "a:0:{}", "auto-on": "b:1;", "auto": "i:5;", "no": "N;", "auto-off": "5"}
    with blank.writing() as site:
        for number, (autoload, value) in enumerate(stored.items()):
            site.rows.add(wp.OPTIONS, option_name=f"zz_{number}", option_value=value, autoload=autoload)
    assert [tuple(row.values())[1:] for row in rows(blank, "wp_option", search="zz_", limit=4)] == [
        ("string", 2, True),
        ("array", 6, True),
        ("boolean", 4, True),
        ("integer", 4, True),
        ("NULL", 2, False),
        ("string", 1, False),
    ]
    assert len(rows(blank, "wp_option", search="zz_", autoload_only=True)) == 4


def test_the_aggregate_matches_the_databases_own_sums(shared_site):
    site = shared_site("made-hpos")
    expected = site.sql(
        "SELECT COUNT(*), SUM(autoload NOT IN ('no', 'off', 'auto-off')), SUM(OCTET_LENGTH(option_value))"
        " FROM wp_options"
    )
    envelope = ask(site, "wp_option", aggregate=True, search="ignored")
    found = [envelope["data"][key] for key in ("total_count", "autoloaded_count", "total_size_bytes")]
    assert found == [int(figure) for figure in expected.split()]
    assert warnings_of(envelope) == ["IGNORED_ARGUMENT"]
