"""Each test is a way in which the figures could mislead."""

import json
import re

import numpy as np
import pytest

from sentiq_classifier import ModelError
from sentiq_classifier.scorer import SENTIMENTS, Scores
from sentiq_trainer.data.corpus import read_corpus
from sentiq_trainer.data.split import split_rows
from sentiq_trainer.evaluation import matching
from sentiq_trainer.evaluation.metrics import compute_metrics
from sentiq_trainer.evaluation.verdict import Gain, macro_f1_gain
from sentiq_trainer.settings import ReadOptions, Settings
from sentiq_trainer.train import train
from tests import toy

STARS = ("1 star", "2 stars", "3 stars", "4 stars", "5 stars")


def answers(classes, labels):
    ones = np.ones(len(classes), np.int64)
    return Scores(np.eye(len(labels), dtype=np.float32)[classes], ones, ones, ones * 0, ones < 0, "m", labels=labels)


@pytest.fixture(scope="module")
def five_stars(tmp_path_factory):
    folder = tmp_path_factory.mktemp("stars")
    path = toy.write(folder / "a.csv", toy.rated(400), ("text", "stars"))
    return folder / "model", train(
        [path], folder / "model", Settings("mlp", from_scratch=True), ReadOptions(ratings="stars")
    )


@pytest.fixture
def rated(tmp_path):
    return toy.write(
        tmp_path / "rated.csv", [(f"{text} new", stars) for text, stars in toy.rated(100, 1)], ("text", "stars")
    )


def test_models_are_compared_on_the_classes_that_they_share(trainer, tiny_mlp, five_stars, rated):
    stars, _ = five_stars
    for a, b, classes, rows in [
        (tiny_mlp, "mlp", "negative, positive", 80),
        (stars, tiny_mlp, "negative, positive", 80),
        ("mlp", stars, "negative, neutral, positive", 100),
    ]:
        result = trainer("compare", a, b, rated, "--json")
        assert f"classes that both models have: {classes}." in result.stderr
        figures = json.loads(result.stdout)
        assert (figures["labelled_rows"], figures["a"]["within_one_star"]) == (rows, None)
        assert min(figures["a"]["macro_f1"], figures["b"]["macro_f1"]) > 0.6


@pytest.mark.parametrize(
    ("first", "second", "shared"),
    [
        (("bug", "idea", "praise"), ("IDEA", "praise", "spam"), ("idea", "praise")),
        (("mixed", "negative", "positive"), STARS, ("negative", "positive")),
        (("1", "2", "3", "4", "5"), STARS, SENTIMENTS),
        (("bug", "idea"), ("idea", "spam"), None),
    ],
)
def test_neither_model_need_have_all_of_the_others_classes(monkeypatch, first, second, shared):
    model = {"version": "", "language": None}
    monkeypatch.setattr(matching, "load", lambda labels, *_: type("Model", (), model | {"labels": labels}))
    if shared:
        assert [each.labels for each in matching.load_pair((first, second), "cpu", None)] == [shared] * 2
    else:
        with pytest.raises(ModelError, match="two classes in common"):
            matching.load_pair((first, second), "cpu", None)


def test_training_rows_are_left_out_and_counted(trainer, tiny_mlp, toy_file, tmp_path):
    corpus = read_corpus([toy_file], ReadOptions())
    trained = split_rows(corpus.labelled, corpus.texts.keys, corpus.classes, (75, 15, 10), 0).train
    # Only the training rows get wrong labels, so any of them would lower the accuracy.
    rows = [(text, "negative" if at in trained else label) for at, (text, label) in enumerate(toy.reviews(600))]
    path = toy.write(tmp_path / "a.csv", rows)
    for command in (("evaluate", tiny_mlp), ("compare", tiny_mlp, tiny_mlp)):
        result = trainer(*command, path, "--json")
        figures = json.loads(result.stdout)
        assert (figures["rows"], figures["training_rows_left_out"]) == (600 - len(trained), len(trained))
        assert figures.get("a", figures)["accuracy"] > 0.95
        assert f"Left out {len(trained)} of 600 rows" in result.stderr
        only = toy.write(tmp_path / "b.csv", [toy.reviews(600)[at] for at in trained[:50]])
        assert "All 50 rows were among the model's training rows" in trainer(*command, only, fails=True).stderr


