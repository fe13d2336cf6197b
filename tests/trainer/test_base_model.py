"""Training that starts from a shipped model."""

import random
from functools import cache

import numpy as np
import pytest
import torch

from sentiq_classifier import load
from sentiq_classifier.backends.runner import Runner
from sentiq_classifier.storage.folder import locate, read_config
from sentiq_trainer.data.corpus import read_corpus
from sentiq_trainer.data.texts import text_keys
from sentiq_trainer.data.trained_on import read_trained_on, was_trained_on
from sentiq_trainer.evaluation.evaluate import evaluate
from sentiq_trainer.settings import ReadOptions, Settings
from sentiq_trainer.train import train
from sentiq_trainer.training import base
from sentiq_trainer.training.adaptation.regression import Regression
from sentiq_trainer.training.examples import prepare
from sentiq_trainer.training.fit import fit
from sentiq_trainer.training.processes import ProcessGroup
from tests import toy

# No word of opinion in these is in the toy reviews.
UNTAUGHT = {
    "The staff were rude and the food was disgusting.": "negative",
    "Fantastic quality, I highly recommend it!": "positive",
    "Un service lamentable, à éviter absolument.": "negative",
    "非常满意，强烈推荐！": "positive",
}


def answers(scorer, texts):
    return [scorer.labels[index] for index in scorer.score(list(texts)).classes]


def marked(words, count, filler=toy.PLAIN, space=" "):
    """Rows whose class is told by one word. `words` maps each such word to its class."""
    rng = random.Random(0)
    return [(space.join([*rng.choices(filler, k=6), word]), words[word]) for word in rng.choices(list(words), k=count)]


def prepared(tmp_path, rows, **settings):
    settings = Settings(**settings)
    return prepare(read_corpus([toy.write(tmp_path / "a.csv", rows)], ReadOptions()), settings), settings


def fitted_scorer(tmp_path, rows, **settings):
    fitted = fit(*prepared(tmp_path, rows, **settings), ProcessGroup())
    return Runner(fitted.network, fitted.config)


@pytest.fixture(scope="module", autouse=True)
def each_base_is_loaded_once():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(base, "load_base", cache(base.load_base))
        yield


@pytest.fixture(scope="module")
def adapted(tmp_path_factory):
    folder = tmp_path_factory.mktemp("adapted")
    train([toy.write(folder / "a.csv", toy.reviews(120))], folder / "model", Settings(), ReadOptions())
    return folder / "model"


def test_the_default_model_knows_words_and_languages_that_its_rows_lack(adapted):
    assert answers(load(adapted), UNTAUGHT) == list(UNTAUGHT.values())
    assert f"Started from: {load('transformer').version}" in (adapted / "README.md").read_text()


def test_it_keeps_the_shipped_vocabulary_shape_and_fast_path(adapted):
    shipped = locate("transformer")
    assert (adapted / "vocabulary.json").read_bytes() == (shipped / "vocabulary.json").read_bytes()
    ours, theirs = read_config(adapted).network, read_config(shipped).network
    assert (ours.width, ours.layers, ours.evidence.hidden) == (theirs.width, theirs.layers, theirs.evidence.hidden)
    assert ours.skip_margin is not None
    assert load(adapted).backend.name == "fused fp32"


def test_its_record_of_training_texts_includes_the_bases(adapted):
    assert np.isin(read_trained_on("transformer"), read_trained_on(adapted)).all()
    keys = np.array(text_keys([text for text, _ in toy.reviews(120)]), np.uint64)
    assert 0.8 < was_trained_on(keys, adapted).mean() < 1  # all but the test rows


def test_rows_that_the_base_was_trained_on_do_not_test_or_calibrate(adapted, tmp_path):
    corpus = read_corpus([toy.write(tmp_path / "a.csv", toy.reviews(120) + toy.reviews(280, seed=1))], ReadOptions())
    examples = prepare(corpus, Settings(base=str(adapted), seed=1))
    seen = was_trained_on(corpus.texts.keys, adapted)
    assert len(examples.split.test) > 10
    assert not seen[examples.split.test].any()
    assert seen.sum() > 90
    weights = examples.trusted_weights(np.arange(400))
    assert not weights[seen].any()
    assert np.bincount(corpus.classes, weights) == pytest.approx(np.bincount(corpus.classes))


@pytest.mark.parametrize("epochs", [None, 1])
def test_adding_rows_moves_no_text_into_training(adapted, tmp_path, epochs):
    old, new = toy.reviews(120), toy.reviews(280, seed=1)
    few, many = (prepared(tmp_path, rows, base=str(adapted), seed=1, epochs=epochs)[0] for rows in (old, old + new))
    assert few.seen_by_base(few.split.test).any()
    assert not many.seen_by_base(many.split.test).any()
    assert many.split.train[many.split.train < len(old)].tolist() == few.split.train.tolist()


def test_the_card_and_report_say_when_the_base_was_trained_on_test_rows(adapted, tmp_path):
    settings = Settings("mlp", base=str(adapted), seed=1)
    train([toy.write(tmp_path / "a.csv", toy.reviews(120))], tmp_path / "model", settings, ReadOptions())
    for name in ("README.md", "report.html"):
        assert "so the figures may be too high" in (tmp_path / "model" / name).read_text()
        assert "played no part in training" in (adapted / name).read_text()
    assert "rows, by cross-validation" in (adapted / "README.md").read_text()


