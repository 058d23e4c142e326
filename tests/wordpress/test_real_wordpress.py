"""Links, searches and networks, compared with a WordPress that is running."""

from types import SimpleNamespace

import pytest

from phpclaw_admin.sites.spec import SiteSpec
from tests.support.wordpress import install_wordpress
from tests.support.wordpress_calls import ask, column, rows

REGISTER = """<?php add_action('init', function () {
    register_post_type('book', ['public' => true, 'rewrite' => ['slug' => 'library/books']]);
    register_post_type('manual', ['public' => true, 'hierarchical' => true,
        'rewrite' => ['with_front' => false]]);
    register_taxonomy('genre', 'book', ['hierarchical' => true, 'rewrite' => ['hierarchical' => true]]);
    register_taxonomy('shelf', 'book');
});"""
CONTENT = """
    wp_set_current_user(1);
    $add = fn($title, $more = []) =>
        wp_insert_post($more + ['post_title' => $title, 'post_status' => 'publish']);
    $term = fn($name, $in, $parent = 0) => wp_insert_term($name, $in, ['parent' => $parent])['term_id'];
    $deep = $term('Gâteaux 🎂', 'category', $term('Sweet', 'category', $term('Food', 'category')));
    $later = $term('Drink', 'category');
    $term('Crime', 'genre', $term('Fiction', 'genre'));
    $term('Top', 'shelf');
    $writer = wp_insert_user(['user_login' => 'A. Writer', 'user_pass' => 'unused', 'role' => 'author']);
    $post = $add('Green tea 日本茶', ['post_category' => [$later, $deep], 'post_author' => $writer,
        'post_date' => '2024-02-03 04:05:06', 'tags_input' => ['Hot'], 'post_content' => 'Brew at 70% heat']);
    wp_delete_object_term_relationships($add('Tea, green or black', ['post_excerpt' => 'a_b']), 'category');
    $draft = $add('Draft', ['post_status' => 'draft']);
    $add('Private', ['post_status' => 'private']);
    $add('Soon', ['post_status' => 'future', 'post_date' => '2099-01-01 00:00:00']);
    foreach (['page', 'manual'] as $type) {
        $top = $add('Top', ['post_type' => $type]);
        $middle = $add('Middle', ['post_type' => $type, 'post_parent' => $top]);
        $add('Bottom', ['post_type' => $type, 'post_parent' => $middle]);
        $add('Unfinished', ['post_type' => $type, 'post_status' => 'draft']);
    }
    $front = $add('Welcome', ['post_type' => 'page']);
    update_option('show_on_front', 'page');
    update_option('page_on_front', $front);
    $book = $add('Emma', ['post_type' => 'book']);
    foreach (['loose' => 0, 'cup' => $post, '42' => $post, 'hero' => $front,
              'wip' => $draft, 'cover' => $book] as $name => $parent) {
        wp_insert_attachment(['post_title' => "$name", 'post_mime_type' => 'image/png'],
            "2024/$name.png", $parent);
    }
"""
LINKS = """
    wp_set_current_user(1);
    flush_rewrite_rules(false);
    $posts = get_posts(['post_type' => 'any', 'post_status' => 'any', 'numberposts' => -1]);
    $terms = get_terms(['taxonomy' => ['category', 'post_tag', 'genre', 'shelf'], 'hide_empty' => false]);
    return [
        array_map(fn($post) => [$post->ID, html_entity_decode(get_permalink($post))], $posts),
        array_map(fn($term) => [$term->term_id, get_term_link($term)], array_values($terms)),
    ];
"""


def spec_of(wordpress, **more):
    url = wordpress.server.url(wordpress.database)
    return SimpleNamespace(spec=SiteSpec("real", "wordpress", url, "wp_", path=str(wordpress.folder), **more))


@pytest.fixture(scope="module")
def wordpress(mariadb, tmp_path_factory):
    site = install_wordpress(mariadb, tmp_path_factory.mktemp("real") / "site")
    (site.folder / "wp-content/mu-plugins/types.php").write_text(REGISTER)
    site.php(CONTENT)
    return site


@pytest.mark.parametrize(
    ("structure", "category_base"),
    [
        ("", ""),
        ("/%category%/%postname%/", ""),
        ("/blog/%author%/%post_id%-%postname%.html", ""),
        ("/blog/%year%/%monthnum%/%day%/%hour%%minute%%second%/%postname%/", "/topics"),
        ("/index.php/archives/%post_id%", "/index.php/topics"),
    ],
)
def test_links_follow_the_permalink_structure(wordpress, structure, category_base):
    update = "UPDATE wp_options SET option_value = '{}' WHERE option_name = '{}';"
    settings = update.format(structure, "permalink_structure") + update.format(category_base, "category_base")
    wordpress.server.sql(settings, wordpress.database)
    post_links, term_links = wordpress.php(LINKS)
    site = spec_of(wordpress)
    found = rows(site, "wp_query", post_type="any", post_status="any", columns=["url"])
    assert {row["id"]: row["url"] for row in found} == dict(post_links)
    assert {row["id"]: row["url"] for row in rows(site, "wp_taxonomy", columns=["url"])} == dict(term_links)


def test_keyword_search_finds_the_same_posts(wordpress):
    searches = [
        "green tea",
        '"green tea"',
        "tea -black",
        "the TEA",
        "70%",
        "a_b",
        "a%b",
        "to be",
        "日本",
        "-tea",
    ]
    expected = wordpress.php(
        "return array_map(fn($s) => get_posts(['s' => $s, 'fields' => 'ids', 'orderby' => 'ID']), "
        f"{searches});"
    )
    assert [
        column("id", spec_of(wordpress), "wp_query", search=s, orderby="ID") for s in searches
    ] == expected


def test_a_blog_of_a_network_shows_only_its_own_users_and_files(mariadb, tmp_path):
    wordpress = install_wordpress(mariadb, tmp_path / "site")
    wordpress.make_network()
    (wordpress.folder / "wp-content/plugins").mkdir(exist_ok=True)
    (wordpress.folder / "wp-content/plugins/wide.php").write_text("<?php // Plugin Name: Wide")
    home = wordpress.php("""
        wpmu_create_user('outsider', 'unused', 'outsider@example.com');
        $owner = wpmu_create_user('owner', 'unused', 'owner@example.com');
        activate_plugin('wide.php', '', true);
        switch_to_blog(wpmu_create_blog('blog.test', '/two/', 'Two', $owner));
        wp_insert_post(['post_title' => 'By the network', 'post_status' => 'publish', 'post_author' => 1]);
        wp_insert_attachment(['post_mime_type' => 'image/png'], '2024/a.png');
        return home_url();
    """)
    second = spec_of(wordpress, blog_id=2)
    assert [(row["user_login"], row["role"]) for row in rows(second, "wp_users")] == [
        ("owner", "administrator")
    ]
    assert rows(second, "wp_users", search="outsider") == rows(second, "wp_users", user_id=1) == []
    assert ask(second, "wp_users", aggregate=True)["data"]["total_users"] == 1
    assert "non_administrator_authors" not in ask(second, "wp_query")["meta"]
    assert column("url", second, "wp_media") == [f"{home}/wp-content/uploads/sites/2/2024/a.png"]
    assert rows(second, "wp_plugins", columns=["active", "network_active"], search="wide") == [
        {"active": True, "network_active": True}
    ]
