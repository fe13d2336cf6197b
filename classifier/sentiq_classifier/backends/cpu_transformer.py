"""Runs a trained Transformer's windows on the CPU in one compiled pass, with next to no padding."""

import math
from typing import NamedTuple, cast

import numpy as np
import torch
from numpy.typing import NDArray
from torch import nn
from torch.nn import functional

from sentiq_classifier.backends.cpu_mlp import FusedMlp
from sentiq_classifier.backends.tiles import STRIP, Floats, attend, exp2, layer_norm, linear
from sentiq_classifier.compiled.jit import inline, kernel
from sentiq_classifier.compiled.simd import LANES, load, maximum, prefetch, store
from sentiq_classifier.models.batching import Windows
from sentiq_classifier.models.network import Encoded
from sentiq_classifier.models.transformer import Block, Passage, Transformer

GROUP = 32  # short windows share a group of this many tokens
_FOLDED_WIDTH = 128  # from here on, looking the first queries, keys and values up beats computing them
_PREFETCHED = 32  # columns of a word's row, at 16 to a cache line
_LOG2_E = 1 / math.log(2)


class Plan(NamedTuple):
    """A model's weights in the order and layout that the kernel reads them."""

    words: Floats  # [words, width], or [words, 4 * width] with the first queries, keys and values folded in
    positions: Floats  # [window, the same]
    weights: Floats
    slopes: Floats
    width: int
    feed_forward: int
    layers: int


class FusedTransformer:
    """Computes what `Transformer.forward` does. It skips the texts that the model's MLP is sure of."""

    def __init__(self, model: Transformer) -> None:
        self.model, self.plan = model, _plan(model)
        self.mlp = FusedMlp(model.mlp) if model.mlp else None

    def __call__(self, encoded: Encoded[Passage]) -> torch.Tensor:
        ids, features, windows, bags = encoded.inputs
        mlp_logits = self.mlp(bags) if self.mlp and bags else None
        order = _longest_first(windows)
        if mlp_logits is not None and self.model.config.skip_margin is not None:
            order = order[~self.model.skips(mlp_logits).numpy()[windows.texts[order]]]
        sums = np.zeros((len(encoded.tokens), 1 + self.model.head.out_features))
        encoded.padding += _read(self.plan, ids, features, windows, order, sums, False)
        return self.model.combine(torch.from_numpy(sums.astype(np.float32)), mlp_logits)

    def token_votes(self, ids: NDArray[np.int32], features: Floats, windows: Windows) -> NDArray[np.float64]:
        """[tokens, 1 + labels]: what `Transformer.token_votes` gives, for every token."""
        votes = np.zeros((len(ids), 1 + self.model.head.out_features))
        _read(self.plan, ids, features, windows, _longest_first(windows), votes, True)
        return votes


def _longest_first(windows: Windows) -> NDArray[np.intp]:
    return np.argsort(-windows.lengths.astype(np.int16), kind="stable")


