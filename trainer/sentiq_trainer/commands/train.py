from pathlib import Path
from typing import Any

import click

from sentiq_trainer.commands import options
from sentiq_trainer.commands.printing import excerpt
from sentiq_trainer.settings import DEFAULT_ENCODER, ReadOptions, Settings


def _shares(context: click.Context, option: click.Parameter, value: str) -> tuple[float, ...]:
    shares = [int(share) if share.isdecimal() else -1 for share in value.split("/")]
    if len(shares) != 3 or sum(shares) != 100 or min(shares[:2]) < 1 or shares[2] < 0:
        raise click.BadParameter("give three whole percentages that add up to 100; only the last may be 0")
    return tuple(shares)


@click.command()
@options.data
@click.option(
    "--arch", type=click.Choice(["transformer", "mlp", "encoder"]), default=Settings.arch, help="The kind of model."
)
@click.option(
    "--preset",
    type=click.Choice(["default", "reference"]),
    default=Settings.preset,
    help="reference selects the textbook design of the Transformer or the MLP.",
)
@click.option(
    "--base",
    metavar="M",
    help=f"The model to start from.  [default: the shipped transformer; {DEFAULT_ENCODER} for --arch encoder]",
)
@click.option("--from-scratch", is_flag=True, help="Start from nothing, and not from the shipped model.")
@options.out
@options.overwrite
@options.gpu
@options.read_options
@click.option(
    "--language",
    metavar="CODE",
    help="The tokeniser of a model that starts from nothing, as a spaCy code such as fr or zh.",
)
@click.option(
    "--split",
    default="75/15/10",
    callback=_shares,
    metavar="T/V/T",
    help="The percentages of rows for training, validation and testing.",
)
@click.option(
    "--seed",
    type=click.IntRange(0, 2**32),
    default=Settings.seed,
    metavar="N",
    help="The random seed for the split and the initial weights.",
)
@click.option(
    "--balance",
    is_flag=True,
    help="Give every class the same weight. This raises a rare class's recall, but lowers overall accuracy.",
)
@options.rows
@click.option(
    "--epochs",
    type=options.POSITIVE,
    metavar="N",
    help="The maximum number of epochs. By default, it depends on the amount of data.",
)
@click.option(
    "--batch-size",
    type=options.POSITIVE,
    metavar="N",
    help="The number of reviews in one training step, over all processes.",
)
@click.option("--learning-rate", type=click.FloatRange(0, min_open=True), metavar="X", help="The peak learning rate.")
@click.option(
    "--max-tokens",
    type=click.IntRange(8),
    metavar="N",
    help="Shorten longer reviews to N tokens, keeping the start and the end.",
)
@click.option(
    "--freeze",
    type=click.IntRange(0),
    metavar="N",
    help="Do not train the encoder's embeddings and its lowest N layers.",
)
@click.option("--teacher", metavar="M", help="A model that labels the --unlabelled files.")
@click.option(
    "--unlabelled", multiple=True, type=options.FILE, metavar="FILE", help="A file of reviews for --teacher to label."
)
@options.labels
@click.option("--pdf", is_flag=True, help="Also save the plots as PDF.")
def train(
    data: tuple[Path, ...],
    out: Path,
    overwrite: bool,
    gpu: int | None,
    read_options: ReadOptions,
    teacher: str | None,
    unlabelled: tuple[Path, ...],
    labels: tuple[str, ...] | None,
    pdf: bool,
    **chosen: Any,
) -> None:
    """Train a model on the labelled or star-rated reviews in DATA.

    To resume an interrupted run, run the same command again.
    """
    settings = Settings(**chosen)
    if bool(teacher) != bool(unlabelled):
        raise click.UsageError("--teacher and --unlabelled must be given together.")
    if labels and not teacher:
        raise click.UsageError("--labels applies to --teacher. To choose the classes to train on, use --label-map.")
    _refuse_unused_options(settings)
    from sentiq_trainer import train as training
    from sentiq_trainer.report.page import PAGE

    result = training.train(
        data,
        out,
        settings,
        read_options,
        gpu=gpu,
        teacher=teacher,
        teacher_labels=labels,
        unlabelled=unlabelled,
        overwrite=overwrite,
        pdf=pdf,
    )
    if result:
        for correct in (True, False):
            for sample in result.most_confident(correct, 2):
                verdict = f"{'correct' if correct else 'wrong'}, {excerpt(sample.answer)} ({sample.confidence:.2f})"
                click.echo(f"  {verdict}: {excerpt(sample.text, 80)}", err=True)
        click.echo(f"{result.metrics.summary()}\nThese figures were measured on {result.evaluated_on}.")
        if result.metrics.weaknesses():
            click.echo(
                "If a class is missed or has no test rows, label more of its reviews, "
                "or merge it into another with --label-map."
            )
        click.echo(result.verdict)
        click.echo(f"The model is in {out.resolve()}, with its report, {PAGE}.")


def _refuse_unused_options(settings: Settings) -> None:
    if settings.arch != "encoder" and settings.freeze is not None:
        raise click.UsageError("--freeze needs --arch encoder.")
    if settings.base and (settings.from_scratch or settings.preset == "reference"):
        raise click.UsageError("--from-scratch and --preset reference start from nothing, so leave out --base.")
    if settings.arch == "encoder" and settings.from_scratch:
        raise click.UsageError("An encoder always starts from --base, so leave out --from-scratch.")
    if settings.arch == "encoder" and settings.preset != "default":
        raise click.UsageError("Only transformer and mlp have a reference preset.")
    if settings.arch == "mlp" and settings.max_tokens:
        raise click.UsageError("The MLP always reads whole reviews, so leave out --max-tokens.")
