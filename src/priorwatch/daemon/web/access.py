"""Who may see the page, and who may act through it."""

import base64
import hashlib
import hmac
import ipaddress

from aiohttp import web
from aiohttp.typedefs import Handler, Middleware

from priorwatch.daemon.clock import steady

OPEN_PATHS = ("/healthz",)
MOST_GUESSES = 20
"""An address that has tried so many different wrong passwords is refused until the minute is over."""


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


def local_names_only(own_name: str) -> Middleware:
    """A web site can point its own name at 127.0.0.1, and so have a visitor's browser read the page for it."""

    @web.middleware
    async def check(request: web.Request, handler: Handler) -> web.StreamResponse:
        authority = request.headers.get("Host", own_name).lower()
        name = authority[1:].partition("]")[0] if authority.startswith("[") else authority.partition(":")[0]
        if name not in ("localhost", own_name.lower()) and not is_loopback(name):
            raise web.HTTPForbidden(text="On loopback, priorwatch answers only to a Host of localhost or 127.0.0.1.\n")
        return await handler(request)

    return check


def credentials(request: web.Request) -> tuple[str, bytes] | None:
    """The name and the password of HTTP Basic authentication, if the request has them."""
    scheme, _, token = request.headers.get("Authorization", "").partition(" ")
    try:
        name, _, password = base64.b64decode(token).partition(b":")
    except ValueError:
        return None
    return (name.decode(errors="replace"), password) if scheme.lower() == "basic" else None


def password_only(password: str) -> Middleware:
    """Check the password. Any user name will do: it is only used to record who acknowledged an alarm."""
    right = hashlib.sha256(password.encode()).digest()
    guesses: dict[str | None, set[bytes]] = {}
    minute_ends = 0.0

    @web.middleware
    async def check(request: web.Request, handler: Handler) -> web.StreamResponse:
        nonlocal minute_ends
        if request.path in OPEN_PATHS:
            return await handler(request)
        if steady() >= minute_ends:
            guesses.clear()
            minute_ends = steady() + 60.0
        if len(guesses.get(request.remote, ())) >= MOST_GUESSES:
            raise web.HTTPTooManyRequests(
                text="Too many wrong passwords: wait a minute.\n", headers={"Retry-After": "60"}
            )
        if given := credentials(request):
            digest = hashlib.sha256(given[1]).digest()
            if hmac.compare_digest(digest, right):
                return await handler(request)
            guesses.setdefault(request.remote, set()).add(digest)
        raise web.HTTPUnauthorized(
            text="Give your own name as the user name, and the page's password.\n",
            headers={"WWW-Authenticate": 'Basic realm="priorwatch", charset="UTF-8"'},
        )

    return check


def refuse_other_sites(request: web.Request) -> None:
    """A browser sends JSON to another site only if that site permits it (CORS), and this server never does."""
    is_own = request.headers.get("Sec-Fetch-Site", "same-origin") == "same-origin"
    if not is_own or request.content_type != "application/json":
        raise web.HTTPForbidden(text="A command must be application/json, and may not come from another site.\n")
