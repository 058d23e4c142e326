"""The files that tools leave alone, recognised by name or by content."""

import re
import unicodedata
from pathlib import PurePosixPath

DEPENDENCY_FOLDERS = frozenset({"vendor", "node_modules"})
CI_FOLDERS = frozenset({".github", ".circleci"})
CMS_CORE_FOLDERS = frozenset({"core", "system", "sysext"})

_SECRET_NAME = re.compile(
    r"""
    ( \.(git|svn|hg|ssh|gnupg|aws|azure|gcloud|kube|docker|config) | wp-admin | wp-includes
    | \.env([._-].*)? | \.envrc | \.ht.* | \.user\.ini | php\.ini | web\.config | (nginx|httpd|apache2)\.conf
    | \.?wp-config.*\.(php|bak|old|txt).* | \.?configuration\.php.*
    | (settings\.local|local-config|wp-salt|localconfiguration|env)\.php
    | \.(netrc|npmrc|pypirc|pgpass|git-credentials|.*_history) | \.?my\.cnf | passwd | shadow
    | (credentials|secrets?)(\.(json|ya?ml|toml|ini|xml|txt|csv))? | auth\.json | service[-_]?account.*\.json
    | id_(rsa|dsa|ecdsa|ed25519).* | authorized_keys | known_hosts
    | .*\.(env|key|pem|crt|cer|der|csr|p8|p12|pfx|ppk|jks|keystore|kdbx|gpg|asc)
    | .*\.(sqlite3?|db|mdb|rdb|dump)(-wal|-shm|-journal)?
    )
    (~|\.(bak|backup|old|orig|save|swp|txt|gz|bz2|xz|zip))*
    """,
    re.VERBOSE | re.DOTALL,
)
_SQL_FILE = re.compile(r".*\.sql(\.\w+)?")
_SCHEMA_SCRIPT = re.compile(r"(.*/)?(sql/.*|(install|uninstall|schema)[^/]*)\.sql")
_BUILD_FILE = re.compile(
    r"composer\.(json|lock)|package(-lock)?\.json|npm-shrinkwrap\.json|yarn\.lock|pnpm-lock\.yaml"
    r"|\.gitignore|phpunit\.xml(\.dist)?|dockerfile|\.gitlab-ci\.yml|artisan"
)
_PROGRAM = re.compile(r".*\.(sh|bash|exe|bat|cmd|ps1)")
# Apache can be set to run `shell.php.jpg`, so the extension counts wherever it stands.
_PHP_FILE = re.compile(r".*\.(php[0-9]?|phtml|pht|phar|inc)(\..*)?")
_PRIVATE_KEY = re.compile(rb"-----BEGIN [A-Z ]{0,20}PRIVATE KEY( BLOCK)?-----(\s|\\[rn]){1,20}[A-Za-z0-9+/]")


def folded_parts(path: PurePosixPath) -> list[str]:
    """The path's names as the most forgiving file system would compare them."""
    return [unicodedata.normalize("NFKC", part).casefold().rstrip(". ") for part in path.parts]


def is_secret(path: PurePosixPath) -> bool:
    parts = folded_parts(path)
    return any(map(_SECRET_NAME.fullmatch, parts)) or _is_database_dump("/".join(parts))


def is_under(path: PurePosixPath, folders: frozenset[str]) -> bool:
    return not folders.isdisjoint(folded_parts(path))


def is_build_file(path: PurePosixPath) -> bool:
    return _is_named(path, _BUILD_FILE) or is_under(path, CI_FOLDERS)


def is_program(path: PurePosixPath) -> bool:
    return _is_named(path, _PROGRAM)


def is_php(path: PurePosixPath) -> bool:
    return _is_named(path, _PHP_FILE)


def holds_private_key(content: bytes) -> bool:
    return _PRIVATE_KEY.search(content) is not None


def _is_named(path: PurePosixPath, pattern: re.Pattern[str]) -> bool:
    return any(map(pattern.fullmatch, folded_parts(path)[-1:]))


def _is_database_dump(path: str) -> bool:
    return bool(_SQL_FILE.fullmatch(path)) and not _SCHEMA_SCRIPT.fullmatch(path)
