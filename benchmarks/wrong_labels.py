"""How many flipped labels `trainer review` lists first: python -m benchmarks.wrong_labels"""

import tempfile
from pathlib import Path

import click
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from sentiq_trainer.data.texts import text_keys
from sentiq_trainer.data.trained_on import was_trained_on
from sentiq_trainer.review.review import review
from sentiq_trainer.settings import ReadOptions

SOURCES = "en-airlines-skytrax", "en-restaurants-zomato", "de-courses-bestande", "es-hotels-cuba", "id-products-prdect"
# Stars are not clean labels in the middle of the scale, where writers draw the lines differently.
KINDS = {"1 and 5 stars": (1, 5), "all stars": (1, 2, 3, 4, 5)}
FLIPPED = 0.05


@click.command()
@click.option("--data", type=click.Path(exists=True, path_type=Path), default="../shared/data")
@click.option("--model", default="build/models/left-out/transformer", help="From make models. It never saw SOURCES.")
@click.option("--rows", default=1_000)
@click.option("--source", "sources", multiple=True, default=SOURCES)
def main(data: Path, model: str, rows: int, sources: tuple[str, ...]) -> None:
    """Flips 5% of the labels, lists as many rows, and prints the share of those that are flipped ones."""
    click.echo(f"| Source | {' | '.join(f'{kind}: sentiq / TF-IDF' for kind in KINDS)} |\n|---|{'--:|' * len(KINDS)}")
    shares = []
    for source in sources:
        table = pq.read_table(data / "reviews" / f"{source}.parquet")
        shares.append([measure(table, stars, model, rows) for stars in KINDS.values()])
        click.echo(line(source, shares[-1]))
    click.echo(line("Mean", np.mean(shares, axis=0)))


def line(name: str, shares) -> str:
    return f"| {name} | {' | '.join(f'{ours:.0%} / {peer:.0%}' for ours, peer in shares)} |"


def measure(table: pa.Table, stars: tuple[int, ...], model: str, rows: int) -> tuple[float, float]:
    rng, keys = np.random.default_rng(0), np.array(text_keys(table["text"].to_pylist()), np.uint64)
    usable = np.isin(table["stars"].to_numpy(), stars) & ~was_trained_on(keys, model)
    distinct = np.unique(keys, return_index=True)[1]
    table = table.take(rng.permutation(distinct[usable[distinct]])[:rows])
    texts, (names, classes) = table["text"].to_pylist(), np.unique(table["label"].to_pylist(), return_inverse=True)
    flipped = rng.permutation(len(texts))[: round(FLIPPED * len(texts))]
    classes[flipped] = (classes[flipped] + rng.integers(1, len(names), len(flipped))) % len(names)
    with tempfile.TemporaryDirectory() as scratch:
        given, sheet = Path(scratch, "reviews.parquet"), Path(scratch, "sheet.parquet")
        pq.write_table(pa.table({"id": np.arange(len(texts)), "text": texts, "label": names[classes]}), given)
        review([given], sheet, ReadOptions(), model, "wrong", len(flipped), overwrite=False)
        listed = list(map(int, pq.read_table(sheet)["id"].to_pylist()))
    return np.isin(listed, flipped).mean(), np.isin(tfidf_order(texts, classes)[: len(flipped)], flipped).mean()


def tfidf_order(texts: list[str], classes: np.ndarray) -> np.ndarray:
    """The usual recipe: rows in the order of their label's cross-validated probability."""
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.linear_model import LogisticRegression
    from sklearn.model_selection import cross_val_predict

    features = TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 5), min_df=2, sublinear_tf=True).fit_transform(texts)
    probabilities = cross_val_predict(LogisticRegression(C=10), features, classes, method="predict_proba")
    return np.argsort(probabilities[np.arange(len(classes)), classes])


if __name__ == "__main__":
    main()
