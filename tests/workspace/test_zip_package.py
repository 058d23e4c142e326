import os
from pathlib import Path

import pytest

from phpclaw_admin.tools.workspace import bundle, downloads
from tests.support.workbench import warning_codes


@pytest.fixture
def bench(bench):
    bench.put({"theme/a.txt": "a", "theme/css/b.css": "b"})
    return bench


def pack(bench, **options):
    return bench.call("zip_package", source_dir="theme", output_name="My_theme-1", **options)


def test_the_zip_is_rooted_at_its_name(bench):
    (bench.root / "theme/empty").mkdir()
    package = pack(bench)["data"]["package"]
    assert bench.unzip(package) == {
        "My_theme-1/a.txt": b"a",
        "My_theme-1/css/b.css": b"b",
        "My_theme-1/empty/": b"",
    }
    assert Path(package["zip_path"]) == bench.downloads / package["download"]
    assert (package["status"], package["files"]) == ("created", 2)
    assert package["size_bytes"] == Path(package["zip_path"]).stat().st_size


def test_secrets_links_and_unsafe_names_are_left_out_and_named(bench):
    names = (".env", ".git/config", "css/site.PEM", r"..\up.txt", r"a\b.txt", "odd\udcff")
    bench.put({f"theme/{name}": "x" for name in names} | {"theme/k.txt": "-----BEGIN PRIVATE KEY-----\nMII"})
    (bench.root / "theme/folder").symlink_to(bench.outside)
    (bench.root / "theme/file").symlink_to(bench.outside / "private.txt")
    envelope = pack(bench)
    assert list(bench.unzip(envelope["data"]["package"])) == ["My_theme-1/a.txt", "My_theme-1/css/b.css"]
    assert warning_codes(envelope) == ["FILES_LEFT_OUT"]
    assert bench.asked[0].detail.count("left out: ") == 9


def test_a_file_changed_during_the_pause_is_not_packed(bench):
    assert pack(bench, meanwhile=lambda: bench.put({"theme/a.txt": "z"}))["status"] == "denied"
    assert not bench.downloads.exists()


@pytest.mark.parametrize("limit", ["MAX_BYTES", "MAX_ENTRIES"])
def test_a_folder_over_the_limit_is_refused(bench, monkeypatch, limit):
    monkeypatch.setattr(bundle, limit, 1)
    assert bench.refusal("zip_package", source_dir="theme", output_name="x")["code"] == "PACKAGE_TOO_LARGE"


@pytest.mark.parametrize(
    ("source", "name", "code"),
    [
        ("theme", "../x", "INVALID_OUTPUT_NAME"),
        ("theme", "é", "INVALID_OUTPUT_NAME"),
        ("no", "x", "SOURCE_DIR_NOT_FOUND"),
    ],
)
def test_refusals(bench, source, name, code):
    assert bench.refusal("zip_package", source_dir=source, output_name=name)["code"] == code


def test_old_and_surplus_downloads_are_removed(bench, monkeypatch):
    monkeypatch.setattr(downloads, "MAX_KEPT", 3)
    stale = Path(pack(bench)["data"]["package"]["zip_path"])
    os.utime(stale.parent, (0, 0))
    newer = Path(pack(bench)["data"]["package"]["zip_path"])
    assert (stale.exists(), newer.exists()) == (False, True)
    for _ in range(4):
        pack(bench)
    assert len(list(bench.downloads.iterdir())) == 3


def test_a_download_is_found_only_in_its_owners_folder_and_until_it_expires(bench):
    package = pack(bench)["data"]["package"]
    found = downloads.find_download(bench.downloads, package["download"])
    assert found.samefile(package["zip_path"])
    assert downloads.find_download(bench.outside, package["download"]) is None
    os.utime(found.parent, (0, 0))
    assert downloads.find_download(bench.downloads, package["download"]) is None


def test_a_reference_reaches_no_other_file(bench):
    token = pack(bench)["data"]["package"]["download"].partition("/")[0]
    (bench.downloads / token / "link.txt").symlink_to(bench.outside / "private.txt")
    (bench.downloads / ("0" * 16)).symlink_to(bench.outside)
    for reference in (
        "",
        token,
        "../outside/private.txt",
        f"{token}/../../outside/private.txt",
        str(bench.outside / "private.txt"),
        f"{token}/link.txt",
        f"{'0' * 16}/private.txt",
        f"{token}/missing.zip",
        f"{token}/a\0.zip",
    ):
        assert downloads.find_download(bench.downloads, reference) is None, reference
