"""Fits the shipped models' last few numbers on sources that the models never saw. Each source counts the same."""

from typing import NamedTuple

import numpy as np
import torch
from msgspec.structs import replace
from numpy.typing import NDArray
from torch.nn import functional

from sentiq_classifier.backends.cpu_mlp import FusedMlp
from sentiq_classifier.backends.cpu_transformer import FusedTransformer
from sentiq_classifier.backends.select import fastest_runner
from sentiq_classifier.config import MULTILINGUAL, ModelConfig
from sentiq_classifier.labels import POLES, narrow
from sentiq_classifier.models.mlp import Mlp
from sentiq_classifier.models.transformer import Transformer
from sentiq_classifier.scorer import NEUTRAL, SENTIMENTS, Scores
from sentiq_trainer.evaluation.metrics import drift_baseline
from sentiq_trainer.shipped.data.examples import Dataset, class_weights
from sentiq_trainer.shipped.data.sources import SOURCES

ROWS_PER_SOURCE = 2_500
NEUTRAL_SHARE = 0.35  # the probabilities assume this share of neutral reviews; with less, few would get that label
SKIPPED_SHARE = 0.4  # of reviews: those that the MLP is surest of get no attention
# The promises of `decided`, with a margin for sources that are harder than ours.
DECIDED_ACCURACY, NEUTRAL_DECIDED_AS_POLAR = 0.92, 0.17


class LeftOut(NamedTuple):
    texts: list[str]
    truth: NDArray[np.int64]
    sources: NDArray[np.int64]
    weights: NDArray[np.float64]

    @staticmethod
    def sample(dataset: Dataset) -> "LeftOut":
        corpus, rows, random = dataset.corpus, dataset.calibration_rows(), np.random.default_rng(0)
        by_source = (rows[corpus.sources[rows] == source] for source in np.unique(corpus.sources[rows]))
        rows = np.concatenate([random.permutation(each)[:ROWS_PER_SOURCE] for each in by_source])
        sources = corpus.sources[rows]
        weights = class_weights(corpus, NEUTRAL_SHARE)[rows] / np.bincount(sources)[sources]
        return LeftOut(corpus.texts[rows], corpus.classes[rows], sources, weights / weights.sum())


class Affine(NamedTuple):
    weight: torch.Tensor  # [classes, classes]
    bias: torch.Tensor

    def __call__(self, logits: torch.Tensor) -> torch.Tensor:
        return functional.linear(logits, self.weight, self.bias)


class Calibration(NamedTuple):
    """An affine map of each model's logits. One temperature is not enough, because neutral needs a scale of its own."""

    mlp: Affine
    transformer: Affine
    mlp_weight: float  # in the Transformer's blend
    skip_margin: float

    @torch.no_grad()
    def fold_into(self, model: Transformer) -> None:
        assert model.mlp
        for layer, mapping in ((model.mlp.output, self.mlp), (model.head, self.transformer)):
            layer.weight.copy_(mapping.weight @ layer.weight)
            layer.bias.copy_(mapping(layer.bias))
        linear_path = model.mlp.ngram_table[:, -len(SENTIMENTS) :]
        linear_path.copy_(linear_path @ self.mlp.weight.T)
        model.config, model.blend[1] = replace(model.config, skip_margin=self.skip_margin), self.mlp_weight


@torch.no_grad()
def fit_calibration(model: Transformer, rows: LeftOut) -> Calibration:
    assert model.mlp
    encoded = model.eval().encode(rows.texts)
    assert encoded.inputs.bags
    own, mlp = FusedTransformer(model)(encoded), FusedMlp(model.mlp)(encoded.inputs.bags)
    mlp_mapping, _ = _fit_affine(mlp, torch.zeros_like(mlp), rows)
    mlp = mlp_mapping(mlp)
    margins = -mlp.topk(2).values.diff()[:, 0]
    return Calibration(mlp_mapping, *_fit_affine(own, mlp, rows), round(float(margins.quantile(1 - SKIPPED_SHARE)), 3))


def _fit_affine(logits: torch.Tensor, others: torch.Tensor, rows: LeftOut) -> tuple[Affine, float]:
    """The best softmax(affine(logits) + weight * others). The neutral logit never moves the balance of the poles."""
    to_axes = torch.tensor([[-0.5, 0, 0.5], [-0.5, 1, -0.5]])  # polarity, and neutrality
    from_axes = torch.tensor([[-1.0, 0], [0, 1], [1, 0]])
    mixing, bias, weight = (each.requires_grad_() for each in (torch.eye(2), torch.zeros(3), torch.zeros(())))
    truth, weights = torch.from_numpy(rows.truth), torch.from_numpy(rows.weights).float()
    optimizer = torch.optim.LBFGS([mixing, bias, weight], max_iter=100, line_search_fn="strong_wolfe")

    def affine() -> Affine:
        return Affine(from_axes @ mixing.tril() @ to_axes, bias.clone())

    def step() -> torch.Tensor:
        optimizer.zero_grad()
        loss = functional.cross_entropy(affine()(logits) + weight * others, truth, reduction="none") @ weights
        loss.backward()
        return loss

    optimizer.step(step)
    return affine(), float(weight)


def make_config(model: Mlp | Transformer, rows: LeftOut) -> ModelConfig:
    """With the lowest threshold that keeps the promises of `decided`, and the baselines for drift."""
    config = ModelConfig(labels=SENTIMENTS, language=MULTILINGUAL, network=model.config, unreadable_label=NEUTRAL)
    scores = fastest_runner(model, config, "", torch.device("cpu")).score(rows.texts)
    threshold = next(step / 100 for step in range(50, 101) if _keeps_promises(scores, step / 100, rows))
    config = replace(config, decided_confidence=threshold)
    scorer = fastest_runner(model, config, "", torch.device("cpu"))
    baseline, polar = (drift_baseline(each.score(rows.texts)) for each in (scorer, narrow(scorer, POLES)))
    return replace(config, baseline=baseline, polar_baseline=polar)


def _keeps_promises(scores: Scores, threshold: float, rows: LeftOut) -> bool:
    decided, weights = scores.certainty >= threshold, 1 / np.bincount(rows.sources)[rows.sources]
    english = np.array([source.language == "en" for source in SOURCES])[rows.sources]
    wrong, neutral = decided & (scores.classes != rows.truth), english & (rows.truth == SENTIMENTS.index(NEUTRAL))
    return bool(
        weights @ wrong <= (1 - DECIDED_ACCURACY) * (weights @ decided)
        and np.mean([wrong[neutral & (rows.sources == each)].mean() for each in np.unique(rows.sources[neutral])])
        <= NEUTRAL_DECIDED_AS_POLAR
    )
