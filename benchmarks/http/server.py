"""An HTTP server in a process of its own, and a plain client for it."""

import http.client
import json
import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

import psutil

from tests.servers import wait_for

SERVE = ("sentiq_worker", "serve")


class Caller:
    """One connection that is kept alive."""

    def __init__(self, port: int) -> None:
        self.connection = http.client.HTTPConnection("127.0.0.1", port, timeout=60)

    def post(self, path: str, body: object) -> tuple[int, Any]:
        """The status is 0 if the connection failed."""
        try:
            self.connection.request("POST", path, json.dumps(body).encode(), {"Content-Type": "application/json"})
            response = self.connection.getresponse()
            return response.status, json.loads(response.read())
        except (OSError, http.client.HTTPException):
            self.close()
            return 0, None

    def close(self) -> None:
        self.connection.close()


@contextmanager
def running(module: Sequence[str], port: int, log: Path, core: int | None = None, **env: str) -> Iterator[psutil.Popen]:
    """Yields once the server has scored a text."""
    command = [*(() if core is None else ("taskset", "-c", str(core))), sys.executable, "-m", *module, f"--port={port}"]
    with log.open("a") as output, psutil.Popen(command, env=os.environ | env, stderr=output) as server:
        try:
            with closing(Caller(port)) as caller:
                wait_for(lambda: server.poll() is not None or caller.post("/v1/score", {"texts": ["ok"]})[0], 180)
            if server.poll() is not None:
                raise RuntimeError(f"The server did not start:\n{log.read_text()[-2000:]}")
            yield server
        finally:
            with suppress(psutil.NoSuchProcess):
                server.kill()
