from itertools import pairwise
from pathlib import Path

import pytest

from phpclaw_admin.demo.joomla_install import JOOMLA_VERSION
from phpclaw_admin.tools.joomla.updates import version_order
from tests.support.joomla import EXTENSIONS, all_rows, data, ids, pick


def test_every_extension_is_as_joomla_lists_it(any_joomla):
    same = "name type element folder client_id enabled version"
    rows = all_rows(any_joomla, EXTENSIONS, columns=["*"])
    known = {row["id"]: pick(row, same) for row in any_joomla.truth["extensions"]}
    assert {row["extension_id"]: pick(row, same) for row in rows} == known


def test_the_manifest_becomes_three_fields(made_joomla):
    envelope = made_joomla.call(EXTENSIONS, {"search": "FILES_JOOMLA"})
    [row] = envelope["data"]["extensions"]
    assert list(row) == envelope["meta"]["columns_returned"]
    assert list(row)[-4:] == ["access", "version", "author", "description"]
    assert row["version"] == JOOMLA_VERSION
    assert envelope["meta"]["untrusted_fields_returned"] == ["name", "version", "author", "description"]
    assert made_joomla.call(EXTENSIONS, {"columns": ["version"]})["error"]["code"] == "UNKNOWN_COLUMN"


def test_counts_by_type(any_joomla):
    counted = data(any_joomla, EXTENSIONS, aggregate=True)
    by_type = {
        row["type"]: {"all": row["count"], **pick(row, "enabled disabled")} for row in counted["by_type"]
    }
    assert by_type == any_joomla.truth["extension_counts_by_type"]
    assert counted["total"] == len(any_joomla.truth["extensions"])
    sizes = [row["count"] for row in counted["plugin_by_folder"]]
    assert sizes == sorted(sizes, reverse=True)
    assert sum(sizes) == by_type["plugin"]["all"]


def test_pending_updates_include_joomlas_own(any_joomla):
    truth = any_joomla.truth
    known = {row["element"]: pick(row, "installed available") for row in truth["pending_extension_updates"]}
    known |= {"joomla": truth["pending_core_update"]} if truth["pending_core_update"] else {}
    rows = data(any_joomla, EXTENSIONS, has_update=True)["extensions"]
    assert {
        r["element"]: {"installed": r["version"], "available": r["update_available"]} for r in rows
    } == known
    assert len(data(any_joomla, EXTENSIONS, aggregate=True)["pending_updates"]) == len(known)


FILTERS = [
    ({"third_party": True}, lambda row: not row["core"]),
    ({"type": "Template"}, lambda row: row["type"] == "template"),
    ({"type": ["file", "library"]}, lambda row: row["type"] in ("file", "library")),
    ({"type": "nonsense"}, lambda row: False),
    (
        {"enabled": False, "folder": "system"},
        lambda row: not row["enabled"] and row["folder"] == "system",
    ),
    ({"client_id": 0}, lambda row: row["client_id"] == 0),
]


@pytest.mark.parametrize(("arguments", "matches"), FILTERS)
def test_filters(made_joomla, arguments, matches):
    rows = made_joomla.made.rows("extensions")
    expected = [row["extension_id"] for row in rows if matches(row | {"core": row["locked"]})]
    assert ids(made_joomla, EXTENSIONS, **arguments) == expected


def test_filters_find_what_joomla_lists(any_joomla):
    for arguments, matches in FILTERS:
        expected = sorted(row["id"] for row in any_joomla.truth["extensions"] if matches(row))
        assert ids(any_joomla, EXTENSIONS, **arguments) == expected, arguments


def test_versions_compare_as_numbers():
    ascending = ["", "1.3.1", "1.13", "2.0-dev", "2.0.0-beta1", "2.0.0-beta2", "2.0-RC1", "v2.0.0", "2.0.1"]
    assert all(version_order(older) < version_order(newer) for older, newer in pairwise(ascending))
    assert version_order("2.0") == version_order("2.0.0")


def test_titles_come_from_the_language_files(fresh_site):
    site = fresh_site("joomla-mysql+snapshot")
    files = {
        "administrator/language/en-GB/com_admin.sys.ini": 'COM_ADMIN_X="No"\nCOM_ADMIN="System Information"',
        "plugins/system/acmepay/language/en-GB/plg_system_acmepay.sys.ini": (
            '\ufeffPLG_SYSTEM_ACMEPAY = "System - Acme Pay"\r\n'
        ),
        "administrator/components/com_acmeforms/language/en-GB/en-GB.com_acmeforms.sys.ini": (
            '; A comment\nCOM_ACMEFORMS="Acme Forms"\n'
        ),
    }
    for name, text in files.items():
        path = Path(site.spec.path, name)
        path.parent.mkdir(parents=True)
        path.write_bytes(text.encode())
    titles = {row["extension_id"]: row["title"] for row in all_rows(site, EXTENSIONS, columns=["title"])}
    for known in site.truth["extensions"]:
        is_translated = known["name"] in ("com_admin", "plg_system_acmepay", "com_acmeforms")
        assert titles[known["id"]] == known["title" if is_translated else "name"]
