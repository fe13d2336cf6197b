"""The main model: self-attention within windows of a review, pooled over all its tokens."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple, cast

import numpy as np
import torch
from numpy.typing import NDArray
from torch import nn
from torch.nn import functional

from sentiq_classifier.config import TransformerConfig
from sentiq_classifier.device import upload
from sentiq_classifier.models.batching import Windows, cut_windows, head_and_tail, pack, pad, token_budget
from sentiq_classifier.models.evidence import evidence_columns, feature_count, token_features
from sentiq_classifier.models.mlp import Mlp
from sentiq_classifier.models.network import Encoded, Network
from sentiq_classifier.models.weights import large_table, write_weights
from sentiq_classifier.text.hash_index import HashIndex
from sentiq_classifier.text.ngrams import Bags, count_words
from sentiq_classifier.text.normalize import hash_tokens
from sentiq_classifier.text.subwords import AnyTokenizer, SubwordTokenizer
from sentiq_classifier.text.tokenizer import Tokens

SPECIAL_WORDS = ["<unk>", "<pad>"]
UNKNOWN, PADDING = 0, 1


class Passage(NamedTuple):
    """A batch's tokens, end to end and unpadded."""

    ids: NDArray[np.int32]  # [tokens]
    features: NDArray[np.float32]  # [tokens, features]
    windows: Windows
    bags: Bags | None


class Block(nn.Module):
    def __init__(self, config: TransformerConfig) -> None:
        super().__init__()
        self.heads = config.heads
        self.attend = nn.Linear(config.width, 3 * config.width)
        self.widen = nn.Linear(config.width, config.feed_forward)
        self.narrow = nn.Linear(config.feed_forward, config.width)
        self.norm = nn.LayerNorm(config.width)
        self.dropout = nn.Dropout(config.dropout)

    def forward(self, x: torch.Tensor, bias: torch.Tensor) -> torch.Tensor:
        query, key, value = self.attend(x).unflatten(-1, (3, self.heads, -1)).permute(2, 0, 3, 1, 4)
        mixed = functional.scaled_dot_product_attention(query, key, value, bias)  # [rows, heads, tokens, head width]
        return self.absorb(x, mixed.transpose(1, 2).flatten(2))

    def absorb(self, x: torch.Tensor, attended: torch.Tensor) -> torch.Tensor:
        x = self.norm(x + self.dropout(attended))
        output: torch.Tensor = self.norm(x + self.dropout(self.narrow(torch.relu(self.widen(x)))))
        return output


