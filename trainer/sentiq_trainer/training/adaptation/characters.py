"""The character n-grams of subwords. Through them, what is learnt for one form of a word reaches its other forms."""

from collections.abc import Sequence

import numpy as np

from sentiq_classifier.text.ngrams import ORDERS, Bags, ngram_keys
from sentiq_classifier.text.tokenizer import Tokens

_FIRST_IDEOGRAPH = 0x2E80


def character_ngrams(subwords: Sequence[str]) -> Bags:
    """A bag of keys for each subword: its runs of three to five characters, and single ideographs."""
    codes = np.frombuffer("".join(subwords).encode("utf-32-le"), np.uint32)
    offsets = np.cumsum([0, *map(len, subwords)])
    triples = ngram_keys(Tokens(codes.astype(np.uint64), offsets))[:, -1]
    keys = ngram_keys(Tokens(triples.astype(np.uint64), offsets))  # one to three triples that overlap
    places = np.arange(len(codes)) - np.repeat(offsets[:-1], np.diff(offsets))
    keys = np.column_stack([keys * (places[:, None] >= 2 + np.arange(ORDERS)), codes * (codes >= _FIRST_IDEOGRAPH)])
    ends = np.append(0, np.count_nonzero(keys, axis=1).cumsum())
    return Bags(keys[keys != 0].astype(np.int32), ends[offsets].astype(np.int32))
