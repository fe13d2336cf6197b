"""The multilingual recipe of docs/encoders.md, on the left-out sources: python -m benchmarks.multilingual"""

import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

import click
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from benchmarks.languages import NLPTOWN
from benchmarks.left_out import line
from sentiq_classifier import load
from sentiq_classifier.cascade import Cascade
from sentiq_classifier.scorer import SENTIMENTS, Scores
from sentiq_classifier.storage.folder import read_config
from sentiq_trainer.data.texts import text_keys
from sentiq_trainer.evaluation.scoring import take
from sentiq_trainer.shipped.data.examples import is_for_calibration
from sentiq_trainer.shipped.data.sources import LEFT_OUT, SOURCES, read_source
from sentiq_trainer.shipped.measure import mean, measure, read_test_rows

FINE_TUNING = (
    "--arch encoder --base sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2 --rows 16000 --split 96/2/2 "
    "--freeze 4 --max-tokens 96 --batch-size 32 --learning-rate 1e-4 --epochs 1"
)
BUDGET = "--max-share 0.5"
TRAINING_ROWS = (350, 200, 350)  # of each class, from an English source; other sources give twice as many
TUNING_ROWS = 100  # from each left-out source
GROUPS = {
    "All": {source.language for source in LEFT_OUT},
    "English": {"en"},
    "German, Spanish, French and Dutch": {"de", "es", "fr", "nl"},
    "Arabic, Chinese, Indonesian, Portuguese, Russian and Turkish": {"ar", "zh", "id", "pt", "ru", "tr"},
}


@click.command()
@click.option("--data", type=click.Path(exists=True, path_type=Path), default="../shared/data")
@click.option("--models", type=click.Path(path_type=Path), default="build/models/left-out", help="From make models.")
@click.option("--work", type=click.Path(path_type=Path), default="build/multilingual", help="Its models are reused.")
def main(data: Path, models: Path, work: Path) -> None:
    """Prints polarity / macro-F1, as the mean over sources."""
    work.mkdir(parents=True, exist_ok=True)
    write_rows(data, work)
    cheap, encoders = models / "transformer", {"MiniLM": work / "minilm", "nlptown": NLPTOWN}
    run_trainer(work / "minilm", "train", work / "train.parquet", *FINE_TUNING.split())
    for name, encoder in encoders.items():
        run_trainer(work / f"cascade-{name}", "cascade", cheap, encoder, work / "tune.parquet", *BUDGET.split())
    rows = [read_test_rows(data, source) for source in LEFT_OUT]
    answers = {}
    for name, model in {"transformer": cheap, **encoders}.items():
        scorer = load(model, labels=SENTIMENTS)
        answers[name] = [scorer.score(texts) for texts, _ in rows]
    print_figures(rows, answers, work)


def run_trainer(out: Path, *arguments: object) -> None:
    if not out.exists():
        subprocess.run([sys.executable, "-m", "sentiq_trainer", *map(str, arguments), "--out", out], check=True)


def write_rows(data: Path, folder: Path) -> None:
    """Writes train.parquet from the training sources, and tune.parquet from the left-out rows that are never tested."""
    random, left_out, tune, train = np.random.default_rng(0), set(), [], []
    for source in LEFT_OUT:
        texts, classes = read_source(data, source)
        left_out.update(keys := text_keys(texts))
        rows = np.flatnonzero(is_for_calibration(np.array(keys, np.uint64)))
        tune += [(texts[row], classes[row]) for row in random.permutation(rows)[:TUNING_ROWS]]
    for source in SOURCES:
        if source.use == "training" and source.kind != "sentences":
            texts, classes = read_source(data, source)
            is_new = np.array([key not in left_out for key in text_keys(texts)])
            for index, count in enumerate(TRAINING_ROWS):
                rows = random.permutation(np.flatnonzero(is_new & np.equal(classes, index)))
                train += [(texts[row], index) for row in rows[: count if source.language == "en" else 2 * count]]
    for name, pairs in (("train", train), ("tune", tune)):
        table = pa.table({"text": [text for text, _ in pairs], "label": [SENTIMENTS[index] for _, index in pairs]})
        pq.write_table(table, folder / f"{name}.parquet")


class Recorded:
    """Answers from a model's earlier scores, so that a cascade need not run its encoder on the same texts again."""

    labels = SENTIMENTS

    def __init__(self, texts: list[str], scores: Scores) -> None:
        self.rows, self.scores = {text: row for row, text in enumerate(texts)}, scores

    def score(self, texts: Sequence[str]) -> Scores:
        return take(self.scores, np.array([self.rows[text] for text in texts], np.int64))


def print_figures(rows: list[tuple[list[str], np.ndarray]], answers: dict[str, list[Scores]], work: Path) -> None:
    """`rows`, and each model's `answers`, have an item for each left-out source."""
    columns = {"transformer": answers["transformer"]}
    for name in list(answers)[1:]:
        config, cascaded = read_config(work / f"cascade-{name}"), []
        for (texts, _), *stages in zip(rows, answers["transformer"], answers[name], strict=True):
            cascade = Cascade(*(Recorded(texts, scores) for scores in stages), config, config.network, name)
            cascaded.append(cascade.score(texts))
        columns |= {name: answers[name], f"Cascade to {name}": cascaded}
        click.echo(f"The cascade passes {np.mean([each.escalated.mean() for each in cascaded]):.1%} on to {name}.")
    click.echo(f"\n| Sources | {' | '.join(columns)} |\n|---|{'--:|' * len(columns)}")
    for group, languages in GROUPS.items():
        chosen = [index for index, source in enumerate(LEFT_OUT) if source.language in languages]
        figures = [mean(measure(column[at], rows[at][1]) for at in chosen) for column in columns.values()]
        click.echo(line(f"{group} ({len(chosen)})", figures))


if __name__ == "__main__":
    main()
