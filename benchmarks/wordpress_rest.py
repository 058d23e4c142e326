"""Each WordPress list tool's default page, beside WordPress answering the same through its REST API.

WordPress is the system's package, with no active plugin, behind PHP's own server with a warm opcache. It
is asked for the same fields only, and is spared checking a password. Both read one MariaDB over loopback,
in turns, and each figure is a median.
"""

import json
import subprocess
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from http.client import HTTPConnection
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from time import perf_counter

from benchmarks.harness import Row
from phpclaw_admin.sites.spec import SiteSpec
from phpclaw_admin.tools.results import JsonObject, to_json
from phpclaw_admin.tools.wordpress import TOOLS
from tests.support.servers import MariaDB, free_port, is_listening, program, wait_until
from tests.support.sites import toolbox_on
from tests.support.wordpress import install_wordpress

TARGET = "≤ 0.1×"
#: A tool, its arguments, and the REST request for the same rows. wp_cron has no such request.
WORK: list[tuple[str, JsonObject, str]] = [
    ("wp_query", {}, "posts&_fields=id,title,status,type,date,link,author,excerpt"),
    (
        "wp_users",
        {},
        "users&context=edit&per_page=20&orderby=registered_date&order=desc&_fields=id,name,username,roles,registered_date",
    ),
    ("wp_comments", {}, "comments&per_page=20&_fields=id,author_name,content,date,status,post"),
    ("wp_media", {}, "media&per_page=20&_fields=id,title,source_url,mime_type,date"),
    ("wp_taxonomy", {}, "categories&per_page=50&_fields=id,name,slug,taxonomy,count"),
    ("wp_menus", {}, "menus&_fields=id,name,slug,locations"),
    ("wp_plugins", {}, "plugins&_fields=name,version,status,author"),
]
_CONTENT = """
    wp_set_current_user(1);
    $GLOBALS['wp_rewrite']->set_permalink_structure('/%postname%/');
    flush_rewrite_rules(false);
    $words = str_repeat('Some words. ', 30);
    $text = str_repeat("<!-- wp:paragraph --><p>$words</p><!-- /wp:paragraph -->", 8);
    $menu = wp_create_nav_menu('Main');
    for ($n = 1; $n <= 60; $n++) {
        $user = wp_insert_user(['user_login' => "writer$n", 'user_pass' => 'unused', 'role' => 'author']);
        $term = wp_insert_term("Topic $n", 'category')['term_id'];
        $post = wp_insert_post(['post_title' => "Post $n", 'post_content' => $text,
            'post_status' => 'publish', 'post_author' => $user, 'post_category' => [$term]]);
        wp_insert_comment(['comment_post_ID' => $post, 'comment_author' => "Reader $n",
            'comment_content' => 'Thanks!']);
        wp_insert_attachment(['post_title' => "Photo $n", 'post_mime_type' => 'image/png'],
            "2026/$n.png", $post);
        if ($n <= 8) wp_update_nav_menu_item($menu, 0, ['menu-item-type' => 'post_type',
            'menu-item-object' => 'post', 'menu-item-object-id' => $post, 'menu-item-status' => 'publish']);
    }
"""
_PLUGINS = 12


def run(quick: bool) -> list[Row]:
    with MariaDB() as server, TemporaryDirectory() as scratch:
        site = install_wordpress(server, Path(scratch, "site"))
        site.php(_CONTENT)
        _add_files(site.folder / "wp-content")
        spec = SiteSpec("blog", "wordpress", server.url(site.database), "wp_", path=str(site.folder))
        with _php_server(site.folder) as port:
            return [_compare(spec, port, *work, rounds=15 if quick else 200) for work in WORK]


def _add_files(content: Path) -> None:
    (content / "mu-plugins/sign-in.php").write_text(
        "<?php add_filter('determine_current_user', fn() => 1, 99);"
    )
    for number in range(_PLUGINS):
        folder = content / f"plugins/plugin-{number}"
        folder.mkdir(parents=True)
        (folder / "main.php").write_text(
            f"<?php\n/*\nPlugin Name: Plugin {number}\nVersion: 1.0\nAuthor: Acme\n*/"
        )


@contextmanager
def _php_server(folder: Path) -> Iterator[int]:
    port = free_port()
    opcache = ["-d", "opcache.enable_cli=1", "-d", "opcache.file_update_protection=0"]
    command = [program("php"), *opcache, "-q", "-S", f"127.0.0.1:{port}", "-t", str(folder)]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
        try:
            wait_until(lambda: is_listening(port), "PHP's server")
            yield port
        finally:
            process.terminate()


def _compare(spec: SiteSpec, port: int, tool: str, arguments: JsonObject, route: str, rounds: int) -> Row:
    def ours() -> str:
        return to_json(toolbox_on(spec, TOOLS).run(tool, arguments).envelope)

    def theirs() -> bytes:
        connection = HTTPConnection("127.0.0.1", port)
        connection.request("GET", f"/?rest_route=/wp/v2/{route}", headers={"Host": "blog.test"})
        with connection.getresponse() as response:
            return response.read()

    count, rows = json.loads(ours())["meta"]["count"], json.loads(theirs())
    if not isinstance(rows, list) or len(rows) != count:
        raise RuntimeError(f"{tool} gave {count} rows, but WordPress gave {str(rows)[:200]}")
    our_times, their_times = [], []
    for _ in range(5):
        our_times += _milliseconds(ours, rounds // 5)
        their_times += _milliseconds(theirs, rounds // 5)
    return f"{tool}, default page of {count}", median(our_times), median(their_times), TARGET


def _milliseconds(work: Callable[[], object], rounds: int) -> Iterator[float]:
    for _ in range(rounds):
        started = perf_counter()
        work()
        yield (perf_counter() - started) * 1000
