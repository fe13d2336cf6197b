"""sentiq's CPU paths for an encoder beside ONNX Runtime and OpenVINO: python -m benchmarks.encoder_runtimes

The sides take turns on the same batches, with one thread, and are timed in CPU time. So a busy machine slows all alike.
"""

import logging
import os
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import redirect_stdout
from functools import partial
from pathlib import Path

import click
import torch

from benchmarks.encoder_peers import on_onnx_runtime, on_openvino_without_bf16
from benchmarks.encoders import DISTILBERT
from benchmarks.harness import isolated
from benchmarks.reviews import stream
from sentiq_classifier.backends.bf16 import has_fast_bf16, in_bf16
from sentiq_classifier.backends.int8 import QuantizedEncoder
from sentiq_classifier.backends.openvino import on_openvino
from sentiq_classifier.models.encoder import Encoder
from sentiq_classifier.models.network import PROBE, Network

REFERENCE = "torch fp32"
BATCHES = {"short": 128, "long": 8}  # reviews in one turn
ONLY_AVX2 = {
    "ATEN_CPU_CAPABILITY": "avx2",
    **dict.fromkeys(("FBGEMM_ENABLE_INSTRUCTIONS", "MKL_ENABLE_INSTRUCTIONS", "ONEDNN_MAX_CPU_ISA"), "AVX2"),
}


@click.command()
@click.option("--model", default=DISTILBERT)
@click.option("--data", type=click.Path(exists=True, path_type=Path), default="../shared/data")
@click.option("--turns", default=4, help="The number of batches of each length.")
@click.option("--avx2", is_flag=True, help="Act as a CPU with AVX2 alone. ONNX Runtime cannot, so it is left out.")
@click.option("--only", "names", multiple=True, metavar="TEXT", help="Only the paths that have this in their name.")
def main(model: str, data: Path, turns: int, avx2: bool, names: tuple[str, ...]) -> None:
    """Speeds are multiples of fp32's. The errors are in a review's probabilities, against fp32."""
    os.environ.update(ONLY_AVX2 if avx2 else {}, OMP_NUM_THREADS="1")
    with tempfile.TemporaryDirectory() as scratch:
        rows = isolated(compare, model, data, turns, avx2, names, Path(scratch))
    click.echo("| Path | Short | Long | Labels changed | Mean error | Largest error | Seconds to build |")
    click.echo("\n".join([f"|---|{'--:|' * 6}", *rows]))


def builders(exact: Encoder, avx2: bool, scratch: Path) -> Iterator[tuple[str, Callable[[], Network]]]:
    if has_fast_bf16():
        yield "OpenVINO bf16", partial(on_openvino, exact)
        yield "torch bf16", partial(in_bf16, exact)
    yield "sentiq int8", partial(QuantizedEncoder, exact)
    for precision in ("dynamic int8", "static int8", *(["fp32"] if avx2 else [])):
        yield f"OpenVINO {precision}", partial(on_openvino_without_bf16, exact, precision)
    if not avx2:
        for precision in ("int8", "fp32"):
            yield f"ONNX Runtime {precision}", partial(on_onnx_runtime, exact, precision, scratch)


def compare(model: str, data: Path, turns: int, avx2: bool, names: tuple[str, ...], scratch: Path) -> list[str]:
    logging.disable(logging.WARNING)
    torch.set_grad_enabled(False)
    exact = Encoder(model).eval()
    sides, build_seconds, failures = {REFERENCE: exact}, {REFERENCE: 0.0}, []
    for name, build in builders(exact, avx2, scratch):
        if names and not any(part in name for part in names):
            continue
        started = time.process_time()
        with redirect_stdout(sys.stderr):  # NNCF prints its progress
            side = build()
        try:
            side(exact.encode(PROBE))
        except RuntimeError as error:
            failures.append(f"| {name} | fails: {str(error).splitlines()[0]} | | | | | |")
        else:
            sides[name], build_seconds[name] = side, time.process_time() - started

    seconds, answers = {name: dict.fromkeys(BATCHES, 0.0) for name in sides}, {name: [] for name in sides}
    for length, size in BATCHES.items():
        texts = list(stream(data, length, size * turns))
        for start in range(0, len(texts), size):
            encoded = exact.encode(texts[start : start + size])
            for name, side in sides.items():
                started = time.process_time()
                answers[name].append(side(encoded).softmax(dim=1))
                seconds[name][length] += time.process_time() - started

    rows, expected = [], torch.cat(answers[REFERENCE])
    for name in sides:
        found = torch.cat(answers[name])
        errors, changed = (found - expected).abs().amax(dim=1), (found.argmax(dim=1) != expected.argmax(dim=1)).sum()
        speeds = " | ".join(f"{seconds[REFERENCE][length] / seconds[name][length]:.2f}x" for length in BATCHES)
        agreement = f"{changed} of {len(found):,} | {errors.mean():.4f} | {errors.max():.2f}"
        rows.append(f"| {name} | {speeds} | {agreement} | {build_seconds[name]:.1f} |")
    return rows + failures


if __name__ == "__main__":
    main()
