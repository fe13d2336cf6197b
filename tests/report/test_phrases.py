import random
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sentiq_worker.report.phrases.tokens import tokenize


def words(text):
    tokens = tokenize([text])
    return [text[start:end] for start, end in zip(tokens.starts, tokens.ends, strict=True)]


def test_tokens_are_words_or_single_characters():
    assert words("It won’t SYNC, l'hôtel 隔音 アプリが 배송이 늦다") == [
        *("It", "won’t", "SYNC", "l", "hôtel", "隔", "音", "アプリ", "が", "배송이", "늦다")
    ]
    assert tokenize(["Won’t SYNC"]).hashes.tolist() == tokenize(["wont  sync"]).hashes.tolist()
    assert tokenize(["no sync. Why", "not"]).continues.tolist() == [True, False, False, False]


@given(st.lists(st.text(), max_size=4))
def test_a_texts_tokens_do_not_depend_on_its_batch(texts):
    together = tokenize(texts)
    for at, text in enumerate(texts):
        alone, own = tokenize([text]), together.texts == at
        for name in ("hashes", "starts", "ends", "continues"):
            assert getattr(together, name)[own].tolist() == getattr(alone, name).tolist()


def reviews(complaints, filler, space=" "):
    """Each complaint stands in as many negative reviews as it says, among words that all reviews use."""
    rng = random.Random(0)

    def around(middle):
        return space.join([*rng.choices(filler, k=3), middle, *rng.choices(filler, k=3)])

    return [around(text) for text, count in (complaints | {"good": 200}).items() for _ in range(count)]


ENGLISH = ["the", "phone", "and", "is", "screen", "today", "my", "with", "photos", "it", "notes", "a"]


def test_near_duplicates_are_merged_and_bare_sentiment_is_left_out(report):
    complaints = {"won't sync": 25, "WONT SYNC": 5, "not syncing": 10, "a refund": 20, "refunds": 6}
    rows = reviews(complaints | {"terrible": 60, "really awful": 40, "waste of time": 30}, ENGLISH)
    phrases = report(rows)["phrases"]
    assert [(each["phrase"], each["count"]) for each in phrases] == [("won't sync", 40), ("refund", 26)]
    assert "not syncing" in phrases[0]["variants"]


@pytest.mark.parametrize(
    ("complaint", "bare", "filler", "space"),
    [
        ("热水器漏水", "太失望了", ["酒店", "房间", "我们", "的", "早餐", "位置", "这次", "前台"], ""),
        ("電池切れ", "最悪", ["これ", "は", "商品", "を", "毎日", "です", "画面", "が"], ""),
        ("Deckel undicht", "furchtbar", ["der", "und", "Mixer", "ist", "die", "Küche", "mit", "ein"], " "),
        ("не грузится", "ужасно", ["и", "телефон", "это", "на", "экран", "в", "меню", "я"], " "),
        ("배송 지연", "최악이에요", ["상품", "오늘", "그리고", "색상", "크기", "주문"], " "),
    ],
)
def test_other_languages_and_scripts(report, complaint, bare, filler, space):
    phrases = report(reviews({complaint: 30, bare: 60}, filler, space))["phrases"]
    assert (phrases[0]["phrase"], phrases[0]["count"]) == (complaint, 30)
    assert [each["phrase"] for each in phrases[1:] if each["count"] >= 20] == []


def test_a_held_down_key_is_no_part_of_a_phrase(report):
    phrases = report(reviews({"can't log in " + "a" * 3000: 30, "login": 20}, ENGLISH))["phrases"]
    assert [(each["phrase"], each["count"]) for each in phrases] == [("can't log in", 50)]


def test_a_function_word_of_one_language_is_a_complaint_in_another(report):
    assert [each["phrase"] for each in report(reviews({"die": 30, "poor": 60}, ENGLISH))["phrases"]] == ["die"]


def test_longer_negative_reviews_do_not_make_every_word_a_complaint(report):
    rng = random.Random(0)
    rows = [" ".join(rng.choices(ENGLISH, k=30)) for _ in range(300)]
    rows += [" ".join(rng.choices(ENGLISH, k=9)) + " good" for _ in range(300)]
    assert [each["phrase"] for each in report(rows)["phrases"] if each["clear"]] == []


def test_a_file_of_only_negative_reviews_gives_its_commonest_complaints(report):
    phrases = report(["I want a refund", "A refund, please!", "It is so slow", "Terrible"] * 10)["phrases"]
    assert [(each["phrase"], each["count"]) for each in phrases] == [("refund", 20), ("slow", 10)]
    assert not phrases[0]["clear"]


def test_quotes_are_different_sentences_that_hold_the_phrase(report):
    sentences = [
        f"Since {day} my brand new handle<br />has   a loose screw." for day in ("Monday", "May", "noon", "then")
    ]
    rows = [f"It came in a box. {sentence} That is all." for sentence in sentences * 3]
    (phrase, *_) = report(rows + ["It came in a box. My brand new handle has good grip. That is all."] * 30)["phrases"]
    assert phrase["phrase"].endswith("loose screw")
    assert len({quote["text"] for quote in phrase["quotes"]}) == 3
    for quote in phrase["quotes"]:
        assert re.fullmatch(r"Since \w+ my brand new handle has a loose screw\.", quote["text"])
        assert quote["text"][slice(*quote["highlight"])] == phrase["phrase"]


def test_counts_are_of_all_reviews_when_phrases_come_from_a_sample(report, monkeypatch):
    monkeypatch.setattr("sentiq_worker.report.phrases.sample.SAMPLE_BYTES", 3000)
    monkeypatch.setattr("sentiq_worker.report.reading.spool.BATCH_BYTES", 500)
    (phrase, *_) = report(reviews({"refund": 300, "good refund": 7, "terrible": 300}, ENGLISH))["phrases"]
    assert (phrase["phrase"], phrase["count"], phrase["positive_count"]) == ("refund", 300, 7)


def test_the_heading_of_a_joined_review_is_no_complaint(report):
    rows = [
        {"pros": text, "cons": ""} if "good" in text else {"pros": "", "cons": text}
        for text in reviews({"refund": 30, "terrible": 60}, ENGLISH)
    ]
    assert [each["phrase"] for each in report(rows, "--text-column", "pros+cons")["phrases"]] == ["refund"]


def test_a_phrase_does_not_end_in_a_word_that_seldom_follows_it(report):
    rows = ["We paid."] * 30 + [f"We paid in {what}." for what in ENGLISH] + ["We feel good."] * 200
    assert [(each["phrase"], each["count"]) for each in report(rows)["phrases"]] == [("paid", 42)]


def test_the_top_complaint_says_that_its_count_includes_other_wordings(report):
    page = report(reviews({"no refund": 20, "refund": 40, "terrible": 60}, ENGLISH))["page"]
    assert "With wordings such as “refund”, it comes up in 60 negative reviews." in page