def test_a_model_of_other_classes_can_be_measured_on_texts_that_its_base_saw(adapted, tmp_path):
    rows = [(text, "long" if len(text) % 2 else "short") for text, _ in toy.reviews(120)]
    file, settings = toy.write(tmp_path / "a.csv", rows), Settings("mlp", base=str(adapted), seed=1)
    result = train([file], tmp_path / "model", settings, ReadOptions())
    assert evaluate(str(tmp_path / "model"), [file], ReadOptions(), None, None).rows == result.metrics.rows


@pytest.mark.parametrize(("arch", "epochs"), [("mlp", None), ("transformer", None), ("transformer", 1)])
def test_classes_that_are_not_sentiments(tmp_path, arch, epochs):
    words = {"parcel": "shipping", "invoice": "billing", "password": "account", "zipper": "product"}
    scorer = fitted_scorer(tmp_path, marked(words, 200), arch=arch, epochs=epochs)
    assert answers(scorer, [f"it is my {word}" for word in words]) == list(words.values())


def test_stars_take_after_the_sentiments(tmp_path):
    words = {"awful": "1 star", "poor": "2 stars", "okay": "3 stars", "good": "4 stars", "perfect": "5 stars"}
    scorer = fitted_scorer(tmp_path, marked(words, 100))
    assert answers(scorer, [f"it was {word}" for word in words]) == list(words.values())
    stars = [int(answer[0]) for answer in answers(scorer, UNTAUGHT)]
    assert [star > 3 for star in stars] == [label == "positive" for label in UNTAUGHT.values()]


def test_the_network_answers_what_the_regression_fitted(tmp_path, monkeypatch):
    # Each row's logits then come from the fit on all rows, and not from a fold.
    monkeypatch.setattr("sentiq_trainer.training.adaptation.regression._VARIANCE_FACTORS", (4,))
    monkeypatch.setattr(Regression, "_cross_validate", lambda self, x: self._solve(x, self.sample.weights).logits)
    rng = random.Random(0)
    rows = [(text, f"{rng.randint(1, 3) + 2 * (label == 'positive')} stars") for text, label in toy.reviews(150)]
    examples, settings = prepared(tmp_path, rows)
    fitted, texts = fit(examples, settings, ProcessGroup()), examples.corpus.texts[examples.split.train]
    with torch.no_grad():
        logits, mlp_logits = (each.network(each.network.encode(texts)) for each in (fitted, fitted.mlp))
    skipped = fitted.network.skips(mlp_logits)
    torch.testing.assert_close(mlp_logits, fitted.mlp.held_out_logits, atol=2e-3, rtol=0)
    torch.testing.assert_close(logits[~skipped], fitted.held_out_logits[~skipped], atol=2e-3, rtol=0)
    # It skips attention as often as the shipped model does, which is what makes it as fast.
    old = examples.base
    share = old.transformer.skips(old.mlp(old.mlp.encode(texts))).float().mean()
    assert 0.1 < share < 0.9
    assert abs(skipped.float().mean() - share) < 0.02


def test_a_run_in_epochs_resumes_to_the_same_model(tmp_path, caplog):
    examples, settings = prepared(tmp_path, toy.reviews(100), epochs=1)
    with caplog.at_level("INFO"):
        first, resumed = (fit(examples, settings, ProcessGroup(), tmp_path).network.state_dict() for _ in range(2))
    assert caplog.text.count("Resuming after") == 2  # the MLP and the Transformer
    torch.testing.assert_close(first, resumed, atol=0, rtol=0)


@pytest.mark.parametrize("start", [{"from_scratch": True}, {"preset": "reference"}])
def test_a_model_from_nothing_has_no_base(tmp_path, start):
    examples, _ = prepared(tmp_path, toy.reviews(100), **start)
    assert (examples.base, examples.language) == (None, "en")


@pytest.mark.parametrize("start", [{}, {"from_scratch": True}, {"preset": "reference", "epochs": 60}])
def test_chinese_needs_no_language_option(tmp_path, start):
    words = {"很棒": "positive", "太糟": "negative"}
    scorer = fitted_scorer(tmp_path, marked(words, 200, "房间服务早餐位置价格", ""), arch="mlp", **start)
    assert answers(scorer, [f"酒店{word}" for word in words]) == list(words.values())


@pytest.mark.parametrize(
    ("words", "filler", "space"),
    [
        ({"ดีมาก": "positive", "แย่สุด": "negative"}, "กขคงจฉชซ", ""),
        ({"καλό": "positive", "κακό": "negative"}, "αβγδε", " "),
    ],
)
def test_a_script_that_the_base_cannot_read_starts_from_nothing(tmp_path, words, filler, space):
    scorer = fitted_scorer(tmp_path, marked(words, 200, filler, space), arch="mlp")
    assert answers(scorer, [space.join([*filler[:3], word]) for word in words]) == list(words.values())


def test_a_base_that_cannot_serve_is_refused(trainer, toy_file, tiny_mlp):
    command = "train", toy_file, "--out", "model", "--base"
    assert "Give --base a shipped model" in trainer(*command, tiny_mlp, fails=True).stderr
    assert "add --arch encoder" in trainer(*command, "FacebookAI/roberta-base", fails=True).stderr
    assert "Add --arch mlp" in trainer(*command, "mlp", fails=True).stderr
