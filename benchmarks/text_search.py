"""A text search through the SQL guard on MariaDB, beside the same statement sent bare.

Each post has 4 KB of block markup and two in three are revisions. Ours is the whole tool call.
"""

from functools import partial

from benchmarks.harness import Row
from benchmarks.large_shop import best_of, connect, load_shop
from phpclaw_admin.tools.sql import TOOLS
from tests.support.servers import MariaDB
from tests.support.sites import toolbox_on

TARGET = "≤ 1.2×"
_BLOCK = (
    '<!-- wp:paragraph --><p>Our linen is woven <a href="/mill/?a=1">nearby</a>.</p><!-- /wp:paragraph -->'
)
_POSTS = """
    INSERT IGNORE INTO wp_posts (ID, post_parent, post_type, post_title, post_content, post_excerpt,
        post_date, post_date_gmt, post_modified, post_modified_gmt)
    SELECT 1000000 + seq, IF(seq %% 3, 1000000 + seq - seq %% 3, 0), IF(seq %% 3, 'revision', 'post'),
        CONCAT('Post ', seq), CONCAT(REPEAT(%s, 40), IF(seq %% 50, '', 'oldbrand')), '',
        NOW(), NOW(), NOW(), NOW()
    FROM seq_0_to_{last}
"""
SEARCHES = {
    "published text": "SELECT COUNT(*) FROM wp_posts WHERE post_type IN ('post', 'page') AND {}",
    "all text, with revisions": "SELECT COUNT(*) FROM wp_posts WHERE {}",
}


def run(quick: bool) -> list[Row]:
    posts, rows = 3_000 if quick else 30_000, []
    with MariaDB("--innodb-buffer-pool-size=1G") as server:
        spec = load_shop(server.url(server.create_database()), orders=100, hpos=True)
        with connect(spec.database_url) as connection, connection.cursor() as cursor:
            cursor.execute(_POSTS.format(last=posts - 1), [_BLOCK])
            cursor.execute("ANALYZE TABLE wp_posts")

            def bare(sql: str) -> None:
                cursor.execute(sql)

            def guarded(sql: str) -> None:
                found = toolbox_on(spec, TOOLS).run("db_query", {"sql": sql}).envelope["data"]["rows"]
                if not int(found[0]["COUNT(*)"]):
                    raise RuntimeError("The search found nothing.")

            for label, template in SEARCHES.items():
                sql = template.format("post_content LIKE '%oldbrand%'")
                ours, beside = best_of(partial(guarded, sql), partial(bare, sql))
                rows.append((f"db_query, a search of {label} ({posts:,} posts)", ours, beside, TARGET))
    return rows
