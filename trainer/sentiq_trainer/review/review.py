"""From files or a table to a sheet that a person can fill in."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from sentiq_classifier import load
from sentiq_db.errors import DataError
from sentiq_db.files.output.spreadsheets import MAX_CELL_CHARS, Form
from sentiq_db.files.output.writer import check_output, open_output
from sentiq_db.files.table import Block
from sentiq_trainer.data import sheet
from sentiq_trainer.data.corpus import UNLABELLED, Corpus, read_corpus
from sentiq_trainer.data.input_file import has_labels, input_places, read_input
from sentiq_trainer.data.texts import Rows
from sentiq_trainer.data.trained_on import was_trained_on
from sentiq_trainer.review.picks import Picks
from sentiq_trainer.review.unsure import pick_unsure
from sentiq_trainer.review.wrong import pick_wrong
from sentiq_trainer.settings import ReadOptions
from sentiq_trainer.staging import enclosing_model

_WIDTHS = {sheet.TEXT: 90, sheet.LABEL: 16, sheet.CURRENT: 16, sheet.SUGGESTION: 16, sheet.CONFIDENCE: 22}


class Listed(NamedTuple):
    rows: int
    candidates: int
    disputed: int | None  # rows whose label the model disagrees with; None if the rows have no labels


def review(
    data: Sequence[Path],
    out: Path,
    read_options: ReadOptions,
    model: str,
    pick: str | None,
    count: int,
    overwrite: bool,
) -> Listed:
    """`pick` is "wrong" or "unsure". If it is None, the inputs decide."""
    _require_free(out, data, overwrite)
    scorer, places = load(model), input_places(data, read_options)
    labelled = places if pick == "wrong" else [place for place in places if has_labels(place, read_options)]
    if pick != "unsure" and labelled == places:
        corpus = read_corpus(data, read_options, model_labels=scorer.labels)
        picks = pick_wrong(corpus, model, count)
    else:
        corpus, rows = _rows_without_labels(data, labelled, read_options)
        picks = pick_unsure(scorer, corpus.texts, _some(rows[~was_trained_on(corpus.texts.keys[rows], model)]), count)
    current = corpus.classes[_some(picks.rows)]
    _write_sheet(out, corpus, picks)
    disputed = None if current[0] == UNLABELLED else int((picks.probabilities.argmax(axis=1) != current).sum())
    return Listed(len(picks.rows), picks.candidates, disputed)


def _require_free(out: Path, data: Sequence[Path], overwrite: bool) -> None:
    check_output(out, data)
    if model := enclosing_model(out.resolve()):
        raise DataError(f"The sheet holds review text, so it cannot go inside the model {model}. Choose another --out.")
    if out.exists() and not overwrite:
        raise DataError(f"{out} exists, and may hold someone's labels. Choose another --out, or pass --overwrite.")


def _rows_without_labels(
    data: Sequence[Path], labelled: Sequence[Path | None], read_options: ReadOptions
) -> tuple[Corpus, Rows]:
    """The rows whose text has no label in any of the inputs."""
    files = [path for path in data if not sheet.open_sheet(path)]
    bare = replace(read_options, label_column=None, label_map={}, ratings=None, top_rating=None)
    if not files and not read_options.source:
        raise DataError("A sheet alone has no new rows to pick. Also give the file that its rows came from.")
    corpus = read_corpus([], bare, files, table_has_labels=False)
    count = len(corpus.texts)
    for place in labelled:
        read_input(place, read_options, True, corpus.texts, corpus.ids)
    return corpus, np.flatnonzero(~np.isin(corpus.texts.keys[:count], corpus.texts.keys[count:]))


def _some(rows: Rows) -> Rows:
    if not len(rows):
        raise DataError(
            "No row is left to pick: each one has a label already, or the model was trained on it. "
            "Give new reviews. To check labels, give the labelled file and --pick wrong."
        )
    return rows


def _write_sheet(out: Path, corpus: Corpus, picks: Picks) -> None:
    rows, ids = picks.rows, corpus.ids[picks.rows]
    columns = {
        sheet.ID: ids,
        sheet.TEXT: [text[: MAX_CELL_CHARS // 2] for text in corpus.texts[rows]],  # Excel counts an emoji as two
        sheet.LABEL: [""] * len(rows),
        sheet.CURRENT: [picks.labels[index] for index in corpus.classes[rows] if index != UNLABELLED],
        sheet.SUGGESTION: [picks.labels[index] for index in picks.probabilities.argmax(axis=1)],
        sheet.CONFIDENCE: [round(value, 2) for value in picks.probabilities.max(axis=1).tolist()],
        sheet.SOURCE: [corpus.names[source] for source in corpus.sources[rows]],
        sheet.KEY: list(map(sheet.make_key, corpus.texts.keys[rows].tolist(), ids)),
    }
    table = pa.table({name: cells for name, cells in columns.items() if cells})
    with open_output(out, table.schema, form=Form(_WIDTHS, sheet.LABEL, picks.labels)) as write:
        write(Block(table))
