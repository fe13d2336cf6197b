from pathlib import Path

import click

from sentiq_trainer.commands import options
from sentiq_trainer.commands.printing import print_json
from sentiq_trainer.settings import Reading


@click.command()
@click.argument("model")
@click.argument("data", nargs=-1, required=True, type=options.FILE)
@options.as_json
@options.gpu
@options.rows
@options.reading
def evaluate(
    model: str, data: tuple[Path, ...], as_json: bool, gpu: int | None, rows: int | None, reading: Reading
) -> None:
    """Measure a model on labelled reviews."""
    from sentiq_trainer import evaluation

    quality = evaluation.evaluate(model, data, reading, gpu, rows)
    if as_json:
        print_json(quality)
        return
    click.echo(quality.summary())
    for label, figures in quality.classes.items():
        rates = f", precision {figures.precision:.1%}, recall {figures.recall:.1%}" if figures.rows else ""
        click.echo(f"  {label}: {figures.rows:,} rows{rates}")
