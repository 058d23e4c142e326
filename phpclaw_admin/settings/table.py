"""Every setting, once. The form, validation, the terminal and the docs all come from this table."""

import re
from dataclasses import KW_ONLY, dataclass
from typing import Any, Literal
from urllib.parse import urlsplit

from phpclaw_admin.errors import InvalidError
from phpclaw_admin.store.columns import storable

Kind = Literal["provider", "text", "prose", "secret", "url", "flag", "number", "names", "urls"]

_ON, _OFF = ("1", "true", "yes", "on"), ("0", "false", "no", "off")
_WEB = ("http", "https")
#: Or a mistyped one, which must not be taken for a host.
_HAS_SCHEME = re.compile(r"\w*(:/|//)")
_WHOLE_NUMBER = re.compile(r"[-+]?(\d{1,12}|\d{1,3}([,_ ]\d{3}){1,3})")


@dataclass(frozen=True)
class Setting:
    key: str
    kind: Kind
    label: str
    help: str
    _: KW_ONLY
    group: str
    default: Any = ""
    minimum: int = 0
    #: The largest number, the longest text or the most items.
    maximum: int = 2000
    #: The setting that must be on, or chosen, for this one to matter.
    depends_on: str | None = None
    per_site: bool = True
    #: A site's administrator may make it stricter than the console's, but not looser.
    is_limit: bool = False

    def parse(self, typed: object) -> Any:
        """Read a value as typed, or as another program stored it. Blank gives the default."""
        items = typed if isinstance(typed, list | tuple) else [typed]
        text = storable("\n".join(map(str, items))).replace("\r\n", "\n").removeprefix("\ufeff").strip()
        if not text:
            return self.default
        if self.kind == "flag":
            return self._flag(text.lower())
        if self.kind == "number":
            return self._number(text)
        if self.kind in ("names", "urls"):
            return self._list(text)
        return self._text(text)

    def show(self, value: Any) -> str:
        """The text that `parse` reads back as this value."""
        if self.kind in ("names", "urls"):
            return (", " if self.kind == "names" else "\n").join(value)
        return str(int(value) if self.kind == "flag" else value)

    def stricter(self, one: Any, other: Any) -> Any:
        """Of two values of a limit. A list forbids what it names, and a number 0 is no limit."""
        if self.kind == "names":
            return tuple(dict.fromkeys((*one, *other)))
        return min(one, other) if self.kind == "flag" or (one and other) else one or other

    def _refuse(self, expectation: str) -> InvalidError:
        return InvalidError(f"{self.label} must be {expectation}.", self.key)

    def _flag(self, text: str) -> bool:
        if text not in _ON + _OFF:
            raise self._refuse("on or off (1 or 0)")
        return text in _ON

    def _number(self, text: str) -> int:
        if _WHOLE_NUMBER.fullmatch(text):
            number = int(re.sub("[,_ ]", "", text))
            # Where -1 means "no limit", so does anything below it.
            number = max(number, -1) if self.minimum == -1 else number
            if self.minimum <= number <= self.maximum:
                return number
        raise self._refuse(f"a whole number from {self.minimum} to {self.maximum:,}")

    def _list(self, text: str) -> tuple[str, ...]:
        words = (
            re.split(r"[\s,;]+", text.lower())
            if self.kind == "names"
            else re.split(r",?\s+|,(?=https?:)", text)
        )
        items = tuple(dict.fromkeys(filter(None, words)))
        if len(items) > self.maximum:
            raise self._refuse(f"at most {self.maximum} items")
        for item in items if self.kind == "urls" else ():
            if not _is_url(item, "https") or not urlsplit(item).path.lower().endswith((".md", ".json")):
                raise self._refuse(f"https:// addresses ending in .md or .json; {item[:80]!r} is not")
        return items

    def _text(self, text: str) -> str:
        if len(text) > self.maximum:
            raise self._refuse(f"at most {self.maximum:,} characters; this has {len(text):,}")
        if self.kind != "prose" and not text.isprintable():
            raise self._refuse("one line, with no hidden characters")
        if self.kind == "url" and not _is_url(text if _HAS_SCHEME.match(text) else f"http://{text}", *_WEB):
            raise self._refuse("an address such as localhost:8080 or https://host/v1, with no password in it")
        return text.lower() if self.kind == "provider" else text


