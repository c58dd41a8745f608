"""A Keras model on any backend, seen where its layers call `keras.ops`."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from inspect import signature
from typing import Any
from unittest.mock import patch

import keras
from keras.src import backend

from conformance.layers.dtypes import DTYPES, Array, from_tensor
from conformance.models import keras_calls
from conformance.models.calls import Call, Site, Watch, contraction, product_equation, watched
from conformance.models.model import NOT_CALLED, UNSEEN, Inputs, Model, Slot

_OPS = getattr(backend, "ops", backend)  # they moved down a level within Keras 3
_RECURRENT = keras.layers.RNN, keras.layers.Bidirectional


class KerasModel(Model):
    framework = "keras"

    def __init__(self, model: Any, label: str) -> None:
        super().__init__(label)
        self.model, self.paths = model, _paths(model)
        self.channels_last = all(
            getattr(layer, "data_format", "") != "channels_first"
            for layer, _ in self.paths.values()
        )
        # A graph takes its inputs in the structure that it was made with.
        graph = getattr(model, "_functional", None) or model
        self.structure = getattr(graph, "_inputs_struct", [])
        named = self.structure if isinstance(self.structure, dict) else {}
        keys = {id(tensor): key for key, tensor in named.items()}
        for tensor in keras.tree.flatten(self.structure):
            self.slots.append(Slot(keys.get(id(tensor), tensor.name), tensor.shape, tensor.dtype))

    def kinds(self) -> Mapping[str, str]:
        leaves = ((layer, path) for layer, path in self.paths.values() if not _parts(layer))
        return {
            p: type(x).__name__ for x, p in leaves if not isinstance(x, keras.layers.InputLayer)
        }

    def forward(self, inputs: Inputs, watch: Watch) -> Any:
        def tensor(value: Any) -> Any:
            return keras.ops.convert_to_tensor(from_tensor(value))

        inputs = {key: keras.tree.map_structure(tensor, value) for key, value in inputs.items()}
        if self.slots:
            x = keras.tree.pack_sequence_as(self.structure, self.in_slot_order(inputs))
        elif any(isinstance(key, str) for key in inputs):
            x = inputs
        else:
            x = inputs[0] if len(inputs) == 1 else [inputs[n] for n in sorted(inputs)]
        with ExitStack() as stack:
            if keras.backend.backend() == "torch":
                import torch

                stack.enter_context(torch.no_grad())
            stack.enter_context(_keeping_states(self.paths))
            if not all(layer.built for layer, _ in self.paths.values()):
                self.model(x, training=False)  # building makes calls that are not the model's
                self.paths = _paths(self.model)
            tracer = _Tracer(self, watch)
            stack.enter_context(tracer.patched())
            result = self.model(x, training=False)
        tracer.list_unseen()
        return result


def _parts(layer: Any) -> list[Any]:
    return list(layer._flatten_layers(include_self=False, recursive=False))


def _paths(model: Any) -> dict[int, tuple[Any, str]]:
    """Each layer with its path, by identity."""
    found, pending = {id(model): (model, model.name)}, [(model, "")]
    while pending:
        outer, prefix = pending.pop()
        for layer in _parts(outer):
            if id(layer) not in found:
                found[id(layer)] = layer, prefix + layer.name
                pending.append((layer, f"{prefix}{layer.name}/"))
    return found


@contextmanager
def _keeping_states(paths: dict[int, tuple[Any, str]]) -> Iterator[None]:
    states = [getattr(layer, "states", None) for layer, _ in paths.values()]
    variables = [v for v in keras.tree.flatten(states) if isinstance(v, keras.Variable)]
    values = [keras.ops.convert_to_numpy(variable).copy() for variable in variables]
    try:
        yield
    finally:
        for variable, value in zip(variables, values, strict=True):
            variable.assign(value)


class _Tracer:
    def __init__(self, model: KerasModel, watch: Watch) -> None:
        self.model, self.watch = model, watch
        self.stack: list[Any] = [model.model]
        self.called: set[int] = set()
        self.seen: set[int] = set()
        self.ops: dict[str, Any] = {}  # as they are without their patches
        self.inside = False  # one backend op may call another

    @contextmanager
    def patched(self) -> Iterator[None]:
        call = keras.Layer.__call__

        def entering(layer: Any, *args: Any, **kwargs: Any) -> Any:
            inner = layer
            while isinstance(inner, keras.layers.Wrapper):  # which goes round its layer's __call__
                inner = inner.layer
            self.stack.append(inner)
            self.called.add(id(inner))
            try:
                return call(layer, *args, **kwargs)
            finally:
                self.stack.pop()

        ops: list[tuple[Any, str, Callable[..., Any]]] = []
        ops += [(_OPS.nn, name, self._convolution) for name in keras_calls.CONVOLUTIONS]
        ops += [(_OPS.nn, "separable_conv", self._separable)]
        ops += [(_OPS.numpy, name, self._product) for name in ("matmul", "dot", "einsum")]
        ops += [(type(keras.ops.zeros(1)), "__matmul__", self._product)]
        with ExitStack() as stack:
            stack.enter_context(patch.object(keras.Layer, "__call__", entering))
            for home, name, handler in ops:
                stack.enter_context(patch.object(home, name, self._routed(handler, home, name)))
            yield

    def _routed(self, handler: Callable[..., Any], home: Any, name: str) -> Callable[..., Any]:
        op = self.ops[name] = getattr(home, name)

        def routed(*args: Any, **kwargs: Any) -> Any:
            # Some backends compile a recurrent layer's loop, and torch's own are one opaque op.
            if self.inside or any(isinstance(layer, _RECURRENT) for layer in self.stack):
                return op(*args, **kwargs)
            self.inside = True
            try:
                result = handler(name, op, args, kwargs)
                return op(*args, **kwargs) if result is None else result
            finally:
                self.inside = False

        return routed

    def _convolution(self, name: str, op: Any, args: Any, kwargs: Any, part: str = "") -> Any:
        given = _bound(op, args, kwargs)
        x, w = given.pop("inputs"), given.pop("kernel")
        site = keras_calls.site(name, tuple(x.shape), tuple(w.shape), **given)
        return self._watched(site, x, w, lambda x: op(x, w, **given), part)

    def _separable(self, _: str, op: Any, args: Any, kwargs: Any) -> Any:
        given = _bound(op, args, kwargs)
        x = given.pop("inputs")
        depthwise, pointwise = given.pop("depthwise_kernel"), given.pop("pointwise_kernel")
        for name, kernel, window, part in (
            ("depthwise_conv", depthwise, given, "/depthwise"),
            ("conv", pointwise, {"data_format": given["data_format"]}, "/pointwise"),
        ):
            half = self.ops[name]
            y = self._convolution(name, half, (x, kernel), window, part)
            x = half(x, kernel, **window) if y is None else y
        return x

    def _product(self, name: str, op: Any, args: Any, kwargs: Any) -> Any:
        equation, operands = (args[:1], args[1:]) if name == "einsum" else ((), args)
        if len(operands) != 2 or not all(hasattr(t, "shape") for t in operands):
            return None
        weights = [self._is_weight(tensor) for tensor in operands]
        own_kernel = isinstance(self.stack[-1], keras.layers.Dense | keras.layers.EinsumDense)
        if weights[0] == weights[1] and (weights[0] or not own_kernel):
            return None
        first = weights[0]
        x, w = operands[::-1] if first else operands
        written = equation[0] if equation else product_equation(first, len(x.shape))
        site = contraction(written, first, tuple(x.shape), tuple(w.shape))
        return self._watched(
            site, x, w, lambda x: op(*equation, *((w, x) if first else (x, w)), **kwargs)
        )

    def _is_weight(self, tensor: Any) -> bool:
        """A variable, or a matrix of the size of one of the layer's, such as its transpose."""
        if isinstance(tensor, keras.Variable):
            return True
        layer = self.stack[-1]
        own = layer._trainable_variables + layer._non_trainable_variables
        if any(tensor is variable.value for variable in own):
            return True
        shapes = [tuple(variable.shape) for variable in own if len(variable.shape) == 2]
        return not hasattr(layer, "kernel") and tuple(tensor.shape)[::-1] in shapes

    def _watched(self, site: Site | None, x: Any, w: Any, op: Any, part: str = "") -> Any:
        layer = self.stack[-1]
        if site is None:
            return None
        name = self.model.paths.get(id(layer), (layer, layer.name))[1] + part
        dtype = keras.backend.standardize_dtype(x.dtype)
        self.seen.add(id(layer))
        if dtype not in DTYPES or getattr(layer, "quantization_mode", None):
            self.model.skipped[name] = f"{type(layer).__name__}: it is quantised"
            return None
        b = None if part == "/depthwise" else keras_calls.bias_of(layer, site, dtype)
        geometry = site.geometry.but(dtype=dtype, bias=b is not None)
        site = site._replace(geometry=geometry, variable=f"{part[1:]}_kernel".lstrip("_"))

        # The layer adds its bias after this op. It goes in for the watcher and comes out again.
        def make(x: Array) -> Any:
            y = from_tensor(op(keras.ops.convert_to_tensor(x, dtype)))
            return y if b is None else y + b

        padding = keras_calls.own_padding(layer, site.geometry)
        call = Call(name, site, x, keras.ops.cast(w, dtype), b, make, padding)
        if (y := watched(self.watch, call)) is None:
            return None
        return keras.ops.convert_to_tensor(y if b is None else y - b, dtype)

    def list_unseen(self) -> None:
        for layer, path in self.model.paths.values():
            own = layer._trainable_variables + layer._non_trainable_variables
            if id(layer) not in self.seen and any(len(variable.shape) > 1 for variable in own):
                why = UNSEEN if id(layer) in self.called else NOT_CALLED
                why = "it is part of a recurrent layer" if hasattr(layer, "state_size") else why
                self.model.skipped[path] = f"{type(layer).__name__}: {why}"


def _bound(op: Any, args: Any, kwargs: Any) -> dict[str, Any]:
    bound = signature(op).bind(*args, **kwargs)
    bound.apply_defaults()
    return dict(bound.arguments)
