"""Measures untrusted JSON without parsing it, so that a limit can be enforced before the memory is spent."""

from itertools import accumulate

MAX_DEPTH = 32
_NOT_STRUCTURE = bytes(set(range(256)) - set(b"[]{},"))
_STEPS = dict(zip(b"[{]}", (1, 1, -1, -1), strict=True))


def structure(data: bytes, max_strings: int = -1) -> bytes:
    """The brackets and commas outside of strings. After `max_strings` strings, those inside count too."""
    outside_strings = data.replace(b"\\\\", b"").replace(b'\\"', b"").split(b'"', 2 * max_strings)[::2]
    return b"".join(outside_strings).translate(None, _NOT_STRUCTURE)


def is_too_deep(structure: bytes) -> bool:
    return max(accumulate(map(_STEPS.__getitem__, structure.replace(b",", b""))), default=0) > MAX_DEPTH
