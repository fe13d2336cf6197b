from contextlib import ExitStack
from pathlib import Path
from typing import Any

import click
import msgspec
from click.core import ParameterSource

from sentiq_worker.commands import inputs, options
from sentiq_worker.commands.printing import echo


@click.command()
@inputs.files_or_table
@click.option("--date-column", metavar="NAME|none", help="The column with the review's date. By default it is found.")
@click.option(
    "--date-order",
    type=click.Choice(["dmy", "mdy", "ymd"]),
    help="The order of day, month and year in dates such as 03/04/25. It is needed only if the dates do not show it.",
)
@click.option("--by", metavar="NAME|none", help="The column to compare groups by, such as a product or a version.")
@click.option("--rating-column", metavar="NAME|none", help="The column with the stars. By default it is found.")
@options.gpu
@options.model
@options.labels
@options.topic_file
@options.threads
@click.option(
    "--out", default="report.html", type=click.Path(path_type=Path), metavar="FILE", help="The page to write."
)
@click.option("--json", "as_json", is_flag=True, help="Also print the page's numbers as JSON.")
def report(
    paths: tuple[Path, ...],
    source: str | None,
    table: str | None,
    date_column: str | None,
    date_order: str | None,
    by: str | None,
    rating_column: str | None,
    gpu: int | None,
    model: str,
    labels: tuple[str, ...] | None,
    topic_file: Path | None,
    threads: int | None,
    out: Path,
    as_json: bool,
    **reading: Any,
) -> None:
    """Write an HTML page on how people feel, how that changed, and what they complain about."""
    _check_input(paths, source, table)
    from sentiq_db.columns.breakdown import Wanted
    from sentiq_worker.core.models import open_scorer
    from sentiq_worker.report.build import build_report
    from sentiq_worker.report.page.render import check_page_path, write_page
    from sentiq_worker.report.page.wording import summary_lines
    from sentiq_worker.report.reading.sources import file_source, table_source

    check_page_path(out, paths)
    wanted = Wanted(date_column, by, rating_column)
    with ExitStack() as stack:
        if source and table and not paths:
            sources = [
                stack.enter_context(table_source(source, table, reading["text_column"], reading["id_column"], wanted))
            ]
        else:
            sources = [file_source(file, wanted) for file in inputs.open_files(paths, **reading)]
        settings = model, "none", gpu, threads, labels, topic_file or True
        findings = build_report(sources, wanted, date_order, lambda: open_scorer(*settings)[0])
    write_page(findings, out)
    echo(*summary_lines(findings), f"The report is in {out}. Open it in a browser.", err=as_json)
    if as_json:
        click.echo(msgspec.json.encode(findings))


def _check_input(paths: tuple[Path, ...], source: str | None, table: str | None) -> None:
    """Files come before SENTIQ_SOURCE and SENTIQ_TABLE, which may be set for `worker sync`."""
    given = map(click.get_current_context().get_parameter_source, ("source", "table"))
    if ParameterSource.COMMANDLINE in given if paths else not (source and table):
        raise click.UsageError("Give either files, or --source and --table.")
