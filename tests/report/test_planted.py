"""Made-up reviews with a known story, and the same reviews with that story shuffled away."""

import random
import re
from datetime import date, timedelta

import pytest

from tests import toy

RISE = date(2025, 10, 1)
OLD_COMPLAINTS = ["the battery drains", "no refund came", "rude staff", "the price went up", "terrible", "so awful"]
NEW_COMPLAINT = ["it won't sync", "wont sync at all", "the parcel tracker won't sync", "the parcel is not syncing"]


def story(seed, count=3000):
    rng, rows = random.Random(seed), []
    for _ in range(count):
        day, product = date(2025, 1, 1) + timedelta(rng.randrange(365)), f"product {rng.randrange(12)}"
        negative = rng.random() < 0.2 + 0.15 * (day >= RISE) + 0.3 * (product == "product 7")
        complaints = NEW_COMPLAINT if day >= RISE and rng.random() < 0.25 else OLD_COMPLAINTS
        text = toy.review(rng, toy.PLAIN) + ". " + (rng.choice(complaints) if negative else "good staff")
        rows.append({"date": day, "product": product, "text": text})
    return rows


@pytest.mark.parametrize("seed", range(3))
def test_each_planted_finding_comes_first(report, seed):
    found = report(story(seed))
    (change,) = found["trend"]["changes"]
    assert change["direction"] == "rise"
    assert abs(date.fromisoformat(change["since"]) - RISE) <= timedelta(21)
    assert [(group["name"], group["verdict"]) for group in found["groups"] if group["verdict"]] == [
        ("product 7", "worse")
    ]
    assert found["groups"][0]["name"] == "product 7"
    assert "sync" in found["phrases"][0]["phrase"]
    assert found["phrases"][0]["rise"]["before"]["share"] < 0.01
    assert re.search(r"What rose lately.*?<bdi>(\w+)", found["page"], re.DOTALL)[1] == "delivery"
    first_screen = found["page"].partition('id="trend"')[0]
    assert all(words in first_screen for words in ("Worse since", "product 7", "A new complaint", "sync", "Delivery"))


@pytest.mark.parametrize("seed", range(8))
def test_nothing_is_claimed_on_shuffled_dates_and_groups(report, seed):
    rows, rng = story(seed), random.Random(seed)
    for column in ("date", "product"):
        for row, cell in zip(rows, rng.sample([row[column] for row in rows], len(rows)), strict=True):
            row[column] = cell
    found = report(rows)
    assert found["trend"]["changes"] == []
    assert not any(group["verdict"] for group in found["groups"])
    assert not any(each["rise"] for each in found["phrases"] + found["topics"])
    assert "No clear change" in found["page"]
    assert "None clearly differs" in found["page"]
    assert "does worst" not in found["page"]


def monthly(shares, product="kettle"):
    return [
        {"date": f"2025-{month:02}", "product": product, "text": "it broke" if at < 2 * share else "it is good"}
        for month, share in enumerate(shares, 1)
        for at in range(200)
    ]


@pytest.mark.parametrize(
    ("shares", "words"),
    [
        ([20, 21, 25], ["No clear change", "averaged 22%"]),
        ([0, 0, 0], ["No change", "No review with a date is negative"]),
        ([100, 100], ["No change", "Every review with a date is negative"]),
        ([20], ["are from 2025"]),
        ([20, 20, 50, 50], ["Worse since March 2025", "rose from 20% to 50%"]),
        ([50, 50, 20, 20], ["Better since March 2025", "fell from 50% to 20%"]),
        ([10, 10, 40, 40, 80], ["Worse since March 2025", "rose from 10% to 80%"]),
        ([20, 20, 60, 20, 20], ["Worse in March 2025, then better", "Since April 2025 they have been at 20%"]),
        ([10, 10, 90, 90, 65, 65], ["Worse since March 2025", "Since May 2025 they have been at 65%"]),
        ([50, 50, 10, 10, 10, 50], ["Worse since June 2025", "rose from 10% to 50%"]),
        ([50, 50, 80, 80, 10, 10], ["Better since May 2025", "fell from 80% to 10%"]),
    ],
)
def test_the_change_is_told_in_plain_words(report, shares, words):
    page = report(monthly(shares))["page"]
    assert [each for each in words if each not in page] == []


@pytest.mark.parametrize(
    ("share", "words"),
    [(20, "Mostly positive"), (43, "More positive than negative"), (48, "Opinion is divided"), (75, "Mostly negative")],
)
def test_the_feeling_is_not_overstated(report, share, words):
    assert words in report(monthly([share] * 12))["page"]


def test_a_group_is_named_as_the_cause_only_if_the_others_did_not_change(report):
    (change,) = report(monthly([20, 20, 70, 70]) + monthly([20] * 4, "toaster"))["trend"]["changes"]
    assert change["driver"]["name"] == "kettle"
    assert change["driver"]["others_after"]["share"] == 0.2
    (change,) = report(monthly([20, 20, 70, 70]) + monthly([20, 20, 55, 55], "toaster"))["trend"]["changes"]
    assert change["driver"] is None


def test_a_few_reviews_make_no_trend_and_no_top_complaint(report):
    page = report([{"date": "2025-03-04", "text": "high price, rude staff"}, {"date": "2025-04-09", "text": "good"}])[
        "page"
    ]
    assert "A trend needs more than 2 dated reviews" in page
    assert "Nothing stands out" in page
    assert page.count("high price, rude staff") == 1


def test_a_group_that_is_a_number_is_named_with_its_column(report):
    assert "product 5.10</bdi></a> does worst" in report(monthly([60], "5.10") + monthly([10], "5.9"))["page"]


def test_the_page_says_which_rows_it_leaves_out(report):
    rows = monthly([20], "mug") + monthly([20], "pot") + monthly([20], "")
    page = report(rows + [rows[0] | {"text": ""}] * 50)["page"]
    assert "50 rows</a> with no text" in page
    assert "leaves out 200 reviews with nothing in this column" in page
