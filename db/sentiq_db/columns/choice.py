"""Chooses the columns that hold the review, its id, its rating and its label."""

import re
import shlex
from dataclasses import dataclass, field

from sentiq_db.columns import names
from sentiq_db.columns.cells import as_text, is_constant, is_repetitive, joined, mean_words, stars
from sentiq_db.columns.edits import why_not_an_id
from sentiq_db.columns.text import PROSE_WORDS, Sample, Survey, gap_fillers, take_turns, text_candidates
from sentiq_db.errors import DataError

NO_ID = "none"
MAX_CLASSES = 20
MAX_LISTED = 30
_PROBABILITY = re.compile(r"0[.,]\d+|1(?:[.,]0+)?")


@dataclass(frozen=True)
class Columns:
    """The columns of one file or table. Its first rows are the evidence for every guess."""

    source: str
    names: list[str]
    sample: Sample
    has_header: bool = True
    survey: Survey = field(default_factory=Survey)
    notes: list[str] = field(default_factory=list)

    def find(self, wanted: str, option: str) -> str:
        """The column that a user means: by its name in any spelling, its survey question, or its number."""
        if found := self._find(wanted):
            return found
        raise DataError(f"{self.source} has no column {wanted!r} for {option}. It has {self._listed(self.names)}.")

    def _find(self, wanted: str) -> str | None:
        if wanted in self.names:
            return wanted
        for spellings in ({name: name for name in self.names}, self.survey.wordings):
            alike = [name for name, spelling in spellings.items() if names.key(spelling) == names.key(wanted)]
            if len(alike) == 1:
                return alike[0]
        return self.names[int(wanted) - 1] if wanted.isdecimal() and 1 <= int(wanted) <= len(self.names) else None

    def text(self, wanted: str | None) -> list[str]:
        """The columns whose cells are joined to make the review, as with `title+body`."""
        if wanted is not None:
            whole = wanted in self.names or (names.is_question(wanted) and self._find(wanted))
            return [self.find(part, "--text-column") for part in ([wanted] if whole else re.split("[+,]", wanted))]
        found = text_candidates(self.sample, self.has_header, self.survey)
        if not found:
            raise self._no_review()
        if len(found) > 1 and not (all(map(names.is_text_name, found)) and take_turns(self.sample, found)):
            raise self._ambiguous(found)
        return found

    def substitutes(self, text: list[str]) -> list[str]:
        """The columns to read where a guessed text column is empty, as `snippet` beside `text`."""
        found = [
            name
            for name in names.matching(names.SUBSTITUTE_TEXT, self.names)
            if name not in text
            and (mean_words(self.sample[name]) >= 2 or not any(map(as_text, self.sample[name])))
            and not is_constant(self.sample[name])
        ]
        if not self.survey.open_questions and (unclear := gap_fillers(self.sample, text + found)):
            raise self._ambiguous(text + unclear)
        return found

    def _no_review(self) -> DataError:
        prose = [name for name in self.names if mean_words(self.sample[name]) >= PROSE_WORDS]
        fixed = [name for name in prose if is_repetitive(self.sample[name])]
        why = f" The sentences in {self._listed(fixed)} are the same few in every row." if fixed else ""
        return DataError(
            f"{self.source}: no review among {self._listed(self.names)}.{why} Name its column with --text-column."
        )

    def _ambiguous(self, found: list[str]) -> DataError:
        # A number is easier to type than a whole question.
        short = [
            name if re.fullmatch(r"[\w .-]{1,30}", name) else str(self.names.index(name) + 1) for name in found[:4]
        ]
        return DataError(
            f"{self.source}: the review could be in {self._listed(found)}. Choose one, as in "
            f"--text-column {shlex.quote(short[0])}, or join them with --text-column '{'+'.join(short)}'."
        )

    def id(self, wanted: str | None, text: list[str]) -> str | None:
        if wanted is not None:
            return None if wanted == NO_ID and wanted not in self.names else self.find(wanted, "--id-column")
        # Beside reviews.text, a plain id belongs to the thing that was reviewed.
        nested = text[0].lower().startswith(("review.", "reviews."))
        plain = [] if nested else names.matching(names.PLAIN_ID, self.names)
        for name in names.matching(names.REVIEW_ID, self.names) + plain:
            if 2 * sum(not as_text(cell).strip() for cell in self.sample[name]) > len(self.sample[name]):
                continue
            reason = why_not_an_id(name, joined([self.sample[column] for column in text], text), self.sample)
            if reason is None:
                return name
            self.notes.append(f"{name!r} is not used as the id: {reason}. To use it anyway, pass --id-column.")
        return None

    def ratings(self) -> list[str]:
        found = []
        for name in names.matching(names.RATING, self.names):
            filled = [cell for cell in self.sample[name] if as_text(cell).strip()]
            ratings = stars(filled)
            thumbs = set(map(as_text, filled)) in ({"0", "1"}, {"-1", "1"})
            if 2 * ratings.count(None) < len(filled) and not thumbs:
                found.append(name)
        return found

    def label(self, wanted: str | None, text: list[str]) -> str:
        if wanted is not None:
            return self.find(wanted, "--label-column")
        answers = self._model_labels()
        others = [name for name in self.names if name not in text + answers]
        scores = [name for name in names.matching(names.RATING, others) if self._holds_classes(name)]
        likely = dict.fromkeys(names.matching(names.LIKELY_LABEL, others) + self.ratings() + scores)
        found = names.matching(names.LABEL, others) or list(likely)
        if answers:
            written = f"{answers[0]!r} holds a model's own answers, as `worker score --out` writes them"
            remedy = f"If people have checked them, pass --label-column {shlex.quote(answers[0])}."
            if not found:
                raise DataError(f"{self.source}: {written}, and no other column has labels or ratings. {remedy}")
            self.notes.append(f"{written}, so it is not used. {remedy}")
        if not found and (len(others) == 1 or not self.has_header):
            found = [name for name in others if self._holds_classes(name)]
        if len(found) == 1:
            return found[0]
        problem = "the label could be in" if found else "no label among"
        raise DataError(
            f"{self.source}: {problem} {self._listed(found or self.names)}. Name its column with --label-column."
        )

    def _model_labels(self) -> list[str]:
        """A label that has its confidence beside it is a model's. Training on it would teach the model nothing."""
        keys = {names.key(name): name for name in self.names}
        if "label" not in keys or "confidence" not in keys:
            return []
        cells = filter(None, map(as_text, self.sample[keys["confidence"]]))
        return [keys["label"]] if "decided" in keys or all(map(_PROBABILITY.fullmatch, cells)) else []

    def _holds_classes(self, name: str) -> bool:
        cells = list(map(as_text, self.sample[name]))
        return any(cells) and len(set(cells)) <= min(MAX_CLASSES, len(cells) - 1) and mean_words(cells) < PROSE_WORDS

    def _listed(self, columns: list[str]) -> str:
        def described(name: str) -> str:
            wording = self.survey.wordings.get(name, name)
            return repr(name[:150]) + ("" if names.key(wording) == names.key(name) else f" ({wording[:150]!r})")

        return ", ".join(map(described, columns[:MAX_LISTED])) + (" and more" if len(columns) > MAX_LISTED else "")
