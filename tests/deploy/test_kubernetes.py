import re
import shutil
from contextlib import closing
from http.client import HTTPConnection

import pytest
import yaml

from tests.deploy.files import DEPLOY, image, image_variables, library, parse_command, tool, variables_of
from tests.deploy.stack import MODELS, http_port
from tests.servers import wait_for

PODS = ("worker", "monitor", "serve", "sync")
SECRET = {"SENTIQ_REDIS": "redis://redis.example", "SENTIQ_DB": "postgresql://db.example/sentiq", "SENTIQ_TOKEN": "t0k"}
SECRETS = {"sentiq": SECRET, "sentiq-sync": {"SENTIQ_SOURCE": "postgresql://db.example/shop", "SENTIQ_TABLE": "t"}}


def build(folder):
    built = tool("kustomize", "build", folder)
    assert built.stderr == ""
    return {(each["kind"], each["metadata"]["name"]): each for each in yaml.safe_load_all(built.stdout)}


@pytest.fixture(scope="module")
def resources():
    return build(DEPLOY / "kubernetes")


@pytest.fixture(scope="module")
def on_gpus():
    return build(DEPLOY / "kubernetes-gpu")


@pytest.fixture(scope="module")
def with_every_option(tmp_path_factory):
    """The GPU overlay, after uncommenting the lines that the files offer."""
    copy = shutil.copytree(DEPLOY, tmp_path_factory.mktemp("edited") / "deploy")
    for file in (copy / "kubernetes/kustomization.yaml", copy / "kubernetes-gpu/worker.yaml"):
        file.write_text(re.sub(r"# (components|strategy):", r"\1:", file.read_text()))
    return build(copy / "kubernetes-gpu")


def pod(resources, name):
    return resources["Deployment", f"sentiq-{name}"]["spec"]["template"]


def settings(resources, container):
    variables = image_variables(container["image"].partition("sentiq-")[2].partition(":")[0])
    for source in container.get("envFrom", []):
        if "secretRef" in source:
            variables |= SECRETS[source["secretRef"]["name"]]
        else:
            shared = resources["ConfigMap", source["configMapRef"]["name"]]["data"]
            assert set(shared) <= variables_of("run")
            variables |= shared
    own = {each["name"]: SECRET[each["valueFrom"]["secretKeyRef"]["key"]] for each in container["env"]}
    assert set(own) <= variables_of(container["args"][0])
    return parse_command(container["args"], variables | own)


@pytest.mark.parametrize("version", ["1.30", "1.35"])
def test_manifests_follow_the_strict_schemas(resources, with_every_option, version):
    validator = library("kubernetes_validate")
    for resource in [*resources.values(), with_every_option["Deployment", "sentiq-worker"]]:
        if resource["kind"] != "ScaledObject":
            assert validator.validate(resource, version, strict=True) == version


def test_the_scaled_object_follows_kedas_schema(resources):
    model, scaling = library("cloudcoil.models.keda.v1alpha1").ScaledObject, resources["ScaledObject", "sentiq-worker"]
    # The model drops the fields that KEDA lacks.
    assert model.model_validate(scaling).model_dump(by_alias=True, exclude_unset=True) == scaling
    assert ("Deployment", scaling["spec"]["scaleTargetRef"]["name"]) in resources


@pytest.mark.parametrize(
    ("variant", "target", "gpu"), [("resources", "cpu", (None, None)), ("on_gpus", "cuda", (0, 1))]
)
def test_a_worker_pod_migrates_then_runs_on_the_cpu_or_its_one_gpu(request, variant, target, gpu):
    resources = request.getfixturevalue(variant)
    spec = pod(resources, "worker")["spec"]
    [first], [worker] = spec["initContainers"], spec["containers"]
    assert (first["args"], first["image"]) == (["migrate"], worker["image"])
    assert settings(resources, first) == {"db": SECRET["SENTIQ_DB"]}
    run = settings(resources, worker)
    assert (run["db"], run["redis"]) == (SECRET["SENTIQ_DB"], SECRET["SENTIQ_REDIS"])
    assert (run["gpu"], worker["resources"]["limits"].get("nvidia.com/gpu")) == gpu
    assert worker["image"].startswith(f"registry.example/sentiq-{target}:")
    assert ("nvidia" in yaml.safe_dump(list(resources.values()))) == ("tolerations" in spec) == (target == "cuda")
    assert rollout(resources, "worker") == {"maxSurge": 1, "maxUnavailable": 0}
    assert spec["terminationGracePeriodSeconds"] > run["hang_seconds"]
    [cache] = [mount["mountPath"] for mount in worker["volumeMounts"] if mount["name"] == "cache"]
    assert image_variables(target)["NUMBA_CACHE_DIR"].startswith(cache)


