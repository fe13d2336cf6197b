"""The tables as they are today. A change here needs a migration, and a test holds the two equal."""

import sqlalchemy as sa
from sqlalchemy.dialects.postgresql import JSONB

VERSION = "0003"
OLDEST_READABLE = "0001"  # commands that only read do not need a migration from this version on
VERSION_TABLE = "sentiq_version"  # not Alembic's default, which the database's owner may be using

# Byte order is the fastest to index, and the same in both databases and in Python.
KEY = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")
JSON = sa.JSON().with_variant(JSONB(), "postgresql")

metadata = sa.MetaData()


def _per_review(name: str, *columns: sa.schema.SchemaItem) -> sa.Table:
    key = sa.Column("dataset", KEY, primary_key=True), sa.Column("review_id", KEY, primary_key=True)
    return sa.Table(name, metadata, *key, *columns)


def _version_columns() -> list[sa.schema.SchemaItem]:
    """What `revisions.Version` is read from, so that a label and a reject can be compared."""
    return [
        sa.Column("revision", sa.BigInteger, nullable=False),
        sa.Column("numbered", sa.Boolean, nullable=False),
        sa.Column("enqueued_us", sa.BigInteger, nullable=False),
        sa.Column("first_us", sa.BigInteger),
    ]


labels = _per_review(
    "labels",
    sa.Column("label", sa.Text, nullable=False),
    sa.Column("confidence", sa.Double, nullable=False),
    sa.Column("decided", sa.Boolean, nullable=False),
    sa.Column("probabilities", JSON, nullable=False),
    sa.Column("truncated", sa.Boolean, nullable=False),
    sa.Column("model", sa.Text, nullable=False),
    sa.Column("stage", sa.Text, nullable=False),
    sa.Column("degraded", sa.Boolean, nullable=False),
    sa.Column("text_hash", sa.Text, nullable=False),
    *_version_columns(),
    sa.Column("scored_at", sa.DateTime(timezone=True), nullable=False),
    sa.Column("topics", JSON),  # NULL if the model was not asked for topics
)

rejects = _per_review(
    "rejects",
    sa.Column("reason", sa.Text, nullable=False),
    sa.Column("detail", sa.Text, nullable=False),
    *_version_columns(),
    sa.Column("rejected_at", sa.DateTime(timezone=True), nullable=False),
)

deletions = _per_review(
    "sentiq_deletions",
    sa.Column("revision", sa.BigInteger, nullable=False),
    sa.Column("deleted_us", sa.BigInteger, nullable=False),
    sa.Column("cleared_us", sa.BigInteger, nullable=False),
)

datasets = sa.Table(
    "sentiq_datasets",
    metadata,
    sa.Column("dataset", KEY, primary_key=True),
    sa.Column("label_names", sa.JSON),
    # The rest are those of `datasets.Origin`, and are NULL unless the dataset is synced from a table.
    sa.Column("source", sa.Text),
    sa.Column("text_column", sa.Text),
    sa.Column("id_column", sa.Text),
    sa.Column("is_default", sa.Boolean),
)
ADDED_IN = {datasets.name: "0002", "labels.topics": "0003"}  # for what the first version did not have

# One row. Its random id tells databases apart, whatever URL they are reached by.
identity = sa.Table("sentiq_store", metadata, sa.Column("id", sa.Text, primary_key=True))
