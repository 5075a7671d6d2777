"""Writing an ONNX graph as plain calls."""

from collections.abc import Iterator, Sequence
from itertools import count
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import DTypeLike, NDArray
from onnx import GraphProto, NodeProto, ValueInfoProto, helper, numpy_helper

Operand: TypeAlias = str | NDArray[Any] | np.generic | list[int]
"""A tensor's name, or a constant."""


class Graph:
    """Each call adds an operator and returns the name of its result."""

    def __init__(self, numbering: Iterator[int] | None = None) -> None:
        self._numbering = numbering or count()
        self._nodes: list[NodeProto] = []

    def __call__(self, operator: str, *operands: Operand, **attributes: Any) -> str:
        inputs = [each if isinstance(each, str) else self._constant(each) for each in operands]
        result = self.fresh(operator)
        self._nodes.append(helper.make_node(operator, inputs, [result], **attributes))
        return result

    def fresh(self, stem: str) -> str:
        return f"{stem}_{next(self._numbering)}"

    def inner(self) -> "Graph":
        """A graph for the body of a loop, which may use this one's tensors."""
        return Graph(self._numbering)

    def cast(self, tensor: str, dtype: DTypeLike) -> str:
        return self("Cast", tensor, to=helper.np_dtype_to_tensor_dtype(np.dtype(dtype)))

    def columns(self, matrix: str, start: int, stop: int) -> str:
        return self("Slice", matrix, [start], [stop], [1])

    def name(self, tensor: str, name: str) -> None:
        self._nodes.append(helper.make_node("Identity", [tensor], [name]))

    def finished(
        self, title: str, inputs: Sequence[ValueInfoProto], outputs: Sequence[ValueInfoProto]
    ) -> GraphProto:
        return helper.make_graph(self._nodes, title, inputs, outputs)

    def _constant(self, value: Operand) -> str:
        return self("Constant", value=numpy_helper.from_array(np.asarray(value)))


def declared(
    name: str, dtype: DTypeLike, shape: Sequence[str | int] | None = None, meaning: str = ""
) -> ValueInfoProto:
    kind = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
    return helper.make_tensor_value_info(name, kind, shape, meaning)
