"""Translating part of a TensorFlow Lite network into ONNX. It knows just the operators of the face models."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import onnx
import tflite
from onnx import helper, numpy_helper

_OPSET, _IR_VERSION = 13, 8
_DTYPES = {tflite.TensorType.FLOAT32: "<f4", tflite.TensorType.FLOAT16: "<f2", tflite.TensorType.INT32: "<i4"}


def convert(flatbuffer: bytes, inputs: Sequence[int], outputs: Sequence[int]) -> bytes:
    """The part of a network between the numbered tensors. Images are channels-first, and a colour input is grey."""
    return _Translator(flatbuffer, inputs).model(outputs).SerializeToString()


class _Translator:
    """Works back from the outputs, so that operators they do not depend on are never met."""

    def __init__(self, flatbuffer: bytes, inputs: Sequence[int]) -> None:
        self._source = tflite.Model.GetRootAs(flatbuffer)
        self._graph = self._source.Subgraphs(0)
        operators = map(self._graph.Operators, range(self._graph.OperatorsLength()))
        self._producers = {operator.Outputs(0): operator for operator in operators}
        self._inputs = inputs
        self._names = {tensor: f"input{tensor}" for tensor in inputs}
        self._nodes: list[onnx.NodeProto] = []
        self._weights: list[onnx.TensorProto] = []

    def model(self, outputs: Sequence[int]) -> onnx.ModelProto:
        ends = [[self._declared(tensor) for tensor in tensors] for tensors in (self._inputs, outputs)]
        graph = helper.make_graph(self._nodes, "network", ends[0], ends[1], self._weights)
        return helper.make_model(graph, opset_imports=[helper.make_opsetid("", _OPSET)], ir_version=_IR_VERSION)

    def _declared(self, tensor: int) -> onnx.ValueInfoProto:
        return helper.make_tensor_value_info(self._value(tensor), onnx.TensorProto.FLOAT, self._shape(tensor))

    def _shape(self, tensor: int) -> list[int]:
        shape = self._graph.Tensors(tensor).ShapeAsNumpy().tolist()
        if len(shape) != 4:
            return shape
        return [shape[0], 1 if tensor == self._graph.Inputs(0) else shape[3], shape[1], shape[2]]

    def _constant(self, tensor: int) -> np.ndarray:
        if tensor in self._producers:  # half-precision weights pass through a DEQUANTIZE
            return self._constant(self._producers[tensor].Inputs(0)).astype(np.float32)
        stored = self._graph.Tensors(tensor)
        data = self._source.Buffers(stored.Buffer()).DataAsNumpy()
        return data.view(_DTYPES[stored.Type()]).reshape(stored.ShapeAsNumpy())

    def _value(self, tensor: int) -> str:
        if tensor not in self._names:
            operator = self._producers[tensor]
            kind = tflite.opcode2name(self._source.OperatorCodes(operator.OpcodeIndex()).BuiltinCode())
            self._names[tensor] = _TRANSLATIONS[kind](self, operator)
        return self._names[tensor]

    def _operands(self, operator: tflite.Operator) -> list[str]:
        return [self._value(tensor) for tensor in operator.InputsAsNumpy().tolist()]

    def _node(self, kind: str, *operands: str | np.ndarray, **attributes: Any) -> str:
        name = f"node{len(self._nodes)}"
        names = [operand if isinstance(operand, str) else f"{name}_{i}" for i, operand in enumerate(operands)]
        for operand, operand_name in zip(operands, names, strict=True):
            if not isinstance(operand, str):
                self._weights.append(numpy_helper.from_array(operand, operand_name))
        self._nodes.append(helper.make_node(kind, names, [name], **attributes))
        return name

    def _convolve(self, operator: tflite.Operator, options: Any, kernel: np.ndarray, group: int) -> str:
        image, bias = self._value(operator.Inputs(0)), self._constant(operator.Inputs(2))
        return self._node("Conv", image, kernel, bias, group=group, **self._window(operator, options, kernel.shape[2:]))

    def _window(self, operator: tflite.Operator, options: Any, size: Sequence[int]) -> dict[str, list[int]]:
        strides = np.array([options.StrideH(), options.StrideW()])
        before, after = (np.array(self._shape(tensor)[2:]) for tensor in (operator.Inputs(0), operator.Outputs(0)))
        padding = np.maximum((after - 1) * strides + size - before, 0)
        pads = np.concatenate([padding // 2, padding - padding // 2])
        return {"kernel_shape": list(size), "strides": strides.tolist(), "pads": pads.tolist()}

    def conv(self, operator: tflite.Operator) -> str:
        kernel = self._constant(operator.Inputs(1)).transpose(0, 3, 1, 2)
        if operator.Inputs(0) == self._graph.Inputs(0):
            kernel = kernel.sum(axis=1, keepdims=True)
        return self._convolve(operator, _options(operator, tflite.Conv2DOptions()), kernel, 1)

    def depthwise(self, operator: tflite.Operator) -> str:
        kernel = self._constant(operator.Inputs(1)).transpose(3, 0, 1, 2)
        return self._convolve(operator, _options(operator, tflite.DepthwiseConv2DOptions()), kernel, len(kernel))

    def max_pool(self, operator: tflite.Operator) -> str:
        options = _options(operator, tflite.Pool2DOptions())
        window = self._window(operator, options, (options.FilterHeight(), options.FilterWidth()))
        return self._node("MaxPool", *self._operands(operator), **window)

    def prelu(self, operator: tflite.Operator) -> str:
        """As convolutions, because onnxruntime leaves its fast memory layout for every PRelu."""
        image, slopes = self._value(operator.Inputs(0)), self._constant(operator.Inputs(1)).reshape(-1, 1, 1, 1)
        rest = self._node("Conv", self._node("Relu", image), 1 - slopes, group=len(slopes))
        return self._node("Add", self._node("Conv", image, slopes, group=len(slopes)), rest)

    def pad(self, operator: tflite.Operator) -> str:
        pads = self._constant(operator.Inputs(1))[[0, 3, 1, 2]].T.ravel().astype(np.int64)
        return self._node("Pad", self._value(operator.Inputs(0)), pads)

    def reshape(self, operator: tflite.Operator) -> str:
        channels_last = self._node("Transpose", self._value(operator.Inputs(0)), perm=[0, 2, 3, 1])
        return self._node("Reshape", channels_last, np.array(self._shape(operator.Outputs(0)), np.int64))

    def concatenate(self, operator: tflite.Operator) -> str:
        axis = _options(operator, tflite.ConcatenationOptions()).Axis()
        return self._node("Concat", *self._operands(operator), axis=axis)

    def add(self, operator: tflite.Operator) -> str:
        return self._node("Add", *self._operands(operator))

    def relu(self, operator: tflite.Operator) -> str:
        return self._node("Relu", *self._operands(operator))


_TRANSLATIONS: dict[str, Callable[[_Translator, tflite.Operator], str]] = {
    "ADD": _Translator.add,
    "CONCATENATION": _Translator.concatenate,
    "CONV_2D": _Translator.conv,
    "DEPTHWISE_CONV_2D": _Translator.depthwise,
    "MAX_POOL_2D": _Translator.max_pool,
    "PAD": _Translator.pad,
    "PRELU": _Translator.prelu,
    "RELU": _Translator.relu,
    "RESHAPE": _Translator.reshape,
}


def _options(operator: tflite.Operator, options: Any) -> Any:
    table = operator.BuiltinOptions()
    options.Init(table.Bytes, table.Pos)
    if options.FusedActivationFunction():
        raise NotImplementedError("fused activations are not translated")
    return options
