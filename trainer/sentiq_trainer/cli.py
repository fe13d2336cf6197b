"""The `trainer` command. Each command imports torch only when it runs, so that --help is instant."""

import atexit
import gc
import logging
import sys
from typing import Any

import click

from sentiq_classifier import ModelError
from sentiq_db.errors import DataError
from sentiq_db.full_disk import discard_unwritable_output, explain_full_disk
from sentiq_db.interrupts import exit_on_interrupt
from sentiq_trainer.commands import cascade, compare, evaluate, predict, review, train


class Commands(click.Group):
    def main(self, *args: Any, **kwargs: Any) -> Any:
        """Shows progress on stderr, and reports expected failures without a traceback."""
        progress, handler = logging.getLogger("sentiq_trainer"), logging.StreamHandler()
        progress.setLevel(logging.INFO)
        progress.addHandler(handler)
        try:
            with exit_on_interrupt(), explain_full_disk("the output", "Free some disk space, and try again."):
                return super().main(*args, **kwargs)
        except (DataError, ModelError, OSError) as error:
            discard_unwritable_output()
            click.ClickException(str(error)).show()
            sys.exit(1)
        finally:
            progress.removeHandler(handler)


@click.group(cls=Commands, context_settings={"show_default": True, "max_content_width": 120})
@click.version_option(package_name="sentiq")
def main() -> None:
    """Train, evaluate and combine review classifiers.

    Wherever a command takes a model, give "transformer" or "mlp" (the shipped models), a model folder, or the name of
    a Hugging Face model.
    """
    # Garbage collection over torch's and spaCy's objects, during import and at exit, would take a third of a short run.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)


for command in (train.train, evaluate.evaluate, predict.predict, compare.compare, review.review, cascade.cascade):
    main.add_command(command)
