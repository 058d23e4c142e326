from datetime import UTC, datetime

from phpclaw_admin.demo.words import Person
from tests.support.wordpress_calls import HOME, YESTERDAY, ask, column, rows, warnings_of


def test_an_empty_category_stays_when_one_below_it_has_posts(blank):
    with blank.writing() as site:
        cake = site.add_term("category", "Cake", site.add_term("category", "food"), "<p>" + "x" * 201)
        site.add_post("post", "Sponge", YESTERDAY, terms=[cake])
    found = rows(blank, "wp_taxonomy", hide_empty=True, columns=["name", "parent_name", "description"])
    assert [tuple(row.values())[1:] for row in found] == [
        ("Cake", "food", "x" * 200 + "…"),
        ("food", None, ""),
    ]
    assert column("name", blank, "wp_taxonomy", taxonomy="Categories", parent=0) == ["food", "Uncategorized"]
    assert "count" not in rows(blank, "wp_taxonomy", with_post_count=False)[0]


def test_registration_is_shown_and_filtered_in_the_sites_zone(blank):
    with blank.writing() as site:
        site.add_user(Person("Eve", "Late", "eve"), "editor", datetime(2026, 1, 1, 3, tzinfo=UTC))
    day = {"date_after": "2025-12-31", "date_before": "2025-12-31"}
    assert column("user_registered", blank, "wp_users", **day) == ["2025-12-31 22:00:00"]
    envelope = ask(blank, "wp_users", role="Editor", search="LATE", columns=["last_login", "user_email"])
    assert envelope["data"]["users"] == [{"id": 2, "last_login": "unknown", "user_email": "eve@example.com"}]
    assert envelope["meta"]["filters"] == {"role": "Editor", "search_applied": True}
    assert warnings_of(envelope) == ["SENSITIVE_DATA"]


def test_a_block_menu_keeps_its_nesting_and_knows_its_template(blank):
    markup = """<!-- wp:home-link /--><!-- wp:search {"label":"Find"} /-->
    <!-- wp:navigation-submenu {"label":"More","url":"#"} --><!-- wp:group --><div>
    <!-- wp:navigation-link {"label":"\\u003cb\\u003eOut","url":"/out/","opensInNewTab":true} /-->
    </div><!-- /wp:group --><!-- /wp:navigation-submenu --><!-- /wp:stray -->
    <!-- wp:navigation-link {broken} /-->"""
    with blank.writing() as site:
        menu = site.add_post("wp_navigation", "Top", YESTERDAY, post_content=markup)
        site.add_post(
            "wp_template_part", "Header", YESTERDAY, post_content=f'<!-- wp:navigation {{"ref":{menu}}} /-->'
        )
    assert column("assigned_to", blank, "wp_menus") == [["header"]]
    found = rows(blank, "wp_menus", menu="TOP", columns=["title", "url", "parent", "target"])
    assert [tuple(row.values()) for row in found] == [
        (1, "Home", f"{HOME}/", 0, ""),
        (2, "More", "#", 0, ""),
        (3, "Out", "/out/", 2, "_blank"),
        (4, "", "", 0, ""),
    ]
    assert column("id", blank, "wp_menus", menu=menu, depth=0) == [1, 2, 4]
    assert column("id", blank, "wp_menus", menu="header", parent=2) == [3]
    assert rows(blank, "wp_menus", menu="nothing") == []
