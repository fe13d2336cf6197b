"""`trainer review`, and the way of its sheet back into training."""

import csv
import logging
import random
import sqlite3
from contextlib import closing

import numpy as np
import openpyxl
import pytest

from sentiq_classifier import load
from sentiq_db.errors import DataError
from sentiq_db.files import open_reviews
from sentiq_trainer.data.corpus import read_corpus
from sentiq_trainer.review import review, wrong
from sentiq_trainer.review.picks import Picks
from sentiq_trainer.settings import ReadOptions
from tests import toy
from tests.trainer.test_inputs import create_reviews, labelled

N, U, P = "negative", "neutral", "positive"
OPPOSITE = {N: P, P: N}
AWKWARD = [
    "=SUM(A1) is what I paid",
    "房间很干净，早餐很好",
    'two\r\nlines; "quoted"',
    "so long " * 5_000,
    "007",
    "très bon 👍",
]


def read(path):
    return [row for block in open_reviews(path, text_column="text").table.blocks() for row in rows_of(block)]


def rows_of(block):
    return block.data if isinstance(block.data, list) else block.data.to_pylist()


def flipped_file(path, rows):
    """Every twentieth label is wrong."""
    flipped = [(at, text, OPPOSITE[label] if at % 20 == 0 else label) for at, (text, label) in enumerate(rows)]
    return toy.write(path, flipped, ("id", "text", "label"))


def test_wrong_labels_come_first_even_for_a_model_that_has_learnt_them(trainer, tmp_path):
    rows = toy.reviews(300, seed=5)
    path = flipped_file(tmp_path / "a.csv", rows)
    trainer("train", path, "--arch", "mlp", "--out", "model")
    result = trainer("review", path, "--model", "model", "--rows", 15, "--out", "sheet.xlsx")
    listed = read(tmp_path / "sheet.xlsx")
    found = [row for row in listed if int(row["id"]) % 20 == 0]
    assert len(found) >= 13
    assert all((row["text"], row["suggestion"]) == rows[int(row["id"])] for row in found)
    assert {(row["label"], row["current_label"] == row["suggestion"]) for row in found} == {("", False)}
    assert "lists 15 of" in result.stdout
    assert "epoch" not in result.stderr

    book = openpyxl.load_workbook(tmp_path / "sheet.xlsx")
    (choices,) = book.active.data_validations.dataValidation
    assert (choices.formula1, str(choices.sqref)[:3]) == ('"negative,positive"', "C2:")
    assert book.active["B2"].alignment.wrap_text
    for at, row in enumerate(listed[:10], 2):
        book.active[f"C{at}"] = row["suggestion"] if at > 4 else row["current_label"]
    book.save(tmp_path / "sheet.xlsx")
    again = trainer("review", path, "sheet.xlsx", "--model", "mlp", "--rows", 15, "--out", "again.csv")
    assert "sheet.xlsx replaced 7 earlier labels, and agrees with 3." in again.stderr
    assert not {row["id"] for row in read(tmp_path / "again.csv")} & {row["id"] for row in listed[:10]}


@pytest.mark.parametrize("thai", [False, True])
def test_wrong_labels_are_found_in_groups_and_in_a_script_that_no_model_knows(tmp_path, monkeypatch, thai):
    monkeypatch.setattr(wrong, "_GROUP_ROWS", 200)
    letters = {ord("a") + at: 0x0E01 + at for at in range(26)} if thai else {}
    rows = [(text.translate(letters), label) for text, label in toy.reviews(400, seed=6)]
    picks = wrong.pick_wrong(read_corpus([flipped_file(tmp_path / "a.csv", rows)], ReadOptions()), "mlp", 20)
    assert (picks.rows % 20 == 0).sum() >= 15


def test_without_labels_it_lists_unsure_and_varied_rows(trainer, tmp_path):
    rng, scorer = random.Random(0), load("mlp")
    sure = [f"Excellent, I love it! Highly recommended, {at} out of {at}." for at in range(300)]
    mixed = [
        f"{good} {thing}, {bad} {other}"
        for good, bad, thing, other in zip(toy.GOOD, toy.BAD, toy.PLAIN[10:], toy.PLAIN[:9:-1], strict=False)
    ]
    gaps = scorer.score(mixed).confidence
    copies = [mixed[gaps.argmin()] + " ," * at for at in range(1, 4)] * 5
    typing = ["".join(rng.choices("กขคงจฉชซ", k=12)) for _ in range(15)]
    path = toy.write(tmp_path / "a.csv", [[text] for text in sure + mixed + copies + typing], ["text"])
    trainer("review", path, "--model", "mlp", "--rows", 6, "--out", "sheet.csv")
    listed = [row["text"] for row in read(tmp_path / "sheet.csv")]
    assert sum(text.startswith(mixed[gaps.argmin()]) for text in listed) == 1
    assert len(set(listed) & set(mixed + copies)) >= 5


