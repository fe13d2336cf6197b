"""An encoder that OpenVINO runs in bf16. The only file that imports it."""

import copy
import sys
import threading
import warnings
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import nn

from sentiq_classifier.backends.linears import with_linears
from sentiq_classifier.models.encoder import Encoder

Run = Callable[[dict[str, NDArray[np.int64]]], NDArray[np.float32]]  # from a model's inputs to its logits
# It has padding, so that a trace keeps the mask.
EXAMPLE = {"input_ids": torch.full((2, 3), 3), "attention_mask": torch.tensor([[1, 1, 1], [1, 1, 0]])}


class ConvertedModel(nn.Module):
    """Stands in for a Hugging Face model."""

    def __init__(self, config: Any, run: Run) -> None:
        super().__init__()
        self.config, self.run, self.lock = config, run, threading.Lock()
        self.on_cpu = nn.Parameter(torch.empty(0))  # a network finds its device from its weights

    def forward(self, **inputs: torch.Tensor) -> SimpleNamespace:
        with self.lock:  # a compiled model serves one call at a time
            logits = self.run({name: values.numpy() for name, values in inputs.items()})
        return SimpleNamespace(logits=torch.from_numpy(logits))


def on_openvino(exact: Encoder) -> Encoder:
    """Only for `is_bert` encoders. Others branch on the length of their input, and a trace keeps just one branch."""
    return with_run(exact, compile_graph(convert(exact), "bf16"))


def convert(exact: Encoder) -> Any:
    with warnings.catch_warnings(action="ignore"):  # the tracer warns of each branch
        return _import_openvino().convert_model(with_linears(exact, lambda same: same).model, example_input=EXAMPLE)


def compile_graph(graph: Any, precision: str) -> Run:
    settings = {
        "INFERENCE_PRECISION_HINT": precision,
        "INFERENCE_NUM_THREADS": torch.get_num_threads(),
        "ENABLE_CPU_PINNING": False,  # workers on one machine would all pick the same cores
    }
    compiled = _import_openvino().compile_model(graph, "CPU", settings)
    return lambda inputs: compiled(inputs)[0]


def with_run(exact: Encoder, run: Run) -> Encoder:
    """A copy that tokenises and batches as `exact` does, and leaves the model's work to `run`."""
    swapped = {id(exact.tokenizer): exact.tokenizer, id(exact.model): ConvertedModel(exact.model.config, run)}
    return copy.deepcopy(exact, swapped)


def _import_openvino() -> Any:
    # By default, OpenVINO reports its use to Intel. It uses a stub instead if this package cannot be imported.
    sys.modules.setdefault("openvino_telemetry", None)  # type: ignore[arg-type]
    import openvino

    return openvino
