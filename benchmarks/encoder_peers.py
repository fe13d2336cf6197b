"""An encoder on ONNX Runtime and on OpenVINO, with one thread.

Each gets sentiq's tokeniser, its batches and its shortcut in the last layer, so that only the runtime differs.
"""

import warnings
from pathlib import Path

import torch

from sentiq_classifier.backends.int8 import CALIBRATION
from sentiq_classifier.backends.linears import with_linears
from sentiq_classifier.backends.openvino import EXAMPLE, compile_graph, convert, with_run
from sentiq_classifier.models.encoder import Encoder


def on_onnx_runtime(exact: Encoder, precision: str, scratch: Path) -> Encoder:
    """`precision` is "fp32" or "int8"."""
    import onnx
    import onnxruntime
    from onnxruntime.quantization import quantize_dynamic

    path, shapes = scratch / "encoder.onnx", dict.fromkeys(EXAMPLE, dict.fromkeys((0, 1), torch.export.Dim.DYNAMIC))
    with warnings.catch_warnings(action="ignore"):
        model = with_linears(exact, lambda same: same).model
        graph = torch.onnx.export(model, kwargs=EXAMPLE, dynamic_shapes=shapes, verbose=False).model_proto
    if precision == "int8":
        del graph.graph.value_info[:]  # the quantiser infers the shapes itself
        quantize_dynamic(graph, path, ["MatMul"], per_channel=True, reduce_range=True)
    else:
        onnx.save(graph, path)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(path, options)
    return with_run(exact, lambda inputs: session.run(None, inputs)[0])


def on_openvino_without_bf16(exact: Encoder, precision: str) -> Encoder:
    """`precision` is "fp32", "dynamic int8" or "static int8"."""
    import nncf

    graph = convert(exact)
    if precision == "dynamic int8":  # OpenVINO then rounds the activations as it runs
        graph = nncf.compress_weights(graph)
    elif precision == "static int8":
        samples = [{name: exact.tokenizer(text, return_tensors="np")[name] for name in EXAMPLE} for text in CALIBRATION]
        graph = nncf.quantize(graph, nncf.Dataset(samples), model_type=nncf.ModelType.TRANSFORMER)
    return with_run(exact, compile_graph(graph, "f32"))
