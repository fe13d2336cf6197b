import re
import shlex
import subprocess
import sys
from string import Template

import pytest

from sentiq_worker import defaults
from tests.deploy.files import DEPLOY, parse_command, tool, variables_of

UNITS = DEPLOY / "systemd"
VARIABLES, SYNC_VARIABLES = (
    dict(re.findall(r"(?m)^(\w+)=(.*)", (UNITS / name).read_text())) for name in ("sentiq.env", "sentiq-sync.env")
)


def settings(unit, instance="", variables=VARIABLES):
    [line] = re.findall(r"(?m)^ExecStart=(.*)", (UNITS / unit).read_text())
    program, *arguments = shlex.split(Template(line.replace("%i", instance)).substitute(variables))
    assert program == "/opt/sentiq/bin/worker"
    return parse_command(arguments, variables)


@pytest.mark.parametrize("unit", sorted(path.name for path in UNITS.glob("*.service")))
def test_systemd_accepts_the_unit(unit, tmp_path):
    # It wants the program to exist, and only warns of a line that it cannot read.
    (tmp_path / unit).write_text((UNITS / unit).read_text().replace("/opt/sentiq/bin/worker", sys.executable))
    report = tool("systemd-analyze", "verify", "--man=no", tmp_path / unit.replace("@", "@1"))
    assert "sentiq" not in report.stdout + report.stderr


def test_the_unit_asks_for_every_device_file(tmp_path):
    """With a stand-in for nvidia-modprobe. Given --unified-memory, the real one creates only /dev/nvidia-uvm*."""
    for gpu, minor in enumerate((2, 0)):
        (tmp_path / f"gpus/{gpu}").mkdir(parents=True)
        (tmp_path / f"gpus/{gpu}/information").write_text(f"IRQ: \t\t 7\nDevice Minor: \t {minor}\n")
    unit = (UNITS / "sentiq-worker@.service").read_text()
    unit = unit.replace("/usr/bin/nvidia-modprobe", "/bin/echo").replace("/proc/driver/nvidia", str(tmp_path))
    calls = [
        subprocess.check_output(shlex.split(line), text=True).replace("--create-nvidia-device-file=", "").split()
        for line in re.findall(r"(?m)^ExecStartPre=-\+(.*)", unit)
    ]
    assert calls == [["255"], ["2", "0"], ["--unified-memory", "0"]]


def test_the_instance_is_the_gpu_and_each_finds_a_port():
    worker, monitor = settings("sentiq-worker@.service", "3"), settings("sentiq-monitor.service")
    assert set(VARIABLES) <= variables_of("run", "serve")
    assert (worker["gpu"], worker["metrics_port"], monitor["metrics_port"]) == (3, None, defaults.MONITOR_PORT)
    assert (worker["db"], monitor["redis"]) == (VARIABLES["SENTIQ_DB"], worker["redis"])


def test_serve_and_sync_share_the_workers_settings_but_no_port():
    serve = settings("sentiq-serve.service")
    sync = settings("sentiq-sync@.service", "shop", VARIABLES | SYNC_VARIABLES)
    assert set(SYNC_VARIABLES) - {"SYNC_EVERY"} <= variables_of("sync")
    assert (serve["redis"], serve["host"], serve["token"]) == (VARIABLES["SENTIQ_REDIS"], "127.0.0.1", None)
    assert (sync["db"], sync["every"], sync["table"]) == (VARIABLES["SENTIQ_DB"], 30, "reviews")
    ports = [serve["port"], serve["metrics_port"], sync["metrics_port"], defaults.MONITOR_PORT, *defaults.WORKER_PORTS]
    assert len(set(ports)) == len(ports)
