"""The Dockerfile and the Compose files. No Docker engine is needed, and none is used."""

import json
import os
import re
import subprocess
import sys
import tomllib
from urllib.parse import urlsplit

import pytest

from tests.deploy.files import DEPLOY, ROOT, image, image_variables, parse_command, read_yaml, tool, variables_of
from tests.servers import free_port

PASSWORDS = {"REDIS_PASSWORD": "r3d15", "POSTGRES_PASSWORD": "p05t", "GRAFANA_PASSWORD": "gr4f"}
OPTIONAL = {"COMPOSE_PROFILES": "serve,sync", "SENTIQ_TOKEN": "t0k3n"}
OPTIONAL |= {"SENTIQ_SOURCE": "postgresql://reader@db.example/shop", "SENTIQ_TABLE": "reviews"}
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())


def render(*files, exits=0, **variables):
    arguments = ["--env-file", os.devnull, *(f"--file={DEPLOY / name}" for name in files), "config", "--format=json"]
    return tool("docker-compose", *arguments, exits=exits, env=variables)


@pytest.fixture(scope="module", params=[["compose.yaml"], ["compose.yaml", "compose.gpu.yaml"]], ids=["cpu", "gpu"])
def services(request):
    rendered = render(*request.param, **PASSWORDS, **OPTIONAL)
    assert rendered.stderr == ""
    return json.loads(rendered.stdout)["services"]


def settings(service):
    return parse_command(service["command"], image_variables(service["build"]["target"]) | service["environment"])


def test_hadolint_accepts_the_dockerfile():
    tool("hadolint", DEPLOY / "Dockerfile")


@pytest.mark.parametrize("target", ["cpu", "cuda"])
def test_an_image_runs_a_real_command_and_not_as_root(target):
    instructions, variables = image(target), image_variables(target)
    assert instructions["USER"] == ["10001:10001"]
    [script] = json.loads(instructions["ENTRYPOINT"][0])
    assert PROJECT["project"]["scripts"][script] == "sentiq_worker.cli:main"
    assert {name for name in variables if name.startswith("SENTIQ_")} <= variables_of("run")
    run = parse_command(json.loads(instructions["CMD"][0]), variables)
    assert (run["metrics_host"], [str(run["metrics_port"])]) == ("0.0.0.0", instructions["EXPOSE"])
    [extra] = re.findall(r"/src\[(\w+)\]", " ".join(instructions["RUN"]))
    assert extra in PROJECT["project"]["optional-dependencies"]


@pytest.mark.parametrize("target", ["cpu", "cuda"])
@pytest.mark.parametrize("index", ["", "https://wheels.example/torch"])
def test_an_image_takes_torch_from_the_given_index(target, index):
    instructions = image(target)
    assert "TORCH_INDEX" in instructions["ARG"]
    [install] = [line for line in instructions["RUN"] if line.endswith(" torch")]
    script = f'pip() {{ echo "$@"; }}; {install}'
    first_call = tool("sh", "-c", script, env={"TORCH_INDEX": index}).stdout.splitlines()[0]
    assert re.findall(r"--index-url (\S+)", first_call) == ([index] if index else [])


def test_the_cuda_image_finds_the_driver_where_gke_mounts_it():
    assert image_variables("cuda")["LD_LIBRARY_PATH"] == "/usr/local/nvidia/lib64"


def test_compose_passes_the_torch_index_to_the_cuda_image():
    rendered = render("compose.yaml", "compose.gpu.yaml", TORCH_INDEX="https://wheels.example", **PASSWORDS)
    assert json.loads(rendered.stdout)["services"]["worker"]["build"]["args"] == {
        "TORCH_INDEX": "https://wheels.example"
    }


def test_the_build_context_is_what_the_wheel_needs_and_no_more():
    lines = [line for line in (ROOT / ".dockerignore").read_text().splitlines() if not line.startswith("#")]
    packages = {path.split("/")[0] for path in PROJECT["tool"]["hatch"]["build"]["targets"]["wheel"]["packages"]}
    needed = {"pyproject.toml", "constraints.txt", PROJECT["project"]["readme"], *packages}
    assert lines[0] == "*" and {line[1:] for line in lines if line.startswith("!")} == needed
    assert re.search(r"(?m)^torch==", (ROOT / "constraints.txt").read_text())


