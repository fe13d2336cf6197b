import json
import random
import re
import subprocess
import sys

import numpy as np
import pytest
import torch

from sentiq_classifier import load
from sentiq_trainer import train
from sentiq_trainer.data.corpus import read_corpus
from sentiq_trainer.data.split import Split
from sentiq_trainer.evaluation.metrics import macro_f1
from sentiq_trainer.settings import ReadOptions, Settings
from sentiq_trainer.training.calibration import calibrate, calibrate_for_macro_f1
from sentiq_trainer.training.examples import prepare
from sentiq_trainer.training.loop import TrainingLoop
from sentiq_trainer.training.processes import ProcessGroup
from sentiq_trainer.training.recipes.mlp import mlp_recipe
from tests import toy

FRESH = toy.reviews(300, seed=9)
TEXTS = [text for text, _ in FRESH]


def accuracy(model):
    scorer = load(model)
    return np.mean(
        [scorer.labels[index] == label for index, (_, label) in zip(scorer.score(TEXTS).classes, FRESH, strict=True)]
    )


@pytest.mark.parametrize("model", ["tiny_mlp", "tiny_transformer", "tiny_encoder"])
def test_each_model_learns(request, model):
    assert accuracy(request.getfixturevalue(model)) > 0.95


@pytest.mark.parametrize("arch", ["mlp", "transformer"])
def test_sorted_and_lopsided_input_trains_well(trainer, tmp_path, arch):
    rows = sorted(toy.reviews(1000, positive=0.9), key=lambda row: row[1])
    trainer(
        "train", toy.write(tmp_path / "a.csv", rows), "--from-scratch", "--arch", arch, "--epochs", 3, "--out", "model"
    )
    assert accuracy("model") > 0.9


def test_an_ngram_of_one_review_is_dropped_whatever_the_reviews_weigh(tmp_path):
    # Balanced, the one negative review weighs over 5, and two positive ones weigh less than 1 together.
    rows = [("lone", "neg"), ("twice a", "pos"), ("twice b", "pos"), *((f"plain {at}", "pos") for at in range(12))]
    rows += [(f"middling {at}", "neu") for at in range(2)]
    settings, everything = Settings("mlp", balance=True, from_scratch=True), np.arange(len(rows))
    corpus = read_corpus([toy.write(tmp_path / "a.csv", rows)], ReadOptions())
    examples = prepare(corpus, settings, split=Split(everything, everything, everything))
    model = mlp_recipe(examples, settings, ProcessGroup()).network
    lone, twice = model.vocabulary.find(model.tokenizer.tokenize(["lone twice"]))[:, 0]
    assert lone > 0
    assert model.ngram_table[lone, 0] == 0 < model.ngram_table[twice, 0]


@pytest.mark.parametrize("arch", ["mlp", "transformer"])
def test_three_classes_in_chinese(trainer, tmp_path, arch):
    rng, words = random.Random(0), {"好评": "很棒", "差评": "太糟", "中评": "还行"}
    rows = [
        ("".join(rng.choices("房间服务早餐位置价格", k=6)) + words[label], label)
        for label in rng.choices(list(words), k=300)
    ]
    trainer(
        "train",
        toy.write(tmp_path / "a.csv", rows),
        "--from-scratch",
        "--arch",
        arch,
        "--language",
        "zh",
        "--out",
        "model",
    )
    answers = trainer("predict", "model", *(f"酒店{word}" for word in words.values())).stdout.splitlines()
    assert [line.split()[0] for line in answers] == list(words)


@pytest.mark.parametrize("arch", ["mlp", "transformer"])
def test_a_seed_gives_one_model_even_through_an_interruption(trainer, toy_file, tmp_path, monkeypatch, arch):
    command = "train", toy_file, "--from-scratch", "--arch", arch, "--epochs", 3, "--out"
    trainer(*command, "unbroken")
    trainer(*command, "other", "--seed", 1)
    train_epoch = TrainingLoop.train_epoch

    def interrupted(loop):
        if len(loop.history) == 2 and loop.recipe.epochs == 3:
            raise KeyboardInterrupt
        return train_epoch(loop)

    with monkeypatch.context() as patch:
        patch.setattr(TrainingLoop, "train_epoch", interrupted)
        trainer(*command, "resumed", fails=True)
    assert not (tmp_path / "resumed").exists()
    progress = trainer(*command, "resumed").stderr
    assert "Resuming after epoch 2" in progress
    assert "epoch 1/3" not in progress
    assert load("resumed").version == load("unbroken").version != load("other").version
    assert sorted(path.name for path in tmp_path.iterdir()) == ["other", "resumed", "unbroken"]


