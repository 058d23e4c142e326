"""Which addresses a host name has, and whether they are on the public internet."""

import socket
from ipaddress import IPv6Address, ip_address, ip_network

from phpclaw_admin.net.errors import NetError

_GLOBAL_UNICAST = ip_network("2000::/3")
# Older Pythons call these global: protocol assignments, and IPv4 tunnelled in IPv6.
_NOT_PUBLIC = (ip_network("192.0.0.0/24"), ip_network("2002::/16"))


def resolve(host: str, port: int) -> list[str]:
    found = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)
    return [str(address[0]) for *_, address in found]


def is_public(address: str) -> bool:
    ip = ip_address(address)
    # Mapped, translated and site-local IPv6 addresses all lie outside the global unicast block.
    if isinstance(ip, IPv6Address) and ip not in _GLOBAL_UNICAST:
        return False
    return ip.is_global and not ip.is_multicast and not any(ip in network for network in _NOT_PUBLIC)


def is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def client_network(address: str) -> str:
    """What to count a client's attempts by: one IPv6 client has a whole /64 to pick addresses from."""
    address = address.removeprefix("::ffff:")
    try:
        return str(ip_network((address, 64), strict=False)) if ":" in address else address
    except ValueError:
        return address


def resolve_public(host: str, port: int) -> list[str]:
    """The host's addresses, provided that every one of them is public."""
    if _is_disguised_number(host):
        raise NetError("not_public", f"{host} is an oddly written address, so it is refused")
    found = resolve(host, port)
    if not all(is_public(address) for address in found):
        raise NetError("not_public", f"{host} is not a public address, so it is refused")
    return found


def _is_disguised_number(host: str) -> bool:
    """Such as `2130706433`, `0x7f.1` or `0177.0.0.1`, which the system reads as IPv4 addresses."""
    try:
        return socket.inet_ntoa(socket.inet_aton(host)) != host
    except OSError:
        return False
