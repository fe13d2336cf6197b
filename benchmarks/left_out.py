"""The shipped models on text that they never saw, beside nlptown's BERT and VADER: python -m benchmarks.left_out"""

from pathlib import Path

import click
import numpy as np
import pyarrow.parquet as pq

from benchmarks.languages import NLPTOWN
from sentiq_classifier import load
from sentiq_classifier.scorer import SENTIMENTS, Scores
from sentiq_trainer.shipped.data.sources import LEFT_OUT
from sentiq_trainer.shipped.measure import TEST_ROWS, mean, measure, read_test_rows


@click.command()
@click.argument("sets", type=click.Choice(["reviews", "checks"]))
@click.option("--data", type=click.Path(exists=True, path_type=Path), default="../shared/data")
@click.option("--models", type=click.Path(path_type=Path), default="build/models/left-out", help="From make models.")
def main(sets: str, data: Path, models: Path) -> None:
    """Prints polarity / macro-F1. `reviews` needs the models that were built without the left-out sources."""
    scorers = {name: load(models / name if sets == "reviews" else name).score for name in ("transformer", "mlp")}
    scorers["nlptown"] = load(NLPTOWN, labels=SENTIMENTS).score
    if sets == "reviews":
        rows = {source.name: read_test_rows(data, source) for source in LEFT_OUT}
    else:
        rows = {path.stem: sample(path) for path in sorted(data.glob("checks/*.parquet"))}
        scorers["VADER"] = vader
    click.echo(f"| Set | {' | '.join(scorers)} |\n|---|{'--:|' * len(scorers)}")
    figures = []
    for name, (texts, truth) in rows.items():
        figures.append([measure(score(texts), truth) for score in scorers.values()])
        click.echo(line(name, figures[-1]))
    click.echo(line("Mean", map(mean, zip(*figures, strict=True))))


def line(name: str, figures) -> str:
    cells = (f"{each.polarity * 100:.1f} / {each.macro_f1 * 100:.1f}".removesuffix(" / nan") for each in figures)
    return f"| {name} | {' | '.join(cells)} |"


def sample(path: Path) -> tuple[list[str], np.ndarray]:
    table = pq.read_table(path)
    table = table.take(np.random.default_rng(0).permutation(len(table))[:TEST_ROWS])
    return table["text"].to_pylist(), np.array([SENTIMENTS.index(label) for label in table["label"].to_pylist()])


def vader(texts: list[str]) -> Scores:
    """A compound score within 0.05 of zero is neutral, as its authors advise."""
    from vaderSentiment.vaderSentiment import SentimentIntensityAnalyzer

    analyzer, ones = SentimentIntensityAnalyzer(), np.ones(len(texts), np.int64)
    compound = np.array([analyzer.polarity_scores(text)["compound"] for text in texts], np.float32)
    votes = np.stack([-compound, np.full_like(compound, 0.05), compound], axis=1)
    return Scores((1 + votes) / 3.05, ones, ones, ones * 0, ones < 0, "vader", labels=SENTIMENTS)


if __name__ == "__main__":
    main()
