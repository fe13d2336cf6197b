import json
import logging
from typing import TYPE_CHECKING, Any

import click
from click.core import ParameterSource

from sentiq_db.errors import DataError
from sentiq_worker.commands import inputs, options

if TYPE_CHECKING:
    from sentiq_worker.feeds.sync.passes import Outcome

log = logging.getLogger(__name__)

FOUND = "{new:,} new, {edited:,} edited, {rescored:,} to score again, {unchanged:,} unchanged; {deleted:,} deleted."
NEEDS = {"overlap": "updated_column", "full_every": "updated_column", "metrics_port": "every"}


@click.command()
@inputs.table
@inputs.wait
@click.option("--every", type=options.Amount(0.001), metavar="SECONDS", help="Repeat at this interval until stopped.")
@click.option(
    "--updated-column",
    metavar="NAME",
    help="The column that says when a row was last changed. Most passes then read only the recent rows.",
)
@click.option(
    "--overlap",
    type=options.Amount(1),
    default=300,
    metavar="SECONDS",
    help="How far back such a pass reads, to find late commits. Make it longer than your longest transaction.",
)
@click.option(
    "--full-every",
    type=options.Amount(0.001),
    metavar="SECONDS",
    help="With --updated-column, the pause between passes that read every row and so find deletes. "
    "The default is 50 times as long as such a pass takes, from a minute to an hour.",
)
@click.option("--dry-run", is_flag=True, help="Count what would be queued, and queue nothing.")
@click.option("--rescore", is_flag=True, help="Also replace labels that another model than the workers' wrote.")
@click.option("--allow-mass-delete", is_flag=True, help="Delete labels even if the table has lost most of its rows.")
@click.option(
    "--metrics-port",
    type=click.IntRange(0, 65535),
    metavar="P",
    help="With --every, serve metrics and health checks on this port. 0 picks any free one.",
)
@options.metrics_host
@options.log_format
def sync(every: float | None, as_json: bool, **choices: Any) -> None:
    """Queue a table's new, edited and deleted reviews."""
    _refuse_options_without_effect(click.get_current_context())

    from sentiq_db.sources import SourceTable
    from sentiq_worker.feeds.report import say
    from sentiq_worker.feeds.sync.passes import Sync, open_store
    from sentiq_worker.feeds.sync.service import repeat
    from sentiq_worker.feeds.sync.settings import Settings
    from sentiq_worker.queue.client import Client

    settings = Settings(**choices)

    def report(outcome: "Outcome") -> None:
        if every:
            log.info("%s", _line(outcome, settings.dry_run))
        if as_json:
            timing = {"full": outcome.full, "seconds": round(outcome.seconds, 6)} if settings.updated_column else {}
            click.echo(json.dumps(_counts(outcome) | timing))
        elif not every:
            click.echo(_line(outcome, settings.dry_run))

    if every:
        repeat(settings, every, report)
    with (
        SourceTable(settings.source, settings.table) as source,
        Client(settings.redis, settings.queue) as client,
        open_store(settings, say) as store,
    ):
        one = Sync(settings, source, store, client, say)
        for line in (one.description, *one.warnings()):
            say(line)
        outcome = one.once()
    if outcome.problem:
        raise DataError(outcome.problem)
    report(outcome)


def _refuse_options_without_effect(context: click.Context) -> None:
    """Variables are let through, because other commands read some of them too."""
    for name, needed in NEEDS.items():
        if context.get_parameter_source(name) is ParameterSource.COMMANDLINE and not context.params[needed]:
            raise click.UsageError(f"--{name} has an effect only with --{needed}.".replace("_", "-"))


def _counts(outcome: "Outcome") -> dict[str, int]:
    return {
        "read": outcome.rows.total(),
        "new": outcome.rows["missing"],
        "edited": outcome.rows["stale"],
        "rescored": outcome.rows["outdated"],
        "unchanged": outcome.rows["unchanged"],
        "deleted": outcome.deleted,
        "enqueued": outcome.queued,
    }


def _line(outcome: "Outcome", dry_run: bool) -> str:
    counts = _counts(outcome)
    found = f"Read {counts['read']:,} {'rows' if outcome.full else 'recent rows'}: {FOUND.format_map(counts)}"
    if dry_run:
        return f"{found} Nothing was queued."
    waiting = counts["read"] - counts["unchanged"] - counts["enqueued"]
    already = f"; {waiting:,} were in the queue already" if waiting else ""
    return f"{found} Queued {counts['enqueued'] + counts['deleted']:,}{already}."
