"""Dumps as other programs than mysqldump write them: their dates, their ends, their names and encodings."""

import os
import re
from datetime import UTC, datetime

import pytest

from phpclaw_admin.sites import phpvalues
from phpclaw_admin.sites.discovery import SiteRequest, check, discover, refresh
from phpclaw_admin.sites.errors import SiteError
from phpclaw_admin.sites.site import Site
from tests.support.tiny_sites import joomla_sql, wordpress_sql

SITE = wordpress_sql("wp_", "Tiny")
PHPMYADMIN = "-- phpMyAdmin SQL Dump\n-- version 5.2.1\n-- Host: 127.0.0.1:3306\n"
FILE_DATE = datetime(2025, 1, 2, tzinfo=UTC)
UNCHECKED = "its end cannot be checked"


@pytest.fixture
def imported(tmp_path):
    def run(content, **given):
        dump = tmp_path / "dump.sql"
        dump.write_bytes(content if isinstance(content, bytes) else content.encode())
        os.utime(dump, (FILE_DATE.timestamp(),) * 2)
        return discover(SiteRequest("test", dump=dump, **given), tmp_path / "data")

    return run


def query(spec, sql):
    with Site(spec).reader() as db:
        return db.run_sql(sql, 100)[1]


def warnings_of(spec):
    return " ".join(check(Site(spec)).warnings)


@pytest.mark.parametrize(
    "layout",
    [
        *(
            f"{PHPMYADMIN}-- {line}\n{{}}"
            for line in (
                "Generation Time: Jun 04, 2024 at 09:05 PM",
                "Erstellungszeit: 04. Jun 2024 um 21:05",
                "Généré le : mar. 04 juin 2024 à 21:05",
                "Tiempo de generación: 04-06-2024 a las 21:05:00",
                "Tempo de geração: 04/06/2024 às 21:05",
                "Creato il: Giu 04, 2024 alle 21:05",
                "Czas generowania: 04 Cze 2024, 21:05",
                "Время создания: Июн 04 2024 г., 21:05",
                "生成日時: 2024 年 6 月 04 日 21:05",
            )
        ),
        "# WordPress MySQL database backup\n# Generated: Tuesday 4. June 2024 21:05 UTC\n{}",
        "# Sequel Ace SQL dump\r\n# Generation Time: 2024-06-04 23:05:00 +0200\r\n{}",
        "/*\n Navicat\n Source Host : db:3306\n Date: 04.06.2024 21:05:00\n*/\n{}",
        "-- Adminer 4.8.1 MySQL 8.0.36 dump\n{}\n-- 2024-06-04 21:05:00\n",
        "{}\n/* Duplicator WordPress Timestamp: 2024-06-04 21:05:00*/\n",
    ],
)
def test_the_date_is_read_in_any_spelling(imported, layout):
    spec = imported(layout.format(SITE))
    assert (spec.snapshot_at, spec.snapshot_undated) == ("2024-06-04T21:05:00+00:00", False)
    assert "taken on 2024-06-04" in warnings_of(spec)


@pytest.mark.parametrize(
    "header",
    [
        "",
        "/* Date: 04/06/2024 21:05:00 */",
        "-- Made: 31. Feb 2024 21:05",
        f"{PHPMYADMIN}-- Table structure for table `wp_options`\n-- Creation: Jun 04, 2019 at 09:05 PM",
    ],
)
def test_a_date_that_is_only_the_files_is_called_so(imported, header):
    spec = imported(f"{header}\n{SITE}")
    assert (Site(spec).snapshot_at, spec.snapshot_undated) == (FILE_DATE, True)
    assert "2025-01-02 is only its file's date" in warnings_of(spec)
    assert "taken on" not in warnings_of(spec)


def test_duplicator_ends_with_a_mark_of_its_own(imported):
    start = (
        "/* DUPLICATOR-PRO (PHP MULTI-THREADED BUILD MODE) MYSQL SCRIPT CREATED ON : 2024-06-04 21:05:00 */\n"
    )
    mode, end = "/*!40101 SET @OLD_SQL_MODE=@@SQL_MODE, SQL_MODE='' */;", "/* DUPLICATOR_MYSQLDUMP_EOF */"
    for whole in (start + mode + SITE + end, start + SITE + end):
        assert imported(whole).snapshot_notes == (
            "This is a snapshot taken on 2024-06-04, not the live site.",
        )
    # The last is Duplicator's mark after a mysqldump that failed.
    for cut in (start + mode + SITE, start + SITE, f"-- MySQL dump 10.13\n{SITE}{end}"):
        with pytest.raises(SiteError, match="cut off"):
            imported(cut)


