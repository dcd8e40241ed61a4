"""A trained network as two ONNX graphs: the image encoder, and the answerer that reads its features."""

import io
import logging
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import torch
from onnx import helper, numpy_helper
from onnxruntime.quantization import quantize_dynamic
from torch import Tensor, nn

from medvqa_monai.model_folder import HALVED, TRANSPOSED
from medvqa_monai.networks import ImageEncoder, VQANet
from medvqa_monai.networks.attribute_net import AttributeNet

_OPSET, _LARGE_TENSOR = 20, 2**14


class _Answerer(nn.Module):
    def __init__(self, net: VQANet) -> None:
        super().__init__()
        self.net = net

    def forward(self, *inputs: Tensor) -> dict[str, Tensor]:
        return self.net.head.scores(self.net(*inputs))


def write_encoder(encoder: ImageEncoder, size: int, path: Path, *, int8: bool) -> None:
    model = _trace(encoder, {"pixels": torch.zeros(1, 3, size, size)}, ["features"], {})
    _store_matrices_transposed(model.graph)
    if not int8:
        onnx.save(model, path)
        return
    # A transformer's first block has outliers that eight bits cannot hold: in DINOv2 they treble the features' error.
    first_block = [node.name for node in model.graph.node if "blocks.0/" in node.name]
    logging.disable(logging.WARNING)  # It advises a preprocessing step, which would rename the weights.
    try:
        # Seven-bit weights: on processors without VNNI, eight would overflow the 16-bit sums.
        quantize_dynamic(model, path, ["MatMul"], per_channel=True, reduce_range=True, nodes_to_exclude=first_block)
    finally:
        logging.disable(logging.NOTSET)
    model = onnx.load(path)
    _store_in_half_precision(model.graph)
    onnx.save(model, path)


def write_answerer(net: VQANet, path: Path, *, half: bool) -> None:
    inputs = {
        "features": torch.zeros(2, net.image_encoder.width),
        "tokens": torch.ones(3, 5, dtype=torch.long),
        "question_index": torch.arange(3).repeat_interleave(2),
        "image_index": torch.arange(2).repeat(3),
    }
    axes = {"features": {0: "frames"}, "tokens": {0: "questions", 1: "length"}}
    axes |= {"question_index": {0: "pairs"}, "image_index": {0: "pairs"}}
    answerer = _Answerer(net).eval()
    outputs = list(answerer(*inputs.values()))
    model = _trace(answerer, inputs, outputs, axes | {name: {0: f"{name}_rows"} for name in outputs})
    if half:
        _store_in_half_precision(model.graph)
    onnx.save(model, path)


def write_attribute_network(network: AttributeNet, path: Path) -> None:
    """Write a graph from `features` to `probabilities`, with its large matrices stored in 8 bits."""
    axes = {"features": {0: "frames"}, "probabilities": {0: "frames"}}
    inputs = {"features": torch.zeros(2, len(network.mean))}
    model = _trace(nn.Sequential(network, nn.Softmax(-1)).eval(), inputs, ["probabilities"], axes)
    _store_in_eight_bits(model.graph)
    path.parent.mkdir(exist_ok=True)
    onnx.save(model, path)


def _trace(module: nn.Module, inputs: dict[str, Tensor], outputs: list[str], axes: dict[str, Any]) -> onnx.ModelProto:
    """By tracing, which keeps the names of the weights and takes any length of question through an LSTM."""
    stream: Any = io.BytesIO()
    with warnings.catch_warnings(), torch.no_grad():
        warnings.simplefilter("ignore")
        torch.onnx.export(
            module,
            tuple(inputs.values()),
            stream,
            input_names=list(inputs),
            output_names=outputs,
            dynamic_axes=axes,
            opset_version=_OPSET,
            do_constant_folding=False,
            dynamo=False,
        )
    return onnx.load_from_string(stream.getvalue())


def _store_matrices_transposed(graph: onnx.GraphProto) -> None:
    """The quantiser takes only a stored right-hand matrix. The name records the change, for the GPU encoder."""
    stored = {tensor.name: tensor for tensor in graph.initializer}

    def transpose(name: str) -> str:
        if not stored[name].name.endswith(TRANSPOSED):
            stored[name].CopyFrom(numpy_helper.from_array(numpy_helper.to_array(stored[name]).T, name + TRANSPOSED))
        return name + TRANSPOSED

    renamed: dict[str, str] = {}
    for node in list(graph.node):
        node.input[:] = [renamed.get(name, name) for name in node.input]
        if node.op_type == "Transpose" and node.input[0] in stored and len(stored[node.input[0]].dims) == 2:
            renamed[node.output[0]] = transpose(node.input[0])
            graph.node.remove(node)
        elif node.op_type == "Gemm" and node.input[1] in stored:
            for attribute in node.attribute:
                if attribute.name == "transB" and attribute.i:
                    attribute.i, node.input[1] = 0, transpose(node.input[1])


def _store_in_eight_bits(graph: onnx.GraphProto) -> None:
    """Only storage is quantized. Quantized activations would let the frames of a batch affect each other."""
    for tensor in list(graph.initializer):
        values, name = numpy_helper.to_array(tensor), tensor.name
        if values.ndim == 2 and values.size >= _LARGE_TENSOR:
            scales = np.abs(values).max(1, keepdims=True) / 127 + 1e-12
            tensor.CopyFrom(numpy_helper.from_array((values / scales).round().astype(np.int8), f"{name}.int8"))
            graph.initializer.append(numpy_helper.from_array(scales, f"{name}.scales"))
            graph.node.insert(0, helper.make_node("Mul", [f"{name}.steps", f"{name}.scales"], [name]))
            graph.node.insert(0, helper.make_node("Cast", [tensor.name], [f"{name}.steps"], to=onnx.TensorProto.FLOAT))


def _store_in_half_precision(graph: onnx.GraphProto) -> None:
    """Halves the file. ONNX Runtime widens the weights again as it loads them."""
    for tensor in graph.initializer:
        values, name = numpy_helper.to_array(tensor), tensor.name
        if values.dtype == np.float32 and values.size >= _LARGE_TENSOR:
            tensor.CopyFrom(numpy_helper.from_array(values.astype(np.float16), name + HALVED))
            graph.node.insert(0, helper.make_node("Cast", [tensor.name], [name], to=onnx.TensorProto.FLOAT))
