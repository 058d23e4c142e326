"""A site's own users as callers: whose credential it is, and what their rights there amount to here."""

from dataclasses import dataclass, field

from phpclaw_admin.caller import (
    EVERY,
    MANAGE_ALL_CONVERSATIONS,
    READ_PERSONAL_DATA,
    READ_UNPUBLISHED,
    USE_ADMIN_CHAT,
    USE_CHAT,
    Caller,
)
from phpclaw_admin.sites.logins.account import SiteAccount
from phpclaw_admin.sites.logins.joomla import MANAGE_ALL_ACTION, USE_CHAT_ACTION, ApiToken, account_with_token
from phpclaw_admin.sites.logins.wordpress import account_with_password
from phpclaw_admin.sites.site import Site
from phpclaw_admin.sites.spec import Kind
from phpclaw_admin.store.database import db
from phpclaw_admin.store.models import SiteRecord
from phpclaw_admin.store.roles import list_roles
from phpclaw_admin.store.sites import find_site, list_sites, spec_of

_READING = frozenset({USE_CHAT, READ_UNPUBLISHED, READ_PERSONAL_DATA})
#: The first permission that an account has decides its role.
_ROLES: dict[Kind, dict[str, str]] = {
    "wordpress": {
        "manage_woocommerce": "manager",
        "edit_others_posts": "editor",
        "edit_posts": "contributor",
    },
    "joomla": {USE_CHAT_ACTION: "editor"},
}
_EQUIVALENTS = {
    "edit_posts": USE_CHAT,
    "edit_others_posts": READ_UNPUBLISHED,
    "manage_woocommerce": READ_PERSONAL_DATA,
}


@dataclass(frozen=True)
class Credential:
    #: None for a bare token.
    login: str | None
    secret: str = field(repr=False)

    @property
    def kind(self) -> Kind | None:
        """The CMS whose credentials have this form."""
        if self.login is not None:
            return "wordpress"
        return "joomla" if ApiToken.parse(self.secret) else None

    @property
    def account(self) -> str:
        """Whom it claims to be."""
        token = ApiToken.parse(self.secret)
        return self.login or (str(token.user_id) if token else "")


def find_account(credential: Credential, site_name: str | None) -> tuple[SiteRecord, SiteAccount] | None:
    """The site is asked each time, so a credential revoked there stops working at once."""
    named = [find_site(site_name)] if site_name else _default_sites()
    specs = [(record, spec_of(record)) for record in named if record and record.kind == credential.kind]
    accepting = [(record, Site(spec)) for record, spec in specs if spec.site_logins]
    if len(accepting) != 1:
        return None
    record, site = accepting[0]
    # A slow site must not hold one of the store's connections.
    db.session.commit()
    with site.reader() as reader:
        if site.kind == "joomla" and (token := ApiToken.parse(credential.secret)):
            account = account_with_token(reader, str(site.settings.get("secret", "")), token)
        else:
            account = account_with_password(reader, credential.login or "", credential.secret)
    return (record, account) if account else None


def _default_sites() -> list[SiteRecord]:
    sites = list_sites()
    return [site for site in sites if site.is_default] or sites


def caller_from_site(site: SiteRecord, account: SiteAccount, required: str) -> Caller | None:
    """None if the account has no place here, or lacks the `required` capability."""
    administrator = account.may("manage_options")
    if administrator:
        capabilities, groups = _READING, frozenset({EVERY})
    else:
        by_permission = _ROLES["joomla" if site.kind == "joomla" else "wordpress"]
        name = next((role for permission, role in by_permission.items() if account.may(permission)), None)
        role = next((role for role in list_roles() if role.name == name), None)
        if role is None:
            return None
        capabilities, groups = _READING.intersection(role.capabilities), frozenset(role.tool_groups)
    if administrator or account.may(MANAGE_ALL_ACTION):
        capabilities |= {MANAGE_ALL_CONVERSATIONS}
    owner = f"site:{site.id}:{account.id}"
    caller = Caller(owner, account.name, capabilities, groups, frozenset({site.name}), site_data_only=True)
    if required.startswith("phpclaw_"):
        permitted = administrator or caller.can(required)
    elif site.kind == "joomla":
        permitted = administrator or equivalent_permission(caller, required)
    else:
        permitted = account.may(required)
    return caller if permitted and caller.can(USE_CHAT) else None


def equivalent_permission(caller: Caller, capability: str) -> bool:
    """Whether a caller who is no WordPress user has the like of one of WordPress's capabilities."""
    return caller.can(USE_ADMIN_CHAT) or caller.can(_EQUIVALENTS.get(capability, capability))
