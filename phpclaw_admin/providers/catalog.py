"""The built-in providers, in the order in which the environment is searched for a key."""

import re
from collections.abc import Callable
from ipaddress import ip_address
from pkgutil import resolve_name
from typing import TYPE_CHECKING
from urllib.parse import urlsplit, urlunsplit

from phpclaw_admin.providers.types import ProviderConfig, ProviderDefinition

_OLLAMA_PORT = 11434
_OLLAMA_PATH = re.compile(r"(/api(/chat)?|/v1(/chat/completions)?)?/*$")
_EVERY_INTERFACE = re.compile(r"(?<=://)(0\.0\.0\.0|\[::\])?(?=[:/]|$)")
_LOCAL_SUFFIXES = (".localhost", ".local", ".internal", ".lan")


def custom_base(address: str) -> str:
    """From a bare host, a base such as `/v1`, or the whole `/chat/completions` URL."""
    address = address.strip()
    if not address:
        return ""
    try:
        parts = urlsplit(address if "://" in address else f"//{address}")
    except ValueError:
        return address  # The client refuses it, and says why.
    scheme = parts.scheme or ("http" if _is_local(parts.hostname or "") else "https")
    path = (parts.path.rstrip("/") or "/v1").removesuffix("/chat/completions")
    return urlunsplit((scheme, parts.netloc, path, parts.query, ""))


def ollama_base(address: str) -> str:
    """From `OLLAMA_HOST`, which also tells Ollama where to listen, and so may be `0.0.0.0` or `:8080`."""
    address = address.strip().strip("\"'")
    if "://" not in address:
        host, slash, path = address.partition("/")
        if host.count(":") > 1 and not host.startswith("["):
            host = f"[{host}]"
        port = "" if re.search(r":\d+$", host) else f":{_OLLAMA_PORT}"
        address = f"http://{host}{port}{slash}{path}"
    scheme, _, rest = _EVERY_INTERFACE.sub("127.0.0.1", address, count=1).partition("://")
    return f"{scheme}://{_OLLAMA_PATH.sub('', rest, count=1)}"


def _is_local(host: str) -> bool:
    try:
        return not ip_address(host).is_global
    except ValueError:
        return "." not in host or host.endswith(_LOCAL_SUFFIXES)


if TYPE_CHECKING:
    from phpclaw_admin.providers.adapters.base import Adapter


def _define(
    slug: str,
    label: str,
    adapter: str,
    address: Callable[[str], str],
    default_model: str,
    *,
    key_variable: str | None,
    url_variable: str | None = None,
) -> ProviderDefinition:
    """`adapter` is named, not imported, so that listing the providers does not load the HTTP client."""

    def build(config: ProviderConfig) -> "Adapter":
        adapter_class: type[Adapter] = resolve_name(f"phpclaw_admin.providers.adapters.{adapter}")
        return adapter_class(definition, config, address(config.base_url))

    definition = ProviderDefinition(
        slug,
        label,
        build,
        default_model,
        needs_key=url_variable is None,
        key_variable=key_variable,
        url_variable=url_variable,
        list_models=lambda config: build(config).list_models(),
    )
    return definition


def _hosted(slug: str, label: str, adapter: str, base: str, default_model: str) -> ProviderDefinition:
    key_variable = f"{slug.upper()}_API_KEY"
    return _define(slug, label, adapter, lambda url: url or base, default_model, key_variable=key_variable)


_GEMINI = "https://generativelanguage.googleapis.com/v1beta/openai"

DEFINITIONS: tuple[ProviderDefinition, ...] = (
    _hosted(
        "anthropic", "Anthropic", "messages:Messages", "https://api.anthropic.com/v1", "claude-sonnet-5-6"
    ),
    _hosted("openai", "OpenAI", "responses:Responses", "https://api.openai.com/v1", "gpt-6.2-sol"),
    _hosted("groq", "Groq", "dialects:Groq", "https://api.groq.com/openai/v1", "openai/gpt-oss-120b"),
    _hosted("gemini", "Gemini", "dialects:Gemini", _GEMINI, "gemini-flash-latest"),
    _hosted("mistral", "Mistral", "dialects:Mistral", "https://api.mistral.ai/v1", "mistral-small-latest"),
    _hosted("deepseek", "DeepSeek", "dialects:DeepSeek", "https://api.deepseek.com", "deepseek-flash"),
    _define(
        "ollama",
        "Ollama",
        "ollama:Ollama",
        ollama_base,
        "qwen2.5:7b",
        key_variable=None,
        url_variable="OLLAMA_HOST",
    ),
    _define(
        "custom",
        "Custom",
        "custom:Custom",
        custom_base,
        "",
        key_variable="OPENAI_API_KEY",
        url_variable="OPENAI_BASE_URL",
    ),
)
