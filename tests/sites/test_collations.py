"""A snapshot sorts and compares text as MariaDB does."""

import random

import pytest

from phpclaw_admin.sites.discovery import SiteRequest, discover
from phpclaw_admin.sites.drivers.collations import COLLATIONS, WEIGHTS_FOLDER
from phpclaw_admin.sites.site import Site
from tests.support.tiny_sites import wordpress_sql

WORDS = (
    "Lam Đam Dan dam Łódź Lodz Zoë Øre Oslo Æble Afrika Straße Strasse _a -a 1a a-b a_b ab Яр ёж еж 茶 🎥 🍵"
)


def weight_runs(server, collation):
    """The lines of a file of weights, from the server's own."""
    weights = server.sql(
        f"""SELECT seq,
        HEX(WEIGHT_STRING(CONVERT(CHAR(seq USING utf32) USING utf8mb4) COLLATE utf8mb4_{collation}))
        FROM seq_0_to_196607 WHERE seq NOT BETWEEN 0xD800 AND 0xDFFF""",
        "mysql",
    )
    runs = []
    for line in weights.splitlines():
        point, _, weight = line.partition("\t")
        point, number = int(point), int(weight or "0", 16)
        if runs and len(weight) == len(runs[-1][2]):
            first, step, start = runs[-1]
            rise = number - int(start or "0", 16)
            if rise == step * (point - first) or (point == first + 1 and rise == 1):
                runs[-1][1] = min(rise, 1)
                continue
        runs.append([point, 0, weight])
    return "".join(f"{first:05X} {step} {start}".rstrip() + "\n" for first, step, start in runs)


@pytest.mark.parametrize("collation", COLLATIONS)
def test_the_weights_are_the_servers(mariadb, collation):
    assert (WEIGHTS_FOLDER / f"{collation}.txt").read_text() == weight_runs(mariadb, collation)


@pytest.mark.parametrize("options", [*(f"COLLATE=utf8mb4_{name}" for name in (*COLLATIONS, "bin")), ""])
def test_order_and_equality_are_the_servers(mariadb, tmp_path, options):
    chance, words = random.Random(1), WORDS.split()
    words += ["".join(chance.choices(WORDS, k=3)).strip() for _ in range(300)]
    rows = ",".join(f"({number},'{word}','{word}')" for number, word in enumerate(words))
    script = f"""SET NAMES utf8mb4; {wordpress_sql("wp_", "Sorted")}
        CREATE TABLE wp_terms (term_id INT, name VARCHAR(99), slug VARCHAR(99), KEY (name))
        DEFAULT CHARSET=utf8mb4 {options}; INSERT INTO wp_terms VALUES {rows};"""
    mariadb.sql(script, database := mariadb.create_database())
    (tmp_path / "dump.sql").write_text(script, encoding="utf-8")
    spec = discover(SiteRequest("sorted", dump=tmp_path / "dump.sql"), tmp_path)
    for sql in (
        "SELECT term_id FROM wp_terms ORDER BY name, term_id",
        "SELECT term_id FROM wp_terms ORDER BY slug DESC, term_id",
        "SELECT MIN(term_id) FROM wp_terms GROUP BY name ORDER BY 1",
    ):
        with Site(spec).reader() as db:
            assert [str(id_) for (id_,) in db.run_sql(sql, 1000)[1]] == mariadb.sql(sql, database).split()