@torch.no_grad()
def _plan(model: Transformer) -> Plan:
    config, blocks = model.config, cast(list[Block], list(model.blocks))
    scale = torch.ones(3 * config.width)
    scale[: config.width] = _LOG2_E / math.sqrt(config.width // config.heads)
    attends = [(block.attend.weight * scale[:, None], block.attend.bias * scale) for block in blocks]
    words, positions, parts = model.embedding.weight, model.positions, []
    if model.inform:
        parts.append(_strips(model.inform.weight, model.inform.bias))
    elif config.width >= _FOLDED_WIDTH:
        factors = torch.cat([torch.ones(config.width), scale])
        words, positions = (table * factors for table in model.with_first_projections())
    for block, projection in zip(blocks, attends, strict=True):
        parts += [_strips(*projection), block.norm.weight, block.norm.bias]
        parts += [_strips(layer.weight, layer.bias) for layer in (block.widen, block.narrow)]
    gate, base = model.gate or nn.Linear(config.width, 1), _LOG2_E if model.gate else 0  # no gate: each weight is 2^0
    head = torch.cat([gate.weight * base, model.head.weight]), torch.cat([gate.bias * base, model.head.bias])
    tensors = words, positions, torch.cat([*parts, _strips(*head)]), model.slopes * _LOG2_E
    words_, positions_, weights, slopes = (tensor.detach().contiguous().numpy() for tensor in tensors)
    return Plan(words_, positions_, weights, slopes, config.width, config.feed_forward, config.layers)


def _strips(weight: torch.Tensor, bias: torch.Tensor) -> torch.Tensor:
    rows = functional.pad(torch.cat([bias[:, None], weight], dim=1), (0, 0, 0, -len(bias) % STRIP))
    return rows.reshape(-1, STRIP, rows.shape[1]).transpose(1, 2).flatten()


@inline
def _aligned_rows(count: int) -> Floats:
    space = np.zeros(count * LANES + 16, np.float32)
    return space[-np.int64(space.ctypes.data) % 64 // 4 :]


@kernel
def _read(
    plan: Plan,
    ids: NDArray[np.int32],
    features: Floats,
    windows: Windows,
    order: NDArray[np.intp],
    sums: NDArray[np.float64],
    by_token: bool,
) -> int:
    """Adds the votes of the windows in `order`, longest first, to `sums`. Returns the unused lanes.

    `sums` has a row for each text, or with `by_token` for each token.
    """
    starts, lengths, texts = windows
    if not len(order):
        return 0
    width, weights, extras, outputs = plan.width, plan.weights, features.shape[1], sums.shape[1]
    most = -(-max(lengths[order[0]], GROUP) // LANES)
    x, places, scores = _aligned_rows(most * 4 * width), _aligned_rows(2 * most), _aligned_rows(most * LANES)
    scratch = _aligned_rows(max(plan.feed_forward, width, extras, outputs + STRIP))
    sources, steps, owners = np.empty((3, most * LANES), np.int64)
    rows = sources if by_token else owners
    longest, shortest, padding = 0, len(order) - 1, 0
    while longest <= shortest:
        # The longest window left, topped up with the shortest.
        window, tokens, members = order[longest], 0, 0
        longest += 1
        while True:
            for step in range(lengths[window]):
                sources[tokens], steps[tokens], owners[tokens] = starts[window] + step, step, texts[window]
                at = tokens // LANES * 2 * LANES + tokens % LANES
                places[at], places[at + LANES] = step, members
                for column in range(0, min(width, _PREFETCHED), 16):
                    prefetch(plan.words, np.int64(ids[np.uint64(sources[tokens])]) * plan.words.shape[1] + column)
                tokens += 1
            if longest > shortest or tokens + lengths[order[shortest]] > GROUP:
                break
            window, members = order[shortest], members + 1
            shortest -= 1
        tiles = -(-tokens // LANES)
        padding += tiles * LANES - tokens
        for lane in range(tokens, tiles * LANES):  # idle lanes repeat a token, in a window of their own
            sources[lane], steps[lane] = sources[0], 0
            places[lane // LANES * 2 * LANES + lane % LANES + LANES] = -1

        at = 0
        for tile in range(tiles):
            at = _embed(plan, ids, features, sources[tile * LANES :], steps[tile * LANES :], x, tile, scratch)
        for layer in range(plan.layers):
            if layer or plan.words.shape[1] == width:
                for tile in range(tiles):
                    linear(weights, at, x, 4 * tile * width, width, x, (4 * tile + 1) * width, 3 * width, False)
            norm = at + (1 + width) * 3 * width
            for tile in range(tiles):
                attend(x, tile, tokens, width, plan.slopes, places, scores, scratch)
                at = _feed_forward(plan, norm, x, 4 * tile * width, scratch)
        for tile in range(tiles):
            linear(weights, at, x, 4 * tile * width, width, scratch, 0, outputs, False)
            gate = exp2(load(scratch, 0))
            for column in range(outputs):
                store(scratch, column, load(scratch, column) * gate if column else gate)
                for lane in range(min(LANES, tokens - tile * LANES)):
                    sums[np.uint64(rows[tile * LANES + lane]), column] += scratch[column * LANES + lane]
    return padding


@inline
def _embed(
    plan: Plan,
    ids: NDArray[np.int32],
    features: Floats,
    sources: NDArray[np.int64],
    steps: NDArray[np.int64],
    x: Floats,
    tile: int,
    scratch: Floats,
) -> int:
    """Transposes a tile's embeddings to [width, tokens]. Returns where the first block's weights start."""
    first, extras = 4 * tile * plan.width, features.shape[1]
    for strip in range(0, plan.words.shape[1], 2 * STRIP):
        for lane in range(LANES):
            word, step = np.uint64(ids[np.uint64(sources[lane])]), np.uint64(steps[lane])
            for i in range(2 * STRIP):
                column = np.uint64(strip + i)
                x[np.uint64((first + strip + i) * LANES + lane)] = (
                    plan.words[word, column] + plan.positions[step, column]
                )
    if not extras:
        return 0
    for lane in range(LANES):
        for i in range(extras):
            scratch[np.uint64(i * LANES + lane)] = features[np.uint64(sources[lane]), i]
    return linear(plan.weights, 0, scratch, 0, extras, x, first, plan.width, True)


@inline
def _feed_forward(plan: Plan, norm: int, x: Floats, first: int, scratch: Floats) -> int:
    """The rest of a block, for one tile. Returns where the next block's weights start."""
    weights, width, inner = plan.weights, plan.width, plan.feed_forward
    layer_norm(weights, norm, x, first, width)
    at = linear(weights, norm + 2 * width, x, first, width, scratch, 0, inner, False)
    for i in range(inner):
        store(scratch, i, maximum(load(scratch, i), 0))
    at = linear(weights, at, scratch, 0, inner, x, first, width, True)
    layer_norm(weights, norm, x, first, width)
    return at
