"""Adapts the base model's Transformer. Only its head changes, so it costs the same to run."""

import numpy as np
import torch
from msgspec.structs import replace

from sentiq_classifier.models.mlp import Mlp
from sentiq_classifier.models.transformer import Transformer
from sentiq_trainer.data.texts import CHUNK
from sentiq_trainer.training.adaptation.classes import class_mapping
from sentiq_trainer.training.adaptation.features import DenseGroup
from sentiq_trainer.training.adaptation.regression import Regression
from sentiq_trainer.training.adaptation.sample import Sample
from sentiq_trainer.training.base import BaseModel
from sentiq_trainer.training.calibration import Calibration

LOGITS, STATES = 0.5, 0.4  # the prior of each group of features: the variance that it adds to a logit


@torch.no_grad()
def adapt_transformer(
    mlp: Mlp, base: BaseModel, sample: Sample, max_tokens: int | None
) -> tuple[Transformer, torch.Tensor]:
    """The model, with `mlp` inside but not yet blended in, and the sample's held-out logits."""
    old, device = base.transformer, sample.targets.device
    assert old
    config = replace(
        old.config,
        evidence=mlp.config,
        evidence_classes=old.config.evidence_classes or len(base.config.labels),
        skip_margin=None,
        max_tokens=max_tokens or old.config.max_tokens,
    )
    # A head that passes the states through makes the network return their gated mean.
    model = Transformer(config, old.tokenizer, old.words, np.empty(0, np.uint32), config.width)
    model.mlp, model.ngram_evidence = mlp, torch.zeros(len(mlp.vocabulary), old.ngram_evidence.shape[1])
    model.ngram_evidence[: len(old.ngram_evidence)] = old.ngram_evidence
    body = {name: value for name, value in old.state_dict().items() if not name.startswith(("mlp.", "head.", "blend"))}
    identity = {"head.weight": torch.eye(config.width), "head.bias": torch.zeros(config.width)}
    model.load_state_dict(body | identity, strict=False)
    model.to(device).eval()
    states = torch.cat(
        [_without_mlp(model, sample.texts[at : at + CHUNK]) for at in range(0, len(sample.texts), CHUNK)]
    )

    logits, mapping = old.head(states.cpu()), class_mapping(sample.labels, base.config.labels)
    dense = [DenseGroup(logits.to(device), LOGITS), DenseGroup(states, STATES, least_total=2)]
    solution = Regression(sample, (logits @ mapping).to(device), dense).fit()
    from_logits, from_states = solution.dense[0] + mapping, solution.dense[1]
    model.head = torch.nn.Linear(config.width, len(sample.labels), device=device)
    model.head.weight.copy_((old.head.weight.T @ from_logits + from_states).T)
    model.head.bias.copy_(old.head.bias @ from_logits + solution.bias)
    return model, solution.logits


def _without_mlp(model: Transformer, texts: list[str]) -> torch.Tensor:
    encoded = model.encode(texts)
    encoded.inputs = encoded.inputs._replace(bags=None)
    logits: torch.Tensor = model(encoded)
    return logits


@torch.no_grad()
def blend_in_mlp(
    model: Transformer, calibration: Calibration, logits: torch.Tensor, mlp_logits: torch.Tensor
) -> torch.Tensor:
    """Puts the calibration into the weights. Returns what the model then makes of the two sets of logits."""
    (own, of_mlp), bias = calibration.scales, torch.tensor(calibration.bias)
    model.head.weight *= own
    model.head.bias.mul_(own).add_(bias.to(model.device))
    model.blend[1] = of_mlp
    return own * logits + of_mlp * mlp_logits + bias


def skip_margin(base: BaseModel, sample: Sample, mlp_logits: torch.Tensor) -> float | None:
    """The margin at which the new model skips attention for as many of these texts as the base does."""
    if not base.transformer or base.transformer.config.skip_margin is None:
        return None
    share = base.transformer.skips(base.mlp(base.mlp.encode(sample.texts))).float().mean()
    margins = -mlp_logits.topk(2).values.diff()[:, 0]
    return max(round(float(margins.quantile(1 - share)), 3), 0.001)
