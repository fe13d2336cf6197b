"""The two reference designs, against their arithmetic written out, and against the faults of their first version."""

import math
from collections import Counter

import numpy as np
import pytest
import torch
from torchtext.vocab import Vocab

from sentiq_classifier import load
from sentiq_classifier.backends.runner import Runner
from sentiq_trainer.data.corpus import read_corpus
from sentiq_trainer.data.split import Split
from sentiq_trainer.settings import ReadOptions, Settings
from sentiq_trainer.training.batches import shuffled_batches
from sentiq_trainer.training.examples import prepare
from sentiq_trainer.training.fit import fit
from sentiq_trainer.training.loop import TrainingLoop
from sentiq_trainer.training.processes import ProcessGroup
from sentiq_trainer.training.recipes.mlp import reference_mlp_recipe
from sentiq_trainer.training.recipes.transformer import reference_transformer_recipe
from tests import toy


@pytest.fixture(scope="module")
def examples(toy_file):
    return prepare(read_corpus([toy_file], ReadOptions()), Settings(preset="reference"))


@pytest.fixture
def recipe(examples):
    torch.manual_seed(0)
    return reference_transformer_recipe(examples, Settings(), ProcessGroup())


@pytest.fixture
def model(recipe):
    return recipe.network.eval()


def logits(model, *texts):
    return model(model.encode(texts))


def test_the_transformer_is_as_specified(recipe, model):
    words = len(model.words)
    assert [tuple(value.shape) for value in model.parameters()] == [
        *[(words, 512), (1536, 512), (1536,), (128, 512), (128,), (512, 128), (512,)],
        *[(512,), (512,), (2, 512), (2,)],  # one LayerNorm, and no output projection
    ]
    assert (model.positions.shape, model.blocks[0].dropout.p) == ((1000, 512), 0.2)
    optimizer = recipe.optimizer
    assert (type(optimizer), optimizer.defaults["lr"], optimizer.defaults["momentum"]) == (torch.optim.SGD, 0.01, 0)
    assert (recipe.batch_size, recipe.epochs, recipe.schedule(0.7), recipe.clip) == (64, 5, 1, None)


def test_the_vocabulary_equals_torchtexts(tmp_path):
    rows = toy.reviews(40) + [(f"Don't, café {'rare' if at < 4 else 'word'} {at}", "positive") for at in range(12)]
    examples = prepare(read_corpus([toy.write(tmp_path / "a.csv", rows)], ReadOptions()), Settings(preset="reference"))
    model = reference_transformer_recipe(examples, Settings(), ProcessGroup()).network
    counts = Counter(
        word for text in examples.corpus.texts[examples.split.train] for word in model.tokenizer.spell(text)
    )
    oracle = Vocab(counts, min_freq=5)
    assert model.words == oracle.itos
    assert model.encode(["don't rare café"]).inputs.ids.tolist() == [
        oracle[word] for word in ("do", "n't", "rare", "café")
    ]
    assert oracle["rare"] == 0


