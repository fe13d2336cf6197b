"""Who may use the service: where it listens, and which requests it takes."""

import errno
import hmac
import re
import socket
from collections.abc import Mapping
from functools import lru_cache
from ipaddress import ip_address

from aiohttp import hdrs
from multidict import istr

from sentiq_worker.errors import QueueError
from sentiq_worker.http.errors import HttpError

BACKLOG = 2048
FETCH_SITE = istr("Sec-Fetch-Site")


def listen(host: str, port: int, has_token: bool) -> socket.socket:
    """Refuses to listen beyond loopback without a token."""
    try:
        found = socket.getaddrinfo(host or None, port, type=socket.SOCK_STREAM, flags=socket.AI_PASSIVE)
        family, *_, address = min(found, key=lambda each: each[0])  # IPv4, if the name has both
        if not has_token and not ip_address(address[0]).is_loopback:
            raise QueueError(
                f"Other machines could reach {address[0]}, so a token is required. Set SENTIQ_TOKEN to a secret, such "
                "as the output of `openssl rand -hex 32`. Or leave out --host, to listen on loopback."
            )
        return socket.create_server(address, family=family, backlog=BACKLOG, dualstack_ipv6=address[0] == "::")
    except (OSError, ValueError) as error:
        if getattr(error, "errno", None) == errno.EADDRINUSE:
            raise QueueError(f"Port {port} is in use. Pass another --port, or 0 for any free one.") from None
        cause = str(getattr(error, "strerror", None) or error).partition(" (while")[0]
        raise QueueError(f"Cannot listen on {host}, port {port}: {cause}. Check --host and --port.") from None


class Guard:
    """With a token, a request must carry it. Without one, it must come from a local program that is no web page."""

    def __init__(self, host: str, token: str | None) -> None:
        self.token = token.encode() if token else None
        names = rf"localhost|127(\.\d{{1,3}}){{3}}|\[::1\]|{re.escape(host)}"
        self.is_local = lru_cache(16)(re.compile(rf"({names})(:\d+)?", re.ASCII | re.IGNORECASE).fullmatch)

    def check(self, headers: Mapping[str, str], needs_token: bool) -> None:
        if self.token is None:
            self._refuse_web_pages(headers)
        elif needs_token:
            scheme, _, given = headers.get(hdrs.AUTHORIZATION, "").partition(" ")
            matches = hmac.compare_digest(given.strip().encode(errors="replace"), self.token)
            if not (matches and scheme.lower() == "bearer"):
                message = 'The token is missing or wrong. Send it as "Authorization: Bearer TOKEN".'
                raise HttpError(401, message, "Authorization")

    def _refuse_web_pages(self, headers: Mapping[str, str]) -> None:
        # A page whose own name was made to resolve to 127.0.0.1 (DNS rebinding) still sends that name.
        if not self.is_local(headers.get(hdrs.HOST, "localhost")):
            message = "Call this service as localhost or 127.0.0.1. To use another name, start it with a token."
            raise HttpError(403, message, "Host")
        # Browsers add these, and a page cannot remove them. "none" means that the user typed the address.
        if hdrs.ORIGIN in headers or headers.get(FETCH_SITE, "none") != "none":
            raise HttpError(403, "A web page may not use this service. Call it from your backend.", "Origin")
