"""DistilBERT on one core beside the Hugging Face pipeline. encoder_runtimes.py compares the runtimes."""

import json
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.harness import Line, Options, measure, rate
from benchmarks.reviews import stream

DISTILBERT = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"


def lines(options: Options) -> Iterator[Line]:
    for length in options.lengths:
        texts = uncut(stream(options.data, length, 25_000), options.rows or (100 if length == "long" else 500))
        answers = [options.scratch / f"{name}.json" for name in ("ours", "pipeline")]
        scored = measure("", ours, texts, answers[0], cores=1)
        peer = measure("pipeline", pipeline, texts, answers[1], cores=1)
        same = np.equal(*(json.loads(path.read_text()) for path in answers)).mean()
        yield Line(f"score, DistilBERT, {length}", scored, peer, 2, f"{same:.1%} of {len(texts)} labels the same")


def uncut(texts: Iterator[str], count: int) -> list[str]:
    from transformers import AutoTokenizer

    tokenizer = AutoTokenizer.from_pretrained(DISTILBERT)
    fitting = (text for text in texts if len(tokenizer(text, verbose=False).input_ids) <= 512)
    return [text for _, text in zip(range(count), fitting, strict=False)]


def ours(texts: list[str], answers: Path) -> float:
    from sentiq_classifier import load

    scorer = load(DISTILBERT)
    return rate(
        len(texts), lambda: answers.write_text(json.dumps([scorer.labels[at] for at in scorer.score(texts).classes]))
    )


def pipeline(texts: list[str], answers: Path) -> float:
    """At the batch size that does best on the first 32 reviews."""
    import transformers

    transformers.logging.disable_progress_bar()
    classify = transformers.pipeline("text-classification", DISTILBERT, device="cpu")
    classify(texts[:2])
    best = max((1, 4, 16), key=lambda size: rate(1, lambda: classify(texts[:32], batch_size=size, truncation=True)))

    def work() -> None:
        answers.write_text(
            json.dumps([answer["label"] for answer in classify(texts, batch_size=best, truncation=True)])
        )

    return rate(len(texts), work)
