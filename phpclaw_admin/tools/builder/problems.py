"""What a packager's check reports."""

from dataclasses import dataclass

from phpclaw_admin.tools.workspace.visible import reveal

#: WordPress and the packagers look this far into a file for what it is.
HEADER_BYTES = 8192
_MAX_LENGTH = 400


@dataclass(frozen=True, order=True)
class Problem:
    file: str
    #: 1 for something that the whole file lacks.
    line: int
    message: str

    def __str__(self) -> str:
        return reveal(f"{self.file}:{self.line}: {self.message[:_MAX_LENGTH]}")
