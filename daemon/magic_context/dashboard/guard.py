"""Who may use the dashboard, and what a browser may do with its pages."""

import secrets

from aiohttp import web

HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; connect-src 'self'; "
        "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",  # with no-referrer, our own forms would send "Origin: null"
    "X-Content-Type-Options": "nosniff",
}


class Guard:
    def __init__(self) -> None:
        self.token = secrets.token_urlsafe(32)
        self.ports: list[int] = []

    @property
    def cookie(self) -> str:
        """Cookies are shared between ports, so two daemons need two names."""
        return f"magic-context-{self.ports[0]}"

    def _is_token(self, given: str) -> bool:
        return given.isascii() and secrets.compare_digest(given, self.token)

    def check(self, request: web.Request) -> None:
        host = request.headers.get("Host", "")
        if host not in [f"{name}:{port}" for name in ("127.0.0.1", "localhost") for port in self.ports]:
            raise web.HTTPForbidden(text="The dashboard answers only at the address that it printed.")
        if request.headers.get("Origin", f"http://{host}") != f"http://{host}":
            raise web.HTTPForbidden(text="The dashboard does not answer other sites.")
        if not self._opens(request) and not self._is_token(request.cookies.get(self.cookie, "")):
            raise web.HTTPUnauthorized(text="Run `magic-context dashboard`, and open the address that it prints.")

    def _opens(self, request: web.Request) -> bool:
        return request.method == "GET" and self._is_token(request.query.get("token", ""))

    def admit(self, request: web.Request, response: web.StreamResponse) -> None:
        """There is no redirect: after a link from elsewhere, a browser would follow it without a strict cookie."""
        if self._opens(request):
            response.set_cookie(self.cookie, self.token, httponly=True, samesite="Strict")
