"""The ZIP that an owner uploads. It holds the console's public key, and no secret."""

import re
import textwrap
import zipfile
from importlib.resources import files
from io import BytesIO

from phpclaw_admin.sites.connector.pairing import Pairing
from phpclaw_admin.sites.spec import Dialect
from phpclaw_admin.sites.sqlguard.allowlist import FUNCTIONS

#: Raise it whenever a ZIP would differ, so that the console says that a newer one is due.
VERSION = 1

_CORE = {name: name for name in ("Connector.php", "Database.php", "Statement.php", "site.php")}
#: Each file's name in the ZIP, and its source.
_FILES = {
    "wordpress": {
        "phpclaw-connector.php": "wordpress-plugin.php",
        "uninstall.php": "wordpress-uninstall.php",
        "WordPress.php": "WordPress.php",
    },
    "joomla": {
        "phpclaw{{id}}.xml": "joomla-manifest.xml",
        "services/provider.php": "joomla-provider.php",
        "Joomla.php": "Joomla.php",
    },
}
#: What the console's own statements call, besides what it lets anyone's SQL call.
_OWN_FUNCTIONS: dict[Dialect, str] = {
    "mysql": "charset database version",
    "postgresql": "current_setting format_type pg_table_is_visible",
}


def zip_name(name: str) -> str:
    return f"phpclaw-connector-{name}.zip"


def build_zip(name: str, pairing: Pairing) -> bytes:
    """A site's name and address hold no character that means anything in a PHP string, a comment or XML."""
    values: dict[str, str] = {
        "name": name,
        "address": pairing.address,
        "id": pairing.id,
        "key": pairing.public_key.hex(),
        "version": str(VERSION),
        "mysql": _function_list("mysql"),
        "postgresql": _function_list("postgresql"),
    }

    def filled(template: str) -> str:
        return re.sub(r"\{\{(\w+)\}\}", lambda mark: values[mark[1]], template)

    packed = BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for target, source in (_FILES[pairing.kind] | _CORE).items():
            entry = zipfile.ZipInfo(f"phpclaw-connector-{pairing.id}/{filled(target)}")
            entry.external_attr = 0o100644 << 16
            text = files(__package__).joinpath("php", source).read_text(encoding="utf-8")
            archive.writestr(entry, filled(text), zipfile.ZIP_DEFLATED)
    return packed.getvalue()


def _function_list(dialect: Dialect) -> str:
    names = " ".join(sorted({*FUNCTIONS[dialect], *_OWN_FUNCTIONS[dialect].split()}))
    return "\n            ".join(textwrap.wrap(names, 96))
