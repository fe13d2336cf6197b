"""A scorer that needs no torch, and fails on cue."""

import ctypes
import os
import time
from dataclasses import dataclass, field

import numpy as np

from sentiq_classifier.errors import ModelError
from sentiq_classifier.scorer import NOT_MENTIONED, Baseline, Scores, Topics


@dataclass
class Keywords:
    """Positive if the text says "good". Words in capitals are faults, unless it is `sturdy`."""

    version: str = "keywords-1"
    sturdy: bool = False
    cascade: bool = False
    labels: tuple = ("negative", "positive")
    language: str = "en"
    batches: list = field(default_factory=list)
    topics: tuple = ()  # each is found where the text has "bad", "meh" or "good" and then its name

    @property
    def baseline(self):
        return Baseline(0.9, 0.2, 0.01, (1 / len(self.labels),) * len(self.labels))

    def score(self, texts):
        self.batches.append(len(texts))
        if not self.sturdy:
            misbehave(" ".join(texts))
        positive = np.array([0.95 if "good" in text else 0.4 if "meh" in text else 0.02 for text in texts], np.float32)
        words = np.array([len(text.split()) for text in texts])
        between = [np.zeros_like(positive)] * (len(self.labels) - 2)
        return Scores(
            np.stack([1 - positive, *between, positive], axis=1),
            tokens=words,
            words=words,
            unknown=np.array([text.count("zzz") for text in texts]),
            truncated=words > 100,
            model=self.version,
            labels=self.labels,
            escalated=positive == np.float32(0.4) if self.cascade else None,
            topics=self.find_topics(texts) if self.topics else None,
        )

    def find_topics(self, texts):
        def sentiment(text, topic):
            found = (at for at, word in enumerate(("bad", "meh", "good")) if f"{word} {topic}" in text)
            return next(found, NOT_MENTIONED)

        return Topics(self.topics, np.array([[sentiment(t, topic) for topic in self.topics] for t in texts], np.int8))


def misbehave(text):
    if "CRASH" in text:
        os.kill(os.getpid(), 9)
    if "HANG" in text:
        ctypes.PyDLL(None).sleep(600)  # holds the GIL
    if "STALL" in text:
        time.sleep(600)
    time.sleep(text.count("SLOW"))
    if "RAISE" in text:
        raise KeyError(text)
    if "NAN" in text:
        raise ModelError("The model gave NaN.")
    if "CUDA" in text:
        raise RuntimeError("CUDA error: an illegal memory access was encountered")
