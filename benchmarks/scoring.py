"""The Python scorer on one core: raw text to probabilities."""

import itertools
from collections.abc import Iterator
from pathlib import Path

from benchmarks import fasttext_peer
from benchmarks.harness import Line, Options, Side, measure, rate
from benchmarks.matrix_limit import against_limit
from benchmarks.reviews import stream

BATCH = 256


def lines(options: Options) -> Iterator[Line]:
    for length in options.lengths:
        # By default each text is new to the process; a set holds about this many.
        work = options.data, length, options.rows or 19_000
        if "mlp" in options.models:
            peer = measure(
                "fastText", fasttext, fasttext_peer.imdb_model(options.data, options.scratch), *work, cores=1
            )
            yield Line(f"score, MLP, {length}, first pass", measure("", ours, "mlp", *work, cores=1), peer, 2.5)
            yield Line(f"score, MLP, {length}, warm", measure("", ours, "mlp", *work, True, cores=1), peer, 4)
        if "transformer" in options.models and (length == "long" or options.wide):
            work = options.data, length, options.rows or 4_000
            scored = measure("", ours, "transformer", *work, cores=1)
            for peer in plain_peers("transformer", *work):
                yield Line(f"score, Transformer, {length}", scored, peer, 2, "the peer starts from token ids")
            yield against_limit(f"score, Transformer, {length}", scored, "transformer", *work)


def plain_peers(model: str | Path, *work) -> list[Side]:
    names = {"plain torch, sorted": False, "ONNX Runtime": True}
    return [measure(name, plain, model, *work, onnx, cores=1) for name, onnx in names.items()]


def in_batches(score, texts: Iterator[str]) -> float:
    """Only the calls are timed."""
    seconds = count = 0
    while batch := list(itertools.islice(texts, BATCH)):
        seconds, count = seconds + 1 / rate(1, lambda: score(batch)), count + len(batch)
    return count / seconds


def ours(model: str | Path, data: Path, length: str, rows: int, warm: bool = False) -> float:
    from sentiq_classifier import load

    scorer = load(model)
    if warm:  # a second pass: spaCy has seen the unusual words
        in_batches(scorer.score, stream(data, length, rows))
    return in_batches(scorer.score, stream(data, length, rows))


def fasttext(path: Path, data: Path, length: str, rows: int) -> float:
    model = fasttext_peer.load(path)
    return max(
        in_batches(lambda texts: fasttext_peer.predict(model, texts), stream(data, length, rows)) for _ in range(2)
    )


def plain(model: str | Path, data: Path, length: str, rows: int, onnx: bool) -> float:
    """At the best of three batch sizes. Tokenising, padding and the n-gram path are left out, in the peer's favour."""
    import torch

    from benchmarks.torch_peers import Plain, by_length, onnx_runtime
    from sentiq_classifier import load

    network = load(model).network
    passage = network.encode(list(stream(data, length, rows))).inputs
    run = Plain(network)
    if onnx:
        run = onnx_runtime(run, by_length(passage, 4096)[0])
    with torch.inference_mode():
        sizes = (by_length(passage, budget) for budget in (512, 2048, 8192))
        return max(rate(rows, lambda batches=batches: [run(*batch) for batch in batches]) for batches in sizes)
