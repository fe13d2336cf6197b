"""Rebuilds the shipped topic model: python -m sentiq_trainer.shipped.topics DATA_FOLDER"""

import logging
from pathlib import Path
from typing import cast

import click
import torch

from sentiq_classifier.loading import load_with_topics
from sentiq_classifier.models.transformer import Transformer
from sentiq_classifier.storage.folder import SHIPPED, read_config, read_network, version
from sentiq_classifier.topics.folder import BASE, FOLDER, read_vectors, write_topic_model
from sentiq_trainer.shipped.teacher.knowledge import Knowledge
from sentiq_trainer.shipped.topics.build import build
from sentiq_trainer.shipped.topics.card import OWN_TOPICS, write_card
from sentiq_trainer.shipped.topics.compress import compress
from sentiq_trainer.shipped.topics.data import read_examples


@click.command()
@click.argument("data", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option(
    "--work",
    type=click.Path(path_type=Path),
    default="build/models",
    help="The work folder of `make models`, with new subword vectors. Without it, the shipped vectors are kept.",
)
def main(data: Path, work: Path) -> None:
    """Train the topic model on the CPU, replace the shipped one, and measure it for its card."""
    logging.basicConfig(level=logging.INFO, format="%(message)s")
    knowledge, folder = Knowledge.read(work), SHIPPED / BASE
    vectors, examples = compress(knowledge.vectors) if knowledge else read_vectors(), read_examples(data)
    base = cast(Transformer, read_network(folder, read_config(folder)))
    if len(vectors) != len(base.words):
        raise click.UsageError("The subword vectors belong to another model. Give --work from its `make models`.")
    write_topic_model(FOLDER, build(examples, vectors, base, version(folder)))
    write_card(FOLDER, load_with_topics(OWN_TOPICS, torch.device("cpu"))[0], examples)


if __name__ == "__main__":
    main()
