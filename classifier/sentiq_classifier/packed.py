"""An encoder in bf16, for CPUs that have it."""

import copy

import torch
from torch import nn

from sentiq_classifier.encoder import Encoder

# Their heads read the first token alone, and their only layers that change the width are the feed-forward ones.
_READ_THE_FIRST_TOKEN = ("bert", "distilbert", "roberta", "xlm-roberta")


class PackedLinear(nn.Module):
    """Its weight is put in the kernel's layout once, and not at each call."""

    def __init__(self, layer: nn.Linear, first_token_only: bool) -> None:
        super().__init__()
        self.packed = torch.ops.mkldnn._reorder_linear_weight(layer.weight.detach(), 256)  # for so many tokens
        self.bias, self.first_token_only = layer.bias, first_token_only

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        needed = x[:, :1] if self.first_token_only else x
        product: torch.Tensor = torch.ops.mkldnn._linear_pointwise(needed, self.packed, self.bias, "none", [], "")
        return product.expand(*x.shape[:-1], -1)


def can_pack() -> bool:
    return torch.backends.mkldnn.is_available() and bool(torch.ops.mkldnn._is_mkldnn_bf16_supported())


def in_bf16(exact: Encoder, packed: bool) -> Encoder:
    quick = copy.deepcopy(exact, {id(exact.tokenizer): exact.tokenizer}).bfloat16()
    if not packed:
        return quick
    if not torch.cpu._is_amx_tile_supported():  # without AMX, fused attention is slower than plain products
        quick.model.set_attn_implementation("eager")
    for block in quick.layers:
        unread = block is quick.layers[-1] and quick.model.config.model_type in _READ_THE_FIRST_TOKEN
        for name, layer in list(block.named_modules()):
            if type(layer) is nn.Linear:
                block.set_submodule(name, PackedLinear(layer, unread and layer.in_features != layer.out_features))
    return quick
