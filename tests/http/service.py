"""A running `worker serve`, and short ways to call it."""

import http.client
import json
import re
import socket
from contextlib import closing
from typing import NamedTuple

from tests.servers import wait_for


class Answer(NamedTuple):
    status: int
    headers: http.client.HTTPMessage
    content: bytes

    @property
    def json(self):
        return json.loads(self.content)

    @property
    def results(self):
        assert self.status == 200, self.content
        return self.json["results"]

    @property
    def problem(self):
        assert self.json["error"]
        return self.status, self.json.get("field")

    @property
    def asks_to_retry(self):
        return self.status, self.headers["Retry-After"]


class Service:
    def __init__(self, rig, *arguments, front=False, **env):
        self.rig, self.front = rig, front
        self.process = rig.start("--port=0", *arguments, command="serve", SENTIQ_REDIS=rig.url if front else "", **env)
        self.port = int(wait_for(lambda: re.search(r"Listening on .*:(\d+)", self.process.log))[1])

    def call(self, method, path, body=None, headers=None):
        data = json.dumps(body).encode() if isinstance(body, dict) else body
        with closing(http.client.HTTPConnection("127.0.0.1", self.port, timeout=60)) as connection:
            connection.request(method, path, data, {"Content-Type": "application/json", **(headers or {})})
            response = connection.getresponse()
            return Answer(response.status, response.headers, response.read())

    def score(self, *texts, **headers):
        return self.call("POST", "/v1/score", {"texts": texts}, headers)

    def submit(self, *reviews, dataset="shop", **fields):
        """A review may be a tuple of its id, its text and optionally its revision."""
        names = ("id", "text", "revision")
        reviews = [dict(zip(names, each, strict=False)) if isinstance(each, tuple) else each for each in reviews]
        return self.call("POST", "/v1/reviews", {"dataset": dataset, "reviews": reviews, **fields})

    def delete(self, query):
        return self.call("DELETE", f"/v1/reviews?{query}")

    def begin(self, length, more=""):
        """A socket on which the headers of a request have been sent."""
        connection = socket.create_connection(("127.0.0.1", self.port), timeout=60)
        head = f"POST /v1/reviews HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n{more}"
        connection.sendall(f"{head}Content-Length: {length}\r\n\r\n".encode())
        return connection

    def ready(self, status=200):
        wait_for(lambda: self.call("GET", "/readyz").status == status)
        return self
