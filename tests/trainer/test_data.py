import numpy as np
import openpyxl
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sentiq_db.errors import DataError
from sentiq_db.ratings import polarity
from sentiq_trainer.data.corpus import read_corpus
from sentiq_trainer.data.split import split_rows
from sentiq_trainer.data.texts import TextStore
from sentiq_trainer.settings import ReadOptions
from sentiq_trainer.training.batches import shuffled_batches
from tests import toy
from tests.files.test_exports import hugging_face

N, U, P = "negative", "neutral", "positive"


def classes(tmp_path, column, values, **read_options):
    path = toy.write(tmp_path / "a.csv", [(f"review {at}", value) for at, value in enumerate(values)], ("text", column))
    corpus = read_corpus([path], ReadOptions(**read_options))
    return [corpus.labels[index] if index >= 0 else None for index in corpus.classes]


@pytest.mark.parametrize(
    ("column", "values", "read_options", "expected"),
    [
        ("label", ["POS", "neg", " Positive", "Neu"], {}, [P, N, P, U]),
        ("label", ["spam", "ham", "eggs"], {}, ["spam", "ham", "eggs"]),
        ("label", [1, 0, "1.0"], {}, [P, N, P]),
        ("label", ["pos", "N/A", "neg", "NULL"], {}, [P, None, N, None]),
        ("stars", [0, 1, 5, "n/a"], {"label_column": "stars"}, [None, N, P, None]),
        ("label", [1, -1], {}, [P, N]),
        ("score", [1, 0], {"label_column": "score"}, [P, N]),
        ("stars", [1, 2, 3, 4, 5], {}, [N, N, None, P, P]),
        ("label", [1, 2, 3, 4, 5], {}, [N, N, None, P, P]),
        ("rating", [0.5, 2.5, 3.5, 4.5], {}, [N, None, None, P]),
        ("rating", ["2.0 out of 5 stars", "5.0 out of 5 stars"], {}, [N, P]),
        ("rating", [1, 4, 5, 6, 7, 10], {}, [N, N, None, None, P, P]),
        ("rating", [1, 2], {"top_rating": 2}, [N, P]),
        ("stars", [1, 3, 5], {"ratings": "neutral"}, [N, U, P]),
        ("stars", [1, 3, 5], {"ratings": "stars"}, ["1 star", "3 stars", "5 stars"]),
        ("rating", [1, 2, 3, 4], {"top_rating": 5}, [N, N, None, P]),
        ("rating", [20, 50, 90], {"label_column": "rating", "top_rating": 100}, [N, None, P]),
        ("label", [0, 1, 2], {"label_map": {"0": "neg", "1": "", "2": "Positive"}}, [N, None, P]),
        ("label", [0, 1], {"label_map": {"0": P, "1": N}}, [P, N]),
    ],
)
def test_labels_become_classes(tmp_path, column, values, read_options, expected):
    assert classes(tmp_path, column, values, **read_options) == expected


@pytest.mark.parametrize("column", ["label", "rating"])
@pytest.mark.parametrize("values", [[0, 1, 2], [1, 2], [0, 4], [0, 1, 2, 3, 4], [-1, 0, 1], [1, 2, 3]])
def test_a_code_is_never_guessed(tmp_path, column, values):
    with pytest.raises(DataError, match="--label-map"):
        classes(tmp_path, column, values)


@pytest.mark.parametrize(
    ("top", "low", "neither", "high"),
    [(5, [0.5, 1, 2], [0, 2.5, 3, 3.5, 6, -1, np.nan], [4, 4.5, 5]), (10, [1, 4], [4.5, 5, 6.5, 11], [7, 10])],
)
def test_polarity_is_the_same_for_one_rating_and_for_an_array(top, low, neither, high):
    ratings, expected = low + neither + high, [-1] * len(low) + [0] * len(neither) + [1] * len(high)
    assert [polarity(rating, top) for rating in ratings] == polarity(np.array(ratings), top).tolist() == expected


def test_a_partly_named_code_is_not_guessed_either(tmp_path):
    with pytest.raises(DataError, match="--label-map"):
        classes(tmp_path, "label", [0, 1, 2], label_map={"2": P})


def test_a_mistyped_label_is_named_beside_those_found(tmp_path):
    with pytest.raises(DataError, match=r"--label-map names 'nuetral'.* are negative, neutral, positive\. Correct"):
        classes(tmp_path, "label", ["pos", "neg", "neu"], label_map={"nuetral": ""})
    with pytest.raises(DataError, match=r"--label-map names '3'.* are 0, 1, 2\."):
        classes(tmp_path, "label", [0, 1, 2], label_map={"0": N, "1": U, "3": P})


def test_an_option_need_apply_to_only_one_file(tmp_path):
    stars = toy.write(tmp_path / "stars.csv", [("poor", 1), ("fair", 3), ("fine", 4)], ("text", "stars"))
    thumbs = toy.write(tmp_path / "thumbs.csv", [("nasty", 0), ("nice", 1), ("hm", "unsure")])
    corpus = read_corpus([stars, thumbs], ReadOptions(ratings="neutral", top_rating=5, label_map={"Unsure": U}))
    assert [corpus.labels[index] for index in corpus.classes] == [N, U, P, N, P, U]


