"""From a model's name or folder to a warm scorer."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import cast

import torch
from safetensors import SafetensorError

from sentiq_classifier.backends.select import fastest_runner
from sentiq_classifier.cascade import STAGES, Cascade
from sentiq_classifier.config import CascadeConfig, EncoderConfig, ModelConfig
from sentiq_classifier.device import require_device
from sentiq_classifier.errors import ModelError
from sentiq_classifier.labels import narrow
from sentiq_classifier.models.encoder import Encoder
from sentiq_classifier.models.network import PROBE
from sentiq_classifier.models.transformer import Transformer
from sentiq_classifier.scorer import Scorer
from sentiq_classifier.storage.folder import CONFIG, SHIPPED, SHIPPED_NAMES, locate, read_config, read_network, version
from sentiq_classifier.topics.borrowed import BorrowedTopics
from sentiq_classifier.topics.finder import FusedTopicFinder
from sentiq_classifier.topics.folder import BASE, read_topic_model
from sentiq_classifier.topics.topic_file import read_topic_file

log = logging.getLogger(__name__)


def load_scorer(
    model: str | PathLike[str], device: str, labels: Sequence[str] | None, topics: bool | str | PathLike[str]
) -> Scorer:
    target = require_device(device)
    if model in SHIPPED_NAMES and Path(model, CONFIG).is_file():
        log.warning("%s is the shipped model. For the folder of that name, write ./%s.", model, model)
    if topics is False:
        scorer = _load_model(model, target)
    else:
        own_topics = {} if topics is True else read_topic_file(Path(topics))
        with explain_damage(BASE):
            scorer, suffix = load_with_topics(own_topics, target if model == BASE else torch.device("cpu"))
        if model != BASE:
            scorer = BorrowedTopics(_load_model(model, target), scorer, suffix)
    folder = locate(model)
    return narrow(scorer, labels, read_config(folder).polar_baseline if folder else None)


@contextmanager
def explain_damage(model: str | PathLike[str]) -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError, KeyError, RuntimeError, SafetensorError) as error:
        raise ModelError(f"Cannot load the model {model}: {error}\nIf its folder is damaged, copy it anew.") from error


def _load_model(model: str | PathLike[str], device: torch.device) -> Scorer:
    with explain_damage(model):
        if folder := locate(model):
            return _load_folder(folder, device)
    encoder = Encoder(str(model))
    return fastest_runner(encoder, foreign_config(encoder), f"encoder-{encoder.fingerprint()[:12]}", device)


def load_with_topics(own_topics: dict[str, list[str]], device: torch.device) -> tuple[Scorer, str]:
    """The default model with topics, and what they add to a model's version."""
    folder = SHIPPED / BASE
    network = cast(Transformer, read_network(folder, config := read_config(folder)))
    finder = FusedTopicFinder(read_topic_model(network), own_topics)
    runner = fastest_runner(network, config, version(folder) + (suffix := f"+{finder.version}"), device)
    runner.topic_finder = finder
    runner.score(PROBE)  # warms the finder up
    return runner, suffix


def foreign_config(encoder: Encoder) -> ModelConfig:
    return ModelConfig(labels=encoder.labels, language=None, network=EncoderConfig())


def _load_folder(folder: Path, device: torch.device) -> Scorer:
    config, name = read_config(folder), version(folder)
    if isinstance(config.network, CascadeConfig):
        cheap, expensive = (_load_folder(folder / stage, device) for stage in STAGES)
        return Cascade(cheap, expensive, config, config.network, name)
    return fastest_runner(read_network(folder, config), config, name, device)
