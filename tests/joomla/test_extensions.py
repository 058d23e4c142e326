from itertools import pairwise

import pytest

from phpclaw_admin.tools.joomla.updates import version_order
from tests.support.joomla import EXTENSIONS, all_rows, data, ids, pick


def test_every_extension_is_as_joomla_lists_it(any_joomla):
    same = "name type element folder client_id enabled version"
    rows = all_rows(any_joomla, EXTENSIONS, columns=["*"])
    known = {row["id"]: pick(row, same) for row in any_joomla.truth["extensions"]}
    assert {row["extension_id"]: pick(row, same) for row in rows} == known


def test_the_manifest_becomes_three_fields(any_joomla):
    envelope = any_joomla.call(EXTENSIONS, {"search": "FILES_JOOMLA"})
    [row] = envelope["data"]["extensions"]
    assert list(row) == envelope["meta"]["columns_returned"]
    assert list(row)[-4:] == ["access", "version", "author", "description"]
    assert row["version"] == any_joomla.truth["site"]["joomla_version"]
    assert envelope["meta"]["untrusted_fields_returned"] == ["name", "version", "author", "description"]
    assert any_joomla.call(EXTENSIONS, {"columns": ["version"]})["error"]["code"] == "UNKNOWN_COLUMN"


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


@pytest.mark.parametrize(
    ("arguments", "matches"),
    [
        ({"third_party": True}, lambda row: not row["core"]),
        ({"type": "Template"}, lambda row: row["type"] == "template"),
        ({"type": ["file", "library"]}, lambda row: row["type"] in ("file", "library")),
        ({"type": "nonsense"}, lambda row: False),
        (
            {"enabled": False, "folder": "system"},
            lambda row: not row["enabled"] and row["folder"] == "system",
        ),
        ({"client_id": 0}, lambda row: row["client_id"] == 0),
    ],
)
def test_filters(any_joomla, arguments, matches):
    expected = sorted(row["id"] for row in any_joomla.truth["extensions"] if matches(row))
    assert ids(any_joomla, EXTENSIONS, **arguments) == expected


def test_versions_compare_as_numbers():
    ascending = ["", "1.3.1", "1.13", "2.0-dev", "2.0.0-beta1", "2.0.0-beta2", "2.0-RC1", "v2.0.0", "2.0.1"]
    assert all(version_order(older) < version_order(newer) for older, newer in pairwise(ascending))
    assert version_order("2.0") == version_order("2.0.0")
