"""Reading gRPC addresses. Nothing here looks a name up."""

from __future__ import annotations

import ipaddress
import re

from neuse.errors import NotConfigured

_HOST_AND_PORT = re.compile(r"(?:\[([0-9A-Fa-f:.]+)\]|([\w.-]+)):([0-9]{1,5})")
_RESOLVER = re.compile(r"^(?:dns:(?://[^/]*/)?|ipv4:|ipv6:)(?![0-9]+$)")


def is_socket(address: str) -> bool:
    return address.startswith("unix:")


def host_and_port(address: str) -> tuple[str, int]:
    match = _HOST_AND_PORT.fullmatch(address)
    if not match or not 0 < int(match[3]) < 1 << 16:
        raise NotConfigured(f"The address {address!r} is not of the form HOST:PORT, such as 127.0.0.1:7450.")
    return match[1] or match[2], int(match[3])


def hosts(address: str) -> list[str]:
    """Return the hosts of `HOST:PORT`, `dns:///NAME:PORT` or `ipv4:IP:PORT,IP:PORT`. A socket has none."""
    if is_socket(address):
        return []
    return [host_and_port(part)[0] for part in _RESOLVER.sub("", address).split(",")]


def is_local(address: str) -> bool:
    """Whether the address is certain to stay on this machine."""
    return all(map(_is_loopback, hosts(address)))


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"
