"""The SQL of docs/tables.md for people's corrections."""

import re
from pathlib import Path

import sqlalchemy as sa

from sentiq_db.urls import parse_url
from sentiq_trainer.data.corpus import read_corpus
from sentiq_trainer.settings import ReadOptions
from sentiq_worker.cli import main as worker
from tests import toy
from tests.trainer.test_inputs import create_reviews, labelled

PAGE = (Path(__file__).parents[2] / "docs/tables.md").read_text()
CREATE, IMPORT, TRAINING = re.findall("```sql\n(.*?)```", PAGE.split("## Corrections")[1].split("\n## ")[0], re.DOTALL)


def test_a_correction_outlives_the_model_but_not_an_edit(db_url, tiny_mlp, tmp_path):
    def run(statements):
        with engine.begin() as connection:
            results = [connection.exec_driver_sql(each) for each in statements.split(";") if each.strip()]
            return [tuple(row) for row in results[-1]] if results[-1].returns_rows else None

    def score(model):
        path = toy.write(tmp_path / "a.csv", [(id, text) for id, (text, _) in enumerate(rows, 1)], ("id", "text"))
        worker(["score", str(path), "--db", db_url, "--dataset", "shop", "--model", str(model)], standalone_mode=False)

    engine = sa.create_engine(parse_url(db_url), poolclass=sa.NullPool)
    rows = [("great", 5), ("terrible", 1), ("excellent", 3), ("wonderful", None)]
    final = "SELECT label, corrected FROM final_labels ORDER BY review_id"
    create_reviews(db_url, rows)
    score(tiny_mlp)
    run(CREATE + TRAINING + "CREATE TABLE sheet (id INTEGER, label TEXT)")
    run(f"INSERT INTO sheet VALUES (1, 'neutral'), (2, ''), (3, NULL); {IMPORT}")
    run(f"DELETE FROM sheet; INSERT INTO sheet VALUES (1, 'Negative '); {IMPORT}")
    score("mlp")
    assert run(final) == [("negative", True), ("negative", False), ("positive", False), ("positive", False)]
    corpus = read_corpus([], ReadOptions(db_url, "training_reviews"))
    assert labelled(corpus) == [("great", "negative"), ("terrible", "negative"), ("excellent", "neutral")]
    rows[0] = "great, I love it", 5
    score("mlp")
    assert run(final)[0] == ("positive", False)
