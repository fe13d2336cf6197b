"""Topics on their way from a model to the tables, to results and to files."""

import csv
import json
import re
from pathlib import Path

import openpyxl
import pyarrow.parquet
import pytest
import sqlalchemy as sa

from sentiq_classifier.fallback import Fallback
from sentiq_db.store import LabelStore
from sentiq_worker.core.batch import Batch, Submission
from sentiq_worker.core.entries import Entry, to_entries
from sentiq_worker.core.scoring import commit, score
from tests.feeds.stored import stored
from tests.files.forms import json_lines, save
from tests.queue.scorers import Keywords

TOPICAL = Keywords("keywords-1+topics", topics=("food", "price", 'tab\tand "quote" \\ é'))
TEXTS = {"1": "good food, bad price", "2": "good one", "3": ""}
FOUND = {"1": {"food": "positive", "price": "negative"}, "2": {}}


@pytest.fixture
def store(db_url):
    with LabelStore(db_url) as store:
        yield store


def write(store, scorer, time, texts, deletes=()):
    entries = list(to_entries({"id": id, "text": text} for id, text in texts.items()))
    return commit(store, score(scorer, Batch([Submission("shop", time, entries, list(map(Entry, deletes)))])))


def topics(db):
    """None stands only for SQL's NULL."""
    cells = stored(db, "SELECT review_id, CAST(topics AS TEXT) FROM labels")
    assert "null" not in cells.values()
    return {id: cell and json.loads(cell) for id, cell in cells.items()}


def test_topics_follow_edits_and_deletes_and_are_never_stale(store, db_url):
    assert [result.topics for result in write(store, Keywords(), 1, TEXTS).results()] == [None] * 3
    assert topics(db_url) == {"1": None, "2": None}
    assert [result.topics for result in write(store, TOPICAL, 3, TEXTS).results()] == [*FOUND.values(), None]
    write(store, TOPICAL, 2, {"1": "bad food"})  # an older version that arrives late
    assert topics(db_url) == FOUND
    write(store, TOPICAL, 4, {"1": "good now", "2": "bad food", "3": "good price", "4": "meh food"})
    expected = {"1": {}, "2": {"food": "negative"}, "3": {"price": "positive"}, "4": {"food": "neutral"}}
    assert topics(db_url) == expected
    write(store, Keywords(), 5, {"2": "good food"}, deletes=["3"])
    write(store, Fallback(TOPICAL, Keywords("spare", sturdy=True)), 6, {"4": "NAN price"})
    assert topics(db_url) == {"1": {}, "2": None, "4": None}


def test_large_batches_keep_any_topic_name(store, db_url):
    name = TOPICAL.topics[-1]
    for time in (0, 1):  # the second takes the fast insert
        write(store, TOPICAL, time, {f"{time}-{at}": f"good {name}" for at in range(200)})
    assert list(topics(db_url).values()) == [{name: "positive"}] * 400


def read_topics(path, column="topics"):
    if path.suffix == ".jsonl":
        return [json.loads(line)[column] for line in path.read_text().splitlines()]
    if path.suffix == ".parquet":
        cells = pyarrow.parquet.read_table(path)[column].to_pylist()
    elif path.suffix == ".xlsx":
        header, *rows = openpyxl.load_workbook(path).active.values
        cells = [row[header.index(column)] for row in rows]
    else:
        dialect = "excel" if path.suffix == ".csv" else "excel-tab"
        cells = [row[column] for row in csv.DictReader(path.read_text().splitlines(), dialect=dialect)]
    return [json.loads(cell) if cell else None for cell in cells]


@pytest.mark.parametrize("suffix", ["csv", "tsv", "jsonl", "parquet", "xlsx"])
@pytest.mark.parametrize("source", ["a.csv", "a.jsonl"])
def test_files_have_topics_only_when_they_are_on(worker, keywords, tmp_path, source, suffix):
    rows = [{"id": id, "text": text} for id, text in TEXTS.items()]
    as_csv = "id,text\n" + "".join(f'{id},"{text}"\n' for id, text in TEXTS.items())
    path = save(tmp_path, source, as_csv if source == "a.csv" else json_lines(rows))
    out, exported = Path(f"out.{suffix}"), Path(f"exported.{suffix}")
    worker("score", path, "--out", out)
    worker("export", "--out", exported)
    for file in (out, exported):
        with pytest.raises((KeyError, ValueError), match=r"topics|not in tuple"):
            read_topics(file)

    keywords.version, keywords.topics = TOPICAL.version, TOPICAL.topics
    worker("score", path, "--out", out)
    assert read_topics(out) == [*FOUND.values(), None]
    assert topics("sentiq.db") == FOUND
    worker("score", "-", "--dataset", "zoo", input="id,text\n1,good one\n")
    with LabelStore("sentiq.db") as store, store.transaction() as connection:
        connection.execute(sa.text("UPDATE labels SET topics = NULL WHERE dataset = 'zoo'"))
    worker("export", "--out", exported)
    assert read_topics(exported) == [*FOUND.values(), None]


def test_a_topics_column_of_the_input_is_kept(worker, keywords, tmp_path):
    keywords.topics = TOPICAL.topics
    path = save(tmp_path, "a.jsonl", '{"text": "good food \\ud83d", "topics": "mine"}\n')
    worker("score", path, "--out", "out.jsonl")
    assert read_topics(Path("out.jsonl")) == ["mine"]
    assert read_topics(Path("out.jsonl"), "sentiq_topics") == [{"food": "positive"}]


def test_rescore_fills_the_topics_of_stored_labels(shop):
    shop.fill([2])
    shop.sql("INSERT INTO reviews VALUES (1, :text, 3)", {"text": TEXTS["1"]})
    shop.sync()
    shop.drain()
    with shop.working(TOPICAL):
        assert shop.sync("--rescore", "--wait")["rescored"] == 2
    assert topics(shop.db) == FOUND


def test_the_queries_in_the_docs(store):
    reviews = [  # 4 January 2027 is a Monday
        (1, "kettle", "2027-01-04 00:00:00", "bad price"),
        (2, "kettle", "2027-01-10 23:59:59", "good food"),
        (3, "kettle", "2027-01-11 08:00:00", "bad price, bad food"),
        (4, "teapot", "2027-01-05 12:00:00", "good price"),
    ]
    write(store, TOPICAL, 1, {str(id): text for id, *_, text in reviews})
    write(store, Keywords(), 2, {"5": "bad food"})
    dialect = "SQLite" if store.file else "PostgreSQL"
    page = (Path(__file__).parents[2] / "docs/tables.md").read_text()
    with store.transaction() as connection:
        connection.exec_driver_sql("CREATE TABLE reviews (id INTEGER, product TEXT, created_at TIMESTAMP)")
        connection.exec_driver_sql(f"INSERT INTO reviews VALUES {', '.join(str(row[:3]) for row in reviews)}")
        queries = re.findall(rf"```sql\n-- {dialect}\n(.*?)```", page, re.S)
        weekly, complaints = (connection.exec_driver_sql(query).all() for query in queries)
    assert [(product, str(week), count, float(share)) for product, week, count, share in weekly] == [
        ("kettle", "2027-01-04", 2, 0.5),
        ("kettle", "2027-01-11", 1, 1.0),
        ("teapot", "2027-01-04", 1, 0.0),
    ]
    assert complaints == [("price", 2, 3), ("food", 1, 2)]
