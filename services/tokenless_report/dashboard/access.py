"""Who may see the pages."""

import hmac
from ipaddress import ip_address
from urllib.parse import urlsplit

from fastapi import HTTPException, Request, Response

from tokenless_report.dashboard import tickets

HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self';"
    " form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    "Cache-Control": "no-store",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


class Gate:
    """Admits the holders of `token`, at an IP address, `localhost` or one of the comma-separated `hosts`."""

    def __init__(self, token: str, hosts: str) -> None:
        self._token = token
        self._names = {"localhost", *(name.strip().lower() for name in hosts.split(","))} - {""}
        self._used: set[str] = set()

    def check_site(self, request: Request) -> None:
        """Refuse a name that someone else may have pointed at us, and a request that another site's page made."""
        host = request.headers.get("host", "").lower()
        if not self._is_ours(host):
            raise HTTPException(403, "The dashboard does not answer to this name. Add it to TOKENLESS_DASHBOARD_HOSTS.")
        if request.headers.get("origin", f"http://{host}").lower() not in (f"http://{host}", f"https://{host}"):
            raise HTTPException(403, "The dashboard does not answer requests from other sites.")

    def admits(self, request: Request) -> bool:
        """Whether the request has the token, or the cookie that was given for it."""
        cookie = request.cookies.get(_cookie_name(request), "")
        bearer = request.headers.get("authorization", "").removeprefix("Bearer ")
        return tickets.is_valid(self._token, tickets.COOKIE, cookie) or self.is_token(bearer)

    def is_token(self, given: str) -> bool:
        """Whether `given` is the token."""
        return hmac.compare_digest(given.strip().encode(), self._token.encode())

    def redeem(self, ticket: str) -> bool:
        """Whether a link's ticket is good. It is so only once, since the browser's command line shows it to others."""
        self._used = {each for each in self._used if tickets.is_valid(self._token, tickets.LINK, each)}
        if ticket in self._used or not tickets.is_valid(self._token, tickets.LINK, ticket):
            return False
        self._used.add(ticket)
        return True

    def remember(self, request: Request, response: Response) -> None:
        """Give the browser a cookie, which opens the pages and not the API."""
        response.set_cookie(
            _cookie_name(request),
            tickets.issue(self._token, tickets.COOKIE),
            max_age=tickets.SECONDS[tickets.COOKIE],
            path="/dashboard",
            secure=request.url.scheme == "https",
            httponly=True,
        )

    def _is_ours(self, host: str) -> bool:
        try:
            name = urlsplit(f"//{host}").hostname or ""
            return name in self._names or bool(ip_address(name))
        except ValueError:
            return False


def _cookie_name(request: Request) -> str:
    """A host's ports share their cookies, and two dashboards may be open at once."""
    return f"tokenless_{request.scope['server'][1]}"
