from pathlib import Path

import click

from sentiq_trainer.commands import options
from sentiq_trainer.settings import ReadOptions

DEFAULT_LOSS = 0.1  # percentage points of accuracy


@click.command()
@click.argument("cheap")
@click.argument("expensive")
@options.data
@options.out
@options.overwrite
@click.option(
    "--max-loss",
    type=click.FloatRange(0, 100),
    metavar="POINTS",
    help=f"How many percentage points of accuracy the cascade may lose, compared with EXPENSIVE alone.  "
    f"[default: {DEFAULT_LOSS}, unless --max-share is given]",
)
@click.option(
    "--max-share", type=click.FloatRange(0, 1), metavar="0-1", help="The largest share of reviews to send to EXPENSIVE."
)
@options.labels
@options.gpu
@options.rows
@options.read_options
def cascade(
    cheap: str,
    expensive: str,
    data: tuple[Path, ...],
    out: Path,
    overwrite: bool,
    max_loss: float | None,
    max_share: float | None,
    labels: tuple[str, ...] | None,
    gpu: int | None,
    rows: int | None,
    read_options: ReadOptions,
) -> None:
    """Combine two models, so that EXPENSIVE scores only the reviews that CHEAP is unsure of.

    The cascade is tuned on the labelled reviews in DATA. Rows that either model was trained on are left out.
    """
    from sentiq_trainer.cascade import PLOT, build_cascade
    from sentiq_trainer.training.tradeoff import Budget

    points = DEFAULT_LOSS if max_loss is None and max_share is None else max_loss
    budget = Budget(None if points is None else points / 100, 1 if max_share is None else max_share)
    tradeoff = build_cascade(
        (cheap, expensive), data, out, budget, read_options, labels=labels, gpu=gpu, count=rows, overwrite=overwrite
    )
    click.echo(f"{tradeoff.summary()}\nThe model is in {out}, and its plot is {out / PLOT}.")
    if not tradeoff.escalated:
        click.echo(
            f"No review needs the expensive model under this budget, so {cheap} alone gives the same labels. "
            "To send it some anyway, give --max-share."
        )
        # Two models that make different mistakes can beat both, even if the expensive one is no better alone.
        if (with_half := tradeoff.accuracy[len(tradeoff.accuracy) // 2]) > tradeoff.accuracy[0]:
            click.echo(f"With --max-share 0.5, the accuracy on these rows would be about {with_half:.1%}.")
