"""The examples, the OpenAPI description and the list of metrics are true."""

import json
import re
import shutil
import subprocess
import sys

import pytest

from sentiq_worker import Result, defaults
from tests.http.service import Service
from tests.queue.rig import ROOT
from tests.server_fixtures import require
from tests.test_docs import blocks

PAGE = ROOT / "docs/http.md"


def run(command, script, service):
    require(shutil.which(command[0]), command[0])
    script = script.replace(f"127.0.0.1:{defaults.HTTP_PORT}", f"127.0.0.1:{service.port}")
    return subprocess.run(command, input=script, text=True, capture_output=True, check=True).stdout


@pytest.mark.parametrize("front", [False, True])
def test_curl_and_node_submit_edit_and_delete_with_the_shipped_model(real, front):
    service = Service(real, "--timeout=60", front=front, SENTIQ_MODEL="mlp", NO_PROXY="*")
    if front:
        real.start("--model=mlp")
    service.ready()
    (examples,) = [block for block in blocks(PAGE, "sh") if block.startswith("curl")]
    results, stored = [], []
    for example in examples.split("\n\n"):
        results += json.loads(run(["sh"], "export no_proxy=*\n" + example, service))["results"]
        stored.append(real.labels().get("7"))
    assert [result.get("label") for result in results] == stored == ["positive", "negative", None]
    assert list(results[0]) == list(json.loads(blocks(PAGE, "json")[0])["results"][0])

    (script,) = blocks(PAGE, "js")
    assert run(["node", "--input-type=module"], script, service).split() == ["positive", "negative", "deleted"]
    assert real.labels() == {}


def test_the_example_of_an_error(alone):
    assert alone.call("POST", "/v1/reviews", {"dataset": "shop"}).json == json.loads(blocks(PAGE, "json")[1])


def test_schemathesis_finds_no_server_error_and_no_answer_outside_the_description(service, tmp_path):
    checks = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"
    command = [sys.executable, "-m", "schemathesis.cli", "run", f"http://127.0.0.1:{service.port}/openapi.json"]
    command += [
        f"--checks={checks},positive_data_acceptance",
        "--phases=examples,fuzzing",
        "--max-examples=25",
        "--seed=0",
    ]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    assert re.search(r"Tested: 6\b", done.stdout), done.stdout


def test_every_field_of_a_result_is_described(alone):
    described = alone.call("GET", "/openapi.json").json["components"]["schemas"]["Result"]["properties"]
    assert set(described) == set(Result.__struct_fields__)
    assert [name for name in described if f"`{name}`" not in PAGE.read_text()] == []


def test_the_metrics_count_requests_and_are_documented(service):
    def counts():
        requests = (
            service.process.metric("http_requests_total", route="score", status=each) for each in ("200", "400")
        )
        return [*requests, service.process.metric("http_request_seconds_count", route="score")]

    before = counts()
    service.score("good"), service.score("bad"), service.call("POST", "/v1/score", {})
    assert [now - then for now, then in zip(counts(), before, strict=True)] == [2, 1, 3]
    assert service.process.metric("http_ready") == 1
    page = service.call("GET", "/metrics").content.decode()
    documented = set(re.findall(r"sentiq_http_\w+", (ROOT / "docs/metrics.md").read_text()))
    assert set(re.findall(r"# TYPE (sentiq_http_\w+)", page)) == documented
    assert ("sentiq_labels_total" in page) != service.front
    run(["promtool", "check", "metrics"], page, service)
