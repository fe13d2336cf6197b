from datetime import UTC, date, datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sentiq_db.columns import Columns
from sentiq_db.columns.breakdown import Wanted, choose_breakdown
from sentiq_db.columns.dates import read_days, resolve_order
from sentiq_db.errors import DataError


def read(cells, order=None):
    return [date.fromordinal(day) if day else None for day in resolve_order(read_days(cells), order, "date").tolist()]


FIFTH_OF_MARCH = [
    *(date(2024, 3, 5), datetime(2024, 3, 5, 23, 59, tzinfo=UTC), "2024-03-05", " 2024/3/5 ", "2024.03.05"),
    *("2024-03-05T23:10:00.123456789Z", "2024-03-05 23:10:00 -0800", "2024-03-05 23:10:00 UTC", "20240305T101500Z"),
    *(20240305, "20240305101500", 45356, "45356.75", "45356,75", 1709640000, 1709640000123, "1.70964E+12"),
    *("March 5, 2024", "5th of March 2024", "Tue Mar 05 10:00:00 +0000 2024", "5-Mar-24", "05MAR2024"),
    *("Tue, 05 Mar 2024 10:00:00 GMT", "Tue Mar 05 2024 10:00:00 GMT+0100 (CET)", "Mar 5, 2024, 9:05\u202fPM"),
    *("Reviewed in the United States on March 5, 2024", "5. März 2024", "5 mars 2024 à 14h30", "5 de marzo de 2024"),
    *(
        "5 марта 2024 г.",
        "5 Mart 2024",
        "٥ مارس ٢٠٢٤",
        "2024年3月5日",
        "2024년 3월 5일",
        "２０２４／０３／０５",
        "2024. 3. 5.",
    ),
]


@pytest.mark.parametrize("cell", FIFTH_OF_MARCH, ids=str)
def test_a_date_is_read_however_it_is_written(cell):
    assert read([cell]) == [date(2024, 3, 5)]


def test_a_month_is_read_as_its_first_day():
    assert read(["March 2024", "2024-03", "03/2024", "2024年3月", 202403]) == [date(2024, 3, 1)] * 5


def test_a_weekday_is_not_taken_for_a_month():
    assert read(["mar, 2 abr 2024", "mar. 23/04/2024"]) == [date(2024, 4, 2), date(2024, 4, 23)]


@pytest.mark.parametrize(
    "cell",
    [
        *(None, "", float("nan"), "N/A", 0, 7, True, [2024], "1e99", "9" * 400, "0000-00-00", "1970-01-01"),
        *("9999-12-31", "2024-02-30", "3 weeks ago", "2 years 3 months ago", "Mar-24", "Q2 2024", "10:15:30"),
    ],
    ids=lambda cell: str(cell)[:20],
)
def test_what_is_no_calendar_date_is_left_undated(cell):
    assert read([cell]) == [None]


@given(
    st.dates(date(1999, 1, 1), date(2040, 1, 1)),
    st.sampled_from(["%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y %H:%M", "%-m/%-d/%y %I:%M %p", "%d-%m-%y", "%d %b %Y"]),
)
def test_the_whole_column_shows_the_order(first, form):
    days = [first + timedelta(step) for step in range(40)]
    assert read([format(day, form) for day in days]) == days


def test_a_day_and_month_that_could_be_swapped_get_a_question():
    cells = ["03/03/2024", "03/04/2024", "11/12/2024"]
    with pytest.raises(DataError, match=r"is 03/04/2024 3 April 2024 or 4 March 2024\? Pass --date-order dmy"):
        read(cells)
    assert read(cells, "dmy")[1] == date(2024, 4, 3)
    assert read(cells, "mdy")[1] == date(2024, 3, 4)
    assert read(cells[:1]) == [date(2024, 3, 3)]


def test_a_short_year_that_could_come_first_gets_a_question():
    cells = [f"24/03/{day:02}" for day in range(1, 29)]
    with pytest.raises(DataError, match="--date-order ymd"):
        read(cells)
    assert read(cells, "ymd")[4] == date(2024, 3, 5)


def test_two_orders_in_one_column_are_refused_but_one_typing_mistake_is_not():
    with pytest.raises(DataError, match="mixes two orders, as in 25/03/2024 and 03/26/2024"):
        read(["25/03/2024", "03/26/2024", "01/02/2024"])
    assert read(["25/03/2024"] * 50 + ["03/26/2024"])[-2:] == [date(2024, 3, 25), None]


def breakdown(wanted=None, **cells):
    sample = {name: [cell] * 3 for name, cell in ({"text": "It is fine."} | cells).items()}
    return choose_breakdown(Columns("file", list(sample), sample), ["text"], wanted or Wanted())


@pytest.mark.parametrize(
    "names",
    [
        ["repliedAt", "at"],
        ["order_date", "Date of review"],
        ["Review Last Update Date and Time", "Review Submit Date and Time"],
        ["reviews.dateAdded", "reviews.dateSeen", "reviews.date"],
        ["updated_at", "created_at"],
        ["scraped_at", "updated"],
        ["Tarih"],
        ["column 3"],
    ],
)
def test_the_reviews_own_date_is_chosen(names):
    assert breakdown(**dict.fromkeys(names, "2024-03-05")).date == names[-1]


def test_numbers_are_dates_only_under_a_dates_name():
    assert breakdown(price="45356", order="20240305", version="2024.3.5", title="Best of May 2024").date is None
    assert breakdown(unixReviewTime=1709640000).date == "unixReviewTime"


def test_a_date_column_that_cannot_be_read_is_mentioned():
    found = breakdown(review_time="3 weeks ago")
    assert found.date is None
    assert "'review_time' holds '3 weeks ago'" in found.notes[0]


def test_groups_and_stars_are_found_by_name_or_given():
    cells = {"appVersion": "1.2", "asin": "B01", "Product Name": "Kettle", "userName": "x", "score": 4, "mood": 2}
    found = breakdown(**cells)
    assert (found.groups, found.rating) == (["Product Name", "asin", "appVersion"], "score")
    given = breakdown(Wanted("none", "username", "mood"), date="2024-03-05", **cells)
    assert (given.date, given.groups, given.rating) == (None, ["userName"], "mood")
    with pytest.raises(DataError, match="no column 'shop' for --by"):
        breakdown(Wanted(group="shop"), **cells)


def test_a_guests_score_for_the_location_is_no_group():
    assert breakdown(Location="7.5", version="2.0").groups == ["version"]
    assert breakdown(Location="Leeds").groups == breakdown(Location="4711").groups == ["Location"]
    assert breakdown(Wanted(group="location"), Location="7.5").groups == ["Location"]
