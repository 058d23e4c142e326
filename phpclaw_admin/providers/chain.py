"""Put the wrappers around a provider. A call passes retry, cache, rate limit, then fallback."""

from phpclaw_admin.providers.cache import Caching
from phpclaw_admin.providers.types import Provider, SharedState
from phpclaw_admin.providers.wrappers import FallingBack, RateLimited, Retrying


def build_chain(
    primary: Provider,
    *,
    fallback: Provider | None,
    state: SharedState,
    rate_limit_rpm: int,
    rate_limit_key: str,
    cache_ttl: int | None,
    cache_scope: str,
    shared_rate_limit: tuple[str, int] | None = None,
) -> Provider:
    """Callers share cached replies only if they have the same `cache_scope`.

    `shared_rate_limit` is the key and size of a wider allowance that each call also draws on.
    """
    chain = FallingBack(primary, fallback) if fallback else primary
    if shared_rate_limit:
        chain = RateLimited(chain, state, *shared_rate_limit)
    if rate_limit_rpm > 0:
        chain = RateLimited(chain, state, rate_limit_key, rate_limit_rpm)
    if cache_ttl:
        # Two servers may give different models the same name. An extension's provider need have no address.
        models = [
            (each.slug, each.model, getattr(each, "address", "")) for each in (primary, fallback) if each
        ]
        chain = Caching(chain, state, cache_ttl, [cache_scope, models])
    return Retrying(chain)
