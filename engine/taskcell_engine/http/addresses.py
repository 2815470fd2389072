"""Which addresses a request may connect to. Nothing here touches the network."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network, ip_address, ip_network
from typing import TypeAlias

from taskcell_engine.errors import NodeError, WorkflowError
from taskcell_engine.http.urls import Url, host_matches

Address: TypeAlias = IPv4Address | IPv6Address

# Listed here because what `ipaddress` calls global differs between patch releases of Python.
_NOT_PUBLIC = {
    ip_network(block): kind
    for kind, blocks in {
        "loopback": ["127.0.0.0/8", "::1/128"],
        "unspecified": ["0.0.0.0/8", "::/128"],
        "private": ["10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16", "fc00::/7"],
        "carrier-internal": ["100.64.0.0/10"],
        "link-local": ["169.254.0.0/16", "fe80::/10"],
        # Azure serves each machine its own secrets at this otherwise public address.
        "cloud-internal": ["168.63.129.16/32"],
        "multicast": ["224.0.0.0/4", "ff00::/8"],
        "reserved": [
            *("192.0.0.0/24", "2001::/23"),  # protocol assignments, such as Teredo
            *("192.0.2.0/24", "198.51.100.0/24", "203.0.113.0/24"),  # documentation
            *("2001:db8::/32", "3fff::/20"),  # documentation
            *("192.88.99.0/24", "198.18.0.0/15", "240.0.0.0/4"),  # relays, benchmarks, broadcast
            *("::/3", "4000::/2", "8000::/1"),  # all of IPv6 but global unicast
        ],
    }.items()
    for block in blocks
}
_NAT64 = IPv6Network("64:ff9b::/96")
_ALLOWANCE = re.compile(r"(?P<wild>\*\.)?(?P<host>\[[^]]+\]|[^\s:/?#@*,\\]+)(:(?P<port>[0-9]+))?")


def non_public_kind(address: Address) -> str | None:
    """What keeps an address from being public, such as `loopback`, or None if nothing does."""
    if isinstance(address, IPv6Address):
        # These carry an IPv4 address, which is where the connection ends up.
        translated = IPv4Address(address.packed[-4:]) if address in _NAT64 else None
        address = address.ipv4_mapped or address.sixtofour or translated or address
    return next((kind for block, kind in _NOT_PUBLIC.items() if address in block), None)


def literal_address(host: str) -> Address | None:
    """The address that a canonical host spells out, or None for a name."""
    try:
        return ip_address(host)
    except ValueError:
        return None


@dataclass(frozen=True)
class _Allowance:
    """A name, wherever it leads, or a block of addresses, by whatever name."""

    target: str | IPv4Network | IPv6Network
    port: int | None = None

    @staticmethod
    def parse(entry: str) -> "_Allowance":
        try:
            return _Allowance(ip_network(entry, strict=False))
        except ValueError:
            pass
        if "://" in entry and (url := Url.parse(entry)).address == f"{url.origin}/":
            return _Allowance._at(url.host, url.port)
        if match := _ALLOWANCE.fullmatch(entry):
            url = Url.parse("http://" + entry.removeprefix("*."))
            return _Allowance._at(
                (match["wild"] or "") + url.host, url.port if match["port"] else None
            )
        raise NodeError("Not a host")

    @staticmethod
    def _at(host: str, port: int | None) -> "_Allowance":
        return _Allowance(ip_network(host) if literal_address(host) else host, port)

    def covers(self, host: str, port: int, address: Address) -> bool:
        if self.port not in (None, port):
            return False
        if isinstance(self.target, str):
            return host_matches(host, self.target)
        mapped = address.ipv4_mapped if isinstance(address, IPv6Address) else None
        return address in self.target or (mapped is not None and mapped in self.target)


class AddressRules:
    """Public addresses are open. Any other must be covered by one of `allow_hosts`."""

    def __init__(self, allow_hosts: Iterable[str] = ()) -> None:
        self._allowances = [_allowance(entry) for entry in allow_hosts]

    def refusal(self, host: str, port: int, address: Address) -> str | None:
        """Why not to connect to `address`, which `host` stands for, or None if that is fine."""
        if any(allowance.covers(host, port, address) for allowance in self._allowances):
            return None
        if (kind := non_public_kind(address)) is None:
            return None
        subject = host if literal_address(host) else f"{host} leads to {address}, which"
        return f"{subject} is not a public address ({kind}). To allow it, use --allow-host {host}"


def _allowance(entry: str) -> _Allowance:
    try:
        return _Allowance.parse(entry.strip())
    except NodeError:
        raise WorkflowError(
            f"--allow-host takes one name, *.domain or address, with or without a port, "
            f"or a range such as 10.0.0.0/8, not {entry!r}"
        ) from None
