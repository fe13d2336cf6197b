"""python -m benchmarks [AREA...]: each line is sentiq beside its peer, from the same run."""

import importlib
import os
import tempfile
import time
from pathlib import Path

import click

from benchmarks.harness import Line, Options

DEFAULT = ("scoring", "reference", "training", "queue", "files", "sync")
AREAS = (
    *DEFAULT,
    "queue_costs",
    "queue_service",
    "sync_idle",
    "topics",
    "http",
    "http_latency",
    "languages",
    "encoders",
    "gpu",
)
MODULES = {  # of the areas that are in a folder
    "queue": "queue.throughput",
    "queue_costs": "queue.costs",
    "queue_service": "queue.service",
    "http": "http.throughput",
    "http_latency": "http.latency",
    "files": "files.reading",
}


def cpu_name() -> str:
    facts = dict(line.partition(":")[::2] for line in Path("/proc/cpuinfo").read_text().replace("\t", "").splitlines())
    extensions = [flag for flag in ("avx2", "avx512f", "avx512_bf16") if flag in facts.get("flags", "").split()]
    return f"{facts.get('model name', '').strip()} ({', '.join(extensions)}), {len(os.sched_getaffinity(0))} cores"


def row(line: Line) -> str:
    ours, peer = (
        f"{side.rate:,.{1 if side.rate < 100 else 0}f}/s, {side.peak_mb:,.0f} MB" for side in (line.ours, line.peer)
    )
    target = "" if line.target is None else f"{line.target:g}x{' MISSED' * (line.ratio < line.target)}"
    return f"| {line.name} | {ours} | {line.peer.name}: {peer} | {line.ratio:.2f}x | {target} | {line.note} |"


@click.command()
@click.argument("areas", nargs=-1, type=click.Choice(AREAS))
@click.option("--data", type=click.Path(path_type=Path), default="../shared/data", help="The public review sets.")
@click.option("--rows", type=int, help="In place of each line's own number of rows.")
@click.option("--length", "lengths", multiple=True, type=click.Choice(Options.lengths), default=Options.lengths)
@click.option("--model", "models", multiple=True, default=Options.models)
@click.option("--store", "stores", multiple=True, type=click.Choice(Options.stores), default=Options.stores)
@click.option("--wide", is_flag=True, help="Every combination, not a representative few.")
def main(areas, data, **choices) -> None:
    if areas != ("gpu",) and not data.is_dir():
        raise click.UsageError(f"The review sets are not in {data}. docs/performance.md lists them.")
    started = time.monotonic()
    click.echo(f"{cpu_name()}\n\n| Path | sentiq | Peer | Ratio | Target | Note |\n|---|---|---|---:|---|---|")
    with tempfile.TemporaryDirectory() as scratch:
        for area in areas or DEFAULT:
            module = importlib.import_module(f"benchmarks.{MODULES.get(area, area)}")
            for line in module.lines(Options(data.resolve(), Path(scratch), **choices)):
                click.echo(row(line))
    click.echo(f"\n{(time.monotonic() - started) / 60:.1f} minutes")


if __name__ == "__main__":
    main()
