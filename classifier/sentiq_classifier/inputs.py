"""What `score` accepts: a list of texts, or a column of a data frame."""

from collections.abc import Iterable, Mapping
from numbers import Number
from typing import Any


def as_texts(texts: Iterable[Any]) -> list[str]:
    """A blank cell becomes an empty text, and a number among the texts is spelled out, as in a file."""
    if type(texts) is not list:
        if isinstance(texts, str | bytes):
            raise TypeError("Give a list of texts. For one text, write [text].")
        # Iterating over a table gives the names of its columns.
        if isinstance(texts, Mapping) or len(getattr(texts, "shape", ())) > 1:
            raise TypeError('Give one column of texts, such as frame["text"], and not a whole table.')
        texts = list(texts)
    if set(map(type, texts)) <= {str}:
        return texts
    spelled = [_as_text(cell, at) for at, cell in enumerate(texts)]
    if any(spelled) and not any(isinstance(cell, str) for cell in texts):
        raise TypeError("These are numbers, not texts. Give the column that holds the reviews.")
    return spelled


def _as_text(cell: Any, position: int) -> str:
    if isinstance(cell, str):
        return str(cell)
    if cell is None or type(cell).__name__ in ("NAType", "NaTType"):  # pandas's marks for a missing value
        return ""
    if isinstance(cell, Number):
        return str(cell) if cell == cell else ""
    raise TypeError(f"Item {position} is a {type(cell).__name__}, not a text. Convert it to str first.")
