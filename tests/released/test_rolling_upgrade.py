"""Workers and producers of release 0.1.0 beside today's, on one queue and one database."""

import os
import re
import subprocess
import sys

import pytest
import sqlalchemy as sa

from sentiq_db.store import LabelStore
from sentiq_worker import QueueError
from sentiq_worker.queue.status import retry
from tests.queue.rig import ROOT, Rig
from tests.servers import wait_for

RELEASE = "09f06a8"
PACKAGES = ("classifier", "db", "worker")


@pytest.fixture(scope="module")
def old(tmp_path_factory):
    """The environment in which `Rig.start` runs that release's code."""
    folder, paths = tmp_path_factory.mktemp("release"), [*PACKAGES, "tests", ":!classifier/*/shipped"]
    archive = subprocess.run(["git", "archive", RELEASE, *paths], cwd=ROOT, capture_output=True, check=False)
    if archive.returncode:
        pytest.skip("this checkout does not have the history of release 0.1.0")
    subprocess.run(["tar", "-x", "-C", folder], input=archive.stdout, check=True)
    return {"PYTHONSAFEPATH": "1", "PYTHONPATH": os.pathsep.join(str(folder / name) for name in ("", *PACKAGES))}


def test_old_and_new_workers_share_a_queue_in_an_upgrade_and_in_a_rollback(old, redis_server, db_url, tmp_path):
    def work_until_each_has_written(*workers):
        before = [worker.metric("labels_total") for worker in workers]
        while any(worker.metric("labels_total") == count for worker, count in zip(workers, before, strict=True)):
            sent.append(f"good {len(sent)}")
            rig.client.wait(rig.send(sent[-1]))

    sent = []
    with redis_server.connect() as redis, Rig(redis, db_url, tmp_path, redis_server.url) as rig:
        first = rig.start("--model=keywords-old", LEASE="10", **old).ready()
        work_until_each_has_written(first)
        second = rig.start(LABELS="negative,neutral,positive", LEASE="10").ready()
        work_until_each_has_written(first, second)
        assert first.stop() == 0

        too_late = rig.start(**old)
        assert (too_late.wait(60), "Upgrade sentiq" in too_late.log) == (1, True)
        (rollback,) = re.findall(r"```sql\n(DROP.*?)```", (ROOT / "docs/tables.md").read_text(), re.S)
        assert second.stop() == 0
        with rig.store.transaction() as connection:
            for statement in rollback.strip().splitlines():
                connection.execute(sa.text(statement))
        third = rig.start("--model=keywords-old", LEASE="10", **old).ready()
        work_until_each_has_written(third)
        LabelStore(db_url).close()

        assert third.stop() == 0
        fourth = rig.start().ready()
        code = "import sys; from sentiq_worker import Client; c = Client(sys.argv[1], timeout=60)"
        code += "; c.wait(c.enqueue([{'id': 'old producer', 'text': 'good'}], dataset='shop'))"
        subprocess.run([sys.executable, "-c", code, redis_server.url], env=os.environ | old, check=True)
        wait_for(lambda: fourth.metric("labels_total") == 1)
        assert rig.labels() == dict.fromkeys([*sent, "old producer"], "positive")
        assert set(rig.labels("model").values()) == {"keywords-old", "keywords-1"}
        assert (rig.status().retries, rig.status().failed) == (0, [])


def test_an_old_worker_fails_a_job_that_asks_for_a_reply_and_a_new_one_can_still_run_it(
    old, redis_server, sqlite_url, tmp_path
):
    with redis_server.connect() as redis, Rig(redis, sqlite_url, tmp_path, redis_server.url) as rig:
        worker = rig.start(LEASE="10", **old)
        for options in ({}, {"dataset": "shop"}):
            with pytest.raises(QueueError, match="Upgrade the workers"):
                rig.client.score([{"id": 7, "text": "good"}], **options)
        assert (worker.stop(), rig.labels()) == (0, {})
        assert retry(rig.client.connection) == 1
        assert rig.drain() == {"labelled": 1}
