import json
from datetime import date
from html.parser import HTMLParser
from pathlib import Path

import pytest
import sqlalchemy as sa

from sentiq_db.sources.engine import source_url
from tests.report.conftest import write
from tests.report.test_planted import story

EXAMPLE = Path(__file__).parents[2] / "examples/shop-reviews.csv"


def test_the_example_tells_its_story(worker):
    result = worker("report", EXAMPLE)
    for words in ("Worse since September 2026", "“won't sync”. A new complaint", "Blender"):
        assert words in result.stdout
    assert result.stdout.splitlines()[-1].startswith("The report is in report.html")
    assert [path.name for path in Path().iterdir()] == ["report.html"]


def test_a_users_own_topic_is_ranked_too(worker):
    Path("topics.toml").write_text('leaks = ["leak", "leaks", "leaking", "drips"]')
    topics = json.loads(worker("report", EXAMPLE, "--topic-file", "topics.toml", "--json").stdout)["topics"]
    complaints = {topic["name"]: topic["complaints"] for topic in topics}
    assert min(complaints["leaks"], complaints["service"]) >= 10


def test_every_row_is_accounted_for(report):
    texts = ["it broke", "very good", "meh really", "", "zzz zzz", "so good", "it is good now"]
    found = report([{"review_id": at % 6, "text": text} for at, text in enumerate(texts)])
    assert found["counts"] == {
        **{"read": 7, "scored": 4, "undecided": 1, "unreadable": 1, "rejected": 1, "duplicates": 1},
        "reject_reasons": {"no_text": 1},
    }
    assert {name: label["count"] for name, label in found["labels"].items()} == {"negative": 1, "positive": 3}
    assert (found["trend"], found["groups"], found["stars"], found["phrases"]) == (None, [], None, [])
    assert "Too few reviews to say" in found["page"]


def test_overlapping_exports_count_a_review_once_and_files_become_groups(report):
    write([{"review_id": at, "text": f"good for {at} days"} for at in range(6)], "ios.csv")
    rows = [{"review_id": at, "text": f"good for {at} days" if at < 2 else "it broke"} for at in range(6)]
    found = report(None, "ios.csv", write(rows, "android.csv"))
    assert (found["counts"]["scored"], found["counts"]["duplicates"]) == (10, 2)
    assert [group["name"] for group in found["groups"]] == ["android.csv", "ios.csv"]


def test_a_column_with_one_value_gives_way_to_the_next(report):
    rows = [{"app": "Notes", "version": version, "text": "it broke"} for version in ["1.10", "1.1", " 1.1", ""] * 3]
    found = report(rows)
    assert found["group_column"] == "version"
    assert {group["name"]: group["negative"]["total"] for group in found["groups"]} == {"1.10": 3, "1.1": 6}


def test_spellings_of_one_group_are_one_group(report):
    rows = [
        {"product": name, "text": "it broke"}
        for name in ("Tea pot", "tea  POT ", "Tea pot.", "Ｔｅａ pot", "Mug", "Mug")
    ]
    assert {group["name"]: group["negative"]["total"] for group in report(rows)["groups"]} == {"Tea pot": 4, "Mug": 2}