def test_ratings_follow_the_models_classes(trainer, tiny_mlp, five_stars, rated):
    def classes(model, *options, path=rated):
        figures = json.loads(trainer("evaluate", model, path, "--json", *options).stdout)
        return {name: each["rows"] for name, each in figures["classes"].items()}

    assert classes("mlp") == {"negative": 40, "neutral": 20, "positive": 40}
    assert classes(tiny_mlp) == classes("mlp", "--ratings", "binary") == {"negative": 40, "positive": 40}
    assert classes(five_stars[0]) == dict.fromkeys(STARS, 20)
    words = toy.write(rated.with_name("b.csv"), [("great, new", "pos"), ("okay, new", "neu"), ("awful, new", "neg")])
    assert classes(five_stars[0], path=words) == dict.fromkeys(SENTIMENTS, 1)
    numbered = read_corpus([rated], ReadOptions(), model_labels=list("54321")).with_labels(list("54321"))
    assert numbered.classes[:5].tolist() == [4, 3, 2, 1, 0]


@pytest.mark.parametrize("added", [("label", "confidence", "decided"), ("label", "confidence")])
def test_a_models_own_answers_are_not_taken_for_labels(trainer, tmp_path, added):
    cells = ("positive", 0.75, "false")[: len(added)]
    path = toy.write(tmp_path / "a.csv", [("poor", 1, *cells), ("fine", 5, *cells)], ("text", "stars", *added))
    assert read_corpus([path], ReadOptions()).classes.tolist() == [0, 1]
    assert read_corpus([path], ReadOptions(label_column="label")).labels == ("positive",)
    toy.write(path, [("poor", "mug", *cells), ("fine", "mug", *cells)], ("text", "product", *added))
    refusal = trainer("train", path, "--out", "model", fails=True).stderr
    assert re.search("'label' holds a model's own answers.*--label-column label", refusal)


def test_a_persons_label_may_have_a_confidence_in_words(tmp_path):
    path = toy.write(
        tmp_path / "a.csv", [("poor", "neg", "high"), ("ok", "pos", "low")], ("text", "label", "confidence")
    )
    assert read_corpus([path], ReadOptions()).classes.tolist() == [0, 1]


def test_training_on_scored_rows_uses_the_stars(trainer, rated):
    from sentiq_worker.cli import main as worker

    worker(["score", str(rated), "--model", "mlp", "--out", "scored.csv"], standalone_mode=False)
    progress = trainer("evaluate", "mlp", "scored.csv").stderr
    assert "label from 'stars'" in progress
    assert "'label' holds a model's own answers" in progress


