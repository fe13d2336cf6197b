"""The report: one HTML page that needs no other file. It stays in the model's folder, so it holds no review text."""

import base64
from pathlib import Path

from sentiq_classifier.storage.folder import version
from sentiq_trainer.report import plots
from sentiq_trainer.report.projection import project
from sentiq_trainer.report.templates import TEMPLATES
from sentiq_trainer.training.result import TrainingResult

PAGE = "report.html"


def write_page(folder: Path, result: TrainingResult, pdf: bool) -> None:
    projection = project(result)
    figures = {
        **({"loss": plots.loss_curves(result)} if result.history else {}),
        "reliability": plots.reliability_plot(result),
        "coverage": plots.coverage_plot(result),
        "boundary": plots.boundary_plot(projection, result.labels),
    }
    images = {}
    for name, figure in figures.items():
        svg = plots.render(figure, folder / "plots" / f"{name}.pdf" if pdf else None)
        images[name] = base64.b64encode(svg.encode()).decode()
    page = TEMPLATES.get_template("page.html").render(
        result=result, version=version(folder), images=images, agreement=projection.agreement
    )
    (folder / PAGE).write_text(page, encoding="utf-8")
