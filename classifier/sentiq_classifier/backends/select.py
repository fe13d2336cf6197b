"""Picks the fastest backend for a network that still agrees with plain fp32 torch on the CPU."""

import logging
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
import torch

from sentiq_classifier.backends.backend import Backend, Forward
from sentiq_classifier.backends.bf16 import has_fast_bf16, in_bf16
from sentiq_classifier.backends.cpu_mlp import FusedMlp
from sentiq_classifier.backends.cpu_transformer import FusedTransformer
from sentiq_classifier.backends.int8 import QuantizedEncoder
from sentiq_classifier.backends.openvino import on_openvino
from sentiq_classifier.backends.runner import Runner
from sentiq_classifier.backends.unpadded import UnpaddedEncoder, UnpaddedTransformer, has_unpadded_attention
from sentiq_classifier.config import ModelConfig
from sentiq_classifier.device import explain_gpu_failure
from sentiq_classifier.errors import ModelError
from sentiq_classifier.models.encoder import Encoder
from sentiq_classifier.models.mlp import Mlp
from sentiq_classifier.models.network import PROBE, Network
from sentiq_classifier.models.transformer import Transformer

log = logging.getLogger(__name__)

EXACT, ROUNDED = 1e-3, 0.05  # how far any probability may be from that of plain fp32 torch


def fastest_runner(network: Network[Any], config: ModelConfig, version: str, device: torch.device) -> Runner:
    """`network` comes in fp32 on the CPU. The comparison also warms the winner up."""
    expected = Runner(network, config).score(PROBE).probabilities
    for build, tolerance in _cpu_backends(network) if device.type == "cpu" else _gpu_backends(network, device):
        try:
            runner = Runner(network, config, version, build(), device)
            difference = float(np.abs(runner.score(PROBE).probabilities - expected).max())
        except Exception as error:  # each library and architecture fails in its own way, and the next backend may work
            failure: Exception = error.with_traceback(None)  # a traceback would keep the device's memory in use
        else:
            name = runner.backend.name
            if difference <= tolerance:
                log.info("Model %s runs on %s (%s), within %.1g of CPU fp32.", version, device, name, difference)
                return runner
            failure = ModelError(f"in {name}, its probabilities are up to {difference:.2g} away from CPU fp32")
        log.warning("Model %s cannot use a backend on %s: %s", version, device, str(failure).partition("\n")[0])
    raise explain_gpu_failure(failure, device)


def _cpu_backends(network: Network[Any]) -> Iterator[tuple[Callable[[], Backend], float]]:
    """Fastest first: how to build each one, and its tolerance."""
    if isinstance(network, Transformer):
        yield lambda: Backend("fused fp32", FusedTransformer(network), (1 << 19) // network.config.width), EXACT
    elif isinstance(network, Mlp) and not network.config.textbook:
        yield lambda: Backend("fused fp32", _on_inputs(FusedMlp(network)), 1 << 16), EXACT
    elif isinstance(network, Encoder) and has_fast_bf16():
        if network.is_bert:
            yield lambda: Backend("OpenVINO bf16", on_openvino(network)), ROUNDED
        yield lambda: Backend("bf16", in_bf16(network)), ROUNDED
    elif isinstance(network, Encoder) and QuantizedEncoder.is_supported():
        yield lambda: Backend("int8", QuantizedEncoder(network)), ROUNDED
    yield lambda: Backend("fp32", network), EXACT


def _gpu_backends(network: Network[Any], device: torch.device) -> Iterator[tuple[Callable[[], Backend], float]]:
    if has_unpadded_attention(device):
        if isinstance(network, Transformer) and UnpaddedTransformer.supports(network):
            yield lambda: Backend("unpadded fp16", UnpaddedTransformer(network, device)), ROUNDED
        elif isinstance(network, Encoder) and network.is_bert:
            yield lambda: Backend("unpadded fp16", UnpaddedEncoder(network, device)), ROUNDED
    if not isinstance(network, Mlp):  # it has next to no arithmetic to speed up
        yield lambda: Backend("fp16", partial(_with_autocast, network.to(device))), ROUNDED
    yield lambda: Backend("fp32", network.to(device)), EXACT


def _on_inputs(forward: Callable[[Any], torch.Tensor]) -> Forward:
    return lambda encoded: forward(encoded.inputs)


def _with_autocast(network: Network[Any], encoded: Any) -> torch.Tensor:
    with torch.autocast("cuda", torch.float16):
        logits: torch.Tensor = network(encoded)
    return logits
