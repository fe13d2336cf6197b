import json
import shutil

import numpy as np
import pytest

from sentiq_classifier import load
from sentiq_classifier.scorer import Scores
from sentiq_trainer.evaluation.metrics import compute_metrics
from sentiq_trainer.training.tradeoff import Budget, tune_cascade
from tests import toy


def scores(positive):
    ones = np.ones(len(positive), np.int64)
    probabilities = np.stack([1 - np.array(positive), positive], axis=1).astype(np.float32)
    return Scores(
        probabilities, ones, ones, ones * 0, ones < 0, "made-up", labels=("negative", "positive"), model_seconds=1
    )


@pytest.fixture
def fresh(tmp_path):
    return toy.write(tmp_path / "fresh.csv", toy.reviews(200, seed=4))


def test_quality_worked_by_hand():
    metrics = compute_metrics(scores([0.95, 0.95, 0.95, 0.95, 0.3]), np.array([1, 1, 1, 0, 0]), ["no", "yes"])
    assert (metrics.accuracy, metrics.balanced_accuracy, metrics.confusion) == (0.8, 0.75, [[1, 1], [0, 3]])
    assert (metrics.macro_f1, metrics.within_one_star) == (pytest.approx((2 / 3 + 6 / 7) / 2), None)
    assert (metrics.decided_share, metrics.decided_accuracy) == (0.8, 0.75)
    assert metrics.calibration_error == pytest.approx(0.8 * 0.2 + 0.2 * 0.3)
    assert (metrics.classes["yes"].precision, metrics.classes["no"].recall) == (0.75, 0.5)


@pytest.mark.parametrize(("right", "rows", "expected"), [(4, 4, 0.30), (9_000, 10_000, 0.0059)])
def test_the_margin_is_wide_on_few_rows_even_if_all_are_right(right, rows, expected):
    metrics = compute_metrics(scores([0.9] * right + [0.1] * (rows - right)), np.ones(rows, np.int64), ["no", "yes"])
    assert metrics.accuracy_margin == pytest.approx(expected, rel=0.01)


def test_label_maps_add_up(trainer, tiny_mlp, tmp_path):
    path = toy.write(tmp_path / "a.csv", [("great", "yes"), ("awful", "no")])
    result = trainer("evaluate", tiny_mlp, path, "--label-map", "yes=pos", "--label-map", "no=neg", "--json")
    assert json.loads(result.stdout).items() >= {"rows": 2, "accuracy": 1}.items()


def test_evaluate_leaves_out_classes_that_the_model_lacks(trainer, tiny_mlp, tmp_path):
    rows = [("great", "pos"), ("awful", "neg"), ("superb", "pos"), ("lovely", "neg"), ("so-so", "neu")]
    result = trainer("evaluate", tiny_mlp, toy.write(tmp_path / "a.csv", rows), "--json")
    assert json.loads(result.stdout).items() >= {"rows": 4, "accuracy": 0.75}.items()
    assert "Left out 1 rows" in result.stderr


def test_evaluate_refuses_other_classes(trainer, tiny_mlp, tmp_path):
    other = toy.write(tmp_path / "a.csv", [("great", "yes"), ("awful", "no")])
    assert "--label-map" in trainer("evaluate", tiny_mlp, other, fails=True).stderr


def test_explain_puts_the_deciding_word_first(trainer, tiny_mlp):
    answer = json.loads(trainer("predict", tiny_mlp, "the meal was awful really", "--explain", "--json").stdout)
    assert (answer["label"], answer["drivers"][0][0]) == ("negative", "awful")
    assert answer["drivers"][0][1] > 0


def test_predict_prints_one_harmless_line_a_text(trainer, tiny_mlp):
    lines = trainer("predict", tiny_mlp, "great film\n\x1b[2J", "", "\ud83d").stdout.splitlines()
    assert [line.split("\t")[2:] for line in lines] == [
        ["decided", "great film [2J"],
        ["undecided", ""],
        ["undecided", ""],
    ]


def test_compare_counts_flips_with_and_without_labels(trainer, tiny_mlp, toy_file, fresh, tmp_path):
    trainer("train", toy_file, "--from-scratch", "--arch", "mlp", "--label-map", "pos=neg,neg=pos", "--out", "contrary")
    result = json.loads(trainer("compare", tiny_mlp, "contrary", fresh, "--json", "--flips", 3).stdout)
    assert result["agreement"] < 0.05
    assert result["interval"][0] <= result["accuracy_difference"] <= result["interval"][1] < -0.9
    assert [flip["a"] == flip["truth"] != flip["b"] for flip in result["flips"]] == [True] * 3
    bare = toy.write(tmp_path / "bare.csv", [["great film"], ["awful film"]], ["text"])
    output = trainer("compare", tiny_mlp, tiny_mlp, bare).stdout
    assert "agree on 100.00% of 2" in output
    assert "accuracy" not in output.lower()


def test_compare_reads_a_pipe(trainer, tiny_mlp, fresh):
    command = "compare", tiny_mlp, tiny_mlp, "-", "--json"
    bare = json.loads(trainer(*command, input=fresh.read_text()).stdout)
    labelled = json.loads(trainer(*command, "--label-column", "label", input=fresh.read_text()).stdout)
    assert (bare["rows"], bare["interval"], labelled["rows"]) == (200, None, 200)
    assert labelled["interval"] == pytest.approx([-0.0136, 0.0136], abs=1e-4)


def test_label_options_need_labels(trainer, tiny_mlp, tmp_path):
    bare = toy.write(tmp_path / "bare.csv", [["great film"], ["awful film"]], ["text"])
    assert "no label" in trainer("compare", tiny_mlp, tiny_mlp, bare, "--label-map", "a=b", fails=True).stderr
    command = "train", "--teacher", tiny_mlp, "--unlabelled", bare, "--label-column", "stars", "--out", "model"
    assert "--label-column has no effect" in trainer(*command, fails=True).stderr