def test_training_stops_early_and_keeps_the_best_weights(trainer, toy_file, monkeypatch):
    losses, seen = iter([0.5, 0.3, 0.4, 0.4, 0.4]), []

    def scripted(loop, logits):
        seen.append(loop.network.hidden_bias.detach().clone())
        return next(losses)

    monkeypatch.setattr(TrainingLoop, "_validation_loss", scripted)
    assert (
        "Stopping early"
        in trainer("train", toy_file, "--from-scratch", "--arch", "mlp", "--epochs", 50, "--out", "model").stderr
    )
    assert [torch.equal(load("model").network.hidden_bias, bias) for bias in seen] == [False, True, False, False, False]


def test_nothing_is_overwritten_unasked_or_by_a_failed_run(trainer, toy_file, tmp_path, monkeypatch):
    command = "train", toy_file, "--from-scratch", "--arch", "mlp", "--out"
    trainer(*command, "model")
    first = load("model").version
    assert "--overwrite" in trainer(*command, "model", fails=True).stderr
    assert "not a sentiq model" in trainer(*command, ".", "--overwrite", fails=True).stderr
    assert "inside the model" in trainer(*command, "model/newer", fails=True).stderr
    with monkeypatch.context() as patch:
        patch.setattr(train, "write_page", lambda *_: (tmp_path / "absent").read_text())
        trainer(*command, "model", "--overwrite", "--seed", 1, fails=True)
    assert load("model").version == first
    trainer(*command, "model", "--overwrite", "--seed", 1)
    assert load("model").version != first


def test_two_processes_train_the_model_that_one_does(trainer, toy_file, tmp_path):
    # The last batch has a single row, so one process has no share of it.
    command = [
        "train",
        str(toy_file),
        "--from-scratch",
        "--arch",
        "mlp",
        "--epochs",
        "2",
        "--rows",
        "401",
        "--batch-size",
        "20",
        "--out",
    ]
    trainer(*command, "one")
    output = torchrun(*command, "two")
    assert output.count("epoch 2/2") == 1
    assert "in 2 processes" in output
    np.testing.assert_allclose(
        load("two").score(TEXTS).probabilities, load("one").score(TEXTS).probabilities, atol=2e-3
    )


def test_two_processes_train_the_transformer(trainer, toy_file):
    torchrun("train", str(toy_file), "--from-scratch", "--epochs", "2", "--batch-size", "16", "--out", "model")
    assert accuracy("model") > 0.95


def torchrun(*args):
    launch = (
        "torch.distributed.run",
        "--standalone",
        "--local-addr=127.0.0.1",
        "--nproc-per-node=2",
        "-m",
        "sentiq_trainer",
    )
    result = subprocess.run([sys.executable, "-m", *launch, *args], capture_output=True, text=True, timeout=300)
    assert result.returncode == 0, result.stderr
    return result.stderr


def test_a_teacher_alone_teaches_a_small_model(trainer, tiny_encoder, tmp_path):
    texts = toy.write(tmp_path / "a.csv", [[text] for text, _ in toy.reviews(600, seed=3)], ["text"])
    result = trainer(
        "train", "--from-scratch", "--arch", "mlp", "--teacher", tiny_encoder, "--unlabelled", texts, "--out", "model"
    )
    assert accuracy("model") > 0.95
    assert "agreement with the teacher" in result.stdout
    assert "model-labelled" in (tmp_path / "model/README.md").read_text()


def test_held_out_texts_do_not_return_among_the_teachers(trainer, tiny_mlp, toy_file, tmp_path):
    texts = toy.write(tmp_path / "a.csv", [*toy.reviews(600), ("a great new text", "")])
    result = trainer(
        "train", toy_file, "--from-scratch", "--arch", "mlp", "--teacher", tiny_mlp, "--unlabelled", texts, "--out", "m"
    )
    assert "The teacher labels 1 rows" in result.stderr


def test_a_class_that_is_seldom_found_is_pointed_out(trainer, tmp_path):
    rows = [(text, "postive" if at % 10 == 0 else label) for at, (text, label) in enumerate(FRESH)]
    result = trainer("train", toy.write(tmp_path / "a.csv", rows), "--from-scratch", "--arch", "mlp", "--out", "model")
    assert re.match(r"Macro-F1 [^\n]* found (none|only 1) of the \d+ reviews labelled postive", result.stdout)
    assert "merge it into another with --label-map" in result.stdout


def test_only_a_given_language_is_saved_with_an_encoder(trainer, toy_file, tiny_base, tiny_encoder, tiny_mlp):
    assert (load(tiny_encoder).language, load(tiny_mlp).language) == (None, "en")
    command = "train", toy_file, "--arch", "encoder", "--base", tiny_base, "--rows", 50, "--out", "model", "--language"
    assert "epoch" not in trainer(*command, "klingon", fails=True).stderr
    trainer(*command, "fr")
    assert load("model").language == "fr"


