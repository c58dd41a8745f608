"""An ONNX graph, run by ONNX Runtime a piece at a time so that each layer's call can be seen."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import onnx
from onnx import helper, inliner, numpy_helper

from conformance.backends import NO_TELEMETRY
from conformance.errors import UsageError
from conformance.layers.dtypes import DTYPES, Array, from_tensor
from conformance.models import onnx_calls
from conformance.models.calls import Call, Watch, watched
from conformance.models.model import UNSEEN, Inputs, Model, Slot
from conformance.models.onnx_file import external_tensors

exec(NO_TELEMETRY)
import onnxruntime as ort  # noqa: E402  # only once it is told to send nothing

_WEIGHTED = re.compile("Conv|Gemm|MatMul|Einsum|Attention|LSTM|GRU|RNN|Gather$|Embed")
Values = dict[str, Any]


class _Piece(NamedTuple):
    nodes: list[Any]
    is_layer: bool  # if so, its node, and then the Add of its bias if that is another


class OnnxModel(Model):
    framework = "onnx"

    def __init__(self, model: Any, label: str) -> None:
        super().__init__(label)
        if any(external_tensors(model)):
            raise UsageError(f"{label}: its external data is not loaded; pass the file's path")
        self.model = inliner.inline_local_functions(model) if model.functions else model
        graph = self.model.graph
        self.nodes, self.outputs = list(graph.node), [output.name for output in graph.output]
        self.constants = {t.name: numpy_helper.to_array(t) for t in graph.initializer}
        self.slots = [_slot(value) for value in graph.input if value.name not in self.constants]
        self.flowing = {slot.name for slot in self.slots}  # what depends on an input is no weight
        for node in self.nodes:
            if self.flowing.intersection(_reads(node)):
                self.flowing.update(node.output)
        self.makers = {name: node for node in self.nodes for name in node.output}
        self.readers = Counter([*self.outputs, *(n for node in self.nodes for n in _reads(node))])
        self.sessions: dict[tuple[str, ...], Any] = {}
        fixed = [node for node in self.nodes if not self.flowing.intersection(node.output)]
        self._run(fixed, self.constants)
        self.pieces = list(self._pieces())

    def kinds(self) -> Mapping[str, str]:
        pieces = (piece for piece in self.pieces if not piece.is_layer)
        return {self._name(node): node.op_type for piece in pieces for node in piece.nodes}

    def forward(self, inputs: Inputs, watch: Watch) -> Any:
        values = dict(self.constants)
        for slot, tensor in zip(self.slots, self.in_slot_order(inputs), strict=True):
            values[slot.name] = np.asarray(from_tensor(tensor)).astype(slot.dtype, order="C")
        left = self.readers.copy()
        for nodes, is_layer in self.pieces:
            call = self._call(nodes, values) if is_layer else None
            if call and (y := watched(watch, call)) is not None:
                values[nodes[-1].output[0]] = y.astype(call.geometry.dtype, copy=False)
            else:
                self._run(nodes, values)
            for node in nodes:
                if not call:
                    self._note_unseen(node)
                left.subtract(_reads(node))
            values = {name: value for name, value in values.items() if left[name] > 0}
            values |= self.constants
        return [values[name] for name in self.outputs]

    def _pieces(self) -> Iterator[_Piece]:
        nodes = [node for node in self.nodes if self.flowing.intersection(node.output)]
        adds = {name: node for node in nodes if node.op_type == "Add" for name in node.input}
        between: list[Any] = []
        taken: set[str] = set()
        for node in nodes:
            if node.output[0] in taken:
                continue
            if not self._is_layer(node):
                between.append(node)
                continue
            yield _Piece(between, False)
            between, add = [], adds.get(node.output[0])
            biased = add is not None and self._adds_bias(node, add)
            taken.update(add.output if add and biased else ())
            yield _Piece([node, add] if biased else [node], True)
        yield _Piece(between, False)

    def _is_layer(self, node: Any) -> bool:
        if node.domain not in ("", "ai.onnx"):
            return False
        if node.op_type in onnx_calls.PRODUCTS:
            return len(self.flowing.intersection(node.input[:2])) == 1 and len(node.input) > 1
        return node.op_type in onnx_calls.CONVOLUTIONS

    def _adds_bias(self, node: Any, add: Any) -> bool:
        b = next((self.constants[name] for name in add.input if name in self.constants), None)
        w = self.constants.get(node.input[1])
        if b is None or w is None or any(node.input[2:]) or self.readers[node.output[0]] > 1:
            return False
        if node.op_type in onnx_calls.CONVOLUTIONS:
            return bool(b.ndim >= w.ndim - 1 and b.size == b.shape[1 - w.ndim] > 1)
        return bool(node.op_type == "MatMul" and b.shape == w.shape[1:])

    def _call(self, nodes: Sequence[Any], values: Values) -> Call | None:
        node, weight_first = nodes[0], nodes[0].input[0] not in self.flowing
        of_x, of_w = node.input[1::-1] if weight_first else node.input[:2]
        others = [*node.input[2:], *(n for add in nodes[1:] for n in add.input if n in values)]
        x, w, b = values[of_x], values[of_w], next((values[n] for n in others if n), None)
        if w.dtype.name not in DTYPES:
            return None
        layer = {"bias": b is not None, "dtype": w.dtype.name}
        if not (site := onnx_calls.site(node, weight_first, x.shape, w.shape, **layer)):
            return None
        given = onnx_calls.attributes(node)
        if "alpha" in given and given["alpha"] != 1:
            w = w * w.dtype.type(given["alpha"])
        if b is not None:
            if b.size not in (1, site.geometry.out_channels):
                return None
            b = np.resize(b * b.dtype.type(given.get("beta", 1)), site.geometry.out_channels)

        def make(x: Array) -> Any:
            changed = values | {of_x: x}
            self._run(nodes, changed)
            return changed[nodes[-1].output[0]]

        pad, padding = self.makers.get(of_x), None
        if node.op_type == "Conv" and pad is not None and pad.op_type == "Pad":
            padding = onnx_calls.own_padding(pad, self.constants.get([*pad.input, ""][1]))
        return Call(self._name(node), site, x, w, b, make, padding)

    def _run(self, nodes: Sequence[Any], values: Values) -> None:
        """Adds to `values` what these nodes make for others to read."""
        made = [name for node in nodes for name in node.output if name]
        reads = Counter(name for node in nodes for name in _reads(node))
        wanted = [name for name in made if self.readers[name] > reads[name]]
        if not wanted:
            return
        fed = {name: values[name] for name in reads.keys() - set(made) if name in values}
        if (key := tuple(wanted)) not in self.sessions:
            outputs = [helper.make_empty_tensor_value_info(name) for name in wanted]
            graph = helper.make_graph(nodes, "piece", [*map(_declared, fed.items())], outputs)
            piece = helper.make_model(graph, opset_imports=self.model.opset_import)
            piece.ir_version = self.model.ir_version
            self.sessions[key] = _session(piece)
        values.update(zip(wanted, self.sessions[key].run(wanted, fed), strict=True))

    def _name(self, node: Any) -> str:
        return str(node.name or node.output[0])

    def _note_unseen(self, node: Any) -> None:
        fixed = [np.ndim(self.constants.get(name, 0)) > 1 for name in node.input]
        fixed = fixed[:1] if node.op_type == "Gather" else fixed
        if _WEIGHTED.search(node.op_type) and any(fixed):
            self.skipped[self._name(node)] = f"{node.op_type}: {UNSEEN}"
        elif any(_WEIGHTED.search(inner.op_type) for inner in _nested(node)):
            self.skipped[self._name(node)] = f"{node.op_type}: layers in a subgraph are not seen"


def _session(model: Any) -> Any:
    options = ort.SessionOptions()
    options.log_severity_level = 4
    options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1  # each session has threads of its own, and there are hundreds
    options.enable_cpu_mem_arena = False
    return ort.InferenceSession(model.SerializeToString(), options, ["CPUExecutionProvider"])


def _declared(item: tuple[str, Any]) -> Any:
    name, value = item
    if isinstance(value, list):
        kind = helper.np_dtype_to_tensor_dtype(value[0].dtype) if value else onnx.TensorProto.FLOAT
        return helper.make_tensor_sequence_value_info(name, kind, None)
    return helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(value.dtype), None)


def _slot(value: Any) -> Slot:
    kind = value.type.tensor_type
    axes = tuple(d.dim_value if d.dim_value > 0 else d.dim_param or None for d in kind.shape.dim)
    dtype = helper.tensor_dtype_to_np_dtype(kind.elem_type).name
    return Slot(value.name, axes if kind.HasField("shape") else None, dtype)


def _subgraphs(node: Any) -> list[Any]:
    return [g for a in node.attribute for g in (*a.graphs, *[a.g] * a.HasField("g"))]


def _nested(node: Any) -> Iterator[Any]:
    for graph in _subgraphs(node):
        for inner in graph.node:
            yield inner
            yield from _nested(inner)


def _reads(node: Any) -> list[str]:
    """A subgraph may read any value of the graph around it."""
    returned = [output.name for graph in _subgraphs(node) for output in graph.output]
    return [name for inner in (node, *_nested(node)) for name in inner.input if name] + returned