def test_the_sheet_has_the_ids_of_the_labels_table(trainer, tmp_path, sqlite_url):
    from sentiq_worker.cli import main as worker

    path = toy.write(tmp_path / "a.csv", [[text] for text, _ in toy.reviews(20, seed=8)], ["text"])
    worker(["score", str(path), "--model", "mlp", "--out", "scored.csv"], standalone_mode=False)
    with closing(sqlite3.connect("sentiq.db")) as db:
        stored = dict(db.execute("SELECT review_id, label FROM labels"))
    trainer("review", "scored.csv", "--model", "mlp", "--out", "sheet.csv")
    assert {row["id"]: row["suggestion"] for row in read(tmp_path / "sheet.csv")} == stored
    # In a table that is partly labelled, only the other rows are picked.
    create_reviews(sqlite_url, [("a fine mug, new", 5), ("a mug, new", None), ("a poor mug, new", 1)])
    source = "--source", sqlite_url, "--table", "reviews", "--model", "mlp"
    listed = trainer("review", *source, "--pick", "unsure", "--out", "-").stdout.splitlines()
    assert [row[:2] for row in csv.reader(listed)] == [["id", "text"], ["2", "a mug, new"]]


@pytest.fixture
def export(tmp_path):
    rows = [(f"{10**17 + at}", text, 5) for at, text in enumerate(AWKWARD)] + [("1", "007", 5), ("2", "poor", 1)]
    return toy.write(tmp_path / "export.csv", rows, ("id", "body", "stars"))


def filled_sheet(export, name, label=U):
    """The rows of a new sheet for the awkward texts, with the header first and each label filled in."""
    corpus, path = read_corpus([export], ReadOptions()), export.with_name(name)
    rows = corpus.labelled[: len(AWKWARD)]
    review._write_sheet(path, corpus, Picks(rows, np.full((len(rows), 2), 0.5), (N, P), 0))
    listed = [row | {"label": label} for row in read(path)]
    return path, [list(listed[0]), *(list(row.values()) for row in listed)]


def save(path, rows, encoding="utf-8-sig", delimiter=","):
    if path.suffix == ".xlsx":
        book = openpyxl.Workbook()
        for row in rows:
            book.active.append(row)
        for cell in book.active["B"]:
            cell.data_type = "s"
        book.save(path)
    else:
        with path.open("w", newline="", encoding=encoding, errors="replace") as file:
            csv.writer(file, delimiter=delimiter).writerows(rows)


@pytest.mark.parametrize(
    ("name", "encoding", "delimiter"),
    [("s.xlsx", "", ""), ("s.csv", "utf-8-sig", ","), ("s.csv", "cp1252", ";"), ("s.tsv", "utf-16", "\t")],
)
def test_a_sheet_corrects_its_rows_however_excel_saves_it(export, caplog, name, encoding, delimiter):
    caplog.set_level(logging.INFO)
    path, (header, *rows) = filled_sheet(export, name, " Neutral")
    assert name == "s.xlsx" or path.read_bytes().startswith(b"\xef\xbb\xbf")
    damaged = [["1E+17", text.lstrip("0"), *rest, "I am not sure about this one"] for _, text, *rest in rows[::-1]]
    save(path, [[*header, "comment"], *damaged], encoding, delimiter)
    options = ReadOptions(text_column="body", label_column="stars", sheet="Reviews")
    assert labelled(read_corpus([export, path], options)) == [("007", P), ("poor", N), *((t, U) for t in AWKWARD[::-1])]
    assert "replaced 6 earlier labels" in caplog.text


def test_a_sheet_alone_gives_its_texts_or_says_that_they_are_lost(export):
    path, rows = filled_sheet(export, "s.csv")
    rows[-1][2] = ""
    save(path, rows)
    expected = [text[:16_383] for text in AWKWARD[:-1]]
    assert [text for text, _ in labelled(read_corpus([path], ReadOptions()))] == expected
    save(path, rows, "cp1252")
    with pytest.raises(DataError, match=r"1 texts have turned into question marks.*CSV UTF-8"):
        read_corpus([path], ReadOptions())


def test_a_label_stays_with_its_text_if_only_some_columns_were_sorted(export):
    path, (header, first, second, *_) = filled_sheet(export, "s.xlsx")
    save(path, [header, [*second[:2], N, *first[3:]], [*first[:2], U, *second[3:]]])
    assert labelled(read_corpus([export, path], ReadOptions()))[-2:] == [(AWKWARD[1], N), (AWKWARD[0], U)]


@pytest.mark.parametrize(("typed", "meant"), [("postive", P), ("p", P), ("nuetral", U), ("bug report", None)])
def test_a_typing_mistake_does_not_become_a_class(export, typed, meant):
    path, rows = filled_sheet(export, "s.csv", typed)
    save(path, rows)
    if meant:
        with pytest.raises(DataError, match=f"'{typed}', which looks like a typing mistake for '{meant}'"):
            read_corpus([export, path], ReadOptions())
    assert typed in read_corpus([export, path], ReadOptions(label_map={typed: typed} if meant else {})).labels


def test_a_sheet_replaces_nothing_unasked_and_stays_out_of_models(trainer, toy_file, tiny_mlp, export, tmp_path):
    (tmp_path / "filled.csv").write_text("an afternoon's work")
    for arguments, message in [
        ((toy_file, "--out", "filled.csv"), "--overwrite"),
        ((export, "--out", export, "--overwrite"), "is an input"),
        ((toy_file, "--out", tiny_mlp / "sheet.csv"), "inside the model"),
        ((toy_file, "--out", "sheet.xls"), "End --out in"),
        ((export, "--out", "sheet.csv"), "at least 30"),
        ((export, "--out", "sheet.csv", "--pick", "unsure"), "No row is left"),
    ]:
        assert message in trainer("review", *arguments, "--model", tiny_mlp, fails=True).stderr
    assert sorted(path.name for path in tmp_path.iterdir()) == ["export.csv", "filled.csv"]
