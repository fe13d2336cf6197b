"""`worker serve` in its own process beside FastAPI on uvicorn with fastText. Each has one core, and wrk has another."""

import json
import os
import shutil
import statistics
import subprocess
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import click
import psutil

from benchmarks import fasttext_peer
from benchmarks.harness import Line, Options, Side
from benchmarks.http.server import SERVE, running
from benchmarks.reviews import stream
from tests.servers import free_port

CONNECTIONS = 32
ROUNDS, SECONDS = 3, 3  # the sides take turns, and each one's median counts
UVICORN = ("uvicorn", "benchmarks.http.peer:app", "--loop=uvloop", "--http=httptools", "--no-access-log")


class Run(NamedTuple):
    rate: float  # requests a second
    p99_ms: float
    cpu_us: float  # the server's, for each request


def lines(options: Options) -> Iterator[Line]:
    if not shutil.which("wrk"):
        raise click.ClickException("This benchmark needs wrk. Install it, for example with `apt-get install wrk`.")
    core, ports, log = max(os.sched_getaffinity(0)), (free_port(), free_port()), options.scratch / "http.log"
    model = fasttext_peer.imdb_model(options.data, options.scratch)
    with (
        running([*SERVE, "--model=mlp", f"--db={options.scratch}/http.db"], ports[0], log, core) as ours,
        running([*UVICORN, "--no-proxy-headers"], ports[1], log, core, FASTTEXT_MODEL=str(model)) as peer,
    ):
        for length in options.lengths:
            texts, bodies = list(stream(options.data, length, options.rows or 16_384)), options.scratch / "bodies"
            for size in (1, 256):
                chunks = (texts[start : start + size] for start in range(0, len(texts), size))
                bodies.write_text("".join(json.dumps({"texts": chunk}) + "\n" for chunk in chunks))
                rounds = [
                    [_load(*side, bodies) for side in zip((ours, peer), ports, strict=True)] for _ in range(ROUNDS)
                ]
                a, b = (Run(*map(statistics.median, zip(*runs, strict=True))) for runs in zip(*rounds, strict=True))
                note = f"requests; p99 {a.p99_ms:.1f} ms against {b.p99_ms:.1f}{' MISSED' * (a.p99_ms > b.p99_ms)}"
                note += f"; CPU {a.cpu_us:,.0f} us against {b.cpu_us:,.0f} ({b.cpu_us / a.cpu_us:.2f}x)"
                sides = Side("", a.rate, _megabytes(ours)), Side("FastAPI + fastText", b.rate, _megabytes(peer))
                yield Line(f"POST /v1/score, mlp, {size} {length} a request", *sides, 2, note)


def _load(server: psutil.Process, port: int, bodies: Path) -> Run:
    command = ["taskset", "-c", str(min(os.sched_getaffinity(0))), "wrk", "-t1", f"-c{CONNECTIONS}", f"-d{SECONDS}s"]
    command += ["--timeout=30s", "-s", Path(__file__).with_name("bodies.lua"), f"http://127.0.0.1:{port}/v1/score"]
    before = sum(server.cpu_times()[:2])
    output = subprocess.check_output([*command, "--", bodies], text=True)
    cpu_seconds = sum(server.cpu_times()[:2]) - before
    requests, errors, duration_us, p99_us = map(float, output.splitlines()[-1].split())
    if errors:
        raise RuntimeError(f"Some requests failed:\n{output}")
    while server.cpu_percent(0.1) > 20:  # it is still scoring the requests that wrk left behind
        pass
    return Run(requests / duration_us * 1e6, p99_us / 1000, cpu_seconds / requests * 1e6)


def _megabytes(server: psutil.Process) -> float:
    return server.memory_info().rss / 2**20
