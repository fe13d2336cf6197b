"""Tables as input, and files that disagree."""

import json
import logging

import numpy as np
import pytest
import sqlalchemy as sa
from hypothesis import given
from hypothesis import strategies as st

from sentiq_db.urls import parse_url
from sentiq_trainer.data.corpus import read_corpus
from sentiq_trainer.data.replacing import replacements
from sentiq_trainer.settings import ReadOptions
from tests import toy

N, U, P = "negative", "neutral", "positive"


def labelled(corpus):
    rows = corpus.labelled
    return list(zip(corpus.texts[rows], (corpus.labels[index] for index in corpus.classes[rows]), strict=True))


def create_reviews(url, rows):
    engine = sa.create_engine(parse_url(url))
    with engine.begin() as connection:
        connection.exec_driver_sql("CREATE TABLE reviews (id INTEGER PRIMARY KEY, text TEXT, stars NUMERIC)")
        values = [{"id": id, "text": text, "stars": stars} for id, (text, stars) in enumerate(rows, 1)]
        connection.execute(sa.text("INSERT INTO reviews VALUES (:id, :text, :stars)"), values)
    engine.dispose()


def test_a_table_reads_as_the_same_rows_in_a_file_do(db_url, tmp_path, monkeypatch):
    monkeypatch.setattr("sentiq_db.sources.table.MAX_PAGE_ROWS", 7)
    rows = [*toy.rated(30), (None, 5), (" ", 1), ("unrated", None), ("très bien", 4.5)]
    create_reviews(db_url, rows)
    table = read_corpus([], ReadOptions(source=db_url, table="reviews", ratings="neutral"))
    file = read_corpus([toy.write(tmp_path / "a.csv", rows, ("text", "stars"))], ReadOptions(ratings="neutral"))
    assert labelled(table) == labelled(file)
    assert (table.names, table.ids[table.labelled[-2:]]) == (("reviews",), ["30", "34"])


def test_every_command_reads_a_table(trainer, sqlite_url, tiny_mlp):
    create_reviews(sqlite_url, [(f"{text} new", stars) for text, stars in toy.rated(100)])
    source = "--source", sqlite_url, "--table", "reviews"
    assert json.loads(trainer("evaluate", tiny_mlp, *source, "--json").stdout)["rows"] == 80
    assert json.loads(trainer("compare", tiny_mlp, tiny_mlp, *source, "--json").stdout)["labelled_rows"] == 80
    trainer("cascade", tiny_mlp, tiny_mlp, *source, "--out", "both")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "--source and --table"),
        (["--source", "labels.db"], "together"),
        (["--source", "absent.db", "--table", "reviews"], "no database at"),
        (["--source", "labels.db", "--table", "review"], "For --table it has reviews"),
        (["--source", "labels.db", "--table", "reviews", "--label-column", "mood"], "no column 'mood'"),
        (["postgresql://me:hunter2@localhost/shop"], "--source URL --table T"),
    ],
)
def test_a_wrong_source_names_its_remedy(trainer, sqlite_url, arguments, message):
    create_reviews(sqlite_url, toy.rated(5))
    refusal = trainer("train", *arguments, "--out", "model", fails=True).stderr
    assert message in refusal
    assert "hunter2" not in refusal


def test_the_later_file_wins(tmp_path, caplog):
    caplog.set_level(logging.INFO)
    first = toy.write(
        tmp_path / "a.csv", [("Poor", 5), ("fine", 5), ("meh", 1), ("odd", 1), ("x", 1)], ("text", "stars")
    )
    second = toy.write(tmp_path / "b.csv", [("poor ", "neg"), ("fine", "pos"), ("meh", "spam"), ("odd", "?")])
    options = ReadOptions(label_map={"spam": ""})
    assert labelled(read_corpus([first, second], options)) == [("odd", N), ("x", N), ("poor ", N), ("fine", P)]
    assert "b.csv replaced 2 earlier labels, and agrees with 1." in caplog.text
    assert dict(labelled(read_corpus([second, first], options)))["Poor"] == P


def test_a_file_wins_over_the_table(sqlite_url, tmp_path):
    create_reviews(sqlite_url, [("poor", 5), ("fine", 5), ("bad", 1)])
    corpus = read_corpus([toy.write(tmp_path / "a.csv", [("poor", N)])], ReadOptions(sqlite_url, "reviews"))
    assert labelled(corpus) == [("fine", P), ("bad", N), ("poor", N)]


def test_ids_tell_apart_reviews_that_say_the_same(tmp_path):
    header = "id", "text", "label"
    first = toy.write(tmp_path / "a.csv", [(1, "Good", P), (2, "Good", P), (3, "Bad", N)], header)
    for rows, columns, expected in [
        ([(2, "Good", U)], header, [P, N, U]),
        ([(9, "Good", U)], header, [P, P, N, U]),
        ([("Good", U)], header[1:], [N, U]),
        ([(1, "Bad", U), (3, "Other", P)], header, [P, P, U, P]),
    ]:
        corpus = read_corpus([first, toy.write(tmp_path / "b.csv", rows, columns)], ReadOptions())
        assert [label for _, label in labelled(corpus)] == expected


@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 5)), min_size=1))
def test_without_ids_only_the_last_file_with_a_text_keeps_it(pairs):
    sources, keys = np.array(sorted(pairs)).T
    replaced = [row for row, _ in replacements(np.arange(len(keys)), keys, keys * 0, sources)]
    assert sorted(replaced) == [row for row in range(len(keys)) if sources[row] < sources[keys == keys[row]].max()]


@pytest.mark.parametrize(
    ("word", "expected"), [(U, [N, U, P, U]), ("4 stars", ["1 star", "3 stars", "5 stars", "4 stars"])]
)
def test_ratings_follow_the_other_files_classes(tmp_path, word, expected):
    stars = toy.write(tmp_path / "a.csv", [("poor", 1), ("fair", 3), ("fine", 5)], ("text", "stars"))
    corpus = read_corpus([stars, toy.write(tmp_path / "b.csv", [("hm", word)])], ReadOptions())
    assert [label for _, label in labelled(corpus)] == expected
