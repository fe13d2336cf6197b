"""Malformed requests, the limits, and who may call."""

import json
import socket

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sentiq_worker.core.json_shape import is_too_deep, structure
from sentiq_worker.http import bodies
from sentiq_worker.http.bodies import MAX_BODY_BYTES, Budget
from sentiq_worker.http.errors import HttpError
from sentiq_worker.http.parsing import MAX_MARKS, MAX_REVIEWS
from tests.http.service import Service

REVIEWS = {"dataset": "shop", "reviews": []}
BAD_BODIES = {
    "no JSON": ("score", b'{"texts": ["secret', 400, "body"),
    "empty": ("score", b"", 400, "body"),
    "Latin-1": ("score", b'{"texts": ["secret \xe9"]}', 400, "body"),
    "a list": ("score", b'["secret"]', 400, "body"),
    "a huge number": ("score", b'{"texts": [%s]}' % (b"9" * 5000), 400, "body"),
    "no texts": ("score", {}, 400, "texts"),
    "one text": ("score", {"texts": "secret"}, 400, "texts"),
    "a typo": ("score", {"text": ["secret"]}, 400, "text"),
    "half a pair as a name": ("score", {"\ud83d": 1}, 400, "\ufffd"),
    "deep": ("score", b'{"texts": %s}' % (b"[" * 32 + b"]" * 32), 400, "body"),
    "very deep": ("score", b"[" * 1_000_000, 413, "body"),
    "many values": ("score", {"texts": [[0] * MAX_MARKS]}, 413, "body"),
    "many texts": ("score", {"texts": [""] * (MAX_REVIEWS + 1)}, 413, "texts"),
    "many reviews": ("reviews", REVIEWS | {"reviews": [{}] * (MAX_REVIEWS + 1)}, 413, "reviews"),
    "no dataset": ("reviews", {"reviews": []}, 400, "dataset"),
    "a bad dataset": ("reviews", REVIEWS | {"dataset": "a\0"}, 400, "dataset"),
    "no reviews": ("reviews", {"dataset": "shop"}, 400, "reviews"),
    "wait as text": ("reviews", REVIEWS | {"wait": "false"}, 400, "wait"),
}


@pytest.mark.parametrize("name", BAD_BODIES)
def test_a_bad_body_gets_an_error_that_names_the_field(alone, name):
    route, body, *problem = BAD_BODIES[name]
    answer = alone.call("POST", f"/v1/{route}", body)
    assert answer.problem == tuple(problem)
    assert b"secret" not in answer.content


@pytest.mark.parametrize(
    ("query", "field"),
    [
        ("id=7", "dataset"),
        ("dataset=a&dataset=b&id=7", "dataset"),
        ("dataset=a", "id"),
        ("dataset=a&id=", "id"),
        ("dataset=a&id=7&revision=x", "revision"),
        ("dataset=a&id=7&revision=", "revision"),
        ("dataset=a&id=7&revison=2", "revison"),
    ],
)
def test_a_bad_delete_names_the_parameter(alone, query, field):
    assert alone.delete(query).problem == (400, field)


def test_wrong_paths_methods_and_types_get_json(alone):
    assert alone.call("GET", "/").problem == (404, "path")
    answer = alone.call("PUT", "/v1/reviews")
    assert (answer.problem, answer.headers["Allow"]) == ((405, "method"), "POST, DELETE")
    assert alone.score("good", **{"Content-Type": "text/plain"}).problem == (415, "Content-Type")
    assert alone.score("good", **{"Content-Type": "Application/JSON; charset=utf-8"}).status == 200


def test_bodies_up_to_the_limits_are_taken(alone):
    assert len(alone.score(*['[{,"\\' * 100] * MAX_REVIEWS).results) == MAX_REVIEWS
    for body in (
        b'\xef\xbb\xbf{"texts": ["good"]}',
        b'{"texts": ["good"]}'.ljust(MAX_BODY_BYTES),
        b'{"texts": ["good", %s]}' % (b"[" * 30 + b"]" * 30),
        iter([b'{"texts"', b': ["good"]}']),  # in chunks
    ):
        assert alone.call("POST", "/v1/score", body).results[0]["label"] == "positive"


