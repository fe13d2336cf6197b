"""Reads a value of a table's updated column as a time, and writes nearby times in that value's own form."""

import re
import time
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

Stored = int | float | str  # as the database gave it, so that the database can compare it with the column

_NUMBER = re.compile(r"\d+(?:\.\d+)?(?:e\+\d+)?")
_DATE_AND_TIME = re.compile(r"(?:19|[2-9]\d)\d\d-\d\d-\d\d[ T]\d\d:\d\d")
_UNITS_IN_A_SECOND = {1e12: 1, 1e15: 10**3, 1e18: 10**6, 1e21: 10**9}  # by the number that such times stay below


@dataclass(frozen=True)
class Timestamp:
    stored: Stored
    seconds: float  # since 1970

    def shifted(self, seconds: float) -> Stored:
        """The value that is so much later, rounded down."""
        if isinstance(self.stored, str) and _DATE_AND_TIME.match(self.stored):
            moved = datetime.fromisoformat(self.stored) + timedelta(seconds=seconds)
            return moved.isoformat(self.stored[10], "seconds")
        number = float(self.stored)
        shifted = int(number + seconds * _units(number))
        return str(shifted) if isinstance(self.stored, str) else shifted


def read_timestamp(stored: object) -> Timestamp | None:
    """Takes an ISO 8601 date and time, or a number of seconds, milliseconds, microseconds or nanoseconds."""
    if not isinstance(stored, int | float | str):
        return None
    if _NUMBER.fullmatch(str(stored)) and (units := _units(float(stored))):
        return Timestamp(stored, float(stored) / units)
    if isinstance(stored, str) and _DATE_AND_TIME.match(stored):
        with suppress(ValueError):
            parsed = datetime.fromisoformat(stored)
            if parsed.tzinfo:
                return Timestamp(stored, parsed.timestamp())
            # It may be in UTC or in local time. With the earlier reading, neither looks like the future.
            return Timestamp(stored, parsed.replace(tzinfo=UTC).timestamp() - max(0, time.localtime().tm_gmtoff))
    return None


def _units(number: float) -> int:
    return next((units for limit, units in _UNITS_IN_A_SECOND.items() if number < limit), 0)
