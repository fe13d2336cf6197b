"""Ends the command on Ctrl-C, SIGTERM or SIGHUP, after removing its unfinished files.

The handler exits instead of raising KeyboardInterrupt. Inside numba's compiler or an import of torch, that exception
is either lost or turned into another one, and prints a traceback.
"""

import os
import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from types import FrameType

_cleanups: list[Callable[[], None]] = []


@contextmanager
def exit_on_interrupt() -> Iterator[None]:
    # A shell starts background jobs with SIGINT ignored, and that must stay so.
    numbers = (
        (signal.SIGINT, signal.SIGTERM, signal.SIGHUP) if threading.current_thread() is threading.main_thread() else ()
    )
    handled = [number for number in numbers if signal.getsignal(number) != signal.SIG_IGN]
    previous = {number: signal.signal(number, exit_now) for number in handled}
    try:
        yield
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)


@contextmanager
def always_run(cleanup: Callable[[], None]) -> Iterator[None]:
    """Like `finally`, but `cleanup` also runs if an interrupt ends the process inside the block."""
    _cleanups.append(cleanup)
    try:
        yield
    finally:
        cleanup()
        _cleanups.remove(cleanup)


def exit_now(number: int, frame: FrameType | None) -> None:
    with suppress(OSError):
        os.write(2, b"\nInterrupted.\n")
    clean_up_and_exit(128 + number)


def clean_up_and_exit(status: int) -> None:
    with suppress(OSError):
        for cleanup in reversed(_cleanups):
            cleanup()
    os._exit(status)
