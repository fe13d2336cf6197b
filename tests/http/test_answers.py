"""What a caller is told, with and without Redis."""

import random
from concurrent.futures import ThreadPoolExecutor

from tests.servers import wait_for

POSITIVE = {
    "label": "positive",
    "confidence": 0.95,
    "decided": True,
    "probabilities": {"negative": 0.05, "positive": 0.95},
    "model": "keywords-1",
}


def brief(answer):
    return [(each.get("label") or each.get("rejected"), each.get("superseded", False)) for each in answer.results]


def test_each_call_returns_what_the_table_then_holds(service):
    assert service.submit((7, "good")).results == [{"dataset": "shop", "id": "7", **POSITIVE}]
    assert service.rig.labels() == {"7": "positive"}
    assert brief(service.submit(("7", "bad"))) == [("negative", False)]
    assert service.rig.labels() == {"7": "negative"}
    assert brief(service.submit((7, " "))) == [("no_text", False)]
    assert (service.rig.labels(), service.rig.rejects()) == ({}, {"7": "no_text"})
    service.submit((7, "good"), ("a b&ü", "good"))
    assert service.delete("dataset=shop&id=7&id=a+b%26%C3%BC&id=unknown").results == [
        {"dataset": "shop", "id": id, "deleted": True} for id in ("7", "a b&ü", "unknown")
    ]
    assert (service.rig.labels(), service.rig.rejects()) == ({}, {})


def test_scored_texts_are_not_stored_and_a_bad_one_fails_alone(service):
    answer = service.score("good", "", None, 5, "x" * 1_000_001, "bad \ud83d", "meh")
    assert answer.results[0] == POSITIVE
    reasons = ["no_text", "no_text", "bad_text", "text_too_long"]
    assert [name for name, _ in brief(answer)] == ["positive", *reasons, "negative", "negative"]
    assert answer.results[-1]["decided"] is False
    assert (service.rig.labels(), service.rig.rejects()) == ({}, {})
    assert service.score().results == service.submit().results == []


def test_a_bad_review_fails_alone(service):
    extra = {"id": 2, "text": "good", "author": {"name": "A"}, "reason": "returned", "rating": "five"}
    answer = service.submit({"text": "good"}, None, (1, "good", -1), extra, ([], "good"), ("\ud83d", "good"))
    reasons = ["bad_id", "bad_record", "bad_revision", "positive", "bad_id", "bad_id"]
    assert [name for name, _ in brief(answer)] == reasons
    assert all(each["detail"] for each in answer.results if "rejected" in each)
    assert ["id is missing" in answer.results[at]["detail"] for at in (0, 4)] == [True, False]
    assert (service.rig.labels(), len(service.rig.rejects())) == ({"2": "positive"}, 5)


def test_a_version_that_is_not_kept_gets_the_label_of_the_one_that_is(service):
    service.submit((1, "good", 3))
    assert service.submit((1, "bad", 2)).results == [{"dataset": "shop", "id": "1", **POSITIVE, "superseded": True}]
    assert brief(service.submit((1, "", 2), (1, "bad"))) == [("no_text", True), ("revision_clash", False)]
    assert brief(service.delete("dataset=shop&id=1&revision=2")) == [("positive", True)]
    assert service.delete("dataset=shop&id=1&revision=3").results[0]["deleted"]
    assert brief(service.submit((1, "good", 3))) == [("superseded", True)]
    assert brief(service.submit((2, "good"), ("2", "bad"))) == [("negative", True), ("negative", False)]
    assert service.rig.labels() == {"2": "negative"}


def test_concurrent_callers_get_their_own_results(service):
    def call(seed):
        rng = random.Random(seed)
        texts = rng.choices(["good", "bad", ""], k=rng.randint(1, 9))
        dataset = rng.choice([None, "a", "b"])
        reviews = [(f"{seed}-{place}", text) for place, text in enumerate(texts)]
        answer = service.submit(*reviews, dataset=dataset) if dataset else service.score(*texts)
        names = {"good": "positive", "bad": "negative", "": "no_text"}
        assert brief(answer) == [(names[text], False) for text in texts]
        keys = [(each.get("dataset"), each.get("id")) for each in answer.results]
        assert keys == [(dataset, dataset and id) for id, _ in reviews]
        return {id: names[text] for id, text in reviews if dataset and text}

    with ThreadPoolExecutor(16) as pool:
        stored = {id: label for each in pool.map(call, range(150)) for id, label in each.items()}
    assert service.rig.labels() == stored


def test_without_waiting_the_reviews_are_accepted(service):
    answer = service.submit((1, "good"), (2, ""), wait=False)
    assert (answer.status, answer.json) == (202, {"accepted": 2})
    if service.front:
        wait_for(service.rig.labels)
    assert (service.rig.labels(), service.rig.rejects()) == ({"1": "positive"}, {"2": "no_text"})


def test_requests_that_arrive_together_share_a_batch_and_one_that_fails_fails_alone(alone):
    def batches():
        return alone.process.metric("batch_reviews_count")

    with ThreadPoolExecutor(9) as pool:
        before, slow = batches(), pool.submit(alone.score, "SLOW" + " " * 900_000)  # too long for the event loop
        wait_for(lambda: alone.process.metric("http_requests_in_progress"))
        assert {answer.status for answer in pool.map(alone.score, ["good"] * 8)} == {slow.result().status} == {200}
        assert batches() - before <= 3

        pool.submit(alone.score, "SLOW" + " " * 900_000)
        wait_for(lambda: alone.process.metric("http_requests_in_progress"))
        assert [answer.status for answer in pool.map(alone.score, ["good", "RAISE secret", "bad"])] == [200, 500, 200]
    assert "KeyError" in alone.process.log
    assert "secret" not in alone.process.log


def test_a_dataset_with_other_classes_is_refused(service):
    service.submit((1, "good"), dataset=(name := f"stars-{service.front}"))
    with service.rig.store.transaction() as connection:
        connection.exec_driver_sql(
            f"""UPDATE sentiq_datasets SET label_names = '["1", "5"]' WHERE dataset = '{name}'"""
        )
    answer = service.submit((2, "good"), dataset=name)
    assert answer.problem == ((503, None) if service.front else (409, "dataset"))
    assert "holds the labels 1, 5" in answer.json["error"]
