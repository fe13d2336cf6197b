"""Chooses what training starts from: a base model, or nothing but a tokeniser."""

import logging
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from sentiq_classifier.config import MULTILINGUAL, MlpConfig, ModelConfig, TransformerConfig
from sentiq_classifier.errors import ModelError
from sentiq_classifier.loading import explain_damage
from sentiq_classifier.models.mlp import Mlp
from sentiq_classifier.models.transformer import Transformer
from sentiq_classifier.scorer import is_unreadable
from sentiq_classifier.storage.folder import locate, read_config, read_network, version
from sentiq_classifier.text.subwords import SubwordTokenizer
from sentiq_trainer.data.corpus import Corpus
from sentiq_trainer.settings import Settings
from sentiq_trainer.training.adaptation.classes import class_mapping

log = logging.getLogger(__name__)

_SAMPLE_BYTES = 1 << 20
_MOST_UNREADABLE = 0.2  # past this share of texts, the base loses more on them than it gains on the others
_MOST_CLASSES = 100  # each class adds 3 MB to the base's table
# Thai, Lao, Burmese, Khmer, Japanese and Chinese put no spaces between words.
_UNSPACED = re.compile("[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff]")


@dataclass(frozen=True)
class BaseModel:
    """A shipped model, or one that started from it. Training copies it and leaves it unchanged."""

    folder: Path
    version: str
    config: ModelConfig
    mlp: Mlp
    transformer: Transformer | None
    subwords: list[str]  # the first rows of the MLP's table are theirs, in this order

    def knows(self, labels: Sequence[str]) -> bool:
        """Whether any of these classes is like one of its own."""
        return bool(class_mapping(labels, self.config.labels).any())


def choose_base(corpus: Corpus, settings: Settings) -> BaseModel | None:
    if settings.from_scratch or settings.arch == "encoder" or settings.preset == "reference":
        return None
    base = load_base(settings.base_name, settings.arch)
    encoded = base.mlp.encode(_sample(corpus))
    if (share := is_unreadable(encoded.words, encoded.unknown).mean()) > _MOST_UNREADABLE:
        log.info(f"{base.version} cannot read the script of {share:.0%} of the texts, so training starts from nothing.")
        return None
    if len(corpus.labels) > _MOST_CLASSES:
        log.info(f"With more than {_MOST_CLASSES} classes, training starts from nothing, to keep the model small.")
        return None
    log.info(f"Training starts from {base.version}.")
    if settings.language:
        log.info("Its tokeniser reads many languages, so --language is not used.")
    return base


def load_base(name: str, arch: str) -> BaseModel:
    with explain_damage(name):
        folder = locate(name)
        config = read_config(folder) if folder else None
        small = config and isinstance(config.network, MlpConfig | TransformerConfig)
        if not (folder and config and small and config.language == MULTILINGUAL):
            raise ModelError(
                f"--arch {arch} cannot start from {name}. Give --base a shipped model, or a model that started from "
                "one. To fine-tune a Hugging Face model, add --arch encoder."
            )
        network = read_network(folder, config).eval().requires_grad_(False)
    transformer = network if isinstance(network, Transformer) else None
    if arch == "transformer" and not transformer:
        raise ModelError(f"{name} is an MLP, so a Transformer cannot start from it. Add --arch mlp, or change --base.")
    mlp = transformer.mlp if transformer else network
    assert isinstance(mlp, Mlp)
    assert isinstance(mlp.tokenizer, SubwordTokenizer)
    return BaseModel(folder, version(folder), config, mlp, transformer, mlp.tokenizer.subwords)


def choose_language(corpus: Corpus, settings: Settings) -> str:
    """The spaCy tokeniser for a model that starts from nothing. That of Chinese cuts any script into characters."""
    if settings.language:
        return settings.language
    texts = _sample(corpus)
    if sum(2 * len(_UNSPACED.findall(text)) > len(text) for text in texts) < len(texts) / 3:
        return "en"
    log.info("The texts have no spaces between words, so they are cut into characters, as with --language zh.")
    return "zh"


def _sample(corpus: Corpus) -> list[str]:
    return corpus.texts[corpus.texts.sample(np.arange(len(corpus.texts)), _SAMPLE_BYTES)]
