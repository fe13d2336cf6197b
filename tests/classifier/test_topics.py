"""The shipped topic model. These texts were written for the tests, and are model-labelled."""

import random
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch

from sentiq_classifier import ModelError, load
from sentiq_classifier.scorer import NOT_MENTIONED
from sentiq_classifier.storage.folder import SHIPPED, version
from sentiq_classifier.topics.examples import ExampleMatcher
from sentiq_classifier.topics.folder import BASE, read_topic_model, read_vectors
from sentiq_classifier.topics.network import SHAPE
from sentiq_classifier.topics.topic_file import read_topic_file
from sentiq_classifier.topics.windows import cut_at_pauses, pause_levels

REVIEWS = {
    "Lovely staff, but far too expensive": {"service": "positive", "price": "negative"},
    "The soup was bland, though our waiter was very kind.": {"food": "negative", "service": "positive"},
    "Beautiful decor and a relaxed mood.": {"atmosphere": "positive"},
    "The courier took three weeks to bring my parcel.": {"delivery": "negative"},
    "The plastic handle snapped after a week.": {"quality": "negative"},
    "Our room was filthy.": {"room": "negative", "cleanliness": "negative"},
    "Two minutes on foot from the old town and the station.": {"location": "positive"},
    "It crashes whenever I open a photo.": {"reliability": "negative"},
    "The new layout is so confusing.": {"usability": "negative"},
    "Far too many adverts.": {"ads": "negative"},
    "My card was charged twice and I got no refund.": {"billing": "negative"},
    "I can't log in, it rejects my password.": {"account": "negative"},
    "Das Essen war köstlich, aber der Kellner war unfreundlich.": {"food": "positive", "service": "negative"},
    "La aplicación tiene demasiados anuncios.": {"ads": "negative"},
    "位置很好，但是价格太贵了。": {"location": "positive", "price": "negative"},
    "Love it!": {},
    "": {},
    "สวัสดีครับ": {},
}


@pytest.fixture(scope="module")
def scorer(tmp_path_factory):
    path = tmp_path_factory.mktemp("topics") / "topics.toml"
    path.write_text('Battery = ["battery"]\nfit = ["runs small"]\nprice = ["zlotys"]\n', encoding="utf-8-sig")
    return load(topics=path)


def found(scorer, texts):
    return scorer.score(list(texts)).topics.to_dicts()


def mixtures(count, seed):
    rng = random.Random(seed)
    return [" ".join(rng.choices([*REVIEWS, "battery"], k=rng.choice([0, 1, 2, 5, 30]))) for _ in range(count)]


def test_every_shipped_topic_is_found_with_its_own_sentiment(scorer):
    assert dict(zip(REVIEWS, found(scorer, REVIEWS), strict=True)) == REVIEWS
    assert {topic for topics in REVIEWS.values() for topic in topics} == {*scorer.score([]).topics.names[:-2]}


def test_a_long_review_gains_no_topics_by_its_length_and_hides_none(scorer):
    filler = "We came back on the Tuesday with my sister. " * 2000
    assert found(scorer, [filler, f"{filler}Far too many adverts. {filler}"]) == [{}, {"ads": "negative"}]


def test_own_topics_are_found_through_inflections_and_translations(scorer):
    texts = [
        "The batteries are superb.",
        "Der Akku ist furchtbar.",
        "电池太差了",
        "Sadly it runs small.",
        "It runs",
        "small",
    ]
    expected = [("battery", "positive"), ("battery", "negative"), ("battery", "negative"), ("fit", "negative")]
    own = [[item for item in topics.items() if item[0] in ("battery", "fit")] for topics in found(scorer, texts)]
    assert own == [*([item] for item in expected), [], []]
    assert "price" in found(scorer, ["zlotys"])[0]


def test_topics_do_not_depend_on_the_batch_or_the_thread(scorer):
    texts = mixtures(600, seed=0)  # enough for several slices
    alone = [found(scorer, [text])[0] for text in texts]
    with ThreadPoolExecutor(2) as threads:
        forwards, backwards = threads.map(lambda each: found(scorer, each), (texts, texts[::-1]))
    assert forwards == alone == backwards[::-1]


