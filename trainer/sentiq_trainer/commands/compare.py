from pathlib import Path

import click

from sentiq_trainer.commands import options
from sentiq_trainer.commands.printing import excerpt, print_json
from sentiq_trainer.settings import ReadOptions

_ROWS_TO_TIME = 1_000  # fewer take milliseconds, so two equally fast models can seem ten times apart


@click.command()
@click.argument("a")
@click.argument("b")
@options.data
@click.option(
    "--flips",
    type=click.IntRange(0),
    default=10,
    metavar="N",
    help="How many reviews to show on which the models disagree.",
)
@options.as_json
@options.labels
@options.gpu
@options.rows
@options.read_options
def compare(
    a: str,
    b: str,
    data: tuple[Path, ...],
    flips: int,
    as_json: bool,
    labels: tuple[str, ...] | None,
    gpu: int | None,
    rows: int | None,
    read_options: ReadOptions,
) -> None:
    """Compare models A and B on the reviews in DATA, with or without labels.

    Rows that either model was trained on are left out.
    """
    from sentiq_trainer.evaluation import compare as comparison

    result = comparison.compare((a, b), data, read_options, gpu, rows, flips, labels)
    if as_json:
        print_json(result)
        return
    for name, side in (("A", result.a), ("B", result.b)):
        figures = {"macro-F1": side.macro_f1, "within one star": side.within_one_star, "accuracy": side.accuracy}
        measured = "".join(f", {what} {value:.2%}" for what, value in figures.items() if value is not None)
        speed = f", {side.reviews_per_second:,.0f} reviews/s" if result.rows >= _ROWS_TO_TIME else ""
        click.echo(f"{name}: {side.model}{speed}{measured}")
    for sentence in dict.fromkeys(result.a.weaknesses + result.b.weaknesses):
        click.echo(sentence)
    click.echo(f"They agree on {result.agreement:.2%} of {result.rows:,} reviews, and disagree on {result.flipped:,}.")
    if result.accuracy_difference is not None and result.interval:
        gain, low, high = (100 * value for value in (result.accuracy_difference, *result.interval))
        click.echo(f"Accuracy of B minus A: {gain:+.2f} points (95% interval {low:+.2f} to {high:+.2f}).")
        click.echo(f"{result.advice} These figures are from {result.labelled_rows:,} labelled rows.")
    for flip in result.flips:
        truth = f" (labelled {flip.truth})" if flip.truth else ""
        click.echo(f"  {flip.a} -> {flip.b}{truth}: {excerpt(flip.text, 80)}")
