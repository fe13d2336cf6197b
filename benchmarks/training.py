"""`trainer train` and `trainer evaluate` on all cores, beside fastText doing the same job from the same file."""

import os
import shutil
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from benchmarks import fasttext_peer
from benchmarks.harness import Line, Options, measure, rate
from benchmarks.reviews import read_set


def lines(options: Options) -> Iterator[Line]:
    rows, out = options.rows or 25_000, options.scratch / "trained"
    file = grown(options, rows)
    peer = measure("fastText, 10 epochs", fasttext_train, file, rows, options.scratch)
    ours = measure("", fit, file, rows)
    yield Line("train, MLP: file to calibrated model", ours, peer, 1, "both train on 75%; imports left out of both")
    for model in options.models if options.wide else options.models[:1]:
        shutil.rmtree(out, ignore_errors=True)
        ours = measure("", command, rows, "train", file, "--arch", model, "--out", out)
        yield Line(
            f"`trainer train`, {model}", ours, peer, note=f"{rows / ours.rate:.0f} s with start-up, test and report"
        )
    if options.wide:
        saved = fasttext_peer.imdb_model(options.data, options.scratch)
        file = grown(options, rows, "imdb-test")  # `trainer evaluate` leaves out a model's training rows
        peer = measure("fastText", fasttext_evaluate, saved, file, rows)
        for model in options.models:
            yield Line(f"`trainer evaluate`, {model}", measure("", command, rows, "evaluate", model, file), peer)


def grown(options: Options, rows: int, name: str = "imdb-train") -> Path:
    """One of the IMDb sets. Past its end, a review is the halves of two others with one label."""
    (texts, labels), path = read_set(options.data, name), options.scratch / f"{name}-{rows}.parquet"
    order = sorted(range(len(texts)), key=labels.__getitem__)
    ranks, half = {row: rank for rank, row in enumerate(order)}, len(texts) // 2

    def review(row: int, lap: int) -> str:
        first, second = texts[row], texts[order[ranks[row] // half * half + (ranks[row] + lap) % half]]
        return first[: len(first) // 2] + second[len(second) // 2 :]

    with pq.ParquetWriter(path, pa.schema({"text": pa.string(), "label": pa.string()})) as writer:
        for lap, start in enumerate(range(0, rows, len(texts))):
            count = min(len(texts), rows - start)
            writer.write(pa.table({"text": [review(row, lap) for row in range(count)], "label": labels[:count]}))
    return path


def fit(file: Path, rows: int) -> float:
    import spacy  # noqa: F401
    import torch._dynamo  # noqa: F401  (torch's optimisers import it on first use)

    from sentiq_trainer import settings
    from sentiq_trainer.data import corpus
    from sentiq_trainer.training import examples, fit, processes

    chosen = settings.Settings("mlp")
    return rate(
        rows,
        lambda: fit.fit(
            examples.prepare(corpus.read_corpus([file], settings.ReadOptions()), chosen),
            chosen,
            processes.ProcessGroup(),
        ),
    )


def command(rows: int, *args: object) -> float:
    line = [sys.executable, "-m", "sentiq_trainer", *map(str, args)]
    return rate(rows, lambda: subprocess.run(line, check=True, capture_output=True))


def fasttext_train(file: Path, rows: int, scratch: Path) -> float:
    def work() -> None:
        texts, labels = (column[: rows * 3 // 4] for column in read_set(file.parent, file.stem))
        fasttext_peer.train(texts, labels, scratch, threads=len(os.sched_getaffinity(0)))

    return rate(rows, work)


def fasttext_evaluate(model: Path, file: Path, rows: int) -> float:
    return rate(rows, lambda: fasttext_peer.predict(fasttext_peer.load(model), read_set(file.parent, file.stem)[0]))
