"""The reviews' texts wait in a temporary file without a name, which the system removes however the command ends."""

import os
from array import array
from collections.abc import Iterator
from typing import IO

import numpy as np
from numpy.typing import NDArray

BATCH_ROWS = 4096
BATCH_BYTES = 1 << 20


class Spool:
    def __init__(self, file: IO[bytes]) -> None:
        self._file, self._offsets = file, array("q", [0])

    def __len__(self) -> int:
        return len(self._offsets) - 1

    def extend(self, texts: list[str]) -> None:
        encoded = [text.encode(errors="replace") for text in texts]
        self._offsets.extend((self._offsets[-1] + np.cumsum(list(map(len, encoded)))).tolist())
        self._file.write(b"".join(encoded))
        self._file.flush()

    def sizes(self, rows: NDArray[np.intp]) -> NDArray[np.int64]:
        """In bytes."""
        offsets = np.frombuffer(self._offsets, np.int64)
        return offsets[rows + 1] - offsets[rows]

    def read(self, row: int) -> str:
        start, end = self._offsets[row : row + 2]
        return os.pread(self._file.fileno(), end - start, start).decode()

    def batches(self, rows: NDArray[np.intp]) -> Iterator[list[str]]:
        ends, start = self.sizes(rows).cumsum(), 0
        while start < len(rows):
            end = min(start + BATCH_ROWS, int(ends.searchsorted(ends[start] + BATCH_BYTES)))
            yield list(map(self.read, rows[start:end].tolist()))
            start = end
