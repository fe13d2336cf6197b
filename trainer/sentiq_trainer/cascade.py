"""`trainer cascade`: from two models and labelled rows to a model folder."""

import logging
import shutil
from collections.abc import Sequence
from pathlib import Path

from matplotlib.figure import Figure

from sentiq_classifier.cascade import STAGES
from sentiq_classifier.config import ModelConfig
from sentiq_classifier.device import select_device
from sentiq_classifier.labels import narrow
from sentiq_classifier.loading import foreign_config
from sentiq_classifier.models.encoder import Encoder
from sentiq_classifier.storage.folder import locate, version, write_config
from sentiq_db.errors import DataError
from sentiq_trainer.data.corpus import read_corpus
from sentiq_trainer.data.split import sample_rows
from sentiq_trainer.data.trained_on import was_trained_on
from sentiq_trainer.evaluation.matching import load_pair, match_data
from sentiq_trainer.evaluation.scoring import score_rows
from sentiq_trainer.report import plots
from sentiq_trainer.report.card import CARD
from sentiq_trainer.report.page import PAGE
from sentiq_trainer.settings import ReadOptions
from sentiq_trainer.staging import staging
from sentiq_trainer.training.save import record_drift_baseline
from sentiq_trainer.training.tradeoff import Budget, Tradeoff, tune_cascade

log = logging.getLogger(__name__)

PLOT = "accuracy-against-cost.svg"
_MIN_ROWS = 50


def build_cascade(
    models: tuple[str, str],
    data: Sequence[Path],
    out: Path,
    budget: Budget,
    read_options: ReadOptions,
    *,
    labels: Sequence[str] | None = None,
    gpu: int | None = None,
    count: int | None = None,
    overwrite: bool = False,
) -> Tradeoff:
    with staging(out, overwrite) as staged:
        device = select_device(gpu)
        cheap, expensive = load_pair(models, device, labels)
        corpus = read_corpus(data, read_options, model_labels=cheap.labels)
        cheap = cheap if labels else match_data(cheap, corpus.labels)
        expensive, corpus = narrow(expensive, cheap.labels), corpus.with_labels(cheap.labels)
        unseen = corpus.labelled[~was_trained_on(corpus.texts.keys[corpus.labelled], *models)]
        log.info(f"{len(unseen):,} of the {len(corpus.labelled):,} rows are new to both models.")
        rows = sample_rows(unseen, count, seed=0)
        if len(rows) < _MIN_ROWS:
            raise DataError(
                f"A cascade needs at least {_MIN_ROWS} labelled rows that neither model was trained on, "
                f"but there are only {len(rows)}. Give more data, or a larger --rows."
            )
        first, second = (score_rows(scorer, corpus.texts, rows, scorer.version) for scorer in (cheap, expensive))
        tradeoff = tune_cascade(first, second, corpus.classes[rows], budget)
        for stage, model in zip(STAGES, models, strict=True):
            _copy_model(model, staged.folder / stage)
        write_config(staged.folder, ModelConfig(labels=cheap.labels, language=cheap.language, network=tradeoff.policy))
        del cheap, expensive  # the next step loads both again, from the new folder
        record_drift_baseline(staged.folder, device, corpus.texts, rows)
        (staged.folder / PLOT).write_text(plots.render(_plot(tradeoff)), encoding="utf-8")
        (staged.folder / CARD).write_text(
            f"# {version(staged.folder)}\n\nA cascade of {first.model} (in cheap/) and {second.model} (in dear/).\n\n"
            f"{tradeoff.summary()}\n\n![Accuracy against cost]({PLOT})\n"
        )
        return tradeoff


def _copy_model(model: str, folder: Path) -> None:
    if source := locate(model):
        # Release 0.1.0 quoted reviews in its reports. File modes are not copied: the source may be read-only.
        for path in source.rglob("*"):
            if path.is_file() and path.name != PAGE:
                (folder / path.relative_to(source)).parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(path, folder / path.relative_to(source))
    else:
        encoder = Encoder(model)
        encoder.save(folder)
        write_config(folder, foreign_config(encoder))


def _plot(tradeoff: Tradeoff) -> Figure:
    figure, axes = plots.new_axes("Time, as a share of the expensive model's", "Accuracy (%)")
    axes.plot(tradeoff.cost, tradeoff.accuracy * 100, color=plots.BLUE, label="cascades")
    axes.plot(1, tradeoff.expensive_accuracy * 100, "s", color=plots.GREY, label="expensive model alone")
    at = tradeoff.escalated
    axes.plot(tradeoff.cost[at], tradeoff.accuracy[at] * 100, "o", color=plots.ORANGE, label="chosen")
    axes.legend(frameon=False, loc="lower right")
    return figure
