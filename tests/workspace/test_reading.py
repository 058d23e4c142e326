import json

import pytest

from phpclaw_admin.tools.results import json_size
from phpclaw_admin.tools.workspace import code_search
from tests.support.workbench import warning_codes


def all_pages(bench, tool, offset, **arguments):
    while offset is not None:
        page = bench.call(tool, offset=offset, **arguments)
        yield page["data"]
        offset = page["meta"]["next_offset"]


@pytest.mark.parametrize("content", ["a\nb\nc\n", "a\r\nb\r\nc\r\n", "\ufeffa\rb\rc\r"])
def test_a_range_of_lines_is_the_same_however_the_file_was_saved(bench, content):
    bench.put({"f.txt": content})
    page = bench.call("file_read", path="f.txt", limit=2, line_numbers=True)
    assert page["data"]["content"] == "1\ta\n2\tb\n"
    assert (page["meta"]["next_offset"], page["meta"]["total_lines"]) == (3, 3)


def test_pages_of_a_long_file_add_up_to_it(bench):
    text = "".join(f"línea {number}\n" for number in range(5000))
    bench.put({"f.txt": text})
    pages = [page["content"] for page in all_pages(bench, "file_read", 1, path="f.txt")]
    assert "".join(pages) == text
    assert 16_300 < max(len(page.encode()) for page in pages) <= 16_384


def test_one_huge_line_is_cut_between_characters_and_says_so(bench):
    bench.put({"f.js": "€" * 10_000})
    page = bench.call("file_read", path="f.js")
    assert page["data"]["content"] == "€" * 5461
    assert warning_codes(page) == ["OUTPUT_TRUNCATED"]


@pytest.mark.parametrize(
    ("arguments", "code"),
    [
        ({"path": "logo.png"}, "BINARY_FILE"),
        ({"path": "Vendor/a.php"}, "BLOCKED_PATH"),
        ({"path": "missing.txt"}, "FILE_NOT_FOUND"),
        ({"path": "."}, "NOT_A_FILE"),
        ({"path": "a.txt", "offset": 2}, "INVALID_OFFSET"),
    ],
)
def test_file_read_refusals(bench, arguments, code):
    bench.put({"logo.png": b"\x89PNG\0", "Vendor/a.php": "x", "a.txt": "x\n"})
    assert bench.refusal("file_read", **arguments)["code"] == code


def test_search_is_literal_and_case_sensitive_and_gives_text_only_with_context(bench):
    bench.put({"a.php": "one\nHook(.)\nhook(.)\nfour\nfive\n", "b.js": "hook(.)"})
    assert bench.data("code_search", pattern="hook(.)")["matches"] == [
        {"file": "a.php", "line": 3},
        {"file": "b.js", "line": 1},
    ]
    assert bench.data(
        "code_search", pattern=r"^h\w{3}\(", is_regex=True, extension=".PHP", context_lines=1
    ) == {
        "matches": [{"file": "a.php", "line": 3, "text": "hook(.)", "before": ["Hook(.)"], "after": ["four"]}]
    }


def test_search_skips_what_it_must(bench):
    skipped = (".env", ".git/x", ".idea/x", "a/vendor/x", "node_modules/x", "wp-config.php")
    bench.put(dict.fromkeys(skipped, "text") | {"big": "text" * 300_000, "binary": "text\0", "ok": "text"})
    (bench.root / "folder").symlink_to(bench.outside)
    (bench.root / "file").symlink_to(bench.outside / "private.txt")
    assert bench.data("code_search", pattern="text")["matches"] == [{"file": "ok", "line": 1}]


def test_search_of_a_workspace_not_yet_made_finds_nothing(bench):
    assert bench.data("code_search", pattern="x")["matches"] == []


def test_search_pages_hold_every_match_once(bench):
    bench.put({"a.txt": "x\n" * 900})
    pages = [page["matches"] for page in all_pages(bench, "code_search", 0, pattern="x")]
    assert [row["line"] for page in pages for row in page] == list(range(1, 901))
    assert max(map(json_size, pages)) <= 8192


def test_a_regex_that_backtracks_badly_is_stopped(bench, monkeypatch):
    monkeypatch.setattr(code_search, "MAX_SECONDS", 0.2)
    bench.put({"a.txt": "a" * 80 + "!"})
    assert bench.refusal("code_search", pattern="(a|aa)+$", is_regex=True)["code"] == "SEARCH_TIMEOUT"


@pytest.mark.parametrize("pattern", ["(", "(a{999}){999}", "(?x)a{9 9 9}", "(" * 250 + ")" * 249])
def test_a_broken_or_explosive_regex_is_refused(bench, pattern):
    assert bench.refusal("code_search", pattern=pattern, is_regex=True)["code"] == "INVALID_REGEX"


@pytest.fixture
def site_bench(workbench, tmp_path):
    """Its site's folder is the one that `put` fills."""
    return workbench(site_folder=tmp_path / "workspace")


def test_project_info_lists_neither_secrets_nor_links(site_bench):
    lock = json.dumps({"packages": [{"name": "a/b", "version": "1.2.0", "dist": {"url": "x"}}]})
    names = ("index.php", "wp-content/plugins/a.php", ".env", ".git/x", "vendor/x", "wp-content/cache/x")
    site_bench.put(dict.fromkeys(names, "") | {"composer.lock": lock})
    (site_bench.root / "link").symlink_to(site_bench.outside)
    assert site_bench.data("project_info") == {
        "framework": "wordpress",
        "root": str(site_bench.root),
        "packages": [{"name": "a/b", "version": "1.2.0"}],
        "file_tree": ["composer.lock", "index.php", "wp-content/", "wp-content/plugins/"],
    }
    assert site_bench.data("project_info", depth=3)["file_tree"][-1] == "wp-content/plugins/a.php"


@pytest.mark.parametrize("lock", ["{", "[]", '{"packages": [1]}', None])
def test_project_info_survives_a_damaged_or_linked_lock_file(site_bench, lock):
    site_bench.put({"index.php": ""})
    if lock is None:
        (site_bench.outside / "lock").write_text('{"packages": [{"name": "a", "version": "1"}]}')
        (site_bench.root / "composer.lock").symlink_to(site_bench.outside / "lock")
    else:
        site_bench.put({"composer.lock": lock})
    envelope = site_bench.call("project_info")
    assert (envelope["data"]["packages"], warning_codes(envelope)) == ([], ["PACKAGES_UNAVAILABLE"])


def test_project_info_says_when_the_site_has_no_files(bench):
    assert warning_codes(bench.call("project_info")) == ["NO_SITE_FILES"]


def test_project_info_refuses_the_root_of_the_disk(workbench):
    assert workbench(site_folder="/").refusal("project_info")["code"] == "INVALID_ROOT"
