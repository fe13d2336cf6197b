"""What a model folder's config.json says."""

from typing import Annotated

import msgspec

from sentiq_classifier.scorer import DECIDED_CONFIDENCE, Baseline

FORMAT = 2  # also covers the tokenisers' rules and the hashes, which the weights depend on
MULTILINGUAL = "multilingual"  # the language of a model that reads subwords instead of spaCy's tokens

Count = Annotated[int, msgspec.Meta(gt=0)]
Positive = Annotated[float, msgspec.Meta(gt=0)]


class MlpConfig(msgspec.Struct, frozen=True, tag="mlp", tag_field="arch"):
    ngrams: Count = 500_000
    hidden: Count = 5  # with two classes, an n-gram's row is half a cache line
    textbook: bool = False  # sigmoid units on plain 0/1 inputs, with no linear path


class TransformerConfig(msgspec.Struct, frozen=True, tag="transformer", tag_field="arch"):
    width: Count = 32
    heads: Count = 2
    feed_forward: Count = 64
    layers: Count = 2
    window: Count = 32  # tokens that attend to each other; keeps the cost linear in a review's length
    max_tokens: Count | None = None  # a longer review keeps its head and tail
    dropout: float = 0.0
    distance_bias: bool = msgspec.field(default=True, name="prefers_near")  # attention scores fall with distance
    gated: bool = True  # tokens weigh in by a learnt gate, not equally
    evidence: MlpConfig | None = MlpConfig()  # feeds each token its n-grams' statistics, and adds its own logits
    # Where the MLP's best logit leads by this margin, attention is skipped, and its logits are the answer.
    skip_margin: Positive | None = None
    evidence_classes: Count | None = None  # of the n-grams' statistics, if those came from a model with other classes

    def __post_init__(self) -> None:
        if self.width % 16 or self.width % (8 * self.heads) or self.feed_forward % 8 or self.window >= 1 << 15:
            raise ValueError("width must be a multiple of 16 and of 8 x heads, feed_forward of 8, and window < 32768")


class EncoderConfig(msgspec.Struct, frozen=True, tag="encoder", tag_field="arch"):
    """The encoder's own folder describes it."""


class CascadeConfig(msgspec.Struct, frozen=True, tag="cascade", tag_field="arch"):
    threshold: float  # a review that the cheap model is less sure of than this is passed on
    cheap_weight: float  # of each model's log-probabilities, in a passed-on review's logits
    expensive_weight: float = msgspec.field(name="dear_weight")


NetworkConfig = MlpConfig | TransformerConfig | EncoderConfig


class ModelConfig(msgspec.Struct, frozen=True, kw_only=True):
    sentiq_format: int = FORMAT
    labels: tuple[str, ...]
    language: str | None
    network: NetworkConfig | CascadeConfig
    temperature: Positive = 1.0  # calibration: the probabilities are softmax(logits / temperature + bias)
    bias: tuple[float, ...] = ()
    decided_confidence: Annotated[float, msgspec.Meta(gt=0, le=1)] = DECIDED_CONFIDENCE
    unreadable_label: str | None = None  # the answer for a text whose words are mostly unknown
    baseline: Baseline | None = None
    polar_baseline: Baseline | None = None  # the same, with --labels negative,positive
    checksums: dict[str, str] = {}  # of the folder's other files
    probe_logits: list[list[float]] = []  # what the network answered for PROBE when it was saved

    def __post_init__(self) -> None:
        if len(set(self.labels)) < max(len(self.labels), 2) or len(self.bias) not in (0, len(self.labels)):
            raise ValueError("there must be two or more different labels, and one bias for each")


REFERENCE_MLP = MlpConfig(ngrams=20_000, hidden=16, textbook=True)
REFERENCE_TRANSFORMER = TransformerConfig(
    width=512,
    heads=8,
    feed_forward=128,
    layers=1,
    window=1000,
    max_tokens=1000,
    dropout=0.2,
    distance_bias=False,
    gated=False,
    evidence=None,
)
