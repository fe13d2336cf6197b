"""`worker serve` as a process: its start, its signals and its end."""

import asyncio
import logging
import os
import signal
import socket
import time
from contextlib import ExitStack

import uvloop
from aiohttp import web
from prometheus_client import CollectorRegistry, ProcessCollector

from sentiq_db.interrupts import exit_now
from sentiq_worker.health import Health
from sentiq_worker.http.access import BACKLOG, listen
from sentiq_worker.http.api import Api
from sentiq_worker.http.calls import Backend, fail
from sentiq_worker.http.settings import Settings
from sentiq_worker.logs import logging_as
from sentiq_worker.metrics.endpoints import endpoints

log = logging.getLogger(__name__)

# Longer than a load balancer keeps an idle connection, so that it never reuses one that we are closing.
KEEP_ALIVE_SECONDS = 630


def serve(settings: Settings, ignored: list[str]) -> None:
    """`ignored` are the options that were given, but have no effect."""
    with logging_as(settings.log_format), ExitStack() as stack:
        listener = stack.enter_context(listen(settings.host, settings.port, settings.token is not None))
        if ignored:
            log.warning("With --redis, the workers score and store. Give %s to `worker run`.", ", ".join(ignored))
        uvloop.run(_serve(settings, listener, stack))


async def _serve(settings: Settings, listener: socket.socket, stack: ExitStack) -> None:
    health, registry = Health(), CollectorRegistry()
    backend = _choose_backend(settings, health, registry, stack)
    api = Api(settings, backend, health, registry)
    if settings.metrics_port is None:
        ProcessCollector(registry=registry)
    else:
        address = settings.metrics_host, [settings.metrics_port]
        stack.enter_context(endpoints(registry, health.fatal_reasons, api.unready_reasons, *address))
    # aiohttp would log a malformed request's own bytes, which may be a token or a review.
    logging.getLogger("aiohttp.server").disabled = True
    server = web.Server(api.handle, access_log=None, auto_decompress=False, keepalive_timeout=KEEP_ALIVE_SECONDS)
    runner = web.ServerRunner(server)
    await runner.setup()
    site, stop = web.SockSite(runner, listener, backlog=BACKLOG), _stop_on_signals(health, api)
    await site.start()
    log.info("Listening on %s", site.name)

    async def work() -> None:
        await backend.start()
        health.working = True
        await asyncio.gather(backend.run(), api.enforce_timeout())

    async def drain() -> None:
        await stop.wait()
        await site.stop()
        while api.metrics.in_progress:
            await asyncio.sleep(0.01)

    tasks = asyncio.create_task(work()), asyncio.create_task(drain())
    done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
    fail(api.arrivals, 503, "The service has stopped, and its log says why. Send the request again.")
    await runner.cleanup()
    for task in done:
        task.result()
    log.info("Stopped.")


def _choose_backend(settings: Settings, health: Health, registry: CollectorRegistry, stack: ExitStack) -> Backend:
    """Each is imported only here, so that a front loads no model or SQL."""
    if settings.redis is not None:
        from sentiq_worker.http.front import FrontBackend

        return FrontBackend(settings.redis, settings.queue, stack)
    from sentiq_worker.http.local import LocalBackend

    return LocalBackend(settings, health, registry, stack)


def _stop_on_signals(health: Health, api: Api) -> asyncio.Event:
    """The first signal lets the requests in hand finish. A second one exits at once."""
    stop, loop, since = asyncio.Event(), asyncio.get_running_loop(), 0.0

    def handle(number: int, _: object) -> None:
        nonlocal since
        if not (health.working or api.metrics.in_progress):  # loading a model cannot be interrupted
            os._exit(0)
        if not health.stopping:
            since, health.stopping = time.monotonic(), True
            loop.call_soon_threadsafe(stop.set)
        elif time.monotonic() - since > 1:  # a supervisor may pass on a signal that we got as well
            exit_now(number, None)

    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, handle)
    return stop
