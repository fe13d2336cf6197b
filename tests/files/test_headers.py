"""Titles, headers and totals are not scored, and no review is taken for one."""

import pytest

from sentiq_db.files import open_reviews
from tests.files.forms import outcomes, read, save, workbook

TEXTS = ["I use this kettle every single day", "It broke after a week of light use", "Fine", "The lid never closes"]


def rows(pattern):
    return "".join(pattern.format(id=at + 1, text=text, stars=5 - at) + "\n" for at, text in enumerate(TEXTS))


def one_column(folder, form, *top):
    lines = [*top, *TEXTS]
    return save(folder, f"a.{form}", workbook(Data=[[x] for x in lines]) if form == "xlsx" else "\n".join(lines))


@pytest.mark.parametrize("form", ["csv", "xlsx"])
@pytest.mark.parametrize(
    "header", ["Meinung", "Customer Opinion", "sentence", "answer_1_text", "0", "What did you think of the kettle?"]
)
def test_an_unfamiliar_header_above_one_column(tmp_path, form, header):
    assert outcomes(one_column(tmp_path, form, header), text_column="1") == TEXTS


@pytest.mark.parametrize("form", ["csv", "xlsx", "txt"])
@pytest.mark.parametrize("first", ["Great", "Great product", "No comment", "Fast response", "What a waste?", "iPhone"])
def test_a_short_first_review_is_kept_unless_it_is_named_as_the_column(tmp_path, form, first):
    path = one_column(tmp_path, form, first)
    assert outcomes(path) == [first, *TEXTS]
    assert outcomes(path, text_column=first) == TEXTS


@pytest.mark.parametrize("title", ["Reviews,March", "Report,Customer reviews\nDate,2 May\n", "Reviews,all shops,"])
@pytest.mark.parametrize("header", ["id,text,stars", "number,text,grade"])
def test_a_title_that_names_reviews_is_not_the_header(tmp_path, title, header):
    path = save(tmp_path, "a.csv", f"{title}\n{header}\n" + rows("{id},{text},{stars}"))
    assert outcomes(path) == TEXTS
    assert "read as its title" in open_reviews(path).notes[0]


@pytest.mark.parametrize(
    ("top", "pattern"),
    [
        ("Shop export\n", "{id},{text},{stars}"),
        ("Shop export,,\n", "{id},{text},{stars}"),
        ("Shop export,\n,\n", "{text},{stars}"),
        ("0,1\n", "{text},{stars}"),
        (",0\n", "{id},{text}"),
    ],
)
def test_a_title_or_numbers_above_a_table_without_a_header(tmp_path, top, pattern):
    assert outcomes(save(tmp_path, "a.csv", top + rows(pattern))) == TEXTS


def test_a_first_review_without_its_other_cells_is_no_title(tmp_path):
    path = save(tmp_path, "a.csv", "Not for me,\n" + rows("{text},{stars}"))
    assert outcomes(path) == ["Not for me", *TEXTS]
    assert "If it is a title" in open_reviews(path).notes[0]
    assert open_reviews(save(tmp_path, "b.csv", rows("{text},{stars}"))).notes == []


@pytest.mark.parametrize("header", ["", "text,stars\n"])
def test_only_the_last_row_is_a_total(tmp_path, header):
    content = header + rows("{text},{stars}") + "Total,3\n" + rows("{text},{stars}") + "Total,31\n"
    assert outcomes(save(tmp_path, "a.csv", content)) == [*TEXTS, "Total", *TEXTS, "bad_record"]


def test_a_record_that_holds_the_word_feedback_is_not_the_header(tmp_path):
    content = "Kind,How did you hear of us,Comments\nFeedback,radio,Fine\n" + rows("Other,radio,{text}")
    assert outcomes(save(tmp_path, "a.csv", content)) == ["Fine", *TEXTS]


def test_files_joined_end_to_end(tmp_path):
    path = save(tmp_path, "a.csv", ("id,text\n" + rows("{id},{text}")) * 2 + "9,text\n")
    assert outcomes(path) == [*TEXTS, "bad_record", *TEXTS, "text"]
    assert "id" not in [record.id for record in read(path)]


def test_an_empty_cell_in_one_column_is_a_reject_and_an_empty_line_is_nothing(tmp_path):
    assert outcomes(save(tmp_path, "a.csv", 'text\ngood one\n""\n\nbad one\n')) == ["good one", "no_text", "bad one"]