def test_topics_change_the_version_and_nothing_else(scorer):
    plain, with_topics = load().score(list(REVIEWS)), scorer.score(list(REVIEWS))
    assert plain.topics is None
    np.testing.assert_array_equal(plain.probabilities, with_topics.probabilities)
    assert with_topics.model == scorer.version
    assert scorer.version.startswith(f"{plain.model}+topics-")


def test_any_model_gets_topics_and_the_topic_file_is_part_of_its_version(scorer, tiny_mlp):
    other = load(tiny_mlp, labels=load(tiny_mlp).labels[::-1], topics=True)
    assert found(other, REVIEWS) == list(REVIEWS.values())
    assert other.score([]).model == other.version
    assert "+topics-" in other.version
    assert scorer.version.partition("+")[2] not in other.version


def test_the_kernels_agree_with_plain_torch(scorer):
    model, encoded = read_topic_model(scorer.network), scorer.network.encode(mixtures(60, seed=1))
    assert model.config.base_version == version(SHIPPED / BASE), "Rebuild the topic model with `make topics`."
    ids, features = (torch.from_numpy(each) for each in encoded.inputs[:2])
    windows = cut_at_pauses(ids.numpy(), encoded.tokens, pause_levels(model.base.words), SHAPE.window)
    with torch.no_grad():
        states = model.network.projection(model.subword_inputs(ids.long(), model.vectors[ids.long()]))
        logits = model.network.token_logits(states + model.network.reader.inform(features), windows)
        mentioned, sentiments = model.network.pool(logits, windows, len(encoded.tokens))
    pooled = scorer.topic_finder.pool(encoded)[:, :-2]
    np.testing.assert_allclose(pooled[..., 0], mentioned.exp(), rtol=1e-3, atol=0.08)  # the kernel skips faint weights
    answers = scorer.topic_finder(encoded)[:, :-2]
    assert (answers == sentiments.argmax(dim=2).numpy())[answers != NOT_MENTIONED].mean() > 0.99


def test_windows_cover_each_text_once_and_end_at_pauses():
    rng, levels = np.random.default_rng(0), pause_levels(["word", ",", "."])
    lengths = rng.integers(0, 200, 300)
    ids = rng.choice(3, lengths.sum(), p=[0.9, 0.05, 0.05]).astype(np.int32)
    starts, sizes, texts = cut_at_pauses(ids, lengths, levels, 32)
    assert starts.tolist() == [0, *np.cumsum(sizes)[:-1]]
    assert np.bincount(texts, sizes, len(lengths)).tolist() == lengths.tolist()
    assert 0 < sizes.min() <= sizes.max() <= 32
    sentence = np.array([0] * 14 + [1] + [0] * 4 + [2], np.int32)
    assert cut_at_pauses(np.tile(sentence, 3), np.array([60]), levels, 32).lengths.tolist() == [20, 20, 20]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (None, "Cannot read the topic file"),
        (b"", "has 0 topics"),
        (b"battery: battery, charger", "is not valid TOML"),
        (b"a = " + b"[" * 20_000, "is not valid TOML"),
        ('a = ["café"]'.encode("utf-16"), "Save it again as UTF-8"),
        (b'battery = "battery"', "needs a list of example words"),
        (b"battery = []", "needs a list of example words"),
        (b'[topics]\nbattery = ["battery"]', "needs a list of example words"),
        (b'"=1+1" = ["battery"]', "Rename the topic"),
        (b"".join(b't%d = ["a"]\n' % number for number in range(101)), "has 101 topics"),
        (b"#" * 100_001, "is larger than 100 kB"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_topic_file_is_explained(tmp_path, content, message):
    if content is not None:
        (tmp_path / "topics.toml").write_bytes(content)
    with pytest.raises(ModelError, match=message):
        read_topic_file(tmp_path / "topics.toml")


@pytest.mark.parametrize(
    ("example", "message"),
    [(" ", "cannot read"), ("แบต", "cannot read"), ("a " * 2001, "over 2,000")],
    ids=["blank", "thai", "long"],
)
def test_examples_that_could_never_match_are_refused(scorer, example, message):
    with pytest.raises(ModelError, match=message):
        ExampleMatcher([(0, example)], scorer.network.tokenizer, read_vectors())