def test_a_sheet_and_an_encoding_apply_to_their_own_kinds_of_file(tmp_path):
    book, text = tmp_path / "a.xlsx", tmp_path / "b.csv"
    workbook = openpyxl.Workbook()
    for row in (("text", "label"), ("so good", "pos"), ("so bad", "neg")):
        workbook.active.append(row)
    workbook.save(book)
    text.write_text("text,label\ntrès bon,pos\n", encoding="cp850")
    corpus = read_corpus([book, text], ReadOptions(sheet="Sheet", encoding="cp850"))
    assert corpus.texts[corpus.labelled] == ["so good", "so bad", "très bon"]


def test_a_stray_rating_does_not_change_the_scale(tmp_path):
    values = [1, 4, *[5] * 20, 10]
    with pytest.raises(DataError, match="--label-map 10="):
        classes(tmp_path, "stars", values)
    assert classes(tmp_path, "stars", values, label_map={"10": ""}) == [N, *[P] * 21, None]


def test_files_with_different_labels_join(tmp_path):
    stars = toy.write(tmp_path / "stars.csv", [("fine", 9), ("poor", 2), ("top", 10)], ("review", "rating"))
    words = toy.write(tmp_path / "words.csv", [("nice", "pos"), ("nasty", "neg")])
    corpus = read_corpus([stars, words], ReadOptions())
    assert (corpus.labels, corpus.classes.tolist()) == ((N, P), [1, 0, 1, 1, 0])
    assert corpus.texts[np.array([4, 0])] == ["nasty", "fine"]


def test_class_order_ignores_row_order(tmp_path):
    rows = [("a", 10), ("b", 2), ("c", 1)]
    for name, ordered in (("a.csv", rows), ("b.csv", rows[::-1])):
        corpus = read_corpus([toy.write(tmp_path / name, ordered, ("text", "stars"))], ReadOptions(ratings="stars"))
        assert corpus.labels == ("1 star", "2 stars", "10 stars")


def test_copies_are_known_through_case_spacing_and_markup():
    texts = TextStore()
    texts.extend(["Good film.", "good<br />FILM .", "good films.", "Çok\u00a0güzel", "çok güzel"])
    assert texts.keys[3] == texts.keys[4]
    assert texts.keys[0] == texts.keys[1] != texts.keys[2]


def sets_of(keys, labels, seed=0):
    split = split_rows(np.arange(len(keys)), np.array(keys, np.uint64), np.array(labels), (75, 15, 10), seed)
    assert sorted(np.concatenate(split)) == list(range(len(keys)))
    return {(keys[row], part) for part, rows in enumerate(split) for row in rows}


@given(st.lists(st.integers(0, 400)), st.randoms(), st.integers(0, 2**32))
def test_a_texts_set_depends_on_neither_its_label_nor_other_rows(added, rng, seed):
    keys = list(range(200))
    before = sets_of(keys, [key % 2 for key in keys], seed)
    keys = rng.sample(keys, 150) + added
    after = sets_of(keys, [at % 3 for at in range(len(keys))], seed)
    assert len(after) == len(set(keys))  # copies of a text stay together
    assert {(key, part) for key, part in after if key < 200} <= before


def test_a_split_keeps_to_its_shares_and_follows_its_seed():
    keys = list(range(20_000))
    first, second = (sets_of(keys, [key % 2 for key in keys], seed) for seed in (0, 1))
    assert np.bincount([part for _, part in first]) / len(keys) == pytest.approx([0.75, 0.15, 0.1], abs=0.01)
    assert len(first & second) / len(keys) == pytest.approx(0.75**2 + 0.15**2 + 0.1**2, abs=0.01)


def test_bucketed_batches_hold_every_row_and_pad_little():
    lengths = np.random.default_rng(0).integers(1, 1000, 5000)
    batches = shuffled_batches(np.arange(5000), 16, np.random.default_rng(0), lengths)
    assert sorted(np.concatenate(batches)) == list(range(5000))
    assert sum(len(batch) * lengths[batch].max() for batch in batches) < 1.1 * lengths.sum()


@pytest.mark.parametrize(
    ("names", "label_map", "expected"),
    [
        (["pos", "neg"], {}, [P, N]),
        (["happy", "sad"], {"happy": P, "sad": N}, [P, N]),
        (["pos", "neg"], {"0": N, "1": P}, [N, P]),
    ],
)
def test_a_file_names_its_own_labels_unless_the_user_maps_the_numbers(tmp_path, names, label_map, expected):
    pq.write_table(hugging_face(names, [0, 1]), tmp_path / "a.parquet")
    corpus = read_corpus([tmp_path / "a.parquet"], ReadOptions(label_map=label_map))
    assert [corpus.labels[index] for index in corpus.classes] == expected
