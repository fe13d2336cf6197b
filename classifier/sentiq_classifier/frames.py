"""Scores a pandas column. Only this module imports pandas, which sentiq does not install."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from sentiq_classifier.inputs import as_texts
from sentiq_classifier.scorer import Scorer


def score_to_frame(column: Iterable[Any], scorer: Scorer) -> pd.DataFrame:
    texts = as_texts(column)
    scores = scorer.score(texts)
    filled = np.array([bool(text.strip()) for text in texts], np.bool_)
    columns = {
        "label": np.where(filled, np.array(scores.labels, object)[scores.classes], np.array(None)),
        "confidence": np.where(filled, scores.confidence, np.nan),
        "decided": filled & scores.decided,
    }
    return pd.DataFrame(columns, index=column.index if isinstance(column, pd.Series) else None)
