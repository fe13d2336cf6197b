"""Reads request bodies, within a limit for each and a limit for all together."""

import asyncio

from aiohttp import HttpVersion11, hdrs, web
from aiohttp.http import HttpProcessingError

from sentiq_worker.http.errors import HttpError
from sentiq_worker.http.responses import JSON

MAX_BODY_BYTES = 8 << 20
MAX_HELD_BYTES = 256 << 20
UPLOAD_SECONDS = 30


class Budget:
    """The size of all the requests in hand."""

    def __init__(self) -> None:
        self.held = 0

    def hold(self, size: int) -> None:
        if self.held + size > MAX_HELD_BYTES:
            raise HttpError(429, "The service has too many requests in hand. Send this one again later.")
        self.held += size


async def read_body(request: web.BaseRequest, budget: Budget) -> bytes:
    # A web page cannot send this type to another site without asking first, and we never agree.
    kind = request.headers.get(hdrs.CONTENT_TYPE, "")
    if kind != JSON and kind.partition(";")[0].strip().lower() != JSON:
        raise HttpError(415, f'Send the body as JSON, with "Content-Type: {JSON}".', "Content-Type")
    try:
        if request.content.is_eof():  # a small body arrives with its headers
            body = request.content.read_nowait()
            _check_size(len(body))
            return body
        _check_size(request.content_length or 0)
        if request.headers.get(hdrs.EXPECT, "").lower() == "100-continue" and request.version == HttpVersion11:
            await request.writer.write(b"HTTP/1.1 100 Continue\r\n\r\n")
        async with asyncio.timeout(UPLOAD_SECONDS):
            return await _read_chunks(request, budget)
    except TimeoutError:
        raise HttpError(408, f"The body did not arrive in {UPLOAD_SECONDS} s. Send it again.", "body") from None
    except (ConnectionError, HttpProcessingError, web.RequestPayloadError):
        raise HttpError(400, "The body is incomplete. Send it again.", "body") from None


async def _read_chunks(request: web.BaseRequest, budget: Budget) -> bytes:
    body = bytearray()
    try:
        while chunk := await request.content.readany():
            _check_size(len(body) + len(chunk))
            budget.hold(len(chunk))
            body += chunk
    finally:
        budget.held -= len(body)
    return bytes(body)


def _check_size(size: int) -> None:
    if size > MAX_BODY_BYTES:
        raise HttpError(413, f"The body is over {MAX_BODY_BYTES >> 20} MB. Send fewer reviews in each request.", "body")