def test_the_health_check_tells_a_ready_worker_from_none(stack):
    _, *arguments = json.loads(image("cpu")["HEALTHCHECK"][0].partition(" CMD ")[2])
    for port, status in [(stack.workers[0].port, 0), (stack.monitors[0].port, 0), (free_port(), 1)]:
        variables = os.environ | {"SENTIQ_METRICS_PORT": str(port)}
        assert subprocess.run([sys.executable, *arguments], env=variables, capture_output=True).returncode == status


@pytest.mark.parametrize("missing", PASSWORDS)
def test_no_password_has_a_default(missing):
    assert missing in render("compose.yaml", exits=1, **PASSWORDS | {missing: ""}).stderr


def test_ports_are_on_loopback_and_mounted_files_exist(services):
    assert {port["host_ip"] for service in services.values() for port in service.get("ports", [])} == {"127.0.0.1"}
    mounts = [mount for service in services.values() for mount in service.get("volumes", []) if mount["type"] == "bind"]
    assert mounts and all((ROOT / mount["source"]).exists() and mount["read_only"] for mount in mounts)


def test_commands_and_variables_are_real_and_lead_to_the_servers(services):
    ours = {name: service for name, service in services.items() if "build" in service}
    for service in ours.values():
        assert set(service["environment"]) <= variables_of(service["command"][0])
    migrate, monitor, worker = (settings(ours[name]) for name in ("migrate", "monitor", "worker"))
    assert (migrate["db"], monitor["redis"], monitor["queue"]) == (worker["db"], worker["redis"], worker["queue"])

    redis, db = urlsplit(worker["redis"]), urlsplit(worker["db"])
    assert services[redis.hostname]["command"][-2:] == ["--requirepass", redis.password]
    assert services[db.hostname]["environment"] == {"POSTGRES_USER": db.username, "POSTGRES_PASSWORD": db.password}
    assert db.path == f"/{db.username}"  # the image names its database after the user

    static, *by_name = read_yaml("prometheus/prometheus.yml")["scrape_configs"]
    assert static["static_configs"] == [{"targets": [f"monitor:{monitor['metrics_port']}"]}]
    assert [(each["names"], each["port"]) for job in by_name for each in job["dns_sd_configs"]] == [
        ([name], settings(ours[name])["metrics_port"]) for name in ("worker", "serve", "sync")
    ]


def test_serve_and_sync_use_the_workers_servers(services):
    worker, serve, sync = (settings(services[name]) for name in ("worker", "serve", "sync"))
    [published] = services["serve"]["ports"]
    assert (serve["host"], serve["port"], serve["token"]) == ("0.0.0.0", published["target"], OPTIONAL["SENTIQ_TOKEN"])
    assert (serve["redis"], sync["redis"], sync["db"]) == (worker["redis"], worker["redis"], worker["db"])
    assert (sync["source"], sync["every"], sync["updated_column"]) == (OPTIONAL["SENTIQ_SOURCE"], 30, None)
    assert settings(services["sync"] | {"command": ["sync", "--allow-mass-delete"]})["every"] is None


def test_the_three_passwords_are_enough_without_serve_and_sync():
    assert {"serve", "sync"}.isdisjoint(json.loads(render("compose.yaml", **PASSWORDS).stdout)["services"])


def test_a_gpu_comes_with_the_cuda_image_and_is_used(services):
    worker = services["worker"]
    cuda = worker["build"]["target"] == "cuda"
    assert (settings(worker)["gpu"], "deploy" in worker) == (0 if cuda else None, cuda)


def test_redis_keeps_every_review(stack):
    wanted = {"appendonly": "yes", "appendfsync": "always", "maxmemory-policy": "noeviction"}
    assert stack.redis.config_get(*wanted) == wanted
    assert stack.monitors[0].metric("redis_memory_limit_bytes") > 0  # or its alert could never fire
