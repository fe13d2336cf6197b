import numpy as np
import pandas as pd
import pytest

from sentiq_classifier import load, score_column
from sentiq_classifier.cascade import Cascade
from sentiq_classifier.config import CascadeConfig

GOOD, BAD = "Superb sound, I love it.", "Terrible, a waste of money."


@pytest.fixture(scope="module")
def scorer():
    return load("mlp")


@pytest.mark.parametrize("dtype", [object, "str", "string", "category"])
def test_a_column_with_blank_cells_keeps_its_index(scorer, dtype):
    column = pd.Series([BAD, None, GOOD, np.nan, " ", pd.NA], index=[5, 3, 3, 9, 0, 1], dtype=dtype)
    frame = score_column(column, scorer)
    assert (frame.columns.tolist(), frame.index.tolist()) == (["label", "confidence", "decided"], [5, 3, 3, 9, 0, 1])
    assert frame["label"].fillna("").tolist() == ["negative", "", "positive", "", "", ""]
    assert frame["confidence"].dropna().tolist() == scorer.score([BAD, GOOD]).confidence.tolist()
    assert frame["decided"].tolist() == scorer.score(column).decided.tolist() == [True, False, True] + [False] * 3


@pytest.mark.parametrize("cells", [[], [np.nan, np.nan]])
def test_a_column_without_a_text_has_no_label(scorer, cells):
    assert score_column(pd.Series(cells), scorer)["label"].isna().tolist() == [True] * len(cells)


def test_a_number_among_texts_is_read_as_written(scorer):
    assert (scorer.score([GOOD, 10]).probabilities == scorer.score([GOOD, "10"]).probabilities).all()


@pytest.mark.parametrize(
    ("given", "message"),
    [
        (pd.DataFrame({"text": [GOOD], "stars": [5]}), "one column"),
        (pd.DataFrame({"text": [GOOD]}), "one column"),
        ({"text": [GOOD]}, "one column"),
        (pd.Series([5, 1]), "numbers, not texts"),
        ([GOOD, [BAD]], "Item 1 is a list"),
        (GOOD, "For one text"),
    ],
)
def test_anything_but_a_column_of_texts_is_refused(scorer, given, message):
    for score in (scorer.score, lambda column: score_column(column, scorer)):
        with pytest.raises(TypeError, match=message):
            score(given)


def test_a_cascade_reads_a_column_by_position(scorer):
    cascade = Cascade(scorer, scorer, scorer.config, CascadeConfig(2, 0, 1), "both")
    assert cascade.score(pd.Series([BAD, GOOD], index=[1, 0])).classes.tolist() == [0, 2]
