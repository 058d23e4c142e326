"""What makes a folder a WordPress plugin."""

import re
from collections.abc import Iterator

from phpclaw_admin.tools.builder.php_checks import check_php_files
from phpclaw_admin.tools.builder.php_source import PhpSource
from phpclaw_admin.tools.builder.problems import HEADER_BYTES, Problem
from phpclaw_admin.tools.workspace.bundle import Bundle

# As WordPress reads it: first on its line but for comment marks, and with a value.
_HEADER = re.compile(
    rb"(?:^|[\r\n])(?:[ \t]*<\?php)?[ \t/*#@]*(Plugin Name:)[ \t]*(?!\*/|\?>)\S", re.IGNORECASE
)


def check_plugin(bundle: Bundle) -> Iterator[Problem]:
    main_file = f"{bundle.name}.php"
    if main_file not in bundle.files:
        yield Problem(main_file, 1, "is missing. The main file must be named after the plugin's folder.")
    elif not _has_header(main_file, bundle.files[main_file]):
        yield Problem(main_file, 1, f"needs a 'Plugin Name:' comment line in its first {HEADER_BYTES} bytes.")
    else:
        yield from check_php_files(bundle.files, _check_guard)


def _has_header(path: str, content: bytes) -> bool:
    # The cut may fall inside the header's comment, so close it.
    opening = PhpSource(path, content[:HEADER_BYTES] + b"\n*/")
    starts = [header.start(1) for header in _HEADER.finditer(opening.content)]
    return any(
        node.start_byte <= start < node.end_byte for node in opening.find("comment") for start in starts
    )


def _check_guard(source: PhpSource) -> Iterator[Problem]:
    if not source.tests_constant("ABSPATH"):
        yield source.problem(None, "has no ABSPATH guard. Begin with: defined( 'ABSPATH' ) || exit;")
