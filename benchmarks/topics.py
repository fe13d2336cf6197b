"""What --topics costs: the default model with topics, beside itself without them."""

from collections.abc import Iterator
from pathlib import Path

from benchmarks.files.setup import command, review_file
from benchmarks.harness import Line, Options, measure
from benchmarks.reviews import stream
from benchmarks.scoring import in_batches

OWN_TOPICS = Path(__file__).parents[1] / "examples" / "topics.toml"


def lines(options: Options) -> Iterator[Line]:
    for length in options.lengths:
        work = options.data, length, options.rows or 19_000
        plain = measure("without topics", score, False, *work, cores=1)
        for name, topics in (("--topics", True), ("--topic-file", OWN_TOPICS)):
            yield Line(f"score {name}, {length}, one core", measure("", score, topics, *work, cores=1), plain, 1 / 3)
        rows = options.rows or 100_000
        path = review_file(options, length, rows)
        plain, with_topics = (
            command(
                name,
                rows,
                "sentiq_worker",
                "score",
                path,
                "--db",
                f"sqlite:///{options.scratch}/{length}{len(more)}.db",
                *more,
            )
            for name, more in (("without topics", ()), ("", ("--topics",)))
        )
        yield Line(f"worker score --topics, {rows:,} {length}", with_topics, plain, 1 / 3)


def score(topics: bool | Path, data: Path, length: str, rows: int) -> float:
    from sentiq_classifier import load

    return in_batches(load(topics=topics).score, stream(data, length, rows))
