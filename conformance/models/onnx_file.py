"""Loads an `.onnx` file, and no data from outside its folder."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import onnx
from onnx import external_data_helper

from conformance.errors import UsageError
from conformance.models.model import one_line

_DAMAGED = "it is cut short, damaged or not an ONNX model"


def load(path: Path) -> Any:
    try:
        model = onnx.load_model_from_string(path.read_bytes())
    except Exception as error:
        raise UsageError(f"{path}: {_DAMAGED} ({one_line(error)})") from None
    if not model.graph.output or not model.opset_import:
        raise UsageError(f"{path}: {_DAMAGED} (it has no graph or no opset)")
    for tensor in external_tensors(model):
        try:
            _read_in(tensor, path)
        except (OSError, ValueError) as error:
            raise UsageError(f"{path}: the data of {tensor.name!r}: {error}") from None
    return model


def external_tensors(message: Any) -> Iterator[Any]:
    """Wherever they are: in attributes, subgraphs and functions too."""
    if isinstance(message, onnx.TensorProto):
        yield from [message] * external_data_helper.uses_external_data(message)
        return
    for field, value in message.ListFields():
        if field.message_type is not None:
            for item in [value] if hasattr(value, "ListFields") else value:
                yield from external_tensors(item)


def _read_in(tensor: Any, path: Path) -> None:
    entries = {entry.key: entry.value for entry in tensor.external_data}
    location = entries.get("location", "")
    source = (path.parent / location).resolve()
    # A download cache links both the model and its data into one other folder.
    if not source.is_relative_to(path.parent.resolve()) and source.parent != path.resolve().parent:
        raise ValueError(f"{location!r} is outside the model's folder")
    if not source.is_file():
        raise ValueError(f"{location!r} is missing")
    offset, size = int(entries.get("offset", 0)), source.stat().st_size
    length = int(entries.get("length", size - offset))
    if min(offset, length) < 0 or offset + length > size:
        raise ValueError(f"{location!r} is cut short")
    with source.open("rb") as file:
        file.seek(offset)
        tensor.raw_data = file.read(length)
    tensor.data_location = onnx.TensorProto.DEFAULT
    del tensor.external_data[:]
