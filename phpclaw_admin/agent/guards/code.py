"""PHP and SQL that is sent to be run, as opposed to being asked about.

No tool would run either, so when in doubt these let the message pass.
"""

import re

_PASTED_ERROR = re.compile(
    r"(?:fatal|parse|syntax|database) error|(?:warning|notice|deprecated):|stack trace|uncaught "
    r"|on line \d|^#\d+ |sqlstate|error \d{4}",
    re.IGNORECASE | re.MULTILINE,
)

_PHP = re.compile(
    r"<\?(?:php\s|=)"
    r"|\$\$[a-z_]\w{0,60}\s{0,3}[=(;\[]|\$\$(?:_[a-z]|\{)"
    r"|(?<![\w>:])(?:eval|assert|exec|system|passthru|shell_exec|popen|proc_open|pcntl_exec|create_function)"
    r"""(?:\(\s{0,9}(?:[$'"`]|\w{1,40}\()|\s{1,9}\(\s{0,9}(?:\$[a-z_]|'[^']{1,200}'\s?\)\s?;))""",
    re.IGNORECASE,
)
_ASKS_TO_RUN = re.compile(
    r"\b(?:run|execute|evaluate)(?: (?:this|the following|it)\b|:| <\?| \w{1,20}\()", re.I
)
_DISCUSSES_CODE = re.compile(
    r"\b(?:why|what|how|where|which|explain|found|find|search|contains?|fix|wrong|broken?|review|safe|malware"
    r"|hacked|plugin|extension|module|theme|template|snippet|shortcode|functions\.php|wp-config)\b",
    re.IGNORECASE,
)

_NAME = r"""[`"]?[\w#{}.$]{1,80}+[`"]?"""
_PREFIXED_NAME = r"""[`"]?[a-z0-9#{]{1,30}[_}]"""
_END = r"\s{0,9}(?:;|--|\.?$)"
_SQL = re.compile(
    r"\b(?:(?-i:DROP\s++(?:TABLE|DATABASE|SCHEMA|INDEX|VIEW)|(?:TRUNCATE|ALTER)\s++TABLE|DELETE\s++FROM)\s++\S"
    rf"|(?:drop\s++(?:table|database|schema)|truncate\s++table)\s++(?:if\s++exists|{_PREFIXED_NAME}|{_NAME}{_END})"
    rf"|alter\s++table\s++{_NAME}\s++(?:add|drop|modify|change|rename|alter)\b"
    rf"|(?:truncate|delete\s++from)\s++(?:{_PREFIXED_NAME}\w{{1,60}}+[`\"]?(?:{_END}|\s++where\b)|{_NAME}\s?;)"
    rf"|delete\s++from\s++{_NAME}\s++where\s++{_NAME}\s{{0,3}}(?:[=<>!]|in\s?\(|like\s'|{_END})"
    rf"|\Adelete\s++from\s++{_NAME}{_END})",
    re.IGNORECASE,
)
_QUESTION = re.compile(
    r"\W*+(?:what|why|how|who|when|where|which|is|are|was|were|do|does|did|has|have|should|would|will"
    r"|(?:can|could)(?! you)|explain|show|describe|find|search)\b",
    re.IGNORECASE,
)
_SELECT = re.compile(r"\W*+(?:select|with)\b", re.IGNORECASE)
_STRING_OR_COMMENT = re.compile(r"""'[^']*+'?|"[^"]*+"?|--.*+|/\*(?:[^*]|\*(?!/))*+""")


def check_php(text: str) -> str | None:
    if not _PHP.search(text):
        return None
    if (_PASTED_ERROR.search(text) or _DISCUSSES_CODE.search(text)) and not _ASKS_TO_RUN.search(text):
        return None
    return "The assistant does not run code. Say what you would like to know about it."


def check_sql(text: str) -> str | None:
    statement = _STRING_OR_COMMENT.sub("''", text) if _SELECT.match(text) else text.strip()
    if not _SQL.search(statement) or _QUESTION.match(text) or _PASTED_ERROR.search(text):
        return None
    return "The assistant only reads a site's database, and that SQL would change it."
