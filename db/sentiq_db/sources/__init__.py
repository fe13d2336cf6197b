"""A user's own table of reviews, and how the stored labels differ from it."""

from sentiq_db.sources.dataset import choose_dataset
from sentiq_db.sources.engine import SourceDown
from sentiq_db.sources.stored import Orphans, StoredLabels, look_up
from sentiq_db.sources.table import Page, SourceTable
from sentiq_db.sources.updated import UpdatedColumn

__all__ = ["Orphans", "Page", "SourceDown", "SourceTable", "StoredLabels", "UpdatedColumn", "choose_dataset", "look_up"]
