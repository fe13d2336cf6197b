"""Reviews whose stars and text disagree."""

from sentiq_worker.report.findings import Disagreement, Stars
from sentiq_worker.report.reviews import Reviews

QUOTES = 4


def compare_stars(reviews: Reviews) -> Stars | None:
    """Only decided labels count: otherwise most disagreements would be the model's mistakes."""
    polarity = reviews.rows["star_polarity"]
    if not polarity.any():
        return None
    high, low = (
        reviews.decided & each for each in ((polarity > 0) & reviews.negative, (polarity < 0) & reviews.positive)
    )
    return Stars(
        int((reviews.rows["stars"] > 0).sum()),
        *(Disagreement(int(chosen.sum()), reviews.clearest(chosen, QUOTES)) for chosen in (high, low)),
    )