def test_calibration_undoes_a_known_distortion():
    torch.manual_seed(0)
    honest = torch.randn(20_000, 3) * 2
    truth = torch.multinomial(honest.softmax(dim=1), 1)[:, 0]
    scales, bias, _ = calibrate((honest * 4 + torch.tensor([4.0, 0, -4]))[None], truth, torch.ones(len(truth)))
    assert scales == pytest.approx([0.25], rel=0.05)
    assert bias == pytest.approx([-1, 0, 1], abs=0.1)


@pytest.mark.parametrize(("shares", "least_gain"), [([0.3, 0.05, 0.65], 0.04), ([0.5, 0.5], -0.005)])
def test_the_default_calibration_finds_a_rare_class_and_costs_equal_ones_nothing(shares, least_gain):
    torch.manual_seed(0)
    places, shares = torch.linspace(-1.3, 1.3, len(shares)), torch.tensor(shares)
    truth = torch.multinomial(shares, 20_000, replacement=True)
    honest = shares.log() - (places[truth, None] + torch.randn(len(truth), 1) - places) ** 2 / 2
    (scale,), bias, _ = calibrate_for_macro_f1(honest[None, :500], truth[:500], torch.ones(500))
    confidence, answers = (honest * scale + torch.tensor(bias)).softmax(dim=1).max(dim=1)

    def f1(answers):
        counts = (np.bincount(each, minlength=len(shares)) for each in (truth[answers == truth], truth, answers))
        return macro_f1(*counts)

    assert f1(answers) > f1(honest.argmax(dim=1)) + least_gain
    assert (answers == truth)[confidence >= 0.9].float().mean() > 0.9


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        ([("good", "pos"), ("fine", "pos")], [], "two classes"),
        ([("good", "pos"), ("bad", "neg")], [], "too few"),
        ([], [], "a.csv"),
        ([(f"text {at}", f"user {at}") for at in range(99)], [], "--label-column"),
        (FRESH, ["--gpu", "63"], "no CUDA device 63"),
        (FRESH, ["--language", "klingon"], "--language"),
        (FRESH, ["--split", "80/20"], "three whole percentages"),
        (FRESH, ["--teacher", "mlp"], "--unlabelled"),
        (FRESH, ["--learning-rate", "1e38"], "--learning-rate"),
        (FRESH, ["--label-map", "postive=good"], "names 'postive'"),
        (FRESH, ["--label-map", "pos=good", "--label-map", "Positive=fine"], "'Positive' is given twice"),
        (FRESH, ["--label-map", "pos=good;neg=bad"], "LABEL=CLASS"),
        (FRESH, ["--ratings", "stars"], "--ratings has no effect"),
        (FRESH, ["--top-rating", "5"], "--top-rating has no effect"),
        (FRESH, ["--freeze", "0"], "needs --arch encoder"),
        (FRESH, ["--base", "mlp"], "leave out --base"),
        (FRESH, ["--arch", "encoder"], "leave out --from-scratch"),
        (FRESH, ["--arch", "transformer", "--preset", "reference", "--max-tokens", "1001"], "1000 positions"),
        (FRESH, ["--teacher", "mlp", "--unlabelled", "a.csv"], "nothing to label"),
        ([*FRESH, ("so-so", "mixed")], ["--teacher", "mlp", "--unlabelled", "a.csv"], "not the teacher's"),
        (FRESH, ["--out", "a.csv/model"], "another --out"),
    ],
)
def test_bad_input_names_its_remedy_and_leaves_nothing(trainer, tmp_path, rows, options, message):
    path = toy.write(tmp_path / "a.csv", rows)
    assert (
        message
        in trainer("train", path, "--from-scratch", "--arch", "mlp", "--out", "model", *options, fails=True).stderr
    )
    assert list(tmp_path.iterdir()) == [path]


def test_the_report_stands_alone_and_keeps_text_as_text(trainer, tmp_path):
    rows = [(f"<script>alert(1)</script> {text}", f"<img src=x> ${label}_$") for text, label in FRESH]
    trainer("train", toy.write(tmp_path / "<b>.csv", rows), "--from-scratch", "--arch", "mlp", "--out", "model")
    page, card = ((tmp_path / "model" / name).read_text() for name in ("report.html", "README.md"))
    assert "&lt;img src=x&gt;" in page
    assert page.count('src="data:image/svg+xml') == page.count("<img") == 4
    assert not any(mark in page + card for mark in ("<script", "<img src=x", "<b>.csv", "http://", "https://"))
    assert "alert" not in page + card
    assert json.loads((tmp_path / "model/config.json").read_text())["baseline"]["unknown_share"] == 0


@pytest.mark.gpu
@pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no CUDA device")
@pytest.mark.parametrize("arch", ["mlp", "transformer"])
@pytest.mark.parametrize("start", [[], ["--epochs", 2], ["--from-scratch"]])
def test_a_model_trained_on_a_gpu_works_on_the_cpu(trainer, toy_file, arch, start):
    trainer("train", toy_file, *start, "--arch", arch, "--gpu", 0, "--out", "model")
    assert accuracy("model") > 0.95
