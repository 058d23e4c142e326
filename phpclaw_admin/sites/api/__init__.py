"""A site's own REST API, which is the only way in which the console writes to a site."""

from phpclaw_admin.sites.api.client import RestClient
from phpclaw_admin.sites.api.joomla import JoomlaApi
from phpclaw_admin.sites.api.wordpress import WordPressApi
from phpclaw_admin.sites.errors import SiteError
from phpclaw_admin.sites.spec import Kind, SiteSpec

_CLIENTS: dict[Kind, type[RestClient]] = {"wordpress": WordPressApi, "joomla": JoomlaApi}


def client_for(spec: SiteSpec) -> RestClient:
    if not spec.is_editable:
        raise SiteError("Edits have not been granted for this site.")
    return _CLIENTS[spec.kind](spec)
