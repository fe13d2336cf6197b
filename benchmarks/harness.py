"""Times one side of a comparison in a process of its own, so that caches and peak memory are its own."""

import multiprocessing
import os
import resource
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

Result = TypeVar("Result")


@dataclass(frozen=True)
class Options:
    data: Path  # the folder of review sets
    scratch: Path  # lives for one run
    rows: int | None = None  # None: each line's own default
    lengths: tuple[str, ...] = ("long", "short")
    models: tuple[str, ...] = ("mlp", "transformer")
    stores: tuple[str, ...] = ("sqlite", "postgresql")
    wide: bool = False  # every combination, not a representative few


@dataclass(frozen=True)
class Side:
    name: str
    rate: float  # reviews a second
    peak_mb: float


@dataclass(frozen=True)
class Line:
    name: str
    ours: Side
    peer: Side
    target: float | None = None  # the ratio that we promise
    note: str = ""

    @property
    def ratio(self) -> float:
        return self.ours.rate / self.peer.rate


def measure(name: str, run: Callable[..., float], *args: object, cores: int | None = None) -> Side:
    """`run` is a module-level function that returns its own rate, so that it can leave set-up out."""
    return Side(name, *isolated(_run, run, args, cores=cores))


def isolated(run: Callable[..., Result], *args: object, cores: int | None = None) -> Result:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), _confine, (cores,)) as pool:
        return pool.submit(run, *args).result()


def rate(count: int, work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return count / (time.perf_counter() - start)


def _confine(cores: int | None) -> None:
    if cores:
        os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[-cores:])
        os.environ["OMP_NUM_THREADS"] = str(cores)


def _run(run: Callable[..., float], args: tuple[object, ...]) -> tuple[float, float]:
    result = run(*args)
    # getrusage(RUSAGE_SELF) would count the parent's size at the fork too.
    own_kb = int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0])
    return result, max(own_kb, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss) / 1024
