import traceback
from pathlib import Path

from sentiq_classifier.errors import ModelError
from sentiq_db.errors import DataError


class QueueError(Exception):
    """The queue cannot be used. The message names the cause and the remedy."""


class RedisDown(QueueError):
    """Redis was down for longer than the caller was willing to wait."""


class QueueFull(QueueError):
    """The queue, or Redis's memory, was full for longer than the caller was willing to wait."""


class JobsLost(QueueError):
    """Redis no longer has jobs that it had accepted. Their reviews must be sent again."""


EXPECTED = (QueueError, DataError, ModelError)


def explain(error: BaseException) -> str:
    """For logs and failed jobs. Another library's message may quote a review, so only its type and place are given."""
    if isinstance(error, EXPECTED):
        return str(error)
    places = [f" at {Path(frame.filename).name}:{frame.lineno}" for frame in traceback.extract_tb(error.__traceback__)]
    if str(error).startswith("CUDA"):
        return str(error).partition("\n")[0]
    return type(error).__name__ + "".join(places[-1:])
