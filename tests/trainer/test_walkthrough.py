"""Runs the commands of docs/training.md in order, and fills in the sheets as a person would."""

import re
from pathlib import Path

import openpyxl
from click.testing import CliRunner

from tests import toy
from tests.test_docs import PROGRAMS, ROOT, commands
from tests.trainer.test_inputs import create_reviews

CLASSES = {1: "negative", 2: "negative", 3: "neutral", 4: "positive", 5: "positive"}


def fill_in(path, truth):
    book = openpyxl.load_workbook(path)
    for _, text, label, *_ in book.active.iter_rows(min_row=2, max_row=41):
        label.value = truth[text.value]
    book.save(path)


def test_the_loop_corrects_wrong_stars(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rows = [(f"{text} {at}", stars) for at, (text, stars) in enumerate(toy.rated(350))]
    truth = {text: CLASSES[stars] for text, stars in rows}
    mistaken = [(text, 5 if at % 15 == 0 else stars) for at, (text, stars) in enumerate(rows[:150])]
    toy.write(Path("reviews.csv"), mistaken, ("text", "stars"))
    toy.write(Path("new-reviews.csv"), [[text] for text, _ in rows[150:250]], ["text"])
    toy.write(Path("held-out.csv"), rows[250:], ("text", "stars"))
    create_reviews("shop.db", rows[250:])

    outputs = {}
    for program, *arguments in commands(ROOT / "docs/training.md"):
        result = CliRunner().invoke(PROGRAMS[program], arguments, catch_exceptions=False)
        assert result.exit_code == 0, result.output
        outputs.setdefault(arguments[0], []).append(result.output)
        if arguments[0] == "review":
            fill_in(arguments[-1], truth)

    assert "to-check.xlsx replaced 10 earlier labels, and agrees with 30." in outputs["train"][1]
    assert "with 40 of its 50 rows filled in" in outputs["train"][1]
    assert re.search(r"Left out \d+ of 190 rows.*Use [AB]\.", outputs["compare"][0], re.DOTALL)
    assert [float(re.search(r"Macro-F1 ([\d.]+)% on 100 rows", each)[1]) > 90 for each in outputs["evaluate"]] == [
        True
    ] * 2
