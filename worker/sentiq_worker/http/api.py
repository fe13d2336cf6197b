"""The routes, and what every request passes through: the guard, the timeout and the metrics."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable
from functools import partial
from typing import NamedTuple

from aiohttp import web
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, CollectorRegistry, generate_latest

from sentiq_worker.errors import explain
from sentiq_worker.health import Health
from sentiq_worker.http import openapi
from sentiq_worker.http.access import Guard
from sentiq_worker.http.bodies import Budget, read_body
from sentiq_worker.http.calls import Backend, Call, fail
from sentiq_worker.http.errors import HttpError
from sentiq_worker.http.parsing import parse_deletes, parse_reviews, parse_texts
from sentiq_worker.http.responses import error_response, health_response, json_response
from sentiq_worker.http.settings import Settings
from sentiq_worker.metrics.http import HttpMetrics

log = logging.getLogger(__name__)

TIMEOUT_STEP_SECONDS = 0.1


class Route(NamedTuple):
    handler: Callable[[web.BaseRequest], Awaitable[web.Response]]
    name: str = "other"  # in the metrics
    needs_token: bool = True


class Api:
    """`handle` serves aiohttp's low-level server. With only fixed paths, its router would cost time and add nothing."""

    def __init__(self, settings: Settings, backend: Backend, health: Health, registry: CollectorRegistry) -> None:
        self.backend, self.health, self.registry, self.timeout = backend, health, registry, settings.timeout
        self.guard, self.budget = Guard(settings.host, settings.token), Budget()
        self.arrivals: dict[Call, float] = {}  # of the calls that have no answer yet
        self.loop, self.metrics = asyncio.get_running_loop(), HttpMetrics(settings.queue, self.unready_reasons)
        registry.register(self.metrics)
        pages = {
            "/metrics": Route(self._export_metrics),
            "/openapi.json": Route(self._describe, needs_token=False),
            "/healthz": Route(self._healthz, needs_token=False),
            "/readyz": Route(self._readyz, needs_token=False),
        }
        self.routes = {
            ("POST", "/v1/score"): Route(partial(self._answer, parse_texts), "score"),
            ("POST", "/v1/reviews"): Route(partial(self._answer, parse_reviews), "reviews"),
            ("DELETE", "/v1/reviews"): Route(partial(self._answer, None), "delete"),
            **{(method, path): route for path, route in pages.items() for method in ("GET", "HEAD")},
        }
        self.no_route = Route(self._refuse_path, needs_token=False)

    async def handle(self, request: web.BaseRequest) -> web.Response:
        start, metrics = time.perf_counter(), self.metrics
        handler, name, needs_token = self.routes.get((request.method, request.rel_url.raw_path), self.no_route)
        metrics.in_progress += 1
        try:
            self.guard.check(request.headers, needs_token)
            response = await handler(request)
        except HttpError as error:
            # The traceback leads to the call, which holds the error. That cycle would keep the texts in memory.
            response = error_response(error.with_traceback(None))
        except Exception as error:
            log.error("A request failed: %s", explain(error))
            response = error_response(HttpError(500, "The request failed. The service's log says why."))
        finally:
            metrics.in_progress -= 1
        if self.health.stopping:
            response.force_close()
        metrics.record(name, response.status, time.perf_counter() - start)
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
                cause = self.backend.delay_cause()
                fail(late, 503, f"There was no answer within {self.timeout:g} s: {cause}. Send the request again.")
            await asyncio.sleep(TIMEOUT_STEP_SECONDS)

    async def _answer(self, parse_body: Callable[[bytes], Call] | None, request: web.BaseRequest) -> web.Response:
        call = parse_body(await read_body(request, self.budget)) if parse_body else parse_deletes(request.query)
        results = []
        if call.weight:
            self.budget.hold(call.weight)
            call.answer, self.arrivals[call] = self.loop.create_future(), time.monotonic()
            try:
                self.backend.submit(call)
                results = await call.answer
            finally:
                self.budget.held -= call.weight
                del self.arrivals[call]
        if call.wait:
            return json_response(200, {"results": results})
        return json_response(202, {"accepted": len(call.reviews)})

    async def _export_metrics(self, request: web.BaseRequest) -> web.Response:
        return web.Response(body=generate_latest(self.registry), headers={"Content-Type": CONTENT_TYPE_PLAIN_0_0_4})

    async def _describe(self, request: web.BaseRequest) -> web.Response:
        return json_response(200, openapi.document(needs_token=self.guard.token is not None))

    async def _healthz(self, request: web.BaseRequest) -> web.Response:
        return health_response(self.health.fatal_reasons())

    async def _readyz(self, request: web.BaseRequest) -> web.Response:
        return health_response(self.unready_reasons())

    async def _refuse_path(self, request: web.BaseRequest) -> web.Response:
        if not (allowed := ", ".join(method for method, path in self.routes if path == request.rel_url.raw_path)):
            raise HttpError(404, "There is no such path. /openapi.json lists the routes.", "path")
        response = error_response(HttpError(405, f"This path takes only {allowed}.", "method"))
        response.headers["Allow"] = allowed
        return response
