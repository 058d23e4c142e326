"""The checks that every PHP file must pass, whichever CMS it is for."""

import re
import shutil
import subprocess
from collections.abc import Callable, Iterator, Mapping
from pathlib import PurePosixPath

from phpclaw_admin.tools.builder.packager import Problem
from phpclaw_admin.tools.builder.php_source import PhpSource, first_argument, string_value, walk
from phpclaw_admin.tools.workspace.paths import MIB

MAX_PHP_BYTES = MIB
FORBIDDEN_FUNCTIONS = ("eval", "system", "exec", "passthru", "shell_exec", "popen", "proc_open", "pcntl_exec")
_INDIRECT_CALLS = ("call_user_func", "call_user_func_array")
_PHP_SUFFIX = re.compile(r"\.(php[0-9]?|phtml|pht|phar|inc)", re.IGNORECASE)
_LINT_SECONDS = 10
# -n: no php.ini, so no extension is loaded, no file prepended and no log written.
_LINT_OPTIONS = ("-n", "-d", "display_errors=1", "-d", "log_errors=0", "-d", "html_errors=0", "-l")
_LINT_ERROR = re.compile(r"(?:Parse|Fatal) error: +(.*) in Standard input code on line ([0-9]+)", re.DOTALL)


def check_php_files(
    files: Mapping[str, bytes], cms_checks: Callable[[PhpSource], Iterator[Problem]]
) -> Iterator[Problem]:
    for path, content in files.items():
        if not _PHP_SUFFIX.fullmatch(PurePosixPath(path).suffix):
            continue
        if len(content) > MAX_PHP_BYTES:
            yield Problem(path, 1, f"is over {MAX_PHP_BYTES // MIB} MiB, too large to check. Split it.")
            continue
        source = PhpSource(path, content)
        if syntax_error := _lint(source) or _parse_error(source):
            yield syntax_error
        yield from _forbidden_calls(source)
        yield from cms_checks(source)


def _lint(source: PhpSource) -> Problem | None:
    php = shutil.which("php")
    if php is None:
        return None
    try:
        linted = subprocess.run(
            [php, *_LINT_OPTIONS], input=source.content, capture_output=True, env={}, timeout=_LINT_SECONDS
        )
    except (OSError, subprocess.TimeoutExpired):
        return source.problem(None, "could not be checked: php -l did not start, or did not finish.")
    if linted.returncode == 0:
        return None
    if error := _LINT_ERROR.search(linted.stdout.decode(errors="replace")):
        return Problem(source.path, int(error[2]), f"fails php -l: {error[1]}")
    return source.problem(None, f"fails php -l, which ended with status {linted.returncode}.")


def _parse_error(source: PhpSource) -> Problem | None:
    """This counts even if PHP accepts the file, because a call could hide in what was not understood."""
    if not source.root.has_error:
        return None
    broken = next((node for node in walk(source.root) if node.is_error or node.is_missing), None)
    hint = f": {broken.type} is missing" if broken and broken.is_missing else ""
    return source.problem(broken, f"has a syntax error{hint}.")


def _forbidden_calls(source: PhpSource) -> Iterator[Problem]:
    for name, call in source.calls():
        if name in _INDIRECT_CALLS:
            name = (string_value(first_argument(call)) or "").lower().lstrip("\\")
        if name in FORBIDDEN_FUNCTIONS:
            yield source.problem(call, f"calls {name}(), which is not allowed.")
    for backticks in source.find("shell_command_expression"):
        yield source.problem(backticks, "uses backticks, which call shell_exec() and are not allowed.")