def test_a_large_body_is_refused_before_it_is_sent(alone):
    with alone.begin(MAX_BODY_BYTES + 1, "Expect: 100-continue\r\n") as connection:
        assert connection.recv(1000).startswith(b"HTTP/1.1 413")
    with alone.begin(2, "Expect: 100-continue\r\n") as connection:
        assert connection.recv(1000).startswith(b"HTTP/1.1 100")
    assert alone.call("POST", "/v1/score", iter([b" " * MAX_BODY_BYTES, b"{}"])).problem == (413, "body")


def test_the_requests_in_hand_have_a_limit(monkeypatch):
    monkeypatch.setattr(bodies, "MAX_HELD_BYTES", 10)
    budget = Budget()
    budget.hold(10)
    with pytest.raises(HttpError) as raised:
        budget.hold(1)
    assert (raised.value.status, budget.held) == (429, 10)


TEXTS = st.text('"\\[]{},a', max_size=6)


@given(st.recursive(TEXTS, lambda inner: st.lists(inner) | st.dictionaries(TEXTS, inner)), st.integers(25, 33))
def test_the_depth_is_measured_outside_of_strings(value, wrappers):
    def depth(value):
        inner = value.values() if isinstance(value, dict) else value
        return 0 if isinstance(value, str) else 1 + max(map(depth, inner), default=0)

    data = ("[" * wrappers + json.dumps(value) + "]" * wrappers).encode()
    assert is_too_deep(structure(data)) == (wrappers + depth(value) > 32)


@pytest.mark.parametrize(
    ("headers", "field"),
    [
        ({"Host": "rebound.example:8750"}, "Host"),
        ({"Host": "127.0.0.1.example"}, "Host"),
        ({"Host": "localhost.example"}, "Host"),
        ({"Origin": "https://page.example"}, "Origin"),
        ({"Origin": "http://localhost:3000"}, "Origin"),
        ({"Origin": "null"}, "Origin"),
        ({"Sec-Fetch-Site": "cross-site"}, "Origin"),
    ],
)
def test_a_web_page_is_kept_out(alone, headers, field):
    for method, path in [
        ("POST", "/v1/score"),
        ("DELETE", "/v1/reviews"),
        ("OPTIONS", "/v1/score"),
        ("GET", "/metrics"),
    ]:
        answer = alone.call(method, path, {"texts": ["good"]}, headers)
        assert answer.problem == (403, field)
        assert not [name for name in answer.headers if name.lower().startswith("access-control")]


def test_local_names_are_let_in(alone):
    for host in ("localhost", "LOCALHOST:80", "127.0.0.2:1", "[::1]:8750"):
        assert alone.score("good", Host=host, **{"Sec-Fetch-Site": "none"}).status == 200


def test_a_token_is_needed_for_all_but_the_probes_and_nothing_private_is_logged(real):
    service = Service(real, "--log-format=json", SENTIQ_TOKEN="t0ken\n").ready()
    for wrong in ("", "Bearer", "Bearer t0ke", "Bearer t0ken2", "Basic t0ken", "t0ken", "Bearer \xe9"):
        answer = service.score("good", Authorization=wrong)
        assert (answer.problem, answer.headers["WWW-Authenticate"]) == ((401, "Authorization"), "Bearer")
    assert (service.submit((1, "good")).status, service.delete("dataset=shop&id=1").status) == (401, 401)
    paths = ("/metrics", "/healthz", "/readyz", "/openapi.json")
    assert [service.call("GET", path).status for path in paths] == [401, 200, 200, 200]
    assert service.score("private", Authorization="bearer t0ken", Host="proxy.example").status == 200
    assert service.process.metric("http_requests_total", route="score", status="401") == 7  # on its own port

    for garbage in (b"GET / HTTP/1.1\r\nAuthorization: Bearer t0ken\0\r\n\r\n", b'{"texts": ["private"]}\r\n\r\n'):
        with socket.create_connection(("127.0.0.1", service.port)) as connection:
            connection.sendall(garbage)
            assert b" 400 " in connection.recv(1000)
    with service.begin(100, "Authorization: Bearer t0ken\r\n") as connection:
        connection.sendall(b'{"dataset": "private')
    assert service.process.stop() == 0
    assert {json.loads(line)["level"] for line in service.process.log.splitlines()} == {"info"}
    assert not any(secret in service.process.log for secret in ("t0ken", "private"))
