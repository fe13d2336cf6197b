from collections.abc import Iterable
from pathlib import Path

import jinja2

from sentiq_db.errors import DataError
from sentiq_db.files.output.draft import draft_of
from sentiq_db.files.output.writer import STDOUT, check_output
from sentiq_worker.report.findings import Report
from sentiq_worker.report.page import chart, wording

_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("sentiq_worker.report.page"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.filters |= {"percent": wording.percent, "counted": wording.counted, "when": wording.when}
_TEMPLATES.filters |= {"number": "{:,}".format, "of": lambda part, whole: f"{100 * part / (whole or 1):.2f}%"}
_TEMPLATES.globals |= {"wording": wording, "lay_out": chart.lay_out}


def check_page_path(path: Path, inputs: Iterable[Path]) -> None:
    if path == STDOUT:
        raise DataError("The page cannot go to standard output. Pass --out a file, and --json to print the numbers.")
    check_output(path, inputs, (".html", ".htm"))


def write_page(report: Report, path: Path) -> None:
    page = _TEMPLATES.get_template("page.html").render(report=report)
    try:
        with draft_of(path) as draft:
            draft.write_text(page, "utf-8", "replace")
    except OSError as error:
        raise DataError(f"Cannot write {path}: {error.strerror}. Pass --out another place.") from None
