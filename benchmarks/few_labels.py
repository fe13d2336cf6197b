"""`trainer train` on 300 and 3,000 labelled rows, beside the usual choices: python -m benchmarks.few_labels"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import click
import joblib
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from sklearn.metrics import f1_score

from benchmarks import few_labels_peers as peers
from sentiq_classifier import load
from sentiq_classifier.scorer import SENTIMENTS, Scorer
from sentiq_trainer.data.texts import text_keys
from sentiq_trainer.shipped.data.sources import LEFT_OUT, read_source
from sentiq_trainer.shipped.measure import read_test_rows

# The trainer's settings were chosen on the other left-out sources.
SOURCES = (
    "amazon-products",
    "en-restaurants-zomato",
    "ar-mixed-elsahar",
    "de-courses-bestande",
    "id-products-prdect",
    "zh-hotels",
)
DRAWS = {300: 3, 3_000: 1}  # training rows, and how many separate samples of that size are averaged


class Labelled(NamedTuple):
    texts: list[str]
    truth: np.ndarray


@click.command()
@click.argument("sources", nargs=-1, type=click.Choice([source.name for source in LEFT_OUT]))
@click.option("--data", type=click.Path(exists=True, path_type=Path), default="../shared/data")
@click.option("--models", type=click.Path(path_type=Path), default="build/models/left-out", help="From make models.")
@click.option("--arch", type=click.Choice(["transformer", "mlp"]), default="transformer")
@click.option("--cache", type=click.Path(path_type=Path), default="build/few-labels", help="For the peers' answers.")
def main(sources: tuple[str, ...], data: Path, models: Path, arch: str, cache: Path) -> None:
    """Prints macro-F1 on 1,000 other rows of each source. The base model was built without these sources."""
    cached, rows = joblib.Memory(cache, verbose=0).cache, {name: read(data, name) for name in sources or SOURCES}
    for size, draws in DRAWS.items():
        click.echo(f"\n| {size:,} rows | Trained | Shipped | fastText | TF-IDF | MiniLM | Seconds to train |")
        click.echo(f"|---|{'--:|' * 6}")
        table = []
        for name, (pool, test) in rows.items():
            labels = [SENTIMENTS[index] for index in np.unique(test.truth)]
            shipped = answers(load(models / arch, labels=labels), test.texts)
            vectors, test_vectors = cached(peers.embed)(pool.texts), cached(peers.embed)(test.texts)
            figures = []
            for part in (slice(draw * size, (draw + 1) * size) for draw in range(draws)):
                texts, truth = pool.texts[part], pool.truth[part]
                trained, seconds = train(Labelled(texts, truth), test.texts, models / "transformer", arch)
                others = (
                    cached(peers.fasttext_answers)(texts, truth, test.texts),
                    cached(peers.tfidf)(texts, truth, test.texts),
                    cached(peers.logistic_regression)(vectors[part], truth, test_vectors),
                )
                scores = [100 * f1_score(test.truth, each, average="macro") for each in (trained, shipped, *others)]
                figures.append([*scores, seconds])
            table.append(np.mean(figures, axis=0))
            click.echo(line(name, table[-1]))
        click.echo(line("Mean", np.mean(table, axis=0)))


def read(data: Path, name: str) -> tuple[Labelled, Labelled]:
    """Rows to train on, in random order, and test rows. No text is in both."""
    source = next(source for source in LEFT_OUT if source.name == name)
    test, (texts, truth) = Labelled(*read_test_rows(data, source)), read_source(data, source)
    others = np.flatnonzero(~np.isin(*(np.array(text_keys(each), np.uint64) for each in (texts, test.texts))))
    rows = np.random.default_rng(0).permutation(others)[: max(DRAWS)]
    return Labelled([texts[row] for row in rows], np.array(truth)[rows]), test


def train(rows: Labelled, test: list[str], base: Path, arch: str) -> tuple[np.ndarray, float]:
    """The whole command with its defaults, so it trains on only nine tenths of the rows that the peers get."""
    with tempfile.TemporaryDirectory() as scratch:
        file, out = Path(scratch, "reviews.parquet"), Path(scratch, "model")
        pq.write_table(pa.table({"text": rows.texts, "label": [SENTIMENTS[index] for index in rows.truth]}), file)
        command = [sys.executable, "-m", "sentiq_trainer", "train", file, "--arch", arch, "--base", base, "--out", out]
        started = time.perf_counter()
        subprocess.run(command, check=True, capture_output=True)
        seconds = time.perf_counter() - started
        return answers(load(out), test), seconds


def answers(scorer: Scorer, texts: list[str]) -> np.ndarray:
    return np.array([SENTIMENTS.index(label) for label in scorer.labels])[scorer.score(texts).classes]


def line(name: str, figures: np.ndarray) -> str:
    return f"| {name} | {' | '.join(f'{figure:.1f}' for figure in figures)} |"


if __name__ == "__main__":
    main()
