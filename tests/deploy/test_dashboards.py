import enum
import json
import math
import re
import time
import types
import typing
from pathlib import Path

import pytest

from tests.deploy.files import DASHBOARDS, library, panels, read_yaml
from tests.deploy.stack import MODELS
from tests.servers import wait_for

# The SDK would have us use the second schema, which Grafana 11 cannot read.
pytestmark = pytest.mark.filterwarnings("ignore:Prefer using dashboardv2:DeprecationWarning")
each_dashboard = pytest.mark.parametrize("dashboard", DASHBOARDS.values(), ids=DASHBOARDS)
QUERIES = [(panel, target) for each in DASHBOARDS.values() for panel in panels(each) for target in panel["targets"]]


def fill(expression, queue=".+", worker=".+"):
    """As Grafana does. Its rate interval grows with the range shown."""
    return expression.replace("$__rate_interval", "10m").replace("$queue", queue).replace("$worker", worker)


def drawn(prometheus, target, **chosen):
    """The labels of each series that has a number to show."""
    expression, now = fill(target["expr"], **chosen), time.time()
    if target["instant"]:
        return [labels for labels, value in prometheus.query(expression) if math.isfinite(value)]
    found = prometheus.api("query_range", query=expression, start=now - 10, end=now, step=1)["result"]
    return [series["metric"] for series in found if any(math.isfinite(float(v)) for _, v in series["values"])]


@pytest.mark.parametrize(("panel", "target"), QUERIES, ids=[f"{p['title']} {t['refId']}" for p, t in QUERIES])
def test_every_panel_gets_data(stack, panel, target):
    if panel["title"] == "GPU memory":
        names = set(re.findall(r"sentiq_\w+", target["expr"]))
        assert names and names <= {sample.name for sample in stack.workers[0].samples()}
        assert drawn(stack.prometheus, target) == []
        return
    for chosen in ({}, {"queue": MODELS[0], "worker": f"127.0.0.1:{stack.workers[0].port}"}):
        # A scrape can time out on a busy machine.
        series = wait_for(lambda chosen=chosen: drawn(stack.prometheus, target, **chosen), 10, every=0.2)
        legends = [[labels[name] for name in re.findall(r"\{\{(\w+)\}\}", target["legendFormat"])] for labels in series]
        assert len(set(map(tuple, legends))) == len(series), "two series would share a name"
    if panel["title"] != "Firing alerts":
        assert drawn(stack.prometheus, target, queue="another") == []
        # The monitor reports the queue's figures, so choosing a worker must not hide them.
        shared = re.search(r"sentiq_(queue|redis|sync|http)_\w+\{", target["expr"])
        assert ("$worker" in target["expr"]) != bool(shared)


@each_dashboard
def test_the_variables_list_the_queues_and_workers(stack, dashboard):
    source, *variables = dashboard["templating"]["list"]
    assert (source["name"], source["type"], source["query"]) == ("datasource", "datasource", "prometheus")
    listed = {}
    for variable in variables:
        selector, label = re.fullmatch(r"label_values\((.+), (\w+)\)", variable["query"]).groups()
        listed[variable["name"]] = set(stack.prometheus.api(f"label/{label}/values", **{"match[]": fill(selector)}))
    assert listed == {"queue": set(MODELS), "worker": {f"127.0.0.1:{worker.port}" for worker in stack.workers}}


def test_every_metric_is_on_a_dashboard(stack):
    shown = " ".join(target["expr"] for _, target in QUERIES)
    pages = "".join(each[0].get("/metrics")[1] for each in (stack.workers, stack.monitors, stack.syncs, stack.fronts))
    assert [name for name in re.findall(r"# TYPE (sentiq_\w+)", pages) if name not in shown] == []


@each_dashboard
def test_panels_explain_themselves_and_do_not_overlap(dashboard):
    for panel in panels(dashboard):
        assert panel["description"] and panel["fieldConfig"]["defaults"]["unit"]
        assert panel["datasource"] == {"type": "prometheus", "uid": "${datasource}"}
    boxes = [panel["gridPos"] for panel in dashboard["panels"]]
    cells = [(box["x"] + x, box["y"] + y) for box in boxes for x in range(box["w"]) for y in range(box["h"])]
    assert len(set(cells)) == len(cells) and max(cells)[0] < 24
    assert len({panel["id"] for panel in dashboard["panels"]}) == len(boxes)


def test_operations_leads_with_lateness_and_throughput():
    assert [panel["title"] for panel in DASHBOARDS["operations"]["panels"][:2]] == ["Oldest review", "Throughput"]


def fits(value, hint):
    """Whether a value has the type that the SDK declares. The SDK itself parses without checking."""
    kind, parts = typing.get_origin(hint) or hint, typing.get_args(hint)
    if kind in (typing.Union, types.UnionType):
        return any(fits(value, part) for part in parts)
    if kind is typing.Literal:
        return value in parts
    if issubclass(kind, enum.Enum):
        return value in [member.value for member in kind]
    if not isinstance(value, (int, float) if kind is float else kind):
        return False
    if kind in (list, dict):
        return all(fits(item, parts[-1]) for item in (value.values() if kind is dict else value))
    return all(fits(getattr(value, name), field) for name, field in typing.get_type_hints(type(value)).items())


def holds(whole, part):
    if isinstance(part, dict):
        return all(key in whole and holds(whole[key], value) for key, value in part.items())
    return all(map(holds, whole, part)) if isinstance(part, list) else whole == part


def follows_schema(dashboard):
    """The Foundation SDK's models are generated from Grafana's schema. They drop the fields that it lacks."""
    library("grafana_foundation_sdk")
    from grafana_foundation_sdk.cog import encoder, plugins
    from grafana_foundation_sdk.models import units
    from grafana_foundation_sdk.models.dashboard import Dashboard

    plugins.register_default_plugins()
    parsed = Dashboard.from_json(dashboard)
    known = {value for name, value in vars(units).items() if name[0].isupper()}
    return (
        fits(parsed, Dashboard)
        and holds(json.loads(encoder.JSONEncoder().encode(parsed)), dashboard)
        and {panel["fieldConfig"]["defaults"]["unit"] for panel in panels(dashboard)} <= known
    )


@each_dashboard
def test_dashboards_follow_grafanas_schema(dashboard):
    assert follows_schema(dashboard)


@pytest.mark.parametrize(
    ("right", "wrong"),
    [
        ('"legendFormat"', '"legend"'),
        ('"showPoints": "auto"', '"showPoints": "often"'),
        ('"textMode": "name"', '"textMode": "title"'),
        ('"h": 8', '"h": "8"'),
        ('"percentunit"', '"share"'),
    ],
)
def test_the_schema_check_notices_a_mistake(right, wrong):
    assert not follows_schema(json.loads(json.dumps(DASHBOARDS["operations"]).replace(right, wrong, 1)))


def test_grafana_is_provisioned_with_them():
    grafana = read_yaml("compose.yaml")["services"]["grafana"]
    [provider] = read_yaml("grafana/provisioning/dashboards/sentiq.yml")["providers"]
    assert f"./grafana/dashboards:{provider['options']['path']}:ro" in grafana["volumes"]
    home = Path(grafana["environment"]["GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH"])
    assert str(home.parent) == provider["options"]["path"] and home.stem in DASHBOARDS
    [source] = read_yaml("grafana/provisioning/datasources/prometheus.yml")["datasources"]
    assert source["jsonData"]["timeInterval"] == read_yaml("prometheus/prometheus.yml")["global"]["scrape_interval"]
