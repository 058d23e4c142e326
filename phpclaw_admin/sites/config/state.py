"""What a configuration has defined so far, and the calls that read or add to it."""

import base64
import posixpath
import re
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from urllib.parse import unquote, unquote_plus, urlsplit

from phpclaw_admin.sites.config.files import ConfigFiles
from phpclaw_admin.sites.config.values import (
    TABLE_PREFIX,
    Unknown,
    Unset,
    Value,
    bounded,
    first_unknown,
    integer,
    text,
    truth,
)

_SPACE = " \t\n\r\0\v"


def _dirname(path: Value, levels: Value = 1) -> Value:
    result = text(path)
    for _ in range(min(integer(levels), 50)):
        result = posixpath.dirname(result.rstrip("/") or "/")
    return result


def _parse_url(url: Value) -> Value:
    parts = urlsplit(text(url))
    found: dict[str, Value] = {
        "scheme": parts.scheme,
        "host": parts.hostname,
        "port": parts.port,
        "user": parts.username,
        "pass": parts.password,
        "path": parts.path,
    }
    return {name: value for name, value in found.items() if value}


def _sprintf(template: Value, *values: Value) -> Value:
    if re.search("%[^s]", text(template)):
        raise ValueError("only %s is imitated")
    return bounded(text(template) % tuple(map(text, values[:20])))


def _substr(value: Value, start: Value, length: Value = None) -> Value:
    return text(value)[integer(start) :][: None if length is None else integer(length)]


PURE_FUNCTIONS: dict[str, Callable[..., Value]] = {
    "base64_decode": lambda value: base64.b64decode(text(value)).decode(),
    "boolval": truth,
    "dirname": _dirname,
    "intval": integer,
    "ltrim": lambda value, characters=_SPACE: text(value).lstrip(text(characters)),
    "parse_url": _parse_url,
    "rawurldecode": lambda value: unquote(text(value)),
    "realpath": lambda path: posixpath.normpath(text(path)),
    "rtrim": lambda value, characters=_SPACE: text(value).rstrip(text(characters)),
    "sprintf": _sprintf,
    "strtolower": lambda value: text(value).lower(),
    "strval": text,
    "substr": _substr,
    "trim": lambda value, characters=_SPACE: text(value).strip(text(characters)),
    "urldecode": lambda value: unquote_plus(text(value)),
}


_PREDEFINED: dict[str, Value] = {
    "DIRECTORY_SEPARATOR": "/",
    "MYSQLI_CLIENT_COMPRESS": 32,
    "MYSQLI_CLIENT_SSL": 2048,
    "MYSQLI_CLIENT_SSL_DONT_VERIFY_SERVER_CERT": 64,
    "MYSQL_CLIENT_SSL": 2048,
}
_ENV_WORDS: dict[str, Value] = {"true": True, "false": False, "null": None}
#: These say which database is read. Others, defined outright, are believed even after unread code.
_WHICH_DATABASE = ("DB_NAME", "DB_HOST")


