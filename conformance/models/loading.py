"""From what a user names or passes to a `Model`."""

import os
import sys
from pathlib import Path
from types import ModuleType
from typing import Any

from conformance.errors import UsageError
from conformance.models import keras_file, python_file
from conformance.models.model import Model, as_inputs, one_line

_KINDS = "a model is FILE.keras, FILE.onnx or file.py:function"
_PICKLES = (".pt", ".pth", ".pkl", ".pickle", ".ckpt", ".bin")


def load(source: Any, label: str, imported: dict[Path, ModuleType]) -> Model:
    """`source` is a live model, or the text that the commands take."""
    if not isinstance(source, str | os.PathLike):
        return _wrap(source, label)
    label = os.fspath(source)
    file, colon, function = label.rpartition(":")
    path = Path(file if colon and file.endswith(".py") else label)
    kind = path.suffix.lower()
    if not path.is_file():
        raise UsageError(
            f"{path}: {'it is a folder' if path.is_dir() else 'no such file'}; {_KINDS}"
        )
    if kind == ".py" and colon:
        built = python_file.build(path, function, imported)
        model, examples = built if isinstance(built, tuple) and len(built) == 2 else (built, None)
        wrapped = _wrap(model, label)
        wrapped.examples = None if examples is None else as_inputs(examples)
        return wrapped
    try:
        if kind == ".keras":
            return _wrap(keras_file.load(path), label)
        if kind == ".onnx":
            from conformance.models import onnx_file

            return _wrap(onnx_file.load(path), label)
    except ImportError as error:
        extra = "keras,torch" if kind == ".keras" else "onnxruntime"
        raise UsageError(
            f'{path}: {error}; in the checkout, run pip install ".[{extra}]"'
        ) from None
    if kind == ".py":
        raise UsageError(f"{path}: name the function that returns the model, as in {path}:build")
    why = (
        "such a file is a pickle, which can run code"
        if kind in _PICKLES
        else "unknown kind of file"
    )
    raise UsageError(f"{path}: {why}; {_KINDS}")


def _wrap(model: Any, label: str) -> Model:
    def is_a(module: str, kind: str) -> bool:
        return isinstance(model, getattr(sys.modules.get(module), kind, ()))

    if is_a("keras", "Layer"):  # first, since on torch's backend it is a torch module too
        from conformance.models.keras_model import KerasModel

        return KerasModel(model, label)
    if is_a("torch.nn", "Module"):
        from conformance.models.torch_model import TorchModel

        return TorchModel(model, label)
    if not is_a("onnx", "ModelProto"):
        kinds = "a torch module, a Keras model or an ONNX model"
        raise UsageError(f"{label}: it gives a {type(model).__name__}, not {kinds}")
    from conformance.models.onnx_model import OnnxModel

    try:
        return OnnxModel(model, label)
    except UsageError:
        raise
    except Exception as error:
        raise UsageError(f"{label}: it is not a valid ONNX model: {one_line(error)}") from None
