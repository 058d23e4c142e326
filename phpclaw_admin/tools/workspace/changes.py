"""A change to one file: shown as a diff, then made atomically."""

import os
import secrets
import shutil
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from hashlib import sha256
from io import BytesIO
from itertools import takewhile

from phpclaw_admin.tools.base import Proposal, ToolContext
from phpclaw_admin.tools.results import ToolError
from phpclaw_admin.tools.workspace import protected
from phpclaw_admin.tools.workspace.paths import MIB, Entry, locate_own_code
from phpclaw_admin.tools.workspace.visible import reveal

_CONTEXT = 3
#: Matching takes quadratic time or worse, so a longer change is shown as removed and added whole.
_MAX_MATCHED_LINES = 1000


def unified_diff(name: str, before: bytes | None, after: bytes) -> str:
    """`before` is None for a new file. The index line covers what the hunks do not show."""
    old = before or b""
    header = [
        f"index {sha256(old).hexdigest()[:16]}..{sha256(after).hexdigest()[:16]}\n",
        "--- /dev/null\n" if before is None else f"--- a/{name}\n",
        f"+++ b/{name}\n",
    ]
    return reveal("".join([*header, *_hunks(BytesIO(old).readlines(), BytesIO(after).readlines())]))


def _hunks(old: list[bytes], new: list[bytes]) -> Iterator[str]:
    head = _shared_length(old, new)
    tail = _shared_length(old[head:][::-1], new[head:][::-1])
    skipped, dropped = max(head - _CONTEXT, 0), max(tail - _CONTEXT, 0)
    old, new = old[skipped : len(old) - dropped], new[skipped : len(new) - dropped]
    for steps in _grouped_steps(old, new):
        _, old_start, _, new_start, _ = steps[0]
        _, _, old_end, _, new_end = steps[-1]
        yield f"@@ -{_span(skipped, old_start, old_end)} +{_span(skipped, new_start, new_end)} @@\n"
        for action, old_from, old_to, new_from, new_to in steps:
            yield from _marked(" " if action == "equal" else "-", old[old_from:old_to])
            if action != "equal":
                yield from _marked("+", new[new_from:new_to])


def _grouped_steps(old: list[bytes], new: list[bytes]) -> Iterator[Sequence[tuple[str, int, int, int, int]]]:
    if max(len(old), len(new)) > _MAX_MATCHED_LINES:
        yield [("replace", 0, len(old), 0, len(new))]
    else:
        yield from SequenceMatcher(None, old, new).get_grouped_opcodes(_CONTEXT)


def _shared_length(old: list[bytes], new: list[bytes]) -> int:
    return sum(1 for _ in takewhile(lambda pair: pair[0] == pair[1], zip(old, new, strict=False)))


def _span(skipped: int, start: int, end: int) -> str:
    first = skipped + start + 1 if end > start else skipped + start
    return f"{first},{end - start}"


def _marked(mark: str, lines: list[bytes]) -> Iterator[str]:
    for line in lines:
        ending = "" if line.endswith(b"\n") else "\n\\ No newline at end of file\n"
        yield mark + line.decode(errors="surrogateescape") + ending


@dataclass(frozen=True)
class FileChange:
    file: Entry
    #: None if the file is new.
    before: bytes | None
    after: bytes

    def proposal(self) -> Proposal:
        verb = "Create" if self.before is None else "Change"
        diff = unified_diff(str(self.file), self.before, self.after)
        return Proposal(f"{verb} {self.file}", diff, is_diff=True)

    def apply(self, context: ToolContext) -> None:
        require_person_for_php(self.file, context)
        target = self.file.on_disk
        draft = target.with_name(f".{secrets.token_hex(8)}.tmp")
        with self.file.reporting_failure():
            target.parent.mkdir(parents=True, exist_ok=True)
            try:
                with draft.open("xb") as output:
                    output.write(self.after)
                    output.flush()
                    os.fsync(output.fileno())
                if self.before is not None:
                    shutil.copymode(target, draft)
                draft.replace(target)
            finally:
                draft.unlink(missing_ok=True)


def locate_changeable(context: ToolContext, written: str) -> Entry:
    file = locate_own_code(context.workspace.root, written)
    if protected.is_build_file(file.relative):
        raise ToolError("BLOCKED_PATH", f"{file} controls a build, so no tool may change it.")
    return file


def require_person_for_php(file: Entry, context: ToolContext) -> None:
    if protected.is_php(file.relative) and not context.approved:
        raise ToolError("DENIED", f"{file} is PHP, which is written only after a person's approval.")


def encode_content(text: str, max_bytes: int) -> bytes:
    content = text.encode()
    require_size(content, max_bytes)
    return content


def require_size(content: bytes, max_bytes: int) -> None:
    if len(content) > max_bytes:
        raise ToolError("FILE_TOO_LARGE", f"The text would be over the limit of {max_bytes // MIB} MiB.")
