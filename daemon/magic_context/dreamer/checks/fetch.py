"""GET, for addresses that a model wrote: bounded in size and time, and kept off private networks."""

import asyncio
import ipaddress
import socket
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import aiohttp
from aiohttp.abc import AbstractResolver, ResolveResult
from yarl import URL

from magic_context import __version__
from magic_context.dreamer.checks.look import Uncheckable
from magic_context.errors import UserError

SECONDS = 15
MAX_BYTES = 4_000_000
_REDIRECTS = 5
_NAT64 = ipaddress.ip_network("64:ff9b::/96")
_ROUTED = ipaddress.ip_network("2000::/3")


@dataclass(frozen=True)
class Page:
    status: int
    headers: Mapping[str, str]
    text: str
    next: str | None  # from the Link header


def is_public(address: str) -> bool:
    ip = ipaddress.ip_address(address)
    if isinstance(ip, ipaddress.IPv6Address):
        # These forms carry an IPv4 address, and reach it.
        if inner := ip.ipv4_mapped or ip.sixtofour or (ip in _NAT64 and ipaddress.IPv4Address(ip.packed[-4:])):
            return is_public(str(inner))
        return ip in _ROUTED and ip.is_global
    return ip.is_global and not ip.is_multicast


def is_allowed(url: URL, hosts: Sequence[str]) -> bool:
    spellings = (url.host, f"[{url.host}]")
    return any(host.lower() in (name, f"{name}:{url.port}") for host in hosts for name in spellings)


class _Vetted(AbstractResolver):
    """Connects only to the addresses that were looked at, so a second DNS answer cannot swap them."""

    def __init__(self, found: list[tuple[int, str]]) -> None:
        self._found = found

    async def resolve(self, host: str, port: int = 0, family: int = 0) -> list[ResolveResult]:
        return [
            ResolveResult(hostname=host, host=address, port=port, family=kind, proto=0, flags=socket.AI_NUMERICHOST)
            for kind, address in self._found
        ]

    async def close(self) -> None:
        pass


async def _vet(url: URL, allow: Sequence[str]) -> _Vetted:
    if url.scheme not in ("http", "https") or not url.raw_host or url.user or url.password:
        raise Uncheckable("Only http and https addresses without a login can be checked.")
    answers = await asyncio.get_running_loop().getaddrinfo(url.raw_host, url.port, type=socket.SOCK_STREAM)
    found = [(int(family), str(address[0])) for family, _, _, _, address in answers]
    if not is_allowed(url, allow) and not all(is_public(address) for _, address in found):
        raise Uncheckable(f"{url.host} is a private address. The user can allow it in dreamer.allow_hosts.")
    return _Vetted(found)


async def _read(response: aiohttp.ClientResponse) -> Page:
    body = bytearray()
    async for chunk in response.content.iter_chunked(65_536):
        body += chunk
        if len(body) > MAX_BYTES:
            raise Uncheckable(f"The page is over {MAX_BYTES // 10**6} MB.")
    try:
        text = body.decode(response.charset or "utf-8-sig", "replace")
    except LookupError:
        text = body.decode("utf-8-sig", "replace")
    link = response.links.get("next")
    return Page(response.status, response.headers, text, str(link["url"]) if link else None)


async def _follow(start: URL, allow: Sequence[str], headers: Mapping[str, str]) -> Page:
    url = start
    for _ in range(_REDIRECTS + 1):
        connector = aiohttp.TCPConnector(resolver=await _vet(url, allow))
        sent = {"User-Agent": f"magic-context/{__version__}", **(headers if url.origin() == start.origin() else {})}
        async with (
            aiohttp.ClientSession(connector=connector) as http,
            http.get(url, headers=sent, allow_redirects=False) as response,
        ):
            if response.status not in (301, 302, 303, 307, 308) or "Location" not in response.headers:
                return await _read(response)
            url = url.join(URL(response.headers["Location"]))
    raise Uncheckable(f"The address redirects more than {_REDIRECTS} times.")


async def get(address: str, allow: Sequence[str], headers: Mapping[str, str] | None = None) -> Page:
    """`headers` may hold a token, so they do not follow a redirect to another server."""
    try:
        async with asyncio.timeout(SECONDS):
            return await _follow(URL(address), allow, headers or {})
    except TimeoutError as error:
        raise UserError(f"{address} did not answer within {SECONDS} s.") from error
    except (aiohttp.ClientError, OSError, ValueError) as error:
        raise UserError(f"{address} cannot be reached ({type(error).__name__}).") from error
