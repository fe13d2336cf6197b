from pathlib import Path

import click

from sentiq_trainer.commands import options
from sentiq_trainer.settings import Reading

DEFAULT_LOSS = 0.1  # points


@click.command()
@click.argument("cheap")
@click.argument("dear")
@click.argument("data", nargs=-1, required=True, type=options.FILE)
@options.out
@options.overwrite
@click.option(
    "--max-loss",
    type=click.FloatRange(0, 100),
    metavar="POINTS",
    help=f"Accuracy to give up against DEAR alone.  [default: {DEFAULT_LOSS}, unless --max-share is given]",
)
@click.option("--max-share", type=click.FloatRange(0, 1), metavar="0-1", help="The largest share to pass on.")
@options.gpu
@options.rows
@options.reading
def cascade(
    cheap: str,
    dear: str,
    data: tuple[Path, ...],
    out: Path,
    overwrite: bool,
    max_loss: float | None,
    max_share: float | None,
    gpu: int | None,
    rows: int | None,
    reading: Reading,
) -> None:
    """Make a model that asks DEAR only where CHEAP is unsure. Rows that either was trained on are left out."""
    from sentiq_trainer.cascade import PLOT, build_cascade
    from sentiq_trainer.tradeoff import Budget

    points = DEFAULT_LOSS if max_loss is None and max_share is None else max_loss
    budget = Budget(None if points is None else points / 100, 1 if max_share is None else max_share)
    tradeoff = build_cascade((cheap, dear), data, out, budget, reading, gpu=gpu, count=rows, overwrite=overwrite)
    click.echo(f"{tradeoff.summary()}\nThe model is in {out}, and its plot is {out / PLOT}.")
    if not tradeoff.passed:
        click.echo(f"The budget passes nothing on, so {cheap} alone gives the same labels. --max-share sets a share.")
