"""The scorer around one network: it cuts a batch into slices, tokenises and runs them, and calibrates the logits."""

import itertools
import math
import time
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray

from sentiq_classifier.backends.backend import Backend, TopicFinder
from sentiq_classifier.backends.threads import map_in_threads
from sentiq_classifier.compiled.jit import kernel
from sentiq_classifier.config import ModelConfig
from sentiq_classifier.errors import ModelError
from sentiq_classifier.inputs import as_texts
from sentiq_classifier.models.network import Encoded, Network
from sentiq_classifier.scorer import Scores, Topics, is_unreadable

_TEXT_OVERHEAD = 16  # characters; even an empty text takes some memory
# A slice's size in characters. The most is what stays in a CPU's cache, or what fills a GPU.
_MOST_ON_CPU, _MOST_ON_GPU, _LEAST_ON_GPU = 1 << 18, 1 << 21, 1 << 19
SMALLER_SLICES_SECONDS = 30  # after running out of memory; by then another program may have freed its share
_UNREADABLE_LOGIT = 0.1  # a text that the model cannot read gets its neutral label by this much


class _Slice(NamedTuple):
    texts: list[str]
    encoded: Encoded[Any]
    seconds: float  # spent tokenising


class _Part(NamedTuple):
    """One slice's answers."""

    logits: torch.Tensor
    counts: NDArray[np.int64]  # [4, texts]: tokens, words, unknown words, and whether it was truncated
    padding: int
    tokenize_seconds: float
    topics: NDArray[np.int8] | None


class Runner:
    """Threads may share one. Without a `backend`, it runs the network as it is, on the network's device."""

    def __init__(
        self,
        network: Network[Any],
        config: ModelConfig,
        version: str = "",
        backend: Backend | None = None,
        device: torch.device | None = None,
    ) -> None:
        self.network, self.config, self.backend = network.eval(), config, backend or Backend("fp32", network)
        self.labels, self.language, self.baseline = config.labels, config.language, config.baseline
        self.version, self.on_gpu = version, (device or network.device).type != "cpu"
        self.topic_finder: TopicFinder | None = None
        self._bias = np.array(config.bias or [0] * len(config.labels), np.float32)
        self._memory_limit, self._memory_limit_ends = 0, 0.0

    def score(self, texts: Sequence[str]) -> Scores:
        texts = as_texts(texts)
        started, in_parallel = time.perf_counter(), self.backend.characters_per_thread is not None
        threads = torch.get_num_threads() if in_parallel or self.on_gpu else 1
        slices = self._cut(texts, threads)
        if in_parallel:
            results = map_in_threads(lambda each: list(self._run(self._encode(each))), slices, threads)
        else:  # a GPU runs one slice while the threads tokenise the next ones
            results = (list(self._run(each)) for each in map_in_threads(self._encode, slices, threads))
        parts = [part for result in results for part in result]
        logits = np.concatenate([np.empty((0, len(self.labels)), np.float32), *(part.logits.cpu() for part in parts)])
        counts = np.concatenate([np.empty((4, 0), np.int64), *(part.counts for part in parts)], axis=1)
        tokens, words, unknown, truncated = counts
        if self.config.unreadable_label:  # such a model also knows what a text of no words means, such as "2/10"
            words = np.maximum(words, tokens > 0)
        seconds = time.perf_counter() - started
        tokenize_seconds = min(sum(part.tokenize_seconds for part in parts) / min(threads, len(slices) or 1), seconds)
        return Scores(
            self._probabilities(logits, tokens, words, unknown),
            tokens,
            words,
            unknown,
            truncated.astype(np.bool_),
            self.version,
            labels=self.labels,
            decided_confidence=self.config.decided_confidence,
            padding=sum(part.padding for part in parts),
            tokenize_seconds=tokenize_seconds,
            model_seconds=seconds - tokenize_seconds,
            memory_splits=len(parts) - len(slices),
            topics=self._join_topics(parts),
        )

    def _join_topics(self, parts: list[_Part]) -> Topics | None:
        if not self.topic_finder:
            return None
        names, found = self.topic_finder.names, [part.topics for part in parts if part.topics is not None]
        return Topics(names, np.concatenate([np.empty((0, len(names)), np.int8), *found]))

    def _cut(self, texts: list[str], threads: int) -> list[list[str]]:
        """Slices of like size: as few as memory allows, but one for each thread where the batch is large enough."""
        ends = _ends(texts)
        total, most = int(ends[-1]) if texts else 0, _MOST_ON_GPU if self.on_gpu else _MOST_ON_CPU
        if time.monotonic() < self._memory_limit_ends:
            most = min(most, self._memory_limit)
        busy = max(min(threads, total // (self.backend.characters_per_thread or _LEAST_ON_GPU)), 1)
        count = math.ceil(total / most / busy) * busy
        if count == 1:
            return [texts]
        bounds = dict.fromkeys(ends.searchsorted(np.linspace(0, total, count + 1), side="right").tolist())
        return [texts[start:end] for start, end in itertools.pairwise(bounds)]

    def _encode(self, texts: list[str]) -> _Slice:
        started = time.perf_counter()
        return _Slice(texts, self.network.encode(texts), time.perf_counter() - started)

    def _run(self, each: _Slice) -> Iterator[_Part]:
        """One part, or several if the slice has to be halved to fit in memory."""
        texts, encoded, seconds = each
        try:
            with torch.inference_mode():
                logits = self.backend.forward(encoded).float()
        except torch.OutOfMemoryError:
            if len(texts) == 1:
                raise
        else:
            counts = np.array([encoded.tokens, encoded.words, encoded.unknown, encoded.truncated])
            topics = self.topic_finder(encoded) if self.topic_finder else None
            yield _Part(logits, counts, encoded.padding, seconds, topics)
            return
        halves = texts[: len(texts) // 2], texts[len(texts) // 2 :]
        parts = [part for half in halves for part in self._run(self._encode(half))]
        if len(parts) == 2:  # only a size that worked is kept
            self._memory_limit = int(_ends(texts)[-1]) // 2
            self._memory_limit_ends = time.monotonic() + SMALLER_SLICES_SECONDS
        yield from parts

    def _probabilities(
        self,
        logits: NDArray[np.float32],
        tokens: NDArray[np.int64],
        words: NDArray[np.int64],
        unknown: NDArray[np.int64],
    ) -> NDArray[np.float32]:
        if not np.isfinite(logits).all():
            raise ModelError("The model answered NaN. Its weights are damaged or its device is failing.")
        logits = logits / np.float32(self.config.temperature) + self._bias
        if label := self.config.unreadable_label:
            unreadable = is_unreadable(words, unknown) | (tokens == 0)
            logits[unreadable] = [_UNREADABLE_LOGIT * (each == label) for each in self.labels]
        return _softmax(logits)


def _ends(texts: list[str]) -> NDArray[np.int64]:
    return np.cumsum(np.fromiter(map(len, texts), np.int64, len(texts)) + _TEXT_OVERHEAD)


@kernel
def _softmax(logits: NDArray[np.float32]) -> NDArray[np.float32]:
    """In place. numpy is slow along short rows, and torch would wake threads that then spin on the other cores."""
    rows, labels = logits.shape
    for row in range(rows):
        highest, total = logits[row, 0], np.float32(0)
        for label in range(1, labels):
            highest = max(highest, logits[row, label])
        for label in range(labels):
            logits[row, label] = np.exp(logits[row, label] - highest)
            total += logits[row, label]
        for label in range(labels):
            logits[row, label] /= total
    return logits
