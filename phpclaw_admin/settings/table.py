"""Every setting, once. The form, validation, the terminal and the docs all come from this table."""

from phpclaw_admin.errors import InvalidError
from phpclaw_admin.settings.setting import Setting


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
