"""A torch module, whose functional calls are seen as well as its layers."""

import re
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from inspect import signature
from types import FunctionType
from typing import Any

import numpy as np
import torch
from torch.nn.parameter import is_lazy
from torch.overrides import TorchFunctionMode
from torch.utils.weak import WeakIdKeyDictionary

from conformance.layers.dtypes import DTYPES, Array, to_torch
from conformance.models.calls import Call, Watch, watched
from conformance.models.model import NOT_CALLED, UNSEEN, Inputs, Model, tensors_in
from conformance.models.torch_calls import Found, dtype_of, find

_ATTENTION = torch.nn.functional.multi_head_attention_forward
# It hands itself to a mode whole. This copy does not, so its projections are seen.
_OPEN_ATTENTION = FunctionType(
    _ATTENTION.__code__,
    _ATTENTION.__globals__ | {"has_torch_function": lambda tensors: False},
    argdefs=_ATTENTION.__defaults__,
)


class TorchModel(Model):
    framework = "torch"

    def __init__(self, module: Any, label: str) -> None:
        super().__init__(label)
        self.module = getattr(module, "_orig_mod", module)  # what torch.compile wraps

    @property
    def keywords(self) -> list[str]:
        if isinstance(self.module, torch.jit.ScriptModule):
            return []
        parameters = signature(self.module.forward).parameters.values()
        return [p.name for p in parameters if p.kind == p.POSITIONAL_OR_KEYWORD]

    def kinds(self) -> Mapping[str, str]:
        modules = self.module.named_modules()
        return {name: type(m).__name__ for name, m in modules if name and not any(m.children())}

    def forward(self, inputs: Inputs, watch: Watch) -> Any:
        given = {key: self._tensor(value) for key, value in inputs.items()}
        tracer = _Tracer(self.module, watch, self.skipped)
        tracer.flowing.update(dict.fromkeys(tensors_in(given), True))
        arguments = [given.pop(n) for n in range(len(given)) if n in given]
        with _for_inference(self.module), tracer.naming(), tracer:
            result = self.module(*arguments, **{str(key): x for key, x in given.items()})
        tracer.list_unseen()
        return result

    def _tensor(self, value: Any) -> Any:
        """A copy, since a module may write to its input."""
        if isinstance(value, torch.Tensor):
            return value.detach().clone()
        if type(value) in (list, tuple):
            return type(value)(map(self._tensor, value))
        if type(value) is dict:
            return {key: self._tensor(item) for key, item in value.items()}
        if not hasattr(value, "__array__"):
            return value
        tensor = to_torch(np.array(value, order="C"))
        like = next((p for p in self.module.parameters() if p.is_floating_point()), tensor)
        return tensor.to(like.device, like.dtype if tensor.is_floating_point() else None)


@contextmanager
def _for_inference(module: Any) -> Iterator[None]:
    modes = [(part, part.training) for part in module.modules() if hasattr(part, "training")]
    buffers = [
        (part, name, buffer, buffer.clone())
        for part in module.modules()
        for name, buffer in part.named_buffers(recurse=False)
        if not is_lazy(buffer)
    ]
    with ExitStack() as stack:
        stack.enter_context(torch.no_grad())
        stack.enter_context(torch.random.fork_rng([]))
        if "torch._dynamo" in sys.modules:
            stack.enter_context(torch.compiler.set_stance("force_eager"))
        try:
            for part, _ in modes:  # not `eval()`, which a module may override to change weights
                part.training = False
            yield
        finally:
            for part, training in modes:
                part.training = training
            for part, name, buffer, values in buffers:
                # A cache that was replaced stays so: other attributes may describe the new one.
                same = getattr(part, name) is buffer and buffer.shape == values.shape
                if same and not (buffer.is_meta or buffer.is_sparse or buffer.equal(values)):
                    buffer.copy_(values)


