import re

import yaml

from tests.deploy.files import DEPLOY, ROOT, RULES, tool
from tests.deploy.stack import MODELS
from tests.servers import wait_for

RULE_TESTS = ROOT / "tests/deploy/alerts_test.yml"
NAMES = {rule["alert"] for rule in RULES}


def test_promtool_accepts_the_configuration_and_rules():
    report = tool("promtool", "check", "config", "--lint-fatal", DEPLOY / "prometheus/prometheus.yml")
    assert f"{len(RULES)} rules found" in report.stdout


def test_promtool_accepts_every_metrics_page(stack):
    kinds = {"redis_up": stack.workers + stack.monitors, "sync_running": stack.syncs, "http_ready": stack.fronts}
    for metric, processes in kinds.items():
        for page in (process.get("/metrics")[1] for process in processes):
            assert f"sentiq_{metric}{{" in page
            tool("promtool", "check", "metrics", input=page)


def test_each_alert_fires_and_stays_quiet():
    tool("promtool", "test", "rules", RULE_TESTS)
    cases = [case for test in yaml.safe_load(RULE_TESTS.read_text())["tests"] for case in test["alert_rule_test"]]
    assert {case["alertname"] for case in cases if not case["exp_alerts"]} == NAMES
    fired = [alert["exp_labels"] | {"alertname": case["alertname"]} for case in cases for alert in case["exp_alerts"]]
    for rule in RULES:
        assert any((rule["labels"] | {"alertname": rule["alert"]}).items() <= labels.items() for labels in fired), rule


def test_each_alert_has_a_runbook_entry():
    assert set(re.findall(r"(?m)^### (Sentiq\w+)$", (ROOT / "docs/operations.md").read_text())) == NAMES
    for rule in RULES:
        assert rule["annotations"]["runbook"] == f"docs/operations.md#{rule['alert'].lower()}"


def test_the_rules_select_series_that_exist(stack):
    for selector in {found for rule in RULES for found in re.findall(r"sentiq_\w+(?:\{.*?\})?", rule["expr"])}:
        series = stack.prometheus.api("series", **{"match[]": selector})
        assert {labels["queue"] for labels in series} == set(MODELS), selector


def test_counters_equal_the_rows_in_sql(stack):
    stack.score([{"text": "Does it come in green?"}])  # the stack's own reviews are all negative or positive
    for metric, table, columns in [("labels", "labels", "model, stage, label"), ("rejects", "rejects", "reason")]:
        rows = stack.query(f"SELECT dataset, {columns}, count(*) FROM {table} GROUP BY dataset, {columns}")
        found = stack.prometheus.query(f"max_over_time(sentiq_{metric}_total[1h]) > 0")
        counted = [(*(labels[name] for name in ["queue", *columns.split(", ")]), count) for labels, count in found]
        assert sorted(counted) == sorted(rows)
        assert len(rows) == (6 if table == "labels" else 4)  # two queues, with three classes or two reasons
    for outcome, table in [("labelled", "labels"), ("rejected", "rejects")]:
        [(_, count)] = stack.prometheus.query(f'sum(max_over_time(sentiq_reviews_total{{outcome="{outcome}"}}[1h]))')
        assert [(count,)] == stack.query(f"SELECT count(*) FROM {table}")


def test_a_real_outage_raises_its_alert_and_recovery_clears_it(stack, postgres_server):
    def affected():
        return stack.prometheus.alerts("SentiqDatabaseDown")

    wait_for(lambda: not affected(), every=0.1)
    postgres_server.stop()
    try:
        wait_for(lambda: affected() == set(MODELS), every=0.1)
    finally:
        postgres_server.start()
    wait_for(lambda: not affected() and all(worker.get("/readyz")[0] == 200 for worker in stack.workers), every=0.1)
