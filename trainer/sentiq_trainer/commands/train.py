from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from sentiq_trainer.commands import options
from sentiq_trainer.commands.printing import excerpt
from sentiq_trainer.labels import listed
from sentiq_trainer.settings import Reading, Settings


def _shares(context: click.Context, option: click.Parameter, value: str) -> tuple[float, ...]:
    shares = [int(share) if share.isdecimal() else -1 for share in value.split("/")]
    if len(shares) != 3 or sum(shares) != 100 or min(shares[:2]) < 1 or shares[2] < 0:
        raise click.BadParameter("give three whole percentages that add up to 100; only the last may be 0")
    return tuple(shares)


@click.command()
@click.argument("data", nargs=-1, type=options.FILE)
@click.option("--arch", type=click.Choice(["transformer", "mlp", "encoder"]), default=Settings.arch, help="The model.")
@click.option("--preset", type=click.Choice(["default", "reference"]), default=Settings.preset, help="Its design.")
@options.out
@options.overwrite
@options.gpu
@options.reading
@click.option("--language", default=Settings.language, metavar="CODE", help="spaCy's tokeniser: fr, tr, zh...")
@click.option("--split", default="75/15/10", callback=_shares, metavar="T/V/T", help="Training, validation, test.")
@click.option(
    "--seed", type=click.IntRange(0, 2**32), default=Settings.seed, metavar="N", help="For split and weights."
)
@click.option("--balance", is_flag=True, help="Weigh the classes equally: finds more of a rare class, at more errors.")
@options.rows
@click.option("--epochs", type=options.POSITIVE, metavar="N", help="At most. By default, fitted to the data's size.")
@click.option("--batch-size", type=options.POSITIVE, metavar="N", help="Reviews a step, over all processes.")
@click.option("--learning-rate", type=click.FloatRange(0, min_open=True), metavar="X", help="At its peak.")
@click.option("--max-tokens", type=click.IntRange(8), metavar="N", help="Cut longer reviews to their head and tail.")
@click.option("--base", default=Settings.base, metavar="NAME", help="The encoder to fine-tune.")
@click.option(
    "--freeze", type=click.IntRange(0), metavar="N", help="Keep the encoder's embeddings and lowest N layers."
)
@click.option("--teacher", metavar="M", help="A model that labels the --unlabelled files.")
@click.option("--unlabelled", multiple=True, type=options.FILE, metavar="FILE", help="Reviews for the teacher.")
@click.option("--pdf", is_flag=True, help="Also save the plots as PDF.")
def train(
    data: tuple[Path, ...],
    out: Path,
    overwrite: bool,
    gpu: int | None,
    reading: Reading,
    teacher: str | None,
    unlabelled: tuple[Path, ...],
    pdf: bool,
    **chosen: Any,
) -> None:
    """Train a model on labelled or star-rated reviews. The same command again resumes an interrupted run."""
    settings = Settings(**chosen)
    if bool(teacher) != bool(unlabelled):
        raise click.UsageError("--teacher and --unlabelled go together.")
    if not data and not teacher:
        raise click.UsageError("Give files of labelled reviews, or --teacher and --unlabelled.")
    _refuse_idle_options(settings)
    from sentiq_trainer import train as training
    from sentiq_trainer.report.page import PAGE

    outcome = training.train(
        data, out, settings, reading, gpu=gpu, teacher=teacher, unlabelled=unlabelled, overwrite=overwrite, pdf=pdf
    )
    if outcome:
        for right in (True, False):
            for sample in outcome.surest(right, 2):
                verdict = f"{'right' if right else 'wrong'}, {excerpt(sample.answer)} at {sample.confidence:.2f}"
                click.echo(f"  {verdict}: {excerpt(sample.text, 80)}", err=True)
        click.echo(f"{outcome.quality.summary()}\nThose are {outcome.judged_on}.")
        if missed := [label for label, each in outcome.quality.classes.items() if each.rows and not each.recall]:
            remedy = "more rows" if settings.balance else "more rows or --balance"
            click.echo(f"It finds no row of: {listed(missed)}. Try {remedy}, or merge a class with --label-map.")
        click.echo(f"The model is in {out.resolve()}, with its report, {PAGE}.")


def _refuse_idle_options(settings: Settings) -> None:
    base_given = click.get_current_context().get_parameter_source("base") != ParameterSource.DEFAULT
    if settings.arch != "encoder" and (base_given or settings.freeze is not None):
        raise click.UsageError("--base and --freeze need --arch encoder.")
    if settings.arch == "encoder" and settings.preset != "default":
        raise click.UsageError("Only transformer and mlp have a reference preset.")
    if settings.arch == "mlp" and settings.max_tokens:
        raise click.UsageError("The MLP reads whole reviews: leave out --max-tokens.")
