"""A connection to one queue that runs the scripts in lua/, and retries while Redis is down."""

import logging
import math
import re
import time
from collections.abc import Callable
from datetime import UTC, datetime
from functools import cache
from importlib.resources import files
from typing import Any, TypeVar

import redis

from sentiq_worker.errors import QueueError, RedisDown
from sentiq_worker.queue.redis_url import connect

log = logging.getLogger(__name__)
T = TypeVar("T")

LANES = LIVE, BULK, REPAIR = "live", "bulk", "repair"
SOCKET_SECONDS = 10
FIRST_CONNECT_SECONDS = 3  # a Redis that never answered is more likely a wrong address than an outage
TEMPORARY_ERRORS = re.compile("OOM|maxmemory|MISCONF|BUSY|LOADING|READONLY|read only|MASTERDOWN|NOREPLICAS|UNBLOCKED")
DEMOTED = re.compile("READONLY|read only|MASTERDOWN|UNBLOCKED")
NEEDS_DECLARED_KEYS = re.compile("(?i)cluster|CROSSSLOT|non local key|undeclared key|hash slot")


class QueueConnection:
    def __init__(self, server: str | redis.Redis, queue: str, timeout: float | None = None) -> None:
        if not re.fullmatch(r"[\w:-]{1,100}", queue, re.ASCII):
            raise QueueError("A queue's name is 1 to 100 letters, digits, dashes, colons or underscores.")
        # A caller that will not wait, such as a scrape, must not be held up by a frozen server either.
        socket_seconds = SOCKET_SECONDS if timeout is None else min(max(timeout, 2), SOCKET_SECONDS)
        self.redis = connect(server, socket_seconds) if isinstance(server, str) else server
        self.owned = isinstance(server, str)
        self.queue, self.timeout = queue, math.inf if timeout is None else timeout
        self.lanes = lane_names(queue)
        self.connect_seconds: float = FIRST_CONNECT_SECONDS
        address = self.redis.get_connection_kwargs()
        self.server = "Redis at " + (address.get("path") or f"{address.get('host')}:{address.get('port', 6379)}")

    def call(self, action: Callable[[], T], timeout: float | None = None) -> T:
        """Repeats `action`, which must be safe to repeat, until Redis takes it."""
        since, pause = time.monotonic(), 0.0
        while True:
            try:
                result = action()
            except redis.RedisError as error:
                cause = self._temporary_cause(error)
            else:
                self.connect_seconds = math.inf
                if pause:
                    log.info("%s is available again.", self.server)
                return result
            if time.monotonic() - since >= min(self.connect_seconds, self.timeout if timeout is None else timeout):
                raise RedisDown(f"{self.server} is unavailable: {cause}. Start it, or check --redis.")
            if not pause:
                log.warning("%s is unavailable: %s. Waiting for it.", self.server, cause)
            time.sleep(pause := min(2 * pause + 0.05, 1))

    def run(self, script: str, *args: Any, timeout: float | None = None) -> Any:
        return self.call(lambda: self.redis.eval(*self.command(script, *args)), timeout)

    def command(self, script: str, *args: Any) -> tuple[Any, ...]:
        # The script is sent each time. That costs microseconds, and a restart or failover cannot lose it.
        now = datetime.now(UTC).isoformat(timespec="microseconds").replace("+00:00", "Z")
        return _source(script), 0, self.queue, now, *args

    def clock(self) -> int:
        """The time in microseconds. No job that this Redis has timestamped is later."""
        return int(self.run("clock", timeout=0))

    def memory(self, timeout: float | None = None) -> tuple[int, int]:
        """Bytes in use and the limit, 0 where unknown. Refuses a server that could drop jobs."""
        memory = self.info("memory", timeout)
        # The volatile-* policies evict only keys that expire, and no unfinished job does.
        if (policy := memory.get("maxmemory_policy", "")).startswith("allkeys"):
            raise QueueError(
                f"{self.server} has maxmemory-policy {policy}, so it may drop queued reviews. "
                "Set maxmemory-policy noeviction, or use another Redis."
            )
        return memory.get("used_memory", 0), memory.get("maxmemory", 0)

    def check_settings(self) -> None:
        """Refuses a server that could drop jobs, and warns about one that might."""
        if self.memory() == (0, 0):
            log.warning("%s does not allow INFO. Make sure that its maxmemory-policy is noeviction.", self.server)
        if self.info("persistence").get("aof_enabled") == 0:
            log.warning("%s has no AOF: queued reviews survive its restart only with appendonly yes.", self.server)

    def info(self, section: str, timeout: float | None = None) -> dict[str, Any]:
        """Empty where INFO is not allowed. Managed servers often forbid CONFIG, so it is never used."""

        def ask() -> Any:
            try:
                return self.redis.info(section)
            except redis.ResponseError:
                return {}

        return dict(self.call(ask, timeout))

    def close(self) -> None:
        if self.owned:
            self.redis.close()

    def _temporary_cause(self, error: redis.RedisError) -> str:
        # A pipeline's error starts by quoting its command, and with it review text.
        cause = re.sub(r"(?s)^Command # .* caused error: ", "", str(error)).partition(" script: ")[0].rstrip(".")
        if isinstance(error, redis.AuthenticationError):
            raise QueueError(f"{self.server} refused the login. Check the user and password in --redis.") from None
        if "CERTIFICATE_VERIFY_FAILED" in cause:
            raise QueueError(f"{self.server} is not trusted: {cause}. Add ?ssl_ca_certs=FILE to --redis.") from None
        if isinstance(error, redis.ResponseError) and NEEDS_DECLARED_KEYS.search(cause):
            raise QueueError(
                f"{self.server} refuses sentiq's scripts: {cause}. Use a Redis without cluster mode."
            ) from None
        if not (isinstance(error, redis.ConnectionError | redis.TimeoutError) or TEMPORARY_ERRORS.search(cause)):
            raise QueueError(
                f"{self.server} refused a command: {cause}. Check --redis and its user's rights."
            ) from None
        # After a failover, the same name leads to the new primary. Redis 6 wraps this error in a script error.
        if DEMOTED.search(cause):
            self.redis.connection_pool.disconnect(inuse_connections=False)
        return cause


def lane_names(queue: str) -> dict[str, str]:
    """RQ's name for each lane."""
    return {LIVE: queue, BULK: f"{queue}.bulk", REPAIR: f"{queue}.repair"}


@cache
def _source(script: str) -> bytes:
    folder = files(__package__) / "lua"
    return (folder / "common.lua").read_bytes() + (folder / f"{script}.lua").read_bytes()
