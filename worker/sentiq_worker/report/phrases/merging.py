"""Merges the phrases that name one complaint."""

from dataclasses import dataclass

from sentiq_worker.report.phrases.candidates import Candidate

MAX_WORDINGS = 16
SAME_REVIEWS = 0.6  # a phrase adds nothing if this share of its reviews already count for another complaint


@dataclass
class Complaint:
    wordings: list[Candidate]  # the strongest first
    stems: frozenset[str]  # those that all wordings have
    users: set[int]

    @property
    def lead(self) -> Candidate:
        return self.wordings[0]

    @property
    def title(self) -> Candidate:
        """A longer wording says more, as "won't sync" does beside "sync". It must speak for enough of the reviews."""
        common = [
            each
            for each in self.wordings
            if len(each.users) >= len(self.users) * (0.12 if each.stems == self.stems else 0.5)
            and not self._has_loose_end(each)
        ]
        return max(common or self.wordings, key=lambda each: (bool(common) and each.is_specific, len(each.users)))

    def _has_loose_end(self, wording: Candidate) -> bool:
        """Most uses of "log" go on with "in", but few uses of "paid" do: there, "in" starts the next phrase."""
        return any(
            each.hashes == wording.hashes[:-1] and len(each.users) > 2 * len(wording.users) for each in self.wordings
        )

    def add(self, candidate: Candidate) -> None:
        """Only a wording that is as much of a complaint counts: "stopped working" does, but "working" does not."""
        dilutes_rise = candidate.stems < self.stems and self.lead.rise and not candidate.rise
        as_negative = candidate.negative_share >= 0.9 * self.lead.negative_share
        if as_negative and not dilutes_rise and len(self.wordings) < MAX_WORDINGS:
            self.wordings.append(candidate)
            self.stems &= candidate.stems
            self.users |= candidate.users


def merge(candidates: list[Candidate], limit: int) -> list[Complaint]:
    """Phrases that could be chance start a complaint only if there are no others, as in a file with no praise."""
    complaints: list[Complaint] = []
    any_clear = any(each.clear for each in candidates)
    for candidate in sorted(candidates, key=lambda each: not each.clear):
        related = [each for each in complaints if each.stems <= candidate.stems or candidate.stems <= each.stems]
        if len(related) == 1:
            related[0].add(candidate)
        elif related or (any_clear and not candidate.clear) or len(complaints) == limit:
            continue
        elif not any(_repeats(candidate, each) for each in complaints):
            complaints.append(Complaint([candidate], candidate.stems, set(candidate.users)))
    return complaints


def _repeats(candidate: Candidate, complaint: Complaint) -> bool:
    shared = len(candidate.users & complaint.users) / len(candidate.users)
    return shared >= (SAME_REVIEWS / 3 if candidate.stems & complaint.lead.stems else SAME_REVIEWS)
