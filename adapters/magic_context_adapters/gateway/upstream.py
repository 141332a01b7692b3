"""An address that the gateway forwards to. It is fixed at launch."""

import ssl
import urllib.request
from collections.abc import Iterable, Mapping
from typing import NamedTuple

import aiohttp
from yarl import URL

from magic_context.errors import UserError

Headers = list[tuple[str, str]]
NO_ANSWER = (aiohttp.ClientError, TimeoutError)

# These describe one hop. aiohttp unpacks bodies in both directions, so that goes for the encodings too.
_PER_HOP = frozenset(
    {"connection", "keep-alive", "proxy-authenticate", "proxy-authorization", "proxy-connection", "te", "trailer"}
    | {"transfer-encoding", "upgrade", "expect", "host", "content-length", "content-encoding", "accept-encoding"}
)


def end_to_end(headers: Iterable[tuple[str, str]]) -> Headers:
    return [(name, value) for name, value in headers if name.lower() not in _PER_HOP]


class Network(NamedTuple):
    """The variables by which a host reaches its provider."""

    authority: str = "SSL_CERT_FILE"  # names a PEM file of further certificates to trust
    proxies: tuple[str, ...] = ("{scheme}_proxy", "all_proxy")  # the first that is set counts


NODE = Network("NODE_EXTRA_CA_CERTS", ("https_proxy", "http_proxy"))


class Upstream:
    """Reached as the host would have reached it: through its proxy, with its certificates."""

    def __init__(self, base: str, env: Mapping[str, str], setting: str, network: Network = NODE) -> None:
        self._base, self._network = _parse(base, setting), network
        self._proxy = _proxy(self._base, env, network)
        self._session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0, ssl=_certificates(env, network)),
            timeout=aiohttp.ClientTimeout(sock_connect=30),  # how long an answer may take is for the host to say
            cookie_jar=aiohttp.DummyCookieJar(),
            max_field_size=65536,
            trace_configs=[_no_redirects()],
        )

    @property
    def name(self) -> str:
        """For messages. The whole address may hold a secret."""
        return str(self._base.origin())

    def explain(self, error: Exception) -> str:
        """Not the error's own words, which may quote the whole address or the proxy's password."""
        cause = type(error).__name__
        if isinstance(error, aiohttp.ClientConnectorCertificateError):
            cause = f"its certificate is not trusted. Name its authority's PEM file in {self._network.authority}"
        elif isinstance(error, aiohttp.ClientHttpProxyError):
            cause = f"the proxy answered {error.status}. Check HTTPS_PROXY"
        elif isinstance(error, OSError) and error.strerror:
            cause = error.strerror
        return f"no answer from {self.name}: {cause}."

    async def send(self, method: str, target: str, headers: Headers, body: bytes) -> aiohttp.ClientResponse:
        return await self._session.request(
            method,
            self._url(target, headers),
            headers=headers,
            data=body or None,
            proxy=self._proxy,
            allow_redirects=False,  # credentials go to no other address
            skip_auto_headers=("Content-Type",),
        )

    async def open_websocket(self, target: str, headers: Headers) -> aiohttp.ClientWebSocketResponse[bool]:
        """Of the handshake's own headers, only the choice of protocols is the client's to make."""
        own = [(name, value) for name, value in headers if not name.lower().startswith("sec-websocket-")]
        offered = ",".join(value for name, value in headers if name.lower() == "sec-websocket-protocol")
        protocols = offered.replace(",", " ").split()
        url = self._url(target, headers)
        return await self._session.ws_connect(url, headers=own, protocols=protocols, proxy=self._proxy, max_msg_size=0)

    def _url(self, target: str, headers: Headers) -> URL:
        path, _, query = target.partition("?")
        query = "&".join(filter(None, [self._base.raw_query_string, query]))
        base = str(self._base.with_query(None)).rstrip("/")
        if any(name.lower() == "authorization" for name, _ in headers):
            base = str(URL(base).with_user(None)).rstrip("/")
        return URL(f"{base}{path}{'?' * bool(query)}{query}", encoded=True)

    async def close(self) -> None:
        await self._session.close()


def _no_redirects() -> aiohttp.TraceConfig:
    """A websocket's handshake has no option for that."""

    async def refuse(_: object, __: object, redirect: aiohttp.TraceRequestRedirectParams) -> None:
        redirect.response.close()
        raise aiohttp.WSServerHandshakeError(redirect.response.request_info, (), status=502)

    trace = aiohttp.TraceConfig()
    trace.on_request_redirect.append(refuse)
    return trace


def _parse(base: str, setting: str) -> URL:
    try:
        url = URL(base.strip()).with_fragment(None)
    except ValueError:
        url = URL()
    if url.scheme not in ("http", "https") or not url.host:
        raise UserError(f"{setting} is not an http:// or https:// address. Correct it, or unset it.")
    return url


def _proxy(url: URL, env: Mapping[str, str], network: Network) -> str | None:
    def setting(name: str) -> str:
        return env.get(name) or env.get(name.upper(), "")

    exempt = {"no": ",".join(setting("no_proxy").replace(",", " ").split())}
    if urllib.request.proxy_bypass_environment(f"{url.host}:{url.port}", exempt):  # type: ignore[attr-defined]
        return None
    return next(filter(None, (setting(name.format(scheme=url.scheme)) for name in network.proxies)), None)


def _certificates(env: Mapping[str, str], network: Network) -> ssl.SSLContext | bool:
    authority, client = env.get(network.authority), env.get("CLAUDE_CODE_CLIENT_CERT")
    if not (authority or client):
        return True
    context = ssl.create_default_context()
    try:
        if authority:
            context.load_verify_locations(authority)
        if client:
            passphrase = env.get("CLAUDE_CODE_CLIENT_KEY_PASSPHRASE", "")
            context.load_cert_chain(client, env.get("CLAUDE_CODE_CLIENT_KEY"), passphrase)
    except OSError as error:
        raise UserError(
            f"Cannot load a certificate: {error.strerror}. Check {network.authority} and CLAUDE_CODE_CLIENT_CERT."
        ) from error
    return context
