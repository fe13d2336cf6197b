"""Which star ratings count as negative or positive. The trainer, the report and the drift metric share this rule."""

from typing import TYPE_CHECKING, Any, overload

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray


@overload
def polarity(rating: float, top: int) -> int: ...
@overload
def polarity(rating: "NDArray[np.float64]", top: int) -> "NDArray[np.int64]": ...
def polarity(rating: Any, top: int) -> Any:
    """-1 for a low rating, 1 for a high one, and 0 for one in the middle, outside the scale, NaN or 0 ("not rated").

    Of 5 stars, low is 2 or fewer and high is 4 or more. Of 10, low is 4 or fewer and high is 7 or more.
    """
    highest_low, lowest_high = max(top * 2 / 5, 1), -(-top * 7 // 10)
    return 1 * ((lowest_high <= rating) & (rating <= top)) - 1 * ((rating > 0) & (rating <= highest_low))


def infer_top_rating(seen: dict[float, int], are_ratings: bool) -> int | None:
    """The scale, if the values leave no doubt. For example, 0-4 and 1-2 are class codes as often as they are stars."""
    low, high = min(seen), max(seen)
    if 5 in seen and sum(rows for rating, rows in seen.items() if rating > 5) < seen[5] / 10:
        high = 5  # a few outliers do not change the scale
    if are_ratings and low >= 0:
        return 5 if 4 < high <= 5 else 10 if 8 < high <= 10 else None
    return 5 if (low, high) == (1, 5) else 10 if (low, high) == (1, 10) else None
