from pathlib import Path

import click

from sentiq_trainer.commands import options
from sentiq_trainer.commands.printing import print_json
from sentiq_trainer.settings import ReadOptions


@click.command()
@click.argument("model")
@options.data
@options.as_json
@options.labels
@options.gpu
@options.rows
@options.read_options
def evaluate(
    model: str,
    data: tuple[Path, ...],
    as_json: bool,
    labels: tuple[str, ...] | None,
    gpu: int | None,
    rows: int | None,
    read_options: ReadOptions,
) -> None:
    """Measure a model on the labelled reviews in DATA.

    Rows that the model was trained on are left out.
    """
    from sentiq_trainer.evaluation import evaluate as evaluation

    metrics = evaluation.evaluate(model, data, read_options, gpu, rows, labels)
    if as_json:
        print_json(metrics)
        return
    click.echo(metrics.summary())
    for label, figures in metrics.classes.items():
        rates = f", precision {figures.precision:.1%}, recall {figures.recall:.1%}" if figures.rows else ""
        click.echo(f"  {label}: {figures.rows:,} row{'s' * (figures.rows != 1)}{rates}")
