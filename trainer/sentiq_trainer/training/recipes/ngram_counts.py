"""Chooses a model's n-grams, and counts how often each occurs in each class."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sentiq_classifier.compiled.jit import kernel
from sentiq_classifier.text.ngrams import NgramVocabulary, ngram_keys
from sentiq_classifier.text.subwords import AnyTokenizer
from sentiq_trainer.data.texts import chunks
from sentiq_trainer.training.examples import Examples

SAMPLE_BYTES = 128 << 20  # vocabularies come from this much text at most, which bounds memory
_SMOOTHING = 2.0  # added to every count, in reviews


class NgramCounts(NamedTuple):
    reviews: NDArray[np.float32]  # [folds, n-grams, classes]: the total weight of the reviews that contain it
    document_frequency: NDArray[np.float32]  # [n-grams]: how many reviews contain it
    presence_ratio: NDArray[np.float32]  # [n-grams]: reviews / occurrences; 1 if it never repeats within a review
    folds: NDArray[np.int32]  # [rows]: the fold that each review was counted in

    def log_ratios(self, reviews: NDArray[np.float32]) -> NDArray[np.float32]:
        """[n-grams, classes]: naive Bayes log ratios, centred on their mean over the classes."""
        totals = np.maximum(reviews.sum(axis=0, dtype=np.float64), 1).astype(np.float32)
        logs = np.log(reviews / totals + _SMOOTHING / totals.mean())
        log_ratios: NDArray[np.float32] = logs - logs.mean(axis=1, keepdims=True)
        return log_ratios


def choose_ngrams(examples: Examples, tokenizer: AnyTokenizer, limit: int, least: int = 1) -> NDArray[np.uint32]:
    """Leaves out the runs of words that only one review has. That review could be rebuilt from their hashes."""
    keys = frequent_ngrams(examples, tokenizer, limit, least)
    reviews, is_word = count_reviews(examples, tokenizer, keys)
    return keys[is_word | (reviews > 1)]


def count_reviews(
    examples: Examples, tokenizer: AnyTokenizer, keys: NDArray[np.uint32]
) -> tuple[NDArray[np.int64], NDArray[np.bool_]]:
    """For each n-gram: how many different training texts have it, and whether it is a single token."""
    texts, vocabulary = examples.corpus.texts, NgramVocabulary(keys)
    sample = texts.sample(examples.split.train, SAMPLE_BYTES)
    reviews, is_word = np.zeros(len(vocabulary), np.int64), np.zeros(len(vocabulary), np.bool_)
    for rows in chunks(sample[np.unique(texts.keys[sample], return_index=True)[1]]):
        tokens = tokenizer.tokenize(texts[rows])
        found = vocabulary.find(tokens)
        np.add.at(reviews, vocabulary.bag(found, tokens.offsets).rows, 1)
        is_word[found[:, 0]] = True
    return reviews[1:], is_word[1:]


def frequent_ngrams(examples: Examples, tokenizer: AnyTokenizer, limit: int, least: int = 1) -> NDArray[np.uint32]:
    """The n-grams that occur `least` times or more, most frequent first, so that the rows used most share the cache."""
    texts = examples.corpus.texts
    sample = texts.sample(examples.split.train, SAMPLE_BYTES)
    keys = np.concatenate([ngram_keys(tokenizer.tokenize(texts[rows])).ravel() for rows in chunks(sample)])
    keys.sort()
    counts = np.zeros(len(keys), np.uint16)
    distinct = _unique_in_place(keys, counts)
    limit = min(limit, int(np.count_nonzero(counts[:distinct] >= least)))
    return keys[np.argsort(~counts[:distinct], kind="stable")[:limit]]


def count_ngrams(
    examples: Examples, tokenizer: AnyTokenizer, vocabulary: NgramVocabulary, folds: NDArray[np.int32]
) -> NgramCounts:
    """`folds` has each row's fold."""
    reviews = np.zeros((folds.max() + 1, len(vocabulary), len(examples.corpus.labels)), np.float32)
    occurrences = np.zeros((len(vocabulary), 2), np.int64)  # columns: all occurrences, and reviews
    for rows in chunks(examples.split.train):
        tokens = tokenizer.tokenize(examples.corpus.texts[rows])
        found = vocabulary.find(tokens)
        class_weights = examples.targets[rows] * examples.weights[rows, None]
        _add_counts(
            found.ravel(), *vocabulary.bag(found, tokens.offsets), folds[rows], class_weights, reviews, occurrences
        )
    # Names and topics repeat within a review; words of opinion seldom do.
    presence_ratio = (occurrences[:, 1] + 2) / (occurrences[:, 0] + 2)
    return NgramCounts(reviews, occurrences[:, 1].astype(np.float32), presence_ratio.astype(np.float32), folds)


@kernel
def _unique_in_place(keys: NDArray[np.uint32], counts: NDArray[np.uint16]) -> int:
    """np.unique on sorted keys, in place."""
    distinct = 0
    for key in keys:
        distinct += distinct == 0 or key != keys[distinct - 1]
        keys[distinct - 1] = key
        counts[distinct - 1] = min(counts[distinct - 1] + 1, 0xFFFF)
    return distinct


@kernel
def _add_counts(
    found: NDArray[np.int32],
    bags: NDArray[np.int32],
    offsets: NDArray[np.int32],
    folds: NDArray[np.int32],
    class_weights: NDArray[np.float32],
    reviews: NDArray[np.float32],
    occurrences: NDArray[np.int64],
) -> None:
    for row in found:
        occurrences[row, 0] += 1
    for text in range(len(folds)):
        for row in bags[offsets[text] : offsets[text + 1]]:
            occurrences[row, 1] += 1
            for label in range(class_weights.shape[1]):
                reviews[folds[text], row, label] += class_weights[text, label]
