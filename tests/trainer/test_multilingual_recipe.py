"""The recipe in docs/encoders.md, with a tiny five-star encoder in place of the one that it downloads."""

import sqlite3
from contextlib import closing

import pytest
import torch
import transformers
from click.testing import CliRunner

from sentiq_classifier import load
from sentiq_classifier.scorer import SENTIMENTS
from tests import toy
from tests.test_docs import PROGRAMS, ROOT, commands

NLPTOWN = "nlptown/bert-base-multilingual-uncased-sentiment"


@pytest.fixture
def five_stars(tiny_base, tmp_path):
    torch.manual_seed(0)
    stars = dict(enumerate(["1 star", "2 stars", "3 stars", "4 stars", "5 stars"]))
    folder = tmp_path / NLPTOWN  # a folder of that name is found before the hub is asked
    transformers.AutoModelForSequenceClassification.from_pretrained(tiny_base, id2label=stars).save_pretrained(folder)
    transformers.AutoTokenizer.from_pretrained(tiny_base).save_pretrained(folder)


def test_the_recipe_labels_reviews_with_both_stages(five_stars, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("OMP_WAIT_POLICY", "PASSIVE")  # `score` sets it; this way it is unset afterwards
    toy.write(tmp_path / "rated.csv", toy.rated(300), ("text", "stars"))
    toy.write(tmp_path / "reviews.csv", toy.rated(200, seed=1), ("text", "stars"))
    recipe = [command for command in commands(ROOT / "docs/encoders.md") if "multilingual" in command]
    assert NLPTOWN in recipe[0]
    for program, *arguments in recipe:
        result = CliRunner().invoke(PROGRAMS[program], arguments, catch_exceptions=False)
        assert result.exit_code == 0, result.output

    with closing(sqlite3.connect("sentiq.db")) as db:
        labels, models, stages = zip(*db.execute("SELECT label, model, stage FROM labels"), strict=True)
    assert set(labels) == set(SENTIMENTS)
    assert set(models) == {load("multilingual").version}
    assert 0.35 < stages.count("dear") / len(stages) < 0.65
