"""Starting, stopping, and what a caller is told when something is down."""

import json
import signal
import socket
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from pathlib import Path

import pytest

from benchmarks.drill.http import Load
from sentiq_worker.errors import QueueError
from sentiq_worker.http import access
from tests.http.service import Service
from tests.servers import free_port, wait_for


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "", "0"])
def test_it_does_not_listen_beyond_loopback_without_a_token(host, monkeypatch):
    monkeypatch.setattr(socket, "create_server", lambda address, **_: address[0])
    with pytest.raises(QueueError, match="a token is required"):
        access.listen(host, 0, has_token=False)
    assert access.listen(host, 0, has_token=True) in ("0.0.0.0", "::")
    assert access.listen("localhost", 0, has_token=False) == "127.0.0.1"


def test_a_mistake_at_the_start_gets_one_clear_error(real, start_redis):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        mistakes = {
            "is in use. Pass another --port": [f"--port={taken.getsockname()[1]}"],
            "without spaces": ["--token= "],
            "cannot be a database": ["--db=/no/such/folder/labels.db"],
            "Redis URL cannot be read": ["--redis=localhost"],
            "refused the login": [f"--redis={start_redis(requirepass='other').url}"],
        }
        for message, arguments in mistakes.items():
            process = real.start("--port=0", *arguments, command="serve", SENTIQ_REDIS="")
            assert (process.wait(60) != 0, message in process.log) == (True, True), process.log
            assert "Traceback" not in process.log


def test_a_front_never_says_200_without_a_worker_and_recovers_from_each_outage(real, redis_server):
    service = Service(real, "--timeout=0.3", "--model=mlp", front=True)
    for answer in (service.score("good"), service.submit((1, "good")), service.delete("dataset=shop&id=2")):
        assert answer.asks_to_retry == (503, "1")
        assert "no worker is running" in answer.json["error"]
    assert [service.call("GET", path).status for path in ("/healthz", "/readyz")] == [200, 200]
    assert service.submit((2, "good"), wait=False).status == 202
    assert service.submit(*((f"b{id}", "bad") for id in range(100)), wait=False).status == 202
    wait_for(lambda: [lane.waiting for lane in real.status().lanes.values()] == [3, 1, 0])  # the texts were withdrawn
    assert "Give --model to `worker run`" in service.process.log
    mapped = Path(f"/proc/{service.process.pid}/maps").read_text()
    assert ("libtorch" in mapped, "uvloop" in mapped) == (False, True)

    real.redis.config_set("maxmemory", real.redis.info("memory")["used_memory"] * 5 // 4)
    wait_for(lambda: service.score("good").status == 429)
    assert service.submit((3, "good"), wait=False).asks_to_retry == (429, "1")
    real.redis.config_set("maxmemory", 0)
    real.drain()
    assert {id for id, label in real.labels().items() if label == "positive"} == {"1", "2"}

    redis_server.stop()
    assert service.submit((4, "good"), wait=False).asks_to_retry == (503, "1")
    assert service.call("GET", "/readyz").content == b"Redis is unavailable\n"
    redis_server.start()
    real.start()
    service.ready()
    wait_for(lambda: service.submit((4, "good")).status == 200)
    assert service.process.stop() == 0
    assert "Traceback" not in service.process.log


def test_a_locked_database_gives_503_and_does_not_hold_up_plain_scoring(real):
    service = Service(real).ready()
    with closing(sqlite3.connect(real.store.file)) as other:
        other.execute("BEGIN IMMEDIATE")
        assert service.submit((1, "good"), wait=False).asks_to_retry == (503, "1")
        assert (service.call("GET", "/readyz").status, service.score("good").status) == (503, 200)
    assert service.ready().submit((2, "good")).status == 200
    assert real.labels() == {"2": "positive"}


@pytest.mark.parametrize("front", [False, True])
def test_sigterm_finishes_the_requests_in_hand(real, front):
    service, body = Service(real, front=front), json.dumps({"dataset": "shop", "reviews": [{"id": 2, "text": "good"}]})
    if front:
        real.start().ready()
    with ThreadPoolExecutor(1) as pool, service.ready().begin(len(body)) as uploading:
        slow = pool.submit(service.submit, (1, "SLOW good" + " " * 900_000))
        wait_for(lambda: service.process.metric("http_requests_in_progress") == 2)
        service.process.terminate()
        wait_for(lambda: service.process.get("/readyz") == (503, "stopping\n"))
        uploading.sendall(body.encode())
        assert uploading.recv(1000).startswith(b"HTTP/1.1 200")
        assert slow.result().results[0]["label"] == "positive"
    assert service.process.wait(60) == 0
    assert real.labels() == {"1": "positive", "2": "positive"}


def test_a_dead_gpu_ends_the_service(real, tmp_path):
    service = Service(real, "--gpu=0", "--fallback=keywords-spare", GPU_DEAD_FILE=str(tmp_path / "dead")).ready()
    assert service.score("good CUDA").results[0]["model"] == "keywords-spare"
    assert (service.process.wait(60), "The GPU failed" in service.process.log) == (1, True)


@pytest.mark.parametrize("front", [False, True])
def test_every_review_that_got_a_2xx_is_in_the_table_after_kills(production, front):
    load, victims = Load(free_port(), "shop"), []
    with ExitStack() as stack:
        stack.enter_context(load.flowing())
        for _ in range(2):
            victims = [production.start(LEASE="1")] if front else []
            victims.append(Service(production, f"--port={load.port}", front=front).process)
            load.await_answers(40)
            for process in victims:
                process.send_signal(signal.SIGKILL)
                process.wait()
    if front:
        production.start(LEASE="1")
        production.await_empty()
    assert {0, 200, 202} <= set(load.statuses)
    assert load.missing(production.db) == []
    with production.store.transaction() as connection:
        connection.exec_driver_sql("UPDATE labels SET revision = revision - 1, text_hash = ''")
    assert load.missing(production.db)
