"""The command-line options, as objects. Imports nothing heavy, so that --help is instant."""

from dataclasses import dataclass, field

DEFAULT_ENCODER = "FacebookAI/roberta-base"


@dataclass(frozen=True)
class ReadOptions:
    """How files and tables become labelled rows."""

    source: str | None = field(default=None, repr=False)  # a database URL, which may hold a password
    table: str | None = None
    text_column: str | None = None
    id_column: str | None = None
    label_column: str | None = None
    encoding: str | None = None
    sheet: str | None = None
    ratings: str | None = None  # "binary", "neutral" or "stars"; None follows the model's or the other files' classes
    top_rating: int | None = None
    label_map: dict[str, str] = field(default_factory=dict)  # an empty class leaves the label's rows out

    @property
    def label_options(self) -> list[str]:
        """The options that were given and that only apply to labelled files."""
        given = {
            "--label-column": self.label_column,
            "--label-map": self.label_map,
            "--ratings": self.ratings,
            "--top-rating": self.top_rating,
        }
        return [option for option, value in given.items() if value]


@dataclass(frozen=True)
class Settings:
    """How to train. Where a number is None, the recipe chooses it from the amount of data."""

    arch: str = "transformer"
    preset: str = "default"
    language: str | None = None
    seed: int = 0
    split: tuple[float, ...] = (75, 15, 10)
    balance: bool = False
    rows: int | None = None
    epochs: int | None = None
    batch_size: int | None = None
    learning_rate: float | None = None
    base: str | None = None
    from_scratch: bool = False
    freeze: int | None = None
    max_tokens: int | None = None

    @property
    def base_name(self) -> str:
        """The shipped Transformer holds the shipped MLP, and its embeddings help an MLP too."""
        return self.base or (DEFAULT_ENCODER if self.arch == "encoder" else "transformer")

    @property
    def asks_for_epochs(self) -> bool:
        return any((self.epochs, self.batch_size, self.learning_rate))
