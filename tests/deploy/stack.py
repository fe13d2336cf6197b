"""The stack that Compose describes, without containers: Redis, PostgreSQL, sentiq's processes and Prometheus."""

import itertools
import json
import re
import sqlite3
import time
import uuid
from contextlib import closing
from http.client import HTTPConnection
from urllib.parse import urlencode

import yaml

from sentiq_worker import Client
from tests.deploy.files import DEPLOY, read_yaml
from tests.queue.rig import Rig
from tests.servers import RedisServer, Server, wait_for

MODELS = ("transformer", "mlp")  # each has a queue of that name


def http_port(front):
    return int(wait_for(lambda: re.search(r"Listening on http://\S+:(\d+)", front.log))[1])


class Prometheus(Server):
    """The shipped configuration and rules, with a faster clock, and local targets in place of Compose's names."""

    def __init__(self, ports, hold=None):
        """`hold` replaces the time for which each rule must hold before it fires."""
        super().__init__()
        config = read_yaml("prometheus/prometheus.yml")
        config["global"] = {"scrape_interval": "1s", "evaluation_interval": "1s"}
        for name in config["rule_files"]:
            rules = (DEPLOY / "prometheus" / name).read_text()
            (self.folder / name).write_text(re.sub(r"(?m)^( +for:) \w+", rf"\1 {hold}", rules) if hold else rules)
        for job in config["scrape_configs"]:
            job.pop("dns_sd_configs", None)
            job["static_configs"] = [{"targets": [f"127.0.0.1:{port}" for port in ports.get(job["job_name"], [])]}]
        (self.folder / "prometheus.yml").write_text(yaml.safe_dump(config))
        self.command = ["prometheus", "--config.file=prometheus.yml", "--storage.tsdb.path=data"]
        self.command.append(f"--web.listen-address=127.0.0.1:{self.port}")

    def get(self, path):
        with closing(HTTPConnection("127.0.0.1", self.port)) as connection:
            connection.request("GET", path)
            reply = connection.getresponse()
            return reply.status, reply.read()

    def answers(self):
        try:
            return self.get("/-/ready")[0] == 200
        except ConnectionError:
            return False

    def api(self, path, **parameters):
        status, body = self.get(f"/api/v1/{path}?{urlencode(parameters)}")
        assert status == 200, (parameters, body)
        return json.loads(body)["data"]

    def query(self, expression, **parameters):
        """[(labels, value)]"""
        found = self.api("query", query=expression, **parameters)["result"]
        return [(series["metric"], float(series["value"][1])) for series in found]

    def alerts(self, name):
        """The queues for which the alert's condition holds now."""
        return {labels["queue"] for labels, _ in self.query(f'ALERTS{{alertname="{name}"}}')}

    def next_scrape(self):
        """Waits for a fresh sample from every worker, and returns each one's time by queue."""
        now = time.time()

        def fresh():
            found = self.query(f"timestamp(sentiq_confidence_count) > {now}")
            return len(found) == len(MODELS) and {labels["queue"]: stamp for labels, stamp in found}

        return wait_for(fresh, every=0.1)


class Stack(Rig):
    def __init__(self, db, folder):
        server = RedisServer(requirepass=(password := uuid.uuid4().hex))
        server.command.insert(1, str(DEPLOY / "redis.conf"))
        server.url = server.url.replace("//", f"//:{password}@")
        super().__init__(server.connect(), db, folder, server.url)
        self.server, self.ids = server, itertools.count()

    def open(self):
        self.enter_context(self.server)
        self.enter_context(self.redis)
        assert self.start(command="migrate").wait(120) == 0
        self.workers = [self.start(f"--model={m}", f"--queue={m}", "--threads=1", LEASE="10") for m in MODELS]
        self.monitors = [self.start(f"--queue={model}", command="monitor") for model in MODELS]
        with closing(sqlite3.connect(source := self.folder / "shop.db")) as shop:
            shop.execute("CREATE TABLE reviews (id INTEGER PRIMARY KEY, body TEXT)")  # empty, so it adds no labels
        table = f"--source={source}", "--table=reviews", "--every=1"
        self.syncs = [self.start(*table, f"--queue={model}", command="sync") for model in MODELS]
        self.fronts = [self.start("--port=0", f"--queue={model}", command="serve") for model in MODELS]
        jobs = {"sentiq-worker": self.workers, "sentiq-monitor": self.monitors}
        jobs |= {"sentiq-sync": self.syncs, "sentiq-serve": self.fronts}
        self.prometheus = self.enter_context(Prometheus({job: [each.port for each in jobs[job]] for job in jobs}))
        for worker in self.workers:  # a first start compiles the kernels
            wait_for(lambda it=worker: it.poll() is not None or it.get("/readyz")[0] == 200, 600, every=0.2)
            assert worker.poll() is None, worker.log
        self.prometheus.next_scrape()
        return self

    def ask_fronts(self):
        """Each gets a request that passes through a worker, and leaves no row."""
        wait_for(lambda: len(self.prometheus.query("sentiq_http_ready == 1")) == len(MODELS), every=0.1)
        for front in self.fronts:
            with closing(HTTPConnection("127.0.0.1", http_port(front))) as connection:
                connection.request("DELETE", "/v1/reviews?dataset=other&id=1")
                assert connection.getresponse().status == 200

    def score(self, reviews, bulk=False):
        """Sends them to every queue under new ids. Returns when Prometheus has seen the outcome, as `next_scrape`."""
        sent = []
        for queue in MODELS:
            client, records = Client(self.redis, queue), [{"id": next(self.ids), **review} for review in reviews]
            sent.append((client, client.enqueue(records, dataset=queue, bulk=bulk)))
        for client, receipt in sent:
            client.wait(receipt)
        return self.prometheus.next_scrape()
