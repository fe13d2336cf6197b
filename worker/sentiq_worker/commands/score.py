import json
from pathlib import Path
from typing import Any

import click

from sentiq_worker.commands import inputs, options
from sentiq_worker.commands.printing import echo


@click.command()
@inputs.files
@options.gpu
@options.model
@options.labels
@options.topics
@options.topic_file
@options.threads
@options.db
@click.option(
    "--out",
    type=click.Path(path_type=Path),
    metavar="FILE",
    help="Also write the input's rows with their labels to a .csv, .tsv, .jsonl, .parquet or .xlsx file. "
    "Use - for CSV on stdout.",
)
@options.exact_csv
@options.as_json
def score(
    gpu: int | None,
    model: str,
    labels: tuple[str, ...] | None,
    topics: bool,
    topic_file: Path | None,
    threads: int | None,
    db: str,
    out: Path | None,
    exact_csv: bool,
    as_json: bool,
    **reading: Any,
) -> None:
    """Score files in this process, with no Redis server. Use - for standard input."""
    from sentiq_worker.core.models import open_scorer
    from sentiq_worker.feeds.score import score_files

    files = inputs.open_files(**reading)
    settings = model, "none", gpu, threads, labels, topic_file or topics
    summary = score_files(files, db, lambda: open_scorer(*settings)[0], out, exact_csv)
    piped = out == Path("-")
    echo(*summary.lines(), err=as_json or piped)
    if out and not piped:
        echo(f"The rows with their labels are in {out}.", err=as_json)
    if as_json:
        click.echo(json.dumps(summary.counts), err=piped)
