import re
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from phpclaw_admin.tools.approval import Decision
from phpclaw_admin.tools.results import ToolError
from phpclaw_admin.tools.workspace.changes import unified_diff
from phpclaw_admin.tools.workspace.visible import reveal


def edit(bench, content, old, new):
    bench.put({"a.txt": content})
    bench.data("file_read", path="a.txt")
    return bench.call("file_edit", path="a.txt", old_str=old, new_str=new)


def test_an_approved_write_makes_its_folders_and_showed_the_diff(bench):
    data = bench.data("file_write", path="p/src/a.php", content="<?php\necho 1;")
    assert data == {"path": "p/src/a.php", "bytes_written": 13, "created": True}
    assert (bench.root / "p/src/a.php").read_text() == "<?php\necho 1;"
    assert bench.asked[0].detail.splitlines()[1:] == [
        "--- /dev/null",
        "+++ b/p/src/a.php",
        "@@ -0,0 +1,2 @@",
        "+<?php",
        "+echo 1;",
        r"\ No newline at end of file",
    ]


def test_a_denied_write_makes_nothing(bench):
    assert bench.call("file_write", path="p/a.txt", content="x", answer=Decision.DENY)["status"] == "denied"
    assert not bench.root.exists()


def test_a_change_anywhere_in_the_file_makes_an_approval_stale(bench):
    bench.put({"a.txt": "start\n" + "same\n" * 50 + "end\n"})
    bench.data("file_read", path="a.txt")
    theirs = "start\n" + "same\n" * 50 + "END\n"
    envelope = bench.call(
        "file_edit",
        path="a.txt",
        old_str="start",
        new_str="go",
        meanwhile=lambda: bench.put({"a.txt": theirs}),
    )
    assert envelope["status"] == "denied"
    assert (bench.root / "a.txt").read_text() == theirs


@pytest.mark.parametrize("name", ["a.php", "a.PHP", "a.phtml", "a.phar", "a.php.jpg", "a.php8"])
def test_php_is_written_only_after_a_persons_approval(bench, name):
    bench.run_unapproved("file_write", path="a.txt", content="x")
    with pytest.raises(ToolError, match="approval"):
        bench.run_unapproved("file_write", path=name, content="x")
    assert [path.name for path in bench.root.iterdir()] == ["a.txt"]


@pytest.mark.parametrize(
    "path",
    ["composer.json", "p/Dockerfile", "a.SH", "a.ps1", "vendor/a", "p/core/a", "System/a", ".github/a.yml"],
)
def test_build_files_scripts_and_reserved_folders_are_not_written(bench, path):
    assert bench.refusal("file_write", path=path, content="x")["code"] == "BLOCKED_PATH"


@pytest.mark.parametrize(
    ("path", "content", "code"),
    [
        ("big.txt", "é" * (5 * 1024 * 1024 + 1), "FILE_TOO_LARGE"),
        ("a.txt/b.txt", "x", "INVALID_PATH"),
        (".", "x", "NOT_A_FILE"),
    ],
    ids=["too large", "inside a file", "the root"],
)
def test_a_write_that_would_fail_is_not_proposed(bench, path, content, code):
    bench.put({"a.txt": "x"})
    assert bench.refusal("file_write", path=path, content=content)["code"] == code


def test_a_failed_write_keeps_the_old_file_and_leaves_no_draft(bench, monkeypatch):
    def fail(*_):
        raise OSError(28, "No space left on device")

    bench.put({"a.txt": "old"})
    monkeypatch.setattr(Path, "replace", fail)
    assert "No space left" in bench.call("file_write", path="a.txt", content="new")["error"]["message"]
    assert [path.read_text() for path in bench.root.iterdir()] == ["old"]


def test_an_edit_needs_a_read_in_the_same_run(workbench):
    earlier, later = workbench(), workbench()
    earlier.put({"a.txt": "x"})
    earlier.data("file_read", path="./a.txt")
    assert later.refusal("file_edit", path="a.txt", old_str="x", new_str="y")["code"] == "FILE_NOT_READ"
    assert earlier.data("file_edit", path="a.txt", old_str="x", new_str="")["bytes_written"] == 0


def test_an_edit_keeps_the_files_line_ends_and_other_bytes(bench):
    edit(bench, b"\xef\xbb\xbfa\r\nb\r\ncaf\xe9\r\n", "a\nb", "a\nx\nb")
    assert (bench.root / "a.txt").read_bytes() == b"\xef\xbb\xbfa\r\nx\r\nb\r\ncaf\xe9\r\n"


@pytest.mark.parametrize(
    ("old", "code"), [("z", "NO_MATCH"), ("aa", "MULTIPLE_MATCHES"), ("", "INVALID_ARGUMENT")]
)
def test_an_edit_needs_exactly_one_match(bench, old, code):
    assert edit(bench, "aaa", old, "b")["error"]["code"] == code
    assert bench.asked == []


def test_hidden_characters_are_spelt_out_for_the_approver(bench):
    bench.data("file_write", path="a.txt", content="é\u202e\x1b[2K\r\u200b\u3164\t\n")
    assert bench.asked[0].detail.endswith("+é⟦U+202E⟧⟦U+001B⟧[2K⟦U+000D⟧⟦U+200B⟧⟦U+3164⟧\t\n")


@given(st.lists(st.text(max_size=3) | st.just("⟦U+0041⟧")).map("".join))
def test_revealing_loses_nothing(text):
    assert re.sub(r"⟦U\+(\w+)⟧", lambda match: chr(int(match[1], 16)), reveal(text)) == text


def patched(before, diff):
    old, new, position = before.splitlines(keepends=True), [], 0
    body = diff.replace("\n\\ No newline at end of file\n", "\0").replace("\n", "\n\0")
    for line in body.split("\0")[3:-1]:
        if hunk := re.match(r"@@ -(\d+),(\d+)", line):
            start = int(hunk[1]) - (hunk[2] != "0")
            new, position = new + old[position:start], start
            continue
        if line[0] != "+":
            assert old[position] == line[1:]
            position += 1
        if line[0] != "-":
            new.append(line[1:])
    return "".join(new + old[position:])


LINES = st.lists(st.sampled_from(["a\n", "b\n", "c\n", "\n", "d", "e\n" * 8, "f\n" * 600]), max_size=12).map(
    "".join
)


@given(LINES, LINES, LINES, LINES)
def test_applying_the_diff_gives_the_new_file(head, old, new, tail):
    before, after = head + old + tail, head + new + tail
    assert patched(before, unified_diff("f", before.encode(), after.encode())) == after
