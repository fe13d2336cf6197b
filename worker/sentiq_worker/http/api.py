"""The routes, and what every request passes through: the guard, the limits, the timeout and the metrics."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable

import msgspec
from aiohttp import web
from aiohttp.http import HttpProcessingError
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, CollectorRegistry, generate_latest

from sentiq_worker.errors import explain
from sentiq_worker.health import Health
from sentiq_worker.http import openapi
from sentiq_worker.http.access import Guard
from sentiq_worker.http.calls import Backend, Call, fail
from sentiq_worker.http.errors import HttpError
from sentiq_worker.http.parsing import MAX_BODY_BYTES, parse_deletes, parse_reviews, parse_texts
from sentiq_worker.metrics.http import HttpMetrics

log = logging.getLogger(__name__)
Handler = Callable[[web.Request], Awaitable[web.StreamResponse]]

JSON = "application/json"
JSON_HEADERS = {"Content-Type": JSON}
MAX_HELD_BYTES = 256 << 20  # of all the requests in hand
UPLOAD_SECONDS = 30
TIMEOUT_STEP_SECONDS = 0.1


class Api:
    def __init__(
        self, backend: Backend, guard: Guard, health: Health, registry: CollectorRegistry, queue: str, timeout: float
    ) -> None:
        self.backend, self.guard, self.health, self.registry, self.timeout = backend, guard, health, registry, timeout
        self.metrics = HttpMetrics(queue, self.unready_reasons)
        self.held_bytes = 0
        self.arrivals: dict[Call, float] = {}  # of the calls that have no answer yet, oldest first
        registry.register(self.metrics)

    def application(self) -> web.Application:
        app = web.Application()
        app.router.add_post("/v1/score", self._route(self.score, "score"))
        app.router.add_post("/v1/reviews", self._route(self.reviews, "reviews"))
        app.router.add_delete("/v1/reviews", self._route(self.delete, "delete"))
        app.router.add_get("/metrics", self._route(self.export_metrics))
        app.router.add_get("/openapi.json", self._route(self.describe, needs_token=False))
        app.router.add_get("/healthz", self._route(self.healthz, needs_token=False))
        app.router.add_get("/readyz", self._route(self.readyz, needs_token=False))
        app.router.add_route("*", "/{path:(?s:.*)}", self._route(self.unknown, needs_token=False))
        return app

    async def score(self, request: web.Request) -> web.Response:
        return await self._answer(parse_texts(await self._read(request)))

    async def reviews(self, request: web.Request) -> web.Response:
        return await self._answer(parse_reviews(await self._read(request)))

    async def delete(self, request: web.Request) -> web.Response:
        return await self._answer(parse_deletes(request.query))

    async def export_metrics(self, request: web.Request) -> web.Response:
        return web.Response(body=generate_latest(self.registry), headers={"Content-Type": CONTENT_TYPE_PLAIN_0_0_4})

    async def describe(self, request: web.Request) -> web.Response:
        return _json(200, openapi.document(needs_token=self.guard.token is not None))

    async def healthz(self, request: web.Request) -> web.Response:
        return _verdict(self.health.fatal_reasons())

    async def readyz(self, request: web.Request) -> web.Response:
        return _verdict(self.unready_reasons())

    async def unknown(self, request: web.Request) -> web.Response:
        resources = request.app.router.resources()
        allowed = sorted(route.method for each in resources if each.canonical == request.path for route in each)
        if not allowed:
            raise HttpError(404, "There is no such path. /openapi.json lists the routes.", "path")
        response = _error(HttpError(405, f"This path takes only {', '.join(allowed)}.", "method"))
        response.headers["Allow"] = ", ".join(allowed)
        return response

    def unready_reasons(self) -> list[str]:
        if self.health.stopping or not self.health.working:
            return ["stopping" if self.health.stopping else "starting"]
        return self.health.fatal_reasons() + self.backend.unready_reasons()

    async def enforce_timeout(self) -> None:
        """One task for all calls, which is cheaper than a timer for each. Waiting for the start does not count."""
        await asyncio.sleep(self.timeout)
        while True:
            due = time.monotonic() - self.timeout
            if late := [call for call, arrival in self.arrivals.items() if arrival <= due]:
                cause = "; ".join(self.backend.unready_reasons()) or "the service is overloaded, or the model is slow"
                fail(late, 503, f"There was no answer within {self.timeout:g} s: {cause}. Send the request again.")
            await asyncio.sleep(TIMEOUT_STEP_SECONDS)

    def _route(self, handler: Handler, name: str = "other", needs_token: bool = True) -> Handler:
        async def handle(request: web.Request) -> web.StreamResponse:
            start = time.perf_counter()
            self.metrics.in_progress += 1
            try:
                self.guard.check(request.headers, needs_token)
                response = await handler(request)
            except HttpError as error:
                response = _error(error)
            except Exception as error:
                log.error("A request failed: %s", explain(error))
                response = _error(HttpError(500, "The request failed. The service's log says why."))
            finally:
                self.metrics.in_progress -= 1
            if self.health.stopping:
                response.force_close()
            self.metrics.record(name, response.status, time.perf_counter() - start)
            return response

        return handle

    async def _read(self, request: web.Request) -> bytes:
        # A web page cannot send this type to another site without asking first, and we never agree.
        if request.headers.get("Content-Type", "").partition(";")[0].strip().lower() != JSON:
            raise HttpError(415, f'Send the body as JSON, with "Content-Type: {JSON}".', "Content-Type")
        try:
            if request.content.is_eof():  # a small body arrives with its headers
                body = request.content.read_nowait()
                _check_size(len(body))
                return body
            _check_size(request.content_length or 0)
            async with asyncio.timeout(UPLOAD_SECONDS):
                return await self._read_chunks(request)
        except TimeoutError:
            raise HttpError(408, f"The body did not arrive in {UPLOAD_SECONDS} s. Send it again.", "body") from None
        except (ConnectionError, HttpProcessingError, web.RequestPayloadError):
            raise HttpError(400, "The body is incomplete. Send it again.", "body") from None

    async def _read_chunks(self, request: web.Request) -> bytes:
        body = bytearray()
        try:
            while chunk := await request.content.readany():
                _check_size(len(body) + len(chunk))
                self._hold(len(chunk))
                body += chunk
        finally:
            self.held_bytes -= len(body)
        return bytes(body)

    def _hold(self, size: int) -> None:
        if self.held_bytes + size > MAX_HELD_BYTES:
            raise HttpError(429, "The service has too many requests in hand. Send this one again later.")
        self.held_bytes += size

    async def _answer(self, call: Call) -> web.Response:
        results = []
        if call.weight:
            self._hold(call.weight)
            self.arrivals[call] = time.monotonic()
            try:
                self.backend.submit(call)
                results = await call.answer
            finally:
                self.held_bytes -= call.weight
                del self.arrivals[call]
        return _json(200, {"results": results}) if call.wait else _json(202, {"accepted": len(call.reviews)})


def _check_size(size: int) -> None:
    if size > MAX_BODY_BYTES:
        raise HttpError(413, f"The body is over {MAX_BODY_BYTES >> 20} MB. Send fewer reviews in each request.", "body")


def _json(status: int, content: object) -> web.Response:
    return web.Response(status=status, body=msgspec.json.encode(content), headers=JSON_HEADERS)


def _error(error: HttpError) -> web.Response:
    response = _json(error.status, {"error": str(error)} | ({} if error.field is None else {"field": error.field}))
    response.headers.update(error.headers())
    return response


def _verdict(reasons: list[str]) -> web.Response:
    """In the same form as a worker's."""
    headers = HttpError(503, "").headers() if reasons else None
    return web.Response(status=503 if reasons else 200, text=f"{'; '.join(reasons) or 'ok'}\n", headers=headers)
