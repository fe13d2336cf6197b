"""The tokeniser of the multilingual models: whole words where the vocabulary has them, and pieces of the others."""

import re
import threading
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from sentiq_classifier.compiled.jit import inline, kernel
from sentiq_classifier.compiled.simd import aligned_zeros, prefetch
from sentiq_classifier.text.characters import LETTER, UNSPACED, CharacterTables, character_tables
from sentiq_classifier.text.hash_index import HashIndex
from sentiq_classifier.text.normalize import LONGEST_CHUNK, WORD, split
from sentiq_classifier.text.segment import WORD_START, Workspace, fold_bytes, hash_codes, segment
from sentiq_classifier.text.tokenizer import Tokenizer, Tokens

_CACHE_BITS = 17
_CACHED_TOKENS = 5  # with a chunk's hash and the count, they fill the 32 bytes of a cache entry
_MOST_CODES = 2 * LONGEST_CHUNK  # normalising can lengthen a chunk
_FIRST_EMOJI, _WORD_START, _NINE = 0x2600, ord(WORD_START), ord("9")
_COLON, _NOSE, _SMILE, _FROWN, _ZERO, _SMILING_FACE, _FROWNING_FACE = map(ord, ":-)(0🙂🙁")
_ONLY_STARS, _STAR_SCALE = re.compile(r"\s*+[⭐★]{1,5}\s*+"), re.compile("([⭐★]++)☆*+")


class SubwordTokenizer:
    """`subwords` starts with <unk> and <pad>, and goes on from the commonest to the rarest.

    A token is its subword's id times two, plus WORD if it is a word, part of one, or an emoji.
    """

    def __init__(self, subwords: list[str]) -> None:
        self.subwords, self._tables = subwords, character_tables()
        codes = np.frombuffer("\0".join([*subwords, ""]).encode("utf-32-le"), np.uint32).astype(np.int64)
        hashes, self.tokens = _describe(codes, len(subwords), self._tables.kinds)
        self._index = HashIndex(hashes[1:])
        self._thread = threading.local()

    def tokenize(self, texts: Sequence[str]) -> Tokens:
        if not hasattr(self._thread, "cache"):
            self._thread.cache = aligned_zeros(8 << _CACHE_BITS, np.uint32)
        data, hashes, offsets, spans = split([text if text.isascii() else _spell_stars(text) for text in texts])
        chunks, vocabulary = (np.frombuffer(data, np.uint8), hashes, offsets, spans), (self._index.slots, self.tokens)
        return Tokens(*_tokenize(*chunks, *vocabulary, self._tables, self._thread.cache))

    def ids(self, tokens: Tokens) -> NDArray[np.int32]:
        return tokens.hashes.astype(np.int32) >> 1

    def spell(self, text: str) -> list[str]:
        """The same tokens as strings."""
        return [self.subwords[id] for id in self.ids(self.tokenize([text]))]


AnyTokenizer = Tokenizer | SubwordTokenizer


def _spell_stars(text: str) -> str:
    """Writes ★★☆☆☆ as 2/5, because the models cannot count. Stars beside words may be decoration, and stay."""
    if "⭐" not in text and "★" not in text:
        return text
    text = text.replace("\ufe0f", "")
    if _ONLY_STARS.fullmatch(text):
        return f"{len(text.strip())}/5"
    return _STAR_SCALE.sub(lambda stars: f" {len(stars[1])}/5 " if len(stars[0]) == 5 else stars[0], text)


@kernel
def _describe(
    codes: NDArray[np.int64], count: int, kinds: NDArray[np.uint8]
) -> tuple[NDArray[np.uint64], NDArray[np.uint32]]:
    """Each subword's hash and token. In `codes`, a 0 ends each subword."""
    hashes, tokens, end = np.empty(count, np.uint64), np.empty(count, np.uint32), -1
    for id in range(count):
        start = end = end + 1
        while codes[end]:
            end += 1
        first = codes[start + (codes[start] == _WORD_START)]
        is_word = first > _NINE and (kinds[first] in (LETTER, UNSPACED) or 0x3000 > first >= _FIRST_EMOJI)
        hashes[id] = hash_codes(codes, start, end, False)
        tokens[id] = 2 * id + np.int64(WORD) * (is_word or first > 0xFFFF or id == 0)
    return hashes, tokens


@kernel
def _tokenize(
    data: NDArray[np.uint8],
    hashes: NDArray[np.uint64],
    offsets: NDArray[np.int64],
    spans: NDArray[np.int64],
    slots: NDArray[np.uint64],
    tokens_by_id: NDArray[np.uint32],
    tables: CharacterTables,
    cache: NDArray[np.uint32],
) -> tuple[NDArray[np.uint64], NDArray[np.int64]]:
    """Most chunks were met before. A cache entry is a chunk's hash (two numbers), its token count and its tokens."""
    codes, word, ids = np.empty((3, _MOST_CODES), np.int64)
    space, keys = Workspace(codes, word, np.empty(_MOST_CODES, np.uint64), ids), cache.view(np.uint64)
    tokens, token_offsets = np.empty(2 * len(data) + _CACHED_TOKENS, np.uint64), np.zeros_like(offsets)
    count, shift, eight = np.int64(0), np.uint64(64 - _CACHE_BITS), np.uint64(8)
    for text in range(len(offsets) - 1):
        for chunk in range(offsets[text], offsets[text + 1]):
            prefetch(cache, (hashes[np.uint64(min(chunk + 32, len(hashes) - 1))] >> shift) * eight)
            hashed = hashes[np.uint64(chunk)]
            entry = (hashed >> shift) * eight
            if keys[entry >> np.uint64(1)] == hashed:
                for step in range(_CACHED_TOKENS):  # copying all of them is faster than a branch
                    tokens[np.uint64(count + step)] = cache[entry + np.uint64(3 + step)]
                count += np.int64(cache[entry + np.uint64(2)])
                continue
            start = spans[chunk, 1]
            size, is_colon = fold_bytes(data, start, spans[chunk, 2], tables, codes), data[start] == _COLON
            if is_colon:  # what it means depends on what follows, so it is never cached
                codes[0] = _read_emoticon(data, start + 1)
            found = segment(size, tables.kinds, slots, space)
            for step in range(found):
                tokens[count + step] = tokens_by_id[ids[step]]
            if found <= _CACHED_TOKENS and not is_colon:
                keys[entry >> np.uint64(1)], cache[entry + np.uint64(2)] = hashed, found
                for step in range(found):
                    cache[entry + np.uint64(3 + step)] = tokens[count + step]
            count += found
        token_offsets[text + 1] = count
    return tokens[:count], token_offsets


@inline
def _read_emoticon(data: NDArray[np.uint8], at: int) -> int:
    """The emoji for the colon of :) or :-( and the like, or else the colon itself, as in "note:(see above)"."""
    at += data[at] == _NOSE
    mouth = data[at]
    if mouth not in (_SMILE, _FROWN) or _ZERO <= data[at + 1] < 0xFF:
        return _COLON
    return _SMILING_FACE if mouth == _SMILE else _FROWNING_FACE
