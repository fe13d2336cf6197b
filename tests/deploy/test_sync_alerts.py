"""A real sync, monitor and Prometheus, with the shipped rules. Only the time for which a rule must hold is shorter."""

import sqlite3
from contextlib import closing

from click.testing import CliRunner

from sentiq_worker.cli import main
from tests.deploy.stack import Prometheus
from tests.queue.rig import Rig
from tests.servers import wait_for


def test_a_broken_table_and_a_stopped_sync_each_fire_their_alert(redis_server, sqlite_url, tmp_path):
    def await_alerts(*names, state="firing"):
        def found():
            alerts = prometheus.query(f'ALERTS{{alertname=~"SentiqSync.*", alertstate=~"{state}", dataset="shop"}}')
            return tuple(labels["alertname"] for labels, _ in alerts)

        wait_for(lambda: found() == names, every=0.1)

    with (
        redis_server.connect() as redis,
        Rig(redis, sqlite_url, tmp_path, redis_server.url) as rig,
        closing(sqlite3.connect(tmp_path / "shop.db", isolation_level=None)) as shop,
    ):
        shop.executescript(
            "CREATE TABLE reviews (id INTEGER PRIMARY KEY, body TEXT); INSERT INTO reviews VALUES (1, 'good one')"
        )
        options = "--source", tmp_path / "shop.db", "--table", "reviews", "--dataset", "shop", "--every", 0.2
        sync, monitor = rig.start(*options, command="sync"), rig.start(command="monitor")
        # The sync's own port is not scraped: the monitor alone is enough.
        prometheus = rig.enter_context(Prometheus({"sentiq-monitor": [monitor.port]}, hold="1s"))
        wait_for(lambda: prometheus.query("sentiq_sync_last_success_timestamp_seconds"), every=0.1)
        await_alerts(state=".+")

        shop.execute("ALTER TABLE reviews RENAME body TO text")
        await_alerts("SentiqSyncFailing")
        shop.execute("ALTER TABLE reviews RENAME text TO body")
        await_alerts(state=".+")

        assert sync.stop() == 0
        await_alerts("SentiqSyncStopped")
        assert CliRunner().invoke(main, ["retire", "shop", "--redis", redis_server.url]).exit_code == 0
        await_alerts(state=".+")