@torch.no_grad()
def test_the_transformer_equals_attention_written_out(model):
    text, block = "this film was really great !", model.blocks[0]
    ids = [model.words.index(word) for word in text.split()]
    waves = [[(math.sin, math.cos)[i % 2](at / 10_000 ** (i // 2 * 2 / 512)) for i in range(512)] for at in range(6)]
    x = model.embedding.weight[ids] + torch.tensor(waves)
    queries, keys, values = (part.split(64, dim=1) for part in block.attend(x).split(512, dim=1))
    heads = [(q @ k.T / 8).softmax(dim=1) @ v for q, k, v in zip(queries, keys, values, strict=True)]
    x = block.norm(x + torch.cat(heads, dim=1))
    x = block.norm(x + block.narrow(block.widen(x).relu()))
    torch.testing.assert_close(logits(model, text, "a " * 40)[0], model.head(x.mean(dim=0)), atol=1e-5, rtol=0)


def test_the_loss_counts_class_1_although_1_is_the_padding_index(recipe):
    assert recipe.loss(torch.zeros(2, 2), torch.eye(2)).tolist() == pytest.approx([math.log(2)] * 2)


def test_padding_stays_out_of_the_mean(model):
    torch.testing.assert_close(logits(model, "great film", "the " * 300)[0], logits(model, "great film")[0])


def test_a_batch_of_one_trains(examples):
    recipe = reference_transformer_recipe(
        examples, Settings(batch_size=len(examples.split.train) - 1, epochs=1), ProcessGroup()
    )
    assert math.isfinite(TrainingLoop(recipe, examples, ProcessGroup(), 0).fit()[0].loss)


def test_a_batch_without_a_token_trains(model):
    logits(model, "<br />", "\u200b").sum().backward()
    assert not model.embedding.weight.grad.any()


def test_a_review_over_1000_tokens_keeps_its_ending(model):
    encoded = model.encode(["the " * 3000 + "great"])
    assert (encoded.tokens[0], encoded.truncated[0], model.words[encoded.inputs.ids[-1]]) == (1000, True, "great")
    assert model(encoded).isfinite().all()


def test_cleaning_keeps_words_apart_and_digits_and_accents_in(model):
    assert model.tokenizer.spell("Naïve.Dull<br />2/10") == ["naïve", ".", "dull", "2", "/", "10"]


def test_rows_sorted_by_label_are_shuffled():
    labels = np.repeat([0, 1], 320)
    batches = shuffled_batches(np.arange(640), 64, np.random.default_rng(0), None)
    assert all(0.25 < labels[batch].mean() < 0.75 for batch in batches)


def test_the_transformer_learns_through_the_command(trainer, toy_file):
    result = trainer("train", toy_file, "--preset", "reference", "--batch-size", 8, "--out", "model")
    assert result.stderr.count("validation loss") >= 5
    assert "  correct, " in result.stderr
    assert load("model").score(["a great film", "an awful film"]).classes.tolist() == [1, 0]


def test_the_mlps_step_is_the_closed_form_gradient(examples):
    recipe = reference_mlp_recipe(examples, Settings(epochs=1, learning_rate=1.0), ProcessGroup())
    model, rows = recipe.network, examples.split.train
    bags = model.encode(examples.corpus.texts[rows]).inputs
    x, y = np.zeros((len(rows), len(model.vocabulary))), examples.targets[rows, 1:]
    x[np.repeat(np.arange(len(rows)), np.diff(bags.offsets)), bags.rows] = 1

    def weights():
        parts = model.ngram_table[:, 1:], model.hidden_bias, model.output.weight.T, model.output.bias
        return [part.detach().numpy().copy() for part in parts]

    w1, b1, w2, b2 = before = weights()
    assert w1.std() == pytest.approx(len(w1) ** -0.5, rel=0.05)
    hidden = 1 / (1 + np.exp(-(x @ w1 + b1)))
    output = 1 / (1 + np.exp(-(hidden @ w2 + b2)))
    outer = (output - y) * output * (1 - output) / len(rows)
    inner = outer @ w2.T * hidden * (1 - hidden)
    (epoch,) = TrainingLoop(recipe, examples, ProcessGroup(), 0).fit()
    assert epoch.loss == pytest.approx(((output - y) ** 2).mean() / 2, rel=1e-5)
    for old, new, gradient in zip(
        before, weights(), (x.T @ inner, inner.sum(0), hidden.T @ outer, outer.sum(0)), strict=True
    ):
        np.testing.assert_allclose(old - new, gradient, atol=2e-7)


def test_the_mlp_learns_xor(tmp_path, monkeypatch):
    """With just the two words as inputs, so that no bigram gives the answer away."""
    from sentiq_classifier.text.ngrams import ngram_keys
    from sentiq_trainer.training.recipes import mlp

    rows = [("none", 0), ("left", 1), ("right", 1), ("left right", 0)]
    monkeypatch.setattr(
        mlp, "choose_ngrams", lambda _, words, most: ngram_keys(words.tokenize(["left right"]))[:, 0].copy()
    )
    settings, everything = Settings("mlp", "reference", epochs=1500, learning_rate=8.0), np.arange(4)
    corpus = read_corpus([toy.write(tmp_path / "xor.csv", rows)], ReadOptions())
    fitted = fit(prepare(corpus, settings, split=Split(everything, everything, everything)), settings, ProcessGroup())
    positive = Runner(fitted.network, fitted.config).score([text for text, _ in rows]).probabilities[:, 1]
    assert positive[[1, 2]].min() >= 0.9
    assert positive[[0, 3]].max() <= 0.1


@torch.no_grad()
def test_the_mlp_decides_on_its_own_output_and_saves_its_plots(tmp_path, trainer, toy_file):
    with torch.enable_grad():
        result = trainer(
            "train", toy_file, "--arch", "mlp", "--preset", "reference", "--epochs", 80, "--pdf", "--out", "m"
        )
    scorer, texts = load("m"), ["great superb lovely", "awful worst boring", "great awful"]
    output = logits(scorer.network, *texts)[:, 1].sigmoid().numpy()
    np.testing.assert_allclose(scorer.score(texts).probabilities[:, 1], output, atol=1e-6)
    assert scorer.score(texts).decided.tolist() == [True, True, False]
    assert "Accuracy" in result.stdout
    assert all((tmp_path / f"m/plots/{name}.pdf").read_bytes().startswith(b"%PDF") for name in ("loss", "boundary"))
