"""Sends reviews and edits to `worker serve` while it and the workers are killed. No 2xx may be missing afterwards."""

import itertools
import random
import sys
import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager

import click
import psycopg

from benchmarks.drill.site import Site
from benchmarks.drill.traffic import BLAME, PRAISE
from benchmarks.http.server import SERVE, Caller, running
from sentiq_db.records import text_hash
from sentiq_worker.queue.status import read_stats
from tests.servers import free_port, wait_for

CALLERS = 8


class Load:
    """Callers that never repeat a request, so that only the first answer can vouch for a review."""

    def __init__(self, port: int, dataset: str) -> None:
        self.port, self.dataset, self.stopping = port, dataset, False
        self.statuses: list[int] = []  # 0 for a connection that failed
        self.promised: dict[str, tuple[int, str, str | None]] = {}  # by id: revision, text hash, and label if told

    @contextmanager
    def flowing(self) -> Iterator[None]:
        with ThreadPoolExecutor(CALLERS) as pool:
            callers = pool.map(self._call, range(CALLERS))
            try:
                yield
            finally:
                self.stopping = True
            list(callers)

    def await_answers(self, count: int) -> None:
        """Returns once that many more requests have got their labels."""
        target = self.statuses.count(200) + count
        wait_for(lambda: self.statuses.count(200) >= target, 120)

    def missing(self, db: str) -> list[str]:
        """The reviews that got a 2xx, but whose row is absent, older, or not what the answer said."""
        with psycopg.connect(db) as connection:
            query = "SELECT review_id, revision, text_hash, label FROM labels WHERE dataset = %s"
            rows = {id: rest for id, *rest in connection.execute(query, [self.dataset])}

        def kept(id: str, revision: int, hash: str, label: str | None) -> bool:
            return id in rows and (rows[id][0] > revision or rows[id] == [revision, hash, label or rows[id][2]])

        return [id for id, promise in self.promised.items() if not kept(id, *promise)]

    def _call(self, seed: int) -> None:
        rng = random.Random(seed)
        with closing(Caller(self.port)) as caller:
            for revision in itertools.takewhile(lambda _: not self.stopping, itertools.count(1)):
                origin = rng.randint(1, revision) if rng.random() < 0.2 else revision  # an edit, or new reviews
                ids = [f"{seed}-{origin}-{place}" for place in range(rng.choice([1, 1, 5, 120]))]
                texts = [f"{rng.choice(PRAISE + BLAME)} {revision}" for _ in ids]
                reviews = [{"id": id, "text": text, "revision": revision} for id, text in zip(ids, texts, strict=True)]
                body = {"dataset": self.dataset, "reviews": reviews, "wait": rng.random() < 0.6}
                status, answer = caller.post("/v1/reviews", body)
                if status in (200, 202):
                    for id, text, result in zip(ids, texts, answer.get("results", [{}] * len(ids)), strict=True):
                        self.promised[id] = revision, text_hash(text), result.get("label")
                else:
                    time.sleep(0.05)
                self.statuses.append(status)


def run(site: Site, name: str, options: list[str], kills: int) -> bool:
    load = Load(free_port(), name)
    with load.flowing():
        for number in range(kills):
            with running([*SERVE, *options], load.port, site.log):  # leaving the block kills the server
                load.await_answers(site.rng.randint(50, 200))
                if name == "front" and number % 2 == 0:
                    with site.rng.choice([site.kill_a_worker, site.kill_both_workers])():
                        time.sleep(site.rng.uniform(0, 2))
    wait_for(lambda: not read_stats(site.connection).reviews, 120, every=0.1)
    missing, statuses = load.missing(site.postgres.url), sorted(Counter(load.statuses).items())
    answers = ", ".join(f"{count:,} x {status or 'no answer'}" for status, count in statuses)
    click.echo(f"{name}: {kills} kills of the server; requests: {answers}")
    click.echo(f"{name}: {len(load.promised):,} reviews got a 2xx, missing {len(missing)}")
    return not missing


@click.command(help=__doc__)
@click.option("--kills", type=click.IntRange(1), default=10, help="Of the server, both with and without Redis.")
@click.option("--seed", default=0)
def main(kills: int, seed: int) -> None:
    with Site() as site:
        site.open(random.Random(seed), "mlp", None)
        site.await_workers()
        modes = {"front": [f"--redis={site.redis.url}"], "alone": ["--model=mlp", f"--db={site.postgres.url}"]}
        sound = [run(site, name, options, kills) for name, options in modes.items()]
    sys.exit(0 if all(sound) else 1)


if __name__ == "__main__":
    main()
