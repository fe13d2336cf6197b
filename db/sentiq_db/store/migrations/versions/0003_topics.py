"""The topics of each label. The column is NULL in every stored row, so neither database rewrites the table."""

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects.postgresql import JSONB

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.add_column("labels", sa.Column("topics", sa.JSON().with_variant(JSONB(), "postgresql")))