def rollout(resources, name):
    return resources["Deployment", f"sentiq-{name}"]["spec"]["strategy"]["rollingUpdate"]


def test_the_lines_to_uncomment_mount_a_model_and_spare_no_gpu(with_every_option):
    spec = pod(with_every_option, "worker")["spec"]
    [mount] = [each for each in spec["containers"][0]["volumeMounts"] if each["mountPath"] == "/models"]
    [volume] = [each for each in spec["volumes"] if each["name"] == mount["name"]]
    assert volume["persistentVolumeClaim"] == {"claimName": "sentiq-models", "readOnly": True}
    assert rollout(with_every_option, "worker") == {"maxSurge": 0, "maxUnavailable": 1}


def test_the_service_leads_to_a_front_with_a_token(resources):
    template, service = pod(resources, "serve"), resources["Service", "sentiq-serve"]["spec"]
    [container], [port] = template["spec"]["containers"], service["ports"]
    serve = settings(resources, container)
    assert (serve["host"], serve["token"], serve["redis"]) == (
        "0.0.0.0",
        SECRET["SENTIQ_TOKEN"],
        SECRET["SENTIQ_REDIS"],
    )
    assert {"name": port["targetPort"], "containerPort": serve["port"]} in container["ports"]
    selected = [
        name for name in PODS if service["selector"].items() <= pod(resources, name)["metadata"]["labels"].items()
    ]
    assert (selected, rollout(resources, "serve")["maxUnavailable"]) == (["serve"], 0)
    assert template["spec"]["terminationGracePeriodSeconds"] > serve["timeout"] + 5


def test_sync_repeats_into_the_workers_database_and_has_room_for_temporary_files(resources):
    [container] = pod(resources, "sync")["spec"]["containers"]
    sync = settings(resources, container)
    assert (sync["db"], sync["redis"], sync["every"]) == (SECRET["SENTIQ_DB"], SECRET["SENTIQ_REDIS"], 30)
    assert [mount["mountPath"] for mount in container["volumeMounts"]] == ["/tmp"]


@pytest.mark.parametrize("name", PODS)
def test_probes_and_scrapes_reach_the_process(resources, stack, name):
    template = pod(resources, name)
    [container] = template["spec"]["containers"]
    [port], parsed = [each for each in container["ports"] if each["name"] == "metrics"], settings(resources, container)
    assert (parsed["metrics_host"], parsed["metrics_port"]) == ("0.0.0.0", port["containerPort"])
    assert template["metadata"]["annotations"]["prometheus.io/port"] == str(port["containerPort"])
    assert image("cpu")["USER"][0].startswith(f"{template['spec']['securityContext']['runAsUser']}:")

    process = {"worker": stack.workers, "monitor": stack.monitors, "serve": stack.fronts, "sync": stack.syncs}[name][0]
    ports = {"metrics": process.port} | ({"http": http_port(process)} if name == "serve" else {})
    assert ports.keys() == {each["name"] for each in container["ports"]}
    probes = {kind: probe["httpGet"] for kind, probe in container.items() if kind.endswith("Probe")}
    for kind, probe in probes.items():
        with closing(HTTPConnection("127.0.0.1", ports[probe["port"]])) as connection:
            connection.request("GET", probe["path"])
            assert connection.getresponse().status == 200
        assert (probe["path"] == "/readyz") == (kind == "readinessProbe"), "an outage elsewhere must restart nothing"
    assert {"livenessProbe", "readinessProbe"} <= set(probes)


def test_kedas_query_gives_one_number_for_the_workers_queue(resources, stack):
    [trigger] = resources["ScaledObject", "sentiq-worker"]["spec"]["triggers"]
    [queue] = {settings(resources, pod(resources, name)["spec"]["containers"][0])["queue"] for name in PODS}
    query = trigger["metadata"]["query"].replace(f'"{queue}"', f'"{MODELS[0]}"')
    assert len(wait_for(lambda: stack.prometheus.query(query), 10, every=0.2)) == 1