class PhpState:
    def __init__(self, files: ConfigFiles, environment: dict[str, str]) -> None:
        self.files = files
        self.environment: dict[str, Value] = dict(environment)
        #: Constants by name, and the properties of Joomla's configuration class.
        self.settings: dict[str, Value] = {"ABSPATH": f"{files.folder}/"}
        self.variables: dict[str, Value] = {}
        #: Environment variables that were asked for and not found.
        self.unset: list[str] = []
        #: Set inside a branch that PHP may or may not take: what is assigned there is unknown.
        self.doubt: Unknown | None = None
        #: Set once code has been passed that could have defined any constant.
        self.unread: Unknown | None = None
        #: What calling each of the configuration's own functions and methods does.
        self.functions: dict[str, list[Callable[[], None]]] = {}
        #: The latest environment variable that was used and not found.
        self.last_unset: Unset | None = None
        self.steps = 0
        #: Constants that PHP may or may not have defined.
        self._perhaps: set[str] = set()

    def constant(self, name: str) -> Value:
        missing = Unknown(f"uses the constant {name}, which is not defined")
        return self.settings.get(name, _PREDEFINED.get(name, self.unread or missing))

    def define(self, name: Value, value: Value, _ignore_case: Value = False) -> Value:
        if isinstance(name, Unknown):
            self.unread = self.unread or self.doubt or name
        elif (key := text(name)) not in self.settings:
            self.settings[key] = self.doubt or (self.unread if key in _WHICH_DATABASE else None) or value
            if self.doubt:
                self._perhaps.add(key)
        elif not self.doubt:
            self._perhaps.discard(key)
        return True

    def redefine(self, name: Value, value: Value) -> Value:
        """Joomla's properties and Bedrock's `Config::define`, where the last value wins."""
        if isinstance(name, Unknown):
            self.settings = dict.fromkeys(self.settings, self.doubt or name)
        else:
            self.settings[text(name)] = self.doubt or value
        return None

    def pass_unread(self, code: Unknown) -> None:
        self.unread = self.unread or code
        self.forget_variables(code)

    def forget_variables(self, cause: Unknown) -> None:
        self.variables = dict.fromkeys(self.variables, cause)

    def start_wordpress(self) -> None:
        """WordPress takes the prefix as it stands now."""
        self.settings.setdefault(TABLE_PREFIX, self.variables.get("table_prefix"))

    def _defined(self, name: Value) -> Value:
        key = text(name)
        if key in self._perhaps:
            return self.settings[key]
        return first_unknown(name) or key in self.settings or key in _PREDEFINED or self.unread or False

    def getenv(self, name: Value, _local_only: Value = False) -> Value:
        if isinstance(name, Unknown):
            return name
        if (key := text(name)) in self.environment:
            return self.environment[key]
        self.unset.append(key)
        return Unset(f"comes from the environment variable {key}, which no env file sets")

    def call(self, name: str, arguments: list[Value], otherwise: Callable[[], Value]) -> Value:
        """The result of a function or a static method that is imitated; `name` is in lower case."""
        own: dict[str, Callable[..., Value]] = {
            "config::define": self.redefine,
            "config::get": lambda name: self.constant(text(name)),
            "constant": lambda name: self.constant(text(name)),
            "define": self.define,
            "defined": self._defined,
            "empty": lambda value: value if type(value) is Unknown else text(value) in ("", "0"),
            "env": self._env,
            "getenv": self.getenv,
            "getenv_docker": self._getenv_docker,
            "isset": lambda value: (
                value if type(value) is Unknown else not (value is None or isinstance(value, Unset))
            ),
            "putenv": self._putenv,
        }
        strict = PURE_FUNCTIONS | dict.fromkeys(("file_exists", "is_file", "is_readable"), self._exists)
        strict["file_get_contents"] = self._contents
        # PHP would fail on such arguments too, or they are a use of the function that is not imitated.
        with suppress(TypeError, ValueError):
            if name in own:
                return own[name](*arguments)
            if name in strict:
                return first_unknown(*arguments) or strict[name](*arguments)
        return otherwise()

    def _env(self, name: Value, default: Value = None) -> Value:
        value = self.getenv(name)
        if isinstance(value, Unset):
            return value if default is None else default
        return _ENV_WORDS.get(text(value).lower(), value)

    def _getenv_docker(self, name: Value, default: Value = None) -> Value:
        if file := self.environment.get(f"{text(name)}_FILE"):
            content = self._contents(file)
            return content.rstrip("\r\n") if isinstance(content, str) else content
        value = self.getenv(name)
        # The Docker image's "example username" and "example password" only stand in for a variable.
        return default if isinstance(value, Unset) and not text(default).startswith("example ") else value

    def _putenv(self, assignment: Value) -> Value:
        if isinstance(assignment, str):
            name, _, value = assignment.partition("=")
            self.environment[name] = self.doubt or value
        return True

    def _exists(self, path: Value) -> Value:
        file = Path(text(path))
        return self.files.find(file) is not None or self.files.exists(file)

    def _contents(self, path: Value) -> Value:
        found = self.files.find(text(path))
        if found is None or not found.is_relative_to(self.files.folder):
            return Unknown(f"comes from the file {text(path)[:200]}, which is not in the site's folder")
        return bounded(self.files.read(found).decode(errors="replace"))
