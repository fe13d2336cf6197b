"""Cuts texts into hashed tokens. A token is a word, or one character of a script that has no spaces."""

from collections.abc import Iterable, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sentiq_classifier.text.characters import (
    APOSTROPHE,
    CODE_BITS,
    LETTER,
    SPACE,
    SYMBOL,
    TABLE_SIZE,
    UNSPACED,
    character_tables,
)
from sentiq_worker.report.statistics import Integers

MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)
_SILENT = APOSTROPHE + 1  # a kind for characters that are dropped, such as soft hyphens
_WORD_SCRIPTS = ((0x1100, 0x1200), (0xAC00, 0xD7B0), (0x30A1, 0x30FB), (0x30FC, 0x3100))  # Hangul and katakana
_UNSPACED_SCRIPTS = (
    (0xE01, 0xE3B),
    (0xE40, 0xE4F),
    (0xE81, 0xECF),
    (0x1000, 0x1040),
    (0x1780, 0x17D4),
)  # Thai to Khmer

Hashes = NDArray[np.uint64]


class Tokens(NamedTuple):
    hashes: Hashes
    texts: NDArray[np.int32]  # which text each token is in
    starts: NDArray[np.int32]  # in that text
    ends: NDArray[np.int32]
    continues: NDArray[np.bool_]  # whether the next token follows in the same text, with no punctuation between

    def matches(self, positions: Integers, phrase: Sequence[int]) -> Integers:
        """Of the positions of a phrase's first token, those at which the whole phrase stands."""
        for offset, token in enumerate(phrase[1:]):
            positions = positions[self.continues[positions + offset]]
            positions = positions[self.hashes[positions + offset + 1] == token]
        return positions


def tokenize(texts: Sequence[str]) -> Tokens:
    values, kinds_of = _tables()
    codes = np.minimum(np.frombuffer("\n".join(["", *texts, ""]).encode("utf-32-le"), np.uint32), TABLE_SIZE - 1)
    kinds = kinds_of[codes]
    # "won't" is the same word as "wont", but "l'hôtel" is two words.
    marks = np.flatnonzero(kinds == APOSTROPHE)
    kinds[marks] = np.where((codes[marks - 1] | 32 == ord("n")) & (codes[marks + 1] | 32 == ord("t")), _SILENT, SPACE)
    places = np.flatnonzero(kinds != _SILENT)
    kinds = kinds[places]
    letters = np.flatnonzero((kinds == LETTER) | (kinds == UNSPACED))
    firsts = np.flatnonzero((kinds[letters] == UNSPACED) | (kinds[letters - 1] != LETTER))
    lengths = np.diff(firsts, append=len(letters))
    in_token = (np.arange(len(letters)) - firsts.repeat(lengths)).astype(np.uint64)
    hashes = np.add.reduceat(_mix(values[codes[places[letters]]] + in_token * MULTIPLIER), firsts)
    starts, ends = places[letters[firsts]], places[letters[firsts + lengths - 1]] + 1
    text_starts = np.cumsum([1, *(len(text) + 1 for text in texts)])
    owners = text_starts.searchsorted(starts, "right") - 1
    clauses = np.flatnonzero(kinds == SYMBOL).searchsorted(letters[firsts])
    starts, ends = ((each - text_starts[owners]).astype(np.int32) for each in (starts, ends))
    return Tokens(hashes, owners.astype(np.int32), starts, ends, np.diff(clauses, append=-1) == 0)


def tokenize_batches(batches: Iterable[Sequence[str]]) -> Tokens:
    parts, first = [tokenize([])], 0
    for texts in batches:
        tokens = tokenize(texts)
        parts.append(tokens._replace(texts=tokens.texts + np.int32(first)))
        first += len(texts)
    return Tokens(*map(np.concatenate, zip(*parts, strict=True)))


def is_unspaced(word: str) -> bool:
    return len(word) == 1 and bool(_tables()[1][min(ord(word), TABLE_SIZE - 1)] == UNSPACED)


def _mix(values: Hashes) -> Hashes:
    values = (values ^ values >> np.uint64(31)) * MULTIPLIER
    return values ^ values >> np.uint64(29)


@cache
def _tables() -> tuple[Hashes, NDArray[np.uint8]]:
    """Each character's value and kind. They are the classifier's, changed where a phrase is not cut like a subword."""
    folded, kinds, *_ = character_tables()
    kinds = kinds[np.minimum(folded & (1 << CODE_BITS) - 1, TABLE_SIZE - 1)]
    for scripts, kind in ((_WORD_SCRIPTS, LETTER), (_UNSPACED_SCRIPTS, UNSPACED)):
        for start, end in scripts:
            kinds[start:end] = kind
    kinds[folded == 0] = _SILENT
    kinds[ord("-")], kinds[ord("\n")] = SPACE, SYMBOL
    return folded.astype(np.uint64), kinds
