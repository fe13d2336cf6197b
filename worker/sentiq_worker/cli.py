"""The `worker` command. Commands import what is heavy when they run, so that --help is instant."""

import atexit
import gc
import sys
from typing import Any

import click

from sentiq_db.full_disk import discard_unwritable_output, explain_full_disk
from sentiq_db.interrupts import exit_on_interrupt
from sentiq_worker.commands import (
    audit,
    enqueue,
    export,
    migrate,
    monitor,
    reassign,
    report,
    retire,
    retry,
    run,
    score,
    serve,
    status,
    sync,
)
from sentiq_worker.commands.printing import echo
from sentiq_worker.errors import EXPECTED


class Commands(click.Group):
    def add_command(self, cmd: click.Command, name: str | None = None) -> None:
        """Every option also reads a variable: --metrics-port reads SENTIQ_METRICS_PORT."""
        for option in cmd.params:
            if isinstance(option, click.Option):
                option.envvar = "SENTIQ_" + max(option.opts, key=len).removeprefix("--").replace("-", "_").upper()
                option.show_envvar = True
        super().add_command(cmd, name)

    def main(self, *args: Any, **kwargs: Any) -> Any:
        """Reports expected failures, a full disk and Ctrl-C without a traceback."""
        full_disk = explain_full_disk("the output or a temporary file", "Free some disk space, and try again.")
        try:
            with exit_on_interrupt(), full_disk:
                return super().main(*args, **kwargs)
        except (*EXPECTED, OSError) as error:
            discard_unwritable_output()
            echo(*f"Error: {error}".split("\n"), err=True)
            sys.exit(1)


@click.group(cls=Commands, context_settings={"show_default": True, "max_content_width": 120})
@click.version_option(package_name="sentiq")
def main() -> None:
    """Score reviews through Redis into SQL."""
    gc.set_threshold(100_000)  # full collections while rows are paged cost up to a third of the time
    atexit.register(gc.freeze)  # saves a last collection of every imported object


for command in (
    *(score.score, report.report, enqueue.enqueue, export.export, sync.sync, audit.audit, retire.retire),
    *(run.run, serve.serve, status.status, retry.retry, monitor.monitor, migrate.migrate, reassign.reassign),
):
    main.add_command(command)