def test_predict_says_that_it_does_not_read_a_file(trainer, tiny_mlp, fresh):
    assert "worker score" in trainer("predict", tiny_mlp, fresh).stderr
    assert not trainer("predict", tiny_mlp, "great " * 2000).stderr


@pytest.fixture(scope="module")
def rivals():
    """Two calibrated models; the dear one sees more of the truth."""
    rng = np.random.default_rng(0)
    truth = rng.integers(0, 2, 4000)
    first, more = ((2 * truth - 1) * strength + rng.normal(size=4000) * (2 * strength) ** 0.5 for strength in (3, 2))
    return scores(1 / (1 + np.exp(-first))), scores(1 / (1 + np.exp(-first - more))), truth


def test_a_cascade_passes_on_little_more_than_its_loss_allows(rivals):
    tight, loose = (tune_cascade(*rivals, Budget(loss)) for loss in (0.001, 0.02))
    assert 0 < loose.escalated < tight.escalated < 2500
    assert tight.accuracy[tight.escalated] >= tight.expensive_accuracy - 0.001
    assert loose.accuracy[loose.escalated] == pytest.approx(loose.expensive_accuracy - 0.015, abs=0.005)
    assert (rivals[0].certainty < tight.policy.threshold).sum() == tight.escalated


@pytest.mark.parametrize("share", [0, 0.1, 1])
def test_a_cascade_keeps_to_its_share(rivals, share):
    tradeoff = tune_cascade(*rivals, Budget(None, share))
    assert share - 0.001 <= (rivals[0].certainty < tradeoff.policy.threshold).mean() <= share


def test_a_cascade_is_a_folder_that_stands_alone(trainer, tiny_mlp, tiny_encoder, fresh, tmp_path):
    dear = shutil.copytree(tiny_encoder / "encoder", tmp_path / "foreign")
    config = dear / "config.json"
    config.write_text(config.read_text().replace("negative", "NEGATIVE").replace("positive", "POSITIVE"))
    assert (
        "of them to the expensive model"
        in trainer("cascade", tiny_mlp, dear, fresh, "--max-share", 0.3, "--out", "both").stdout
    )
    shutil.rmtree(dear)
    texts, scorer = [text for text, _ in toy.reviews(200, seed=4)], load("both")
    result, cheap = scorer.score(texts), load(tiny_mlp).score(texts)
    assert (result.model, scorer.labels) == (scorer.version, ("negative", "positive"))
    assert 0.2 < result.escalated.mean() < 0.4
    assert (result.probabilities != cheap.probabilities).any(axis=1).tolist() == result.escalated.tolist()
    assert (result.classes == cheap.classes).mean() > 0.95
    assert "<svg" in (tmp_path / "both/accuracy-against-cost.svg").read_text()


def test_a_cascades_drift_baseline_is_what_it_answers(trainer, tiny_mlp, tiny_encoder, tmp_path):
    # The encoder counts a punctuation mark that it does not know as an unknown word, and the MLP does not.
    rows = [(f"{text} ? ? ? ?", label) for text, label in toy.reviews(100, seed=7)]
    trainer("cascade", tiny_mlp, tiny_encoder, toy.write(tmp_path / "a.csv", rows), "--max-share", 1, "--out", "both")
    scorer = load("both")
    answers = scorer.score([text for text, _ in rows])
    assert scorer.baseline.unknown_share == pytest.approx(answers.unknown.sum() / answers.words.sum(), abs=1e-4)
    assert scorer.baseline.undecided_share == pytest.approx(1 - answers.decided.mean(), abs=1e-4)


def test_a_cascade_says_when_it_is_of_no_use(trainer, tiny_mlp, fresh):
    assert (
        "No review needs the expensive model" in trainer("cascade", tiny_mlp, tiny_mlp, fresh, "--out", "both").stdout
    )


def test_a_cascade_that_passes_nothing_on_says_what_a_share_would_gain(trainer, rivals, fresh, monkeypatch):
    tradeoff = tune_cascade(*rivals, Budget(1.0))
    monkeypatch.setattr("sentiq_trainer.cascade.build_cascade", lambda *_, **__: tradeoff)
    half = tune_cascade(*rivals, Budget(None, 0.5))
    assert f"about {half.accuracy[half.escalated]:.1%}" in trainer("cascade", "a", "b", fresh, "--out", "both").stdout


def test_a_cascade_is_not_fitted_on_training_rows(trainer, tiny_mlp, tiny_transformer, toy_file):
    progress = trainer("cascade", tiny_mlp, tiny_transformer, toy_file, "--out", "both").stderr
    new = int(next(line for line in progress.splitlines() if "new to both" in line).split()[0])
    assert 140 <= new <= 160


def test_a_three_class_model_is_measured_on_two_where_the_other_side_has_two(trainer, tiny_mlp, fresh, tmp_path):
    result = trainer("evaluate", "mlp", fresh, "--json")
    assert list(json.loads(result.stdout)["classes"]) == ["negative", "positive"]
    assert "no neutral class" in result.stderr
    asked = trainer("evaluate", "mlp", fresh, "--json", "--labels", "negative,neutral,positive")
    assert list(json.loads(asked.stdout)["classes"]) == ["negative", "neutral", "positive"]
    assert "classes that both models have" in trainer("compare", "mlp", tiny_mlp, fresh).stderr
    trainer("cascade", "mlp", tiny_mlp, fresh, "--max-share", "0.5", "--out", tmp_path / "cascade")
    assert load(tmp_path / "cascade").score(["great", "awful"]).probabilities.argmax(axis=1).tolist() == [1, 0]
