"""A change to one file: shown as a diff, then made atomically."""

import os
import secrets
import shutil
from dataclasses import dataclass

from phpclaw_admin.tools.base import Proposal, ToolContext
from phpclaw_admin.tools.envelope import ToolError
from phpclaw_admin.tools.workspace import protected
from phpclaw_admin.tools.workspace.diffs import unified_diff
from phpclaw_admin.tools.workspace.paths import MIB, Entry, locate_own_code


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
