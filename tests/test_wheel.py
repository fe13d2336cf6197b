"""The product as a stranger gets it."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


def run(*command, **options):
    result = subprocess.run(command, capture_output=True, text=True, **options)
    assert result.returncode == 0, result.stderr
    return result.stdout


def test_the_wheel_does_the_main_job_beside_a_users_own_modules(tmp_path):
    site, project = tmp_path / "site", tmp_path / "project"
    run(sys.executable, "-m", "hatchling", "build", "--target", "wheel", "--directory", tmp_path, cwd=ROOT)
    run(sys.executable, "-m", "pip", "install", "--no-deps", "--no-index", "--target", site, *tmp_path.glob("*.whl"))
    shutil.copytree(ROOT / "examples", project)
    for name in ("db", "worker", "trainer", "classifier"):
        (project / f"{name}.py").write_text("raise SystemExit('this is the user\\'s own')")
    outside = {"cwd": project, "env": os.environ | {"PYTHONPATH": f"{project}{os.pathsep}{site}"}}

    assert str(site) in run(sys.executable, "-c", "import sentiq_worker as ours; print(ours)", **outside)
    counts = json.loads(run(site / "bin/worker", "score", "reviews.csv", "--json", **outside))
    assert counts["scored"] > 20
    assert counts["read"] == counts["scored"] + counts["rejected"]
    assert "report.html" in run(site / "bin/worker", "report", "shop-reviews.csv", **outside)
    assert "Accuracy" in run(site / "bin/trainer", "train", "reviews.csv", "--arch", "mlp", "--out", "model", **outside)


@pytest.mark.parametrize("package", ["sentiq_trainer", "sentiq_worker"])
def test_help_loads_nothing_heavy(package):
    loaded = run(sys.executable, "-c", f"import sys, {package}.cli; print(*sys.modules)").split()
    assert not {"torch", "numpy", "spacy", "sqlalchemy", "pyarrow"} & set(loaded)
