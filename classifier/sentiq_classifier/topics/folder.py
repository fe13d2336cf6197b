"""Reading and writing the shipped topic model."""

from pathlib import Path
from typing import NamedTuple

import msgspec
import torch
from safetensors.torch import load_file, save

from sentiq_classifier.models.transformer import Transformer
from sentiq_classifier.models.weights import WEIGHTS
from sentiq_classifier.storage.folder import CONFIG, SHIPPED
from sentiq_classifier.storage.integrity import check_files, checksum
from sentiq_classifier.topics.network import TopicNetwork
from sentiq_classifier.topics.vectors import SubwordVectors

BASE = "transformer"  # the shipped model whose tokens and states the topic network reads
FOLDER, VECTORS = SHIPPED / "topics", "vectors.safetensors"


class TopicConfig(msgspec.Struct, frozen=True):
    names: tuple[str, ...]
    base_version: str
    checksums: dict[str, str] = {}


class TopicModel(NamedTuple):
    config: TopicConfig
    network: TopicNetwork
    vectors: SubwordVectors
    base: Transformer

    def subword_inputs(self, ids: torch.Tensor, vectors: torch.Tensor) -> torch.Tensor:
        """What the network's projection reads of these subwords."""
        return torch.cat([vectors, self.base.embedding.weight.detach()[ids]], dim=1)


def new_topic_model(config: TopicConfig, vectors: SubwordVectors, base: Transformer) -> TopicModel:
    network = TopicNetwork(base.tokenizer, vectors.size + base.config.width, len(config.names))
    return TopicModel(config, network, vectors, base)


def read_topic_model(base: Transformer, folder: Path = FOLDER) -> TopicModel:
    """Raises ValueError if the folder is damaged."""
    config = msgspec.json.decode((folder / CONFIG).read_bytes(), type=TopicConfig)
    check_files(folder, config.checksums)
    model = new_topic_model(config, read_vectors(folder), base)
    model.network.load_state_dict(load_file(folder / WEIGHTS))
    return model


def read_vectors(folder: Path = FOLDER) -> SubwordVectors:
    return SubwordVectors.from_tensors(load_file(folder / VECTORS))


def write_topic_model(folder: Path, model: TopicModel) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    (folder / VECTORS).write_bytes(save(model.vectors.to_tensors()))
    (folder / WEIGHTS).write_bytes(save({name: value.half() for name, value in model.network.state_dict().items()}))
    checksums = {name: checksum(folder / name) for name in (VECTORS, WEIGHTS)}
    config = msgspec.structs.replace(model.config, checksums=checksums)
    (folder / CONFIG).write_bytes(msgspec.json.format(msgspec.json.encode(config)) + b"\n")
