"""Adding a site by its address: make a key and a ZIP, then save the site once its connector answers."""

import re
from dataclasses import replace
from urllib.parse import urlsplit

from phpclaw_admin.errors import InvalidError
from phpclaw_admin.operations import sites
from phpclaw_admin.sites.connector.pairing import Pairing, pairing_of, parse_address
from phpclaw_admin.sites.discovery import SiteReport, SiteRequest, check_request
from phpclaw_admin.sites.spec import Kind
from phpclaw_admin.store.pairings import Pending, delete_pending, find_pending, save_pending
from phpclaw_admin.store.sites import find_site, name_taken, spec_of


def _name_for(address: str) -> str:
    """A name that no other site has, such as shop-example-com."""
    url = urlsplit(address)
    words = re.findall("[a-z0-9]+", f"{url.hostname}{url.path}".lower().removeprefix("www."))
    name = stem = "-".join(words)[:36].rstrip("-")
    number = 1
    while find_site(name) or ((pending := find_pending(name)) and pending.pairing.address != address):
        number += 1
        name = f"{stem}-{number}"
    return name


def prepare(
    name: str | None,
    typed_address: str,
    kind: Kind | None = None,
    basic_auth: str | None = None,
    *,
    site_logins: bool | None = None,
    new_key: bool = False,
) -> Pending:
    """Asking again for one address gives the same key, so that a ZIP made earlier still works.

    Without `name`, one is made of the address. Without `kind`, the page there is asked for it, and for the
    site's own address. A site of this name stays as it is until `connect`.
    """
    address, typed_login = parse_address(typed_address)
    given_name, name = name, _name_for(address) if name is None else name.strip().lower()
    check_request(SiteRequest(name, pairing=Pairing("wordpress", address)))
    known = [
        one
        for one in (find_pending(name), _connected(name))
        if one and one.pairing.address == address and kind in (None, one.pairing.kind)
    ]
    # A saved password goes only to the address that it was typed for.
    basic_auth = basic_auth or typed_login or (known[0].pairing.basic_auth if known else None)
    if known and not new_key:
        pairing = replace(known[0].pairing, basic_auth=basic_auth)
    elif kind:
        pairing = Pairing(kind, address, basic_auth=basic_auth)
    else:
        from phpclaw_admin.sites.connector.link import recognise

        pairing = recognise(address, basic_auth)
        if pairing.address != address:
            return prepare(
                given_name,
                pairing.address,
                pairing.kind,
                basic_auth,
                site_logins=site_logins,
                new_key=new_key,
            )
    if site_logins is None:
        site_logins = bool(known) and known[0].site_logins
    check_request(SiteRequest(name, pairing=pairing, site_logins=site_logins))
    pending = Pending(name, pairing, site_logins)
    if pending == _connected(name):
        delete_pending(name)
    else:
        save_pending(pending)
    return pending


def find_connector(name: str) -> Pending | None:
    """The one that is awaited, or else the one in use."""
    return find_pending(name) or _connected(name)


def connect(pending: Pending) -> SiteReport:
    """Add the site, or switch the one of this name to the connector. Raise `SiteError` if none answers."""
    request = SiteRequest(pending.name, pairing=pending.pairing, site_logins=pending.site_logins)
    return sites.edit_site(request) if find_site(pending.name) else sites.add_site(request)


def add_by_address(name: str, typed_address: str, basic_auth: str | None, site_logins: bool) -> SiteReport:
    name = name.strip().lower()
    address, typed_login = parse_address(typed_address)
    found, basic_auth = find_connector(name), basic_auth or typed_login
    if find_site(name) and not find_pending(name) and not (found and basic_auth):
        raise name_taken(name)
    if found is None or found.pairing.address != address:
        other = f" Its ZIP was made for {found.pairing.address}: give that in --url." if found else ""
        raise InvalidError(
            f"{name} has no connector for this address.{other} To make one to install on the site, run: "
            f"phpclaw site connector {name} --url {address} --out connector.zip"
        )
    pairing = replace(found.pairing, basic_auth=basic_auth or found.pairing.basic_auth)
    return connect(Pending(name, pairing, site_logins or found.site_logins))


def _connected(name: str) -> Pending | None:
    record = find_site(name)
    spec = spec_of(record) if record else None
    pairing = pairing_of(spec) if spec else None
    return Pending(spec.name, pairing, spec.site_logins) if spec and pairing else None
