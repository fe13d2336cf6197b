"""An encoder in bf16 on plain torch, for CPUs that have it."""

import torch
from llvmlite.binding import get_host_cpu_features

from sentiq_classifier.models.encoder import Encoder


def has_fast_bf16() -> bool:
    allowed = torch.backends.cpu.get_cpu_capability() == "AVX512"  # ATEN_CPU_CAPABILITY can rule it out
    return allowed and (_cpu_has("avx512bf16") or _cpu_has("amx-bf16"))


def in_bf16(exact: Encoder) -> Encoder:
    quick = exact.copy().bfloat16()
    if not _cpu_has("amx-bf16"):  # without AMX, fused attention is slower than plain products
        quick.model.set_attn_implementation("eager")
    return quick


def _cpu_has(feature: str) -> bool:
    return bool(get_host_cpu_features().get(feature))