@pytest.mark.parametrize("top", [5, 10])
def test_stars_that_disagree_with_a_decided_text(report, top):
    pairs = [
        (top, "it broke"),
        (1, "so good"),
        (top, "meh really"),
        (top, "very good"),
        (top // 2 + 1, "it fell"),
        ("", "bad"),
    ]
    found = report([{"rating": rating, "text": text} for rating, text in pairs])
    stars = found["stars"]
    assert {5: ">1 ★", 10: ">1/10 ★"}[top] in found["page"]
    assert stars["rated"] == 5
    assert [quote["text"] for quote in stars["high_stars_negative_text"]["quotes"]] == ["it broke"]
    assert [quote["text"] for quote in stars["low_stars_positive_text"]["quotes"]] == ["so good"]


def test_topics_are_ranked_and_left_out_if_the_model_has_none(report, scorer):
    rows = ["high price"] * 3 + ["rude staff"] + ["good staff"] * 5
    found = report(rows)
    assert [(t["name"], t["complaints"], t["praise"]) for t in found["topics"]] == [("price", 3, 0), ("service", 1, 5)]
    assert "Most praise" in found["page"]
    scorer.has_topics = False
    found = report(rows)
    assert found["topics"] is None
    assert "Most praise" not in found["page"]


def test_a_mistyped_year_is_left_out_of_the_trend(report):
    rows = story(0, 500)
    rows[0]["date"], rows[1]["date"] = "2005-03-01", "soon"
    trend = report(rows)["trend"]
    assert (trend["unit"], len(trend["periods"]), trend["undated"]) == ("month", 12, 2)
    assert sum(period["negative"]["total"] for period in trend["periods"]) == 498


def test_swappable_dates_are_asked_about_before_scoring(worker, report, scorer):
    rows = [{"date": f"0{month}/0{day}/2025", "text": "it broke"} for month in (3, 4) for day in (1, 9)]
    assert "--date-order" in worker("report", write(rows), exits=1).stderr
    assert scorer.batches == []
    assert report(rows, "--date-order", "mdy")["trend"]["last"] == "2025-04-09"


@pytest.mark.parametrize("database", ["sqlite_url", "postgres_url"])
def test_a_table_gives_the_same_numbers_as_a_file(report, request, database, monkeypatch):
    monkeypatch.setattr("sentiq_db.sources.table.MAX_PAGE_ROWS", 150)
    url, rows = (
        request.getfixturevalue(database),
        [{"id": at, "stars": at % 5 + 1} | row for at, row in enumerate(story(0, 400))],
    )
    types = {"stars": sa.Integer, "date": sa.Date, "product": sa.Text, "text": sa.Text}
    table = sa.Table(
        "reviews", sa.MetaData(), sa.Column("id", sa.Integer, primary_key=True), *map(sa.Column, types, types.values())
    )
    engine = sa.create_engine(source_url(url))
    with engine.begin() as connection:
        table.create(connection)
        connection.execute(table.insert(), rows)
    engine.dispose()
    from_table, from_file = report(None, "--source", url, "--table", "reviews"), report(rows)
    assert from_table["trend"]["first"] == str(min(row["date"] for row in rows))
    assert url not in from_table["page"]
    assert from_table | {"page": "", "sources": []} == from_file | {"page": "", "sources": []}


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.attributes, self.text = set(), [], ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.attributes += attributes

    def handle_data(self, data):
        self.text += data


def test_users_text_stays_text_and_the_page_loads_nothing(report):
    markup = '"><video x>{{7*7}}'
    rows = [
        {"date": date(2025, 1 + at % 12, 1), markup: markup if at % 2 else "plain", "stars": 5, "text": text}
        for at, text in enumerate(["good", f"high price <script>\u202e refund {markup}"] * 60)
    ]
    page = Page(report(rows, "--by", markup)["page"])
    assert f"high price <script> refund {markup}" in page.text
    assert not page.tags & {"script", "video", "img", "iframe"}
    assert {value[0] if name == "href" else name for name, value in page.attributes if name in ("href", "src")} <= {
        "#",
        "d",
    }
    assert not any(mark in page.text for mark in ("url(", "@import"))
    assert any(value.startswith("default-src 'none'") for _, value in page.attributes)


def test_half_an_emoji_does_not_stop_the_report(report):
    Path("a.jsonl").write_text((json.dumps({"text": "it broke \ud83d", "product": "x\ud83d", "stars": 5}) + "\n") * 4)
    assert report(None, "a.jsonl", "--by", "product")["groups"][0]["name"] == "x\ufffd"


def test_a_model_with_no_positive_label_gives_the_negative_count(report, scorer):
    scorer.labels = ("negative", "other")
    assert "That is 1 of 3 reviews." in report(["it broke", "so good", "very good"])["page"]


def test_a_five_star_model_is_folded_and_other_labels_are_refused(worker, report, scorer):
    scorer.labels = ("1 star", "2 stars", "3 stars", "4 stars", "5 stars")
    assert report(["it broke", "so good", "so bad"])["labels"]["negative"]["count"] == 2
    scorer.labels = ("spam", "ham")
    assert "needs a label named negative" in worker("report", "reviews.csv", exits=1).stderr


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "Give either files, or --source and --table"),
        (["reviews.csv", "--table", "reviews"], "Give either files"),
        (["reviews.csv", "--out", "reviews.csv"], "End --out in .html"),
        (["reviews.csv", "--out", "-"], "--json"),
        (["reviews.csv", "--out", "nowhere/report.html"], "a folder that exists"),
        (["reviews.csv", "--date-column", "product"], "holds no calendar dates"),
        (["reviews.csv", "--rating-column", "product"], "holds no ratings"),
        (["reviews.csv", "--by", "date"], "has over 20 values"),
        (["unreadable.csv"], "cannot read"),
    ],
)
def test_bad_input_gets_a_message_and_leaves_the_last_report(worker, scorer, arguments, message, monkeypatch):
    monkeypatch.setattr("sentiq_worker.report.reading.grouping.MAX_GROUPS", 20)
    write(story(0, 60))
    write(["zzz zzz"], "unreadable.csv")
    Path("report.html").write_text("the last one")
    assert message in worker("report", *arguments, exits=2 if "Give" in message else 1).stderr
    assert Path("report.html").read_text() == "the last one"