class _Tracer(TorchFunctionMode):  # type: ignore[misc]
    def __init__(self, module: Any, watch: Watch, skipped: dict[str, str]) -> None:
        super().__init__()
        self.root, self.watch, self.skipped = module, watch, skipped
        self.paths = {id(part): name for name, part in module.named_modules()}
        self.parameters = {id(p): name for name, p in module.named_parameters()}
        self.stack: list[Any] = [module]
        self.called: set[int] = set()
        self.seen: set[int] = set()  # the weights that layers used
        self.deriving: set[int] = set()  # the modules that compute a weight before they use it
        self.flowing = WeakIdKeyDictionary()  # what depends on the input, and so is no weight
        self.padding: tuple[Any, ...] = ()  # the arguments of the last `pad`

    @contextmanager
    def naming(self) -> Iterator[None]:
        def enter(part: Any, *_: Any) -> None:
            self.stack.append(part)
            self.called.add(id(part))

        def leave(*_: Any) -> None:
            self.stack.pop()

        with ExitStack() as hooks:
            for part in self.root.modules():
                if not isinstance(part, torch.jit.ScriptModule):
                    hooks.enter_context(part.register_forward_pre_hook(enter))
                    hooks.enter_context(part.register_forward_hook(leave))
            yield

    def __torch_function__(
        self, function: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        kwargs = kwargs or {}
        if function is _ATTENTION:
            with self:
                return _OPEN_ATTENTION(*args, **kwargs)
        name = getattr(function, "__name__", "").partition(".")[0]
        if name == "pad":
            self.padding = args
        found = find(name, function, args, kwargs, lambda tensor: tensor in self.flowing)
        result = self._watched(found) if found else None
        if result is None:
            result = function(*args, **kwargs)
        if any(tensor in self.flowing for tensor in tensors_in((args, kwargs))):
            for tensor in tensors_in(args[0] if name == "__setitem__" else result):
                self.flowing[tensor] = True
        return result

    def _watched(self, found: Found) -> Any:
        site, x, w, b, make = found
        name, source = self._name(w), w if w._base is None else w._base
        self.seen.add(id(source))
        if id(source) not in self.parameters:
            self.deriving.add(id(self.stack[-1]))
        if dtype_of(w) not in DTYPES or w.is_sparse or x.is_sparse or x.is_nested:
            self.skipped[name] = f"it computes in {dtype_of(w)}, or not on dense tensors"
            return None

        def like_input(array: Array) -> Any:
            return to_torch(array).to(x.device, x.dtype)

        call = Call(name, site, x, w, b, lambda x: make(like_input(x)), self._own_padding())
        y = watched(self.watch, call)
        return None if y is None else like_input(y)

    def _name(self, weight: Any) -> str:
        """The module's path, with that of the parameter if that is not simply its `weight`."""
        part, source = self.stack[-1], id(weight if weight._base is None else weight._base)
        path = self.paths[id(part)]
        own = (f"{path}.{name}" for name, p in part.named_parameters() if id(p) == source)
        name = next(own, "") or path or self.parameters.get(source, "")
        return name.removesuffix(".weight").removeprefix(".") or type(part).__name__

    def _own_padding(self) -> Any:
        mode = getattr(self.stack[-1], "padding_mode", "zeros")
        widths = getattr(self.stack[-1], "_reversed_padding_repeated_twice", None)
        if mode == "zeros" or not widths or list(self.padding[1:2]) != [widths]:
            return None
        return tuple(zip(widths[-2::-2], widths[::-2], strict=True)), mode

    def list_unseen(self) -> None:
        parts = dict(self.root.named_modules())
        for path, part in parts.items():
            owner = parts[re.sub(r"(^|\.)parametrizations\..*", "", path)]
            if why := self._unseen(part, owner):
                self.skipped[path or type(part).__name__] = f"{type(part).__name__}: {why}"

    def _unseen(self, part: Any, owner: Any) -> str | None:
        if isinstance(getattr(type(part), "weight", None), FunctionType):
            return "it is quantised"
        own = [p for p in part.parameters(recurse=False) if not is_lazy(p) and p.ndim > 1]
        if not own or id(owner) in self.deriving:
            return None
        if isinstance(part, torch.jit.ScriptModule):
            return "TorchScript hides its calls"
        if all(id(p) in self.seen for p in own):
            # An embedding may share its table with a linear layer.
            return UNSEEN if isinstance(part, torch.nn.Embedding) else None
        return UNSEEN if id(part) in self.called else NOT_CALLED