def _is_url(text: str, *schemes: str) -> bool:
    try:
        parts = urlsplit(text)
        return (
            parts.scheme in schemes
            and bool(parts.hostname)
            and parts.port != 0
            and not parts.password
            and " " not in text
        )
    except ValueError:
        return False


def N_(text: str) -> str:  # noqa: N802 - the name that translation tools look for
    return text


MODEL, BEHAVIOUR, TOOLS, FALLBACK = N_("Model"), N_("Behaviour"), N_("Tools and skills"), N_("Fallback")
LIMITS, PRIVACY = N_("Limits and cache"), N_("Storage and cloud")
WATCHING = N_("Watching")

_TABLE = (
    Setting(
        "provider",
        "provider",
        N_("Provider"),
        group=MODEL,
        help=N_("Who runs the model. Left empty, it is taken from the environment."),
    ),
    Setting(
        "model",
        "text",
        N_("Model"),
        group=MODEL,
        maximum=160,
        help=N_("Leave empty for the provider's default."),
    ),
    Setting(
        "api_key",
        "secret",
        N_("API Key"),
        group=MODEL,
        help=N_("Stored encrypted, and sent only to the provider and address that it was typed for."),
    ),
    Setting(
        "base_url",
        "url",
        N_("Base URL"),
        group=MODEL,
        help=N_("The address of a Custom server. Ollama uses it too, unless OLLAMA_HOST is set."),
    ),
    Setting(
        "workspace_id",
        "text",
        N_("Workspace ID"),
        group=MODEL,
        maximum=100,
        help=N_("Only for an Anthropic key that is not tied to one workspace. It starts with wrkspc_."),
    ),
    Setting(
        "context_size",
        "number",
        N_("Context Size (tokens)"),
        group=MODEL,
        default=0,
        maximum=10_000_000,
        help=N_("How much the model can read at once. Leave empty for the server's own figure."),
    ),
    Setting(
        "system_prompt",
        "prose",
        N_("System Prompt"),
        group=BEHAVIOUR,
        maximum=8000,
        help=N_("Your own instructions, added to every request."),
    ),
    Setting(
        "max_iterations",
        "number",
        N_("Max Iterations"),
        group=BEHAVIOUR,
        default=20,
        minimum=1,
        maximum=50,
        is_limit=True,
        help=N_("Model calls for one question. At the limit you get the best answer so far."),
    ),
    Setting(
        "max_tools_per_turn",
        "number",
        N_("Max Tools Per Turn"),
        group=TOOLS,
        default=0,
        minimum=-1,
        maximum=1000,
        help=N_("0 picks a number that suits the model; -1 offers every tool."),
    ),
    Setting(
        "always_include_tools",
        "names",
        N_("Always Include Tools"),
        group=TOOLS,
        default=(),
        maximum=100,
        help=N_("Tool names, separated by commas, that are offered on every turn outside the limit."),
    ),
    Setting(
        "tool_deny",
        "names",
        N_("Denied Tools"),
        group=TOOLS,
        default=(),
        maximum=100,
        is_limit=True,
        help=N_(
            "Tools, or groups such as group:system, that nobody may run. Those in config.toml always apply."
        ),
    ),
    Setting(
        "remote_skill_urls",
        "urls",
        N_("Remote Skill URLs"),
        group=TOOLS,
        default=(),
        maximum=50,
        help=N_("HTTPS addresses of .md or .json skill files, one on each line."),
    ),
    Setting(
        "fallback_provider",
        "provider",
        N_("Fallback Provider"),
        group=FALLBACK,
        help=N_("Tried when the main provider is down or over its limit. Any provider but Custom."),
    ),
    Setting(
        "fallback_model",
        "text",
        N_("Fallback Model"),
        group=FALLBACK,
        maximum=160,
        depends_on="fallback_provider",
        help=N_("Leave empty for the fallback provider's default."),
    ),
    Setting(
        "fallback_api_key",
        "secret",
        N_("Fallback API Key"),
        group=FALLBACK,
        depends_on="fallback_provider",
        help=N_("Stored encrypted, and sent only to the provider that it was typed for."),
    ),
    Setting(
        "fallback_base_url",
        "url",
        N_("Fallback Base URL"),
        group=FALLBACK,
        depends_on="fallback_provider",
        help=N_("The address of an Ollama fallback. Left empty, it is OLLAMA_HOST or this machine."),
    ),
    Setting(
        "fallback_workspace_id",
        "text",
        N_("Fallback Workspace ID"),
        group=FALLBACK,
        maximum=100,
        depends_on="fallback_provider",
        help=N_("Only for an Anthropic key that is not tied to one workspace."),
    ),
    Setting(
        "fallback_context_size",
        "number",
        N_("Fallback Context Size (tokens)"),
        group=FALLBACK,
        default=0,
        maximum=10_000_000,
        depends_on="fallback_provider",
        help=N_("The context that an Ollama fallback is asked for. Leave empty for the default."),
    ),
    Setting(
        "rate_limit_rpm",
        "number",
        N_("Rate Limit (requests/min)"),
        group=LIMITS,
        default=0,
        maximum=600,
        is_limit=True,
        help=N_("Model calls a minute, shared by all workers. 0 is no limit."),
    ),
    Setting(
        "max_token_budget",
        "number",
        N_("Max Token Budget"),
        group=LIMITS,
        default=0,
        maximum=10_000_000,
        is_limit=True,
        help=N_("Tokens that one question may use. 0 is no limit."),
    ),
    Setting(
        "response_cache",
        "flag",
        N_("Response Cache"),
        group=LIMITS,
        default=False,
        help=N_("Reuse the model's reply to an identical request. Tools still read fresh data."),
    ),
    Setting(
        "response_cache_ttl",
        "number",
        N_("Response Cache TTL (seconds)"),
        group=LIMITS,
        default=3600,
        minimum=60,
        maximum=86_400,
        depends_on="response_cache",
        help=N_("How long a cached reply is kept."),
    ),
    Setting(
        "store_messages",
        "flag",
        N_("Store Messages"),
        group=PRIVACY,
        default=True,
        is_limit=True,
        help=N_(
            "When off, no message is stored, cached or sent to the cloud, and each question stands alone."
        ),
    ),
    Setting(
        "retention_days",
        "number",
        N_("Keep History (days)"),
        group=PRIVACY,
        default=0,
        maximum=36_500,
        per_site=False,
        help=N_("Conversations and audit entries older than this are deleted. 0 keeps them for ever."),
    ),
    Setting(
        "cloud_key",
        "secret",
        N_("Cloud Key"),
        group=PRIVACY,
        depends_on="store_messages",
        help=N_("Turns on phpClaw Cloud tracing and scanning. Without it nothing is sent there."),
    ),
    Setting(
        "cloud_signing_secret",
        "secret",
        N_("Cloud Signing Secret"),
        group=PRIVACY,
        depends_on="store_messages",
        help=N_("When set, a scan's verdict must be signed with it."),
    ),
    Setting(
        "cloud_disable",
        "names",
        N_("Disable Cloud Features"),
        group=PRIVACY,
        default=(),
        maximum=20,
        is_limit=True,
        depends_on="store_messages",
        help=N_("Any of scan, observability, hide_inputs, hide_outputs and hide_metadata."),
    ),
    Setting(
        "watch",
        "flag",
        N_("Keep Watch"),
        group=WATCHING,
        default=True,
        help=N_("Check the site regularly, record what changes, and send its alerts."),
    ),
    Setting(
        "watch_minutes",
        "number",
        N_("Minutes Between Checks"),
        group=WATCHING,
        default=60,
        minimum=5,
        maximum=10_080,
        depends_on="watch",
        help=N_("The checks of many sites are spread over this time."),
    ),
    Setting(
        "history_days",
        "number",
        N_("Keep Changes (days)"),
        group=WATCHING,
        default=400,
        minimum=1,
        maximum=3650,
        per_site=False,
        help=N_("Recorded changes and the outcomes of deliveries older than this are deleted."),
    ),
    Setting(
        "console_url",
        "url",
        N_("Console Address"),
        group=WATCHING,
        per_site=False,
        help=N_("Where people open this console. With it, alerts and reports link to their page."),
    ),
)

CLOUD_FEATURES = ("scan", "observability", "hide_inputs", "hide_outputs", "hide_metadata")
SETTINGS = {setting.key: setting for setting in _TABLE}


def get_setting(key: str) -> Setting:
    try:
        return SETTINGS[key.strip().lower().replace("-", "_")]
    except KeyError:
        raise InvalidError(f"There is no setting {key!r}. Use one of: {', '.join(SETTINGS)}.") from None
