"""The public sets that the shipped models learn from, as one table. sources.csv lists and credits them."""

import csv
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray

from sentiq_classifier.scorer import NEUTRAL, SENTIMENTS
from sentiq_trainer.data.corpus import UNLABELLED
from sentiq_trainer.data.texts import text_keys
from sentiq_trainer.shipped.data.phrases import generate_phrases

PHRASES = "phrases"  # the source of the generated short texts
_CLASSES = {label[:3]: index for index, label in enumerate(SENTIMENTS)}
_MODEL_CHECKS = ("non_answers", "emoji", "elongated", "apostrophes", "short_wrong", "other_language")


class Source(NamedTuple):
    file: str  # in the data folder, without .parquet
    language: str
    kind: str
    use: str  # "training", or "left out" of the build that is measured and calibrated
    credit: str
    terms: str

    @property
    def name(self) -> str:
        return Path(self.file).name


with Path(__file__).with_name("sources.csv").open(encoding="utf-8") as _file:
    SOURCES = [Source(**row) for row in csv.DictReader(_file)]
LEFT_OUT = [source for source in SOURCES if source.use == "left out"]
NAMES = (*(source.name for source in SOURCES), PHRASES)


def read_rows(data: Path) -> pa.Table:
    """Columns: text, label (an index into SENTIMENTS, or UNLABELLED) and source (an index into NAMES).

    A text that stands in any test set is dropped.
    """
    reserved, tables = _keys(_test_texts(data)), []
    for index, (texts, labels) in enumerate([*(read_source(data, source) for source in SOURCES), generate_phrases()]):
        columns = {"text": texts, "label": np.array(labels, np.int8), "source": np.full(len(texts), index, np.int8)}
        tables.append(pa.table(columns).filter(~np.isin(_keys(texts), reserved)))
    return pa.concat_tables(tables)


def read_source(data: Path, source: Source) -> tuple[list[str], list[int]]:
    rows = pq.read_table(data / f"{source.file}.parquet").to_pylist()
    if source.kind == "sentences":
        return _sentences([row for row in rows if row["split"] != "test"])
    rows = [row for row in rows if not str(row["id"]).startswith("test/")]
    if source.name == "imdb-train":  # in the order of its ids, which keeps each film's reviews in one fold
        rows.sort(key=lambda row: (int(row["id"].split("/")[-1].split("_")[0]), row["id"]))
    return [row["text"] for row in rows], [_CLASSES.get((row.get("label") or "")[:3], UNLABELLED) for row in rows]


def _sentences(aspects: list[dict[str, str]]) -> tuple[list[str], list[int]]:
    """A sentence whose aspects agree has their label. One that both praises and faults is left to the teacher."""
    polarities: dict[str, set[str]] = {}
    for aspect in aspects:
        polarities.setdefault(aspect["text"], set()).add(aspect["polarity"])
    opinions = [(found - {NEUTRAL}) or found for found in polarities.values()]
    return list(polarities), [
        _CLASSES.get(min(each)[:3], UNLABELLED) if len(each) == 1 else UNLABELLED for each in opinions
    ]


def _test_texts(data: Path) -> list[str]:
    texts: list[str] = []
    for path in (data / "imdb-test.parquet", *sorted(data.glob("checks/*.parquet"))):
        texts += pq.read_table(path)["text"].to_pylist()
    for name in _MODEL_CHECKS:
        with (data / "files" / "faults" / f"{name}.csv").open(encoding="utf-8") as file:
            texts += [cell for row in csv.reader(file) for cell in row]
    return texts


def _keys(texts: Sequence[str]) -> NDArray[np.uint64]:
    return np.array(text_keys(texts), np.uint64)
