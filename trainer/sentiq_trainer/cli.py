"""The `trainer` command. Commands import what is heavy when they run, so that --help is instant."""

import atexit
import gc
import logging
from typing import Any

import click

from sentiq_classifier import ModelError
from sentiq_db.errors import DataError
from sentiq_trainer.commands import cascade, compare, evaluate, predict, train


class Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        progress, handler = logging.getLogger("sentiq_trainer"), logging.StreamHandler()
        progress.setLevel(logging.INFO)
        progress.addHandler(handler)
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise  # click ends quietly
        except (DataError, ModelError, OSError) as error:
            raise click.ClickException(str(error)) from None
        finally:
            progress.removeHandler(handler)


@click.group(cls=Commands, context_settings={"show_default": True, "max_content_width": 120})
@click.version_option(package_name="sentiq")
def main() -> None:
    """Train, judge and combine review classifiers.

    A model is transformer or mlp (the shipped ones), a model folder, or a Hugging Face name.
    """
    # Walking torch's and spaCy's objects, while they load and at the exit, would take a third of a short run.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)


for command in (train.train, evaluate.evaluate, predict.predict, compare.compare, cascade.cascade):
    main.add_command(command)
