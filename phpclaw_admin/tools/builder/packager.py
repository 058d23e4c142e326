"""What the packagers share: find the folder, refuse it if it has problems, and zip it."""

import re
import shutil
from abc import abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass

from phpclaw_admin.tools.base import Proposal, Tool, ToolContext
from phpclaw_admin.tools.params import Arguments, Text
from phpclaw_admin.tools.results import JsonObject, Result, ToolError
from phpclaw_admin.tools.workspace.bundle import PACKAGE_FIELDS, Bundle
from phpclaw_admin.tools.workspace.paths import Entry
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


def folder_param(name: str) -> Text:
    help_text = "Its folder in the workspace: a-z, 0-9, - and _"
    return Text(name, help_text, required=True, max_length=100, error=f"INVALID_{name.upper()}")


class Packager(Tool):
    """Its one parameter is a `folder_param`."""

    effect = "change"
    fields = PACKAGE_FIELDS
    not_found_error: str
    validation_error: str
    meta: JsonObject

    @abstractmethod
    def inspect(self, bundle: Bundle) -> tuple[Iterable[Problem], JsonObject]:
        """The problems found, and what else the result says about the package."""

    def propose(self, arguments: Arguments, context: ToolContext) -> Proposal:
        bundle, _ = self._validated(arguments, context)
        return bundle.proposal()

    def run(self, arguments: Arguments, context: ToolContext) -> Result:
        bundle, data = self._validated(arguments, context)
        result = bundle.save(context, data, self.meta)
        if shutil.which("php") is None:
            result.warn("PHP_LINT_SKIPPED", "php is not installed here, so some syntax errors may be missed.")
        return result

    def _validated(self, arguments: Arguments, context: ToolContext) -> tuple[Bundle, JsonObject]:
        (param,) = self.params
        slug = arguments[param.name].removesuffix("/")
        if not re.fullmatch(r"[a-z0-9_-]+", slug):
            raise param.refuse("one folder's name, made of a-z, 0-9, - and _")
        folder = Entry(context.workspace.root).child(slug)
        if not (folder.is_folder and folder.is_open_to_tools):
            raise ToolError(self.not_found_error, f"There is no folder {slug} in the workspace.")
        bundle = Bundle.collect(folder, slug)
        found, facts = self.inspect(bundle)
        if problems := [str(problem) for problem in sorted(set(found))]:
            message = f"{slug} was not packaged. Fix each of problems, then call {self.name} again."
            raise ToolError(self.validation_error, message, **{param.name: slug}, problems=problems)
        return bundle, {param.name: slug} | facts