def adminer_statements():
    more = """comments terms usermeta users wc_product_meta_lookup woocommerce_order_itemmeta
        woocommerce_order_items woocommerce_tax_rate_locations woocommerce_tax_rates"""
    tables = [f"CREATE TABLE wp_{name} (id INT);\nINSERT INTO wp_{name} VALUES (1);" for name in more.split()]
    script = re.sub(
        r"CREATE TABLE (\w+)", r"DROP TABLE IF EXISTS \1;\n\g<0>", "".join([tables[0], SITE, *tables[1:]])
    )
    return "-- Adminer 4.8.1 MySQL 8.0.36 dump\n" + script


@pytest.mark.parametrize(
    ("before", "cause"),
    [
        ("INSERT INTO wp_woocommerce_tax_rates", "before the rows of wp_woocommerce_tax_rates"),
        ("CREATE TABLE wp_woocommerce_tax_rates", "at line"),
        ("DROP TABLE IF EXISTS wp_woocommerce_tax_rates", "before the site's woocommerce_tax_rates table"),
        ("DROP TABLE IF EXISTS wp_woocommerce_order_itemmeta", "before the site's woocommerce_order_items"),
        ("INSERT INTO wp_users", "before the rows of wp_users"),
        ("DROP TABLE IF EXISTS wp_terms", "before the site's terms table"),
    ],
)
def test_a_cut_between_two_statements_is_refused_where_the_tables_show_it(imported, before, cause):
    with pytest.raises(SiteError, match=f"cut off.*{cause}"):
        imported(adminer_statements().partition(before)[0])


def test_an_end_that_cannot_be_checked_is_a_warning(imported):
    assert UNCHECKED in warnings_of(imported(adminer_statements()))
    assert UNCHECKED in warnings_of(imported(SITE))
    assert UNCHECKED not in warnings_of(imported(adminer_statements() + "\n-- 2024-06-04 21:05:00 UTC"))


@pytest.mark.parametrize(("given", "prefix"), [(None, "jos_"), ("k7x_", "k7x_")])
def test_akeebas_joomla_tables_get_a_prefix(imported, given, prefix):
    tables = re.sub(r"#__\w+", r"`\g<0>`", joomla_sql("#__"))
    spec = imported(f"{tables}INSERT INTO `#__extensions` VALUES (1,'in #__content','');", prefix=given)
    assert (spec.kind, spec.prefix) == ("joomla", prefix)
    assert query(spec, f"SELECT extension_id FROM {prefix}extensions") == [(1,)]


def test_akeebas_wordpress_tables_get_the_prefix_that_their_rows_have(imported):
    tables = re.sub(r"#__\w+", r"`\g<0>`", wordpress_sql("#__", "Tiny"))
    spec = imported(tables + "INSERT INTO `#__options` VALUES ('shop_user_roles', 'a:0:{}');")
    assert (spec.prefix, Site(spec).profile().title) == ("shop_", "Tiny")


def test_a_named_encoding_replaces_the_declared_one_and_outlasts_a_refresh(imported, tmp_path):
    site = wordpress_sql("wp_", "Café") + "INSERT INTO wp_options VALUES ('blog_charset', 'UTF-8');"
    declared = imported(f"SET NAMES latin1;{site}")
    assert Site(declared).profile().title == "CafÃ©"
    assert "--encoding utf-8" in warnings_of(declared)
    named = refresh(imported(f"SET NAMES latin1;{site}", encoding=" UTF8"), tmp_path / "data")
    assert (Site(named).profile().title, "--encoding" in warnings_of(named)) == ("Café", False)
    assert Site(imported(site.encode("cp1252"), encoding="Windows-1252")).profile().title == "Café"
    with pytest.raises(SiteError, match=r"not utf-8 .* line 3\. .*--encoding"):
        imported(site.encode("cp1252"))
    for unusable in ("klingon", "utf-16", "rot13"):
        with pytest.raises(SiteError, match=f"cannot be read as '{unusable}'"):
            imported(site, encoding=unusable)


@pytest.mark.parametrize(
    ("value", "error"),
    [
        (phpvalues.serialize(list(range(101))), phpvalues.TooLargeError),
        (phpvalues.serialize(["x" * 3000]), phpvalues.TooLargeError),
        ("a:1:{i:0;" * 70 + "N;" + "}" * 70, phpvalues.TooLargeError),
        ('a:1:{i:0;s:9:"short";}', phpvalues.DamagedValueError),
    ],
    ids=["many", "long", "deep", "damaged"],
)
def test_a_value_that_is_too_large_is_not_called_damaged(imported, monkeypatch, value, error):
    monkeypatch.setattr(phpvalues, "MAX_VALUES", 100)
    monkeypatch.setattr(phpvalues, "MAX_BYTES", 2000)
    spec = imported(f"{SITE}INSERT INTO wp_options VALUES ('rewrite_rules', '{value}'), ('acme', '{value}');")
    kept = query(spec, "SELECT option_value FROM wp_options WHERE option_name != 'blogname'")
    for (text,) in [(value,), *kept]:
        with pytest.raises(phpvalues.DamagedValueError) as raised:
            phpvalues.unserialize(text)
        assert raised.type is error