class Transformer(Network[Passage]):
    positions: torch.Tensor
    slopes: torch.Tensor
    blend: torch.Tensor

    def __init__(
        self,
        config: TransformerConfig,
        tokenizer: AnyTokenizer,
        words: list[str],
        keys: NDArray[np.uint32],
        classes: int,
    ) -> None:
        super().__init__()
        self.config, self.tokenizer, self.words = config, tokenizer, words
        # Rows count from 1; an absent word is 0, <unk>. A subword's token holds its row already.
        self.word_index = HashIndex(None if isinstance(tokenizer, SubwordTokenizer) else hash_tokens(words[1:]))
        self.embedding = nn.Embedding(len(words), config.width, padding_idx=PADDING)
        self.blocks = nn.ModuleList(Block(config) for _ in range(config.layers))
        self.head = nn.Linear(config.width, classes)
        self.gate = nn.Linear(config.width, 1) if config.gated else None
        self.mlp = Mlp(config.evidence, tokenizer, keys, classes) if config.evidence else None
        evidence_classes = config.evidence_classes or classes
        self.inform = nn.Linear(feature_count(evidence_classes), config.width) if self.mlp else None
        # Not a buffer: only the CPU reads it.
        self.ngram_evidence = large_table(len(keys) + 1, evidence_columns(evidence_classes))
        slopes = 2.0 ** -torch.linspace(1, 3, config.heads) * config.distance_bias
        self.register_buffer("slopes", slopes, persistent=False)
        self.register_buffer("positions", _sinusoids(config.window, config.width), persistent=False)
        self.register_buffer("blend", torch.tensor([1.0, 0.0]))  # weights of our own logits and the MLP's

    def encode(
        self, texts: Sequence[str], evidence: tuple[NDArray[np.float32], NDArray[np.int32]] | None = None
    ) -> Encoded[Passage]:
        """Training gives its own `evidence`: a stack of tables, and the first row of each text's."""
        tokens = self.tokenizer.tokenize(texts)
        truncated = np.diff(tokens.offsets) > (self.config.max_tokens or math.inf)
        if self.config.max_tokens and truncated.any():
            kept, offsets = head_and_tail(tokens.offsets, self.config.max_tokens)
            tokens = Tokens(tokens.hashes[kept], offsets)
        lengths, ids = np.diff(tokens.offsets), self.word_ids(tokens)
        known, features, bags = ids, np.empty((len(ids), 0), np.float32), None
        if self.mlp:
            rows = self.mlp.vocabulary.find(tokens)
            known = rows[:, 0]
            if evidence:
                features = token_features(rows + np.repeat(evidence[1], lengths)[:, None], tokens.offsets, evidence[0])
            else:
                features = token_features(rows, tokens.offsets, self.ngram_evidence.numpy())
                bags = self.mlp.vocabulary.bag(rows, tokens.offsets)
        passage = Passage(ids, features, cut_windows(tokens.offsets, self.config.window), bags)
        return Encoded(passage, lengths, *count_words(*tokens, known), truncated)

    def word_ids(self, tokens: Tokens) -> NDArray[np.int32]:
        if isinstance(self.tokenizer, SubwordTokenizer):
            return self.tokenizer.ids(tokens)
        return self.word_index.find(tokens.hashes)

    def forward(self, encoded: Encoded[Passage]) -> torch.Tensor:
        passage = encoded.inputs
        sums = torch.zeros(len(encoded.tokens), 1 + self.head.out_features, device=self.device)
        sums = sums.index_add(0, upload(passage.windows.texts, self.device), self.window_votes(encoded))
        return self.combine(sums, self.mlp.classify(passage.bags) if self.mlp and passage.bags else None)

    def combine(self, sums: torch.Tensor, mlp_logits: torch.Tensor | None) -> torch.Tensor:
        """The logits, from each text's summed votes and the MLP's answer."""
        logits = sums[:, 1:] / sums[:, :1].clamp(min=1e-20)
        if mlp_logits is None:
            return logits
        logits = self.blend[0] * logits + self.blend[1] * mlp_logits
        if self.config.skip_margin is None:
            return logits
        return torch.where(self.skips(mlp_logits)[:, None], mlp_logits, logits)

    def skips(self, mlp_logits: torch.Tensor) -> torch.Tensor:
        """[texts]: whether the MLP's best label leads every other by `skip_margin`."""
        close = mlp_logits > mlp_logits.amax(dim=1, keepdim=True) - cast(float, self.config.skip_margin)
        return close.sum(dim=1) == 1

    def window_votes(self, encoded: Encoded[Passage]) -> torch.Tensor:
        """[windows, 1 + labels]: `padded_votes` on batches of like length."""
        passage, windows = encoded.inputs, encoded.inputs.windows
        ids, features, starts, lengths = (upload(array, self.device) for array in (*passage[:2], *windows[:2]))
        # One look-up for all batches: each would make a gradient of the table's whole size.
        inputs = self.embed(ids, features)
        # Made from the inputs, so that a batch without a token has a gradient too.
        sums = inputs[:0].sum() + torch.zeros(len(starts), 1 + self.head.out_features, device=self.device)
        for batch in pack(windows.lengths, token_budget(self.device, self.config.width)):
            rows, longest = upload(batch, self.device), int(windows.lengths[batch[0]])
            places, mask = pad(starts[rows], lengths[rows], longest)
            sums[rows] = self.padded_votes(functional.embedding(places, inputs), mask)
            encoded.padding += len(batch) * longest - int(windows.lengths[batch].sum())
        return sums

    def embed(self, ids: torch.Tensor, features: torch.Tensor) -> torch.Tensor:
        x: torch.Tensor = self.embedding(ids)
        return x + self.inform(features) if self.inform else x

    def padded_votes(self, x: torch.Tensor, mask: torch.Tensor) -> torch.Tensor:
        """[rows, tokens, width] -> [rows, 1 + labels]: the tokens' votes, summed."""
        return self.token_votes(self.token_states(x, mask), mask).sum(dim=1)

    def token_states(self, x: torch.Tensor, mask: torch.Tensor) -> torch.Tensor:
        x = x + self.positions[: x.shape[1]]
        bias = torch.where(mask, 0.0, -math.inf)[:, None, None, :]
        if self.config.distance_bias:
            steps = torch.arange(x.shape[1], device=x.device)
            bias = bias - self.slopes[:, None, None] * (steps[:, None] - steps).abs()
        for block in self.blocks:
            x = block(x, bias)
        return x

    def token_votes(self, x: torch.Tensor, mask: torch.Tensor) -> torch.Tensor:
        """Each token's weight, then its weighted logits."""
        weights = mask[..., None] * (self.gate(x).float().exp() if self.gate else 1.0)
        return torch.cat([weights, weights * self.head(x)], dim=-1)

    def with_first_projections(self) -> tuple[torch.Tensor, torch.Tensor]:
        """The word and position tables, with each row's share of the first queries, keys and values appended."""
        layer, words = cast(Block, self.blocks[0]).attend, self.embedding.weight
        return (
            torch.cat([words, functional.linear(words, layer.weight)], dim=1),
            torch.cat([self.positions, layer(self.positions)], dim=1),
        )

    def save(self, folder: Path) -> None:
        state = self.state_dict() | {"ngram_evidence": self.ngram_evidence}
        write_weights(folder, state, self.mlp.vocabulary.keys if self.mlp else None, self.words)


def _sinusoids(count: int, width: int) -> torch.Tensor:
    angles = torch.arange(count)[:, None] * 10_000 ** -(torch.arange(0, width, 2) / width)
    return torch.stack([angles.sin(), angles.cos()], dim=-1).flatten(1)