def test_the_summary_leads_with_a_missed_class():
    truth = np.repeat([0, 1, 2], [200, 66, 200])
    given = np.where(truth == 1, 2, truth)
    given[200:203] = 1
    first_line = compute_metrics(answers(given, SENTIMENTS), truth, SENTIMENTS).summary().splitlines()[0]
    assert first_line == "Macro-F1 65.0% on 466 rows. The model found only 3 of the 66 reviews labelled neutral."
    assert "found none of the 66" in compute_metrics(answers(truth // 2 * 2, SENTIMENTS), truth, SENTIMENTS).summary()
    polar = truth != 1
    assert (
        "No row is labelled neutral"
        in compute_metrics(answers(given[polar], SENTIMENTS), truth[polar], SENTIMENTS).summary()
    )


def test_within_one_star_counts_stars_not_classes():
    labels = ("1 star", "2 stars", "5 stars")
    metrics = compute_metrics(answers([0, 1, 2, 1], labels), np.array([0, 0, 1, 2]), labels)
    assert (metrics.accuracy, metrics.within_one_star) == (0.25, 0.5)
    assert compute_metrics(answers([0], labels), np.array([0]), ("0", "1", "2")).within_one_star is None


def test_a_model_of_stars_is_folded_for_the_shipped_one(five_stars):
    folder, result = five_stars
    assert result.shipped.trained.accuracy >= result.metrics.accuracy
    assert result.shipped.shipped.rows == result.metrics.rows
    for name in ("report.html", "README.md"):
        assert all(words in (folder / name).read_text() for words in ("within one star", "folded into three classes"))


def test_training_says_which_model_to_use(trainer, tmp_path):
    def verdict(rows):
        path = toy.write(tmp_path / "a.csv", rows)
        last = trainer(
            "train", path, "--arch", "mlp", "--out", "model", "--overwrite", "--from-scratch"
        ).stdout.splitlines()[-3:-1]
        last = "\n".join(last)
        assert last in (tmp_path / "model/report.html").read_text()
        assert last in (tmp_path / "model/README.md").read_text()
        return last

    jargon = [(re.sub("|".join(toy.GOOD), "wicked sick", text), label) for text, label in toy.reviews(600)]
    assert re.search(r"the shipped mlp has a macro-F1 of .*\nUse this model\. Its .*\)\.$", verdict(jargon))
    # Here the training rows have the wrong labels, and only the test rows have the right ones.
    corpus = read_corpus([toy.write(tmp_path / "a.csv", toy.reviews(600))], ReadOptions())
    test = split_rows(corpus.labelled, corpus.texts.keys, corpus.classes, (75, 15, 10), 0).test
    opposite = {"negative": "positive", "positive": "negative"}
    rows = [(text, label if at in test else opposite[label]) for at, (text, label) in enumerate(toy.reviews(600))]
    assert "Use the shipped mlp." in verdict(rows)


@pytest.mark.parametrize("wins", [1, 4])
def test_a_few_wins_and_no_losses_could_be_chance(wins):
    truth = np.arange(36) % 2  # four wins in a row, for either model, come up once in eight times
    gain = macro_f1_gain(truth, np.where(np.arange(36) < wins, 1 - truth, truth), truth)
    assert gain.low <= 0 < gain.value < gain.high
    assert wins > 1 or gain.low < -0.02
    assert "could be chance" in gain.advice("A", "B")


def test_an_interval_has_no_negative_zero():
    assert "interval +0.0 to +20.0" in Gain(-0.1, -0.2, 0.0).advice("A", "B")


@pytest.mark.parametrize(("rows", "timed"), [(30, False), (1_000, True)])
def test_compare_times_only_enough_rows(trainer, tiny_mlp, tmp_path, rows, timed):
    file = toy.write(tmp_path / "a.csv", [(f"{text} new", label) for text, label in toy.reviews(rows, seed=1)])
    assert ("reviews/s" in trainer("compare", tiny_mlp, tiny_mlp, file).stdout) == timed


def test_evaluate_counts_one_row_in_the_singular(trainer, tiny_mlp, tmp_path):
    file = toy.write(tmp_path / "a.csv", [("new and awful", "negative"), ("new", "positive"), ("newer", "positive")])
    assert re.findall(r": (\d rows?),", trainer("evaluate", tiny_mlp, file).stdout) == ["1 row", "2 rows"]


def test_a_small_lead_is_called_chance():
    truth = np.arange(2_000) % 2
    worse = np.where(np.arange(2_000) % 20 == 0, 1, truth)
    small, large = (macro_f1_gain(truth[:rows], truth[:rows], worse[:rows]) for rows in (20, 2_000))
    assert small.value == pytest.approx(large.value) == pytest.approx(-0.05, abs=0.001)
    assert (large.low, large.high) == pytest.approx((-0.06, -0.04), abs=0.002)  # ± 1.96 standard errors
    assert [("chance" in each.advice("A", "B"), each.advice("A", "B")[:6]) for each in (small, large)] == [
        (True, "Use A."),
        (False, "Use A."),
    ]
