import copy
import io
import json
import os
import sys
import zipfile

import numpy as np
import pytest
from networks import F, Net, exported, keras, layers, nn, normal, onnx, stack, torch, trained

from conformance import compare, harvest
from conformance.errors import UsageError
from conformance.files import cases
from conformance.layers.geometry import Geometry
from conformance.models.keras_file import choose_backend


def layers_of(found):
    return {case.name: case.geometry for case in found.cases}


def torch_network():
    body = nn.Sequential(
        nn.Conv2d(3, 4, 3, stride=2, padding=(1, 2), padding_mode="reflect"),
        nn.BatchNorm2d(4),
        nn.Conv2d(4, 4, 3, padding=1, groups=4, bias=False),
        nn.Conv2d(4, 4, 3, padding=1, groups=4, bias=False),
        nn.ConvTranspose2d(4, 2, 3, 2, 1, 1),
    )
    matrix = nn.Parameter(torch.ones(12, 5))
    return trained(Net(lambda m, x: m.body(x) @ m.matrix, body=body, matrix=matrix))


TORCH_LAYERS = [
    Geometry(
        "conv2d", (1, 3, 8, 9), (4, 3, 3, 3), True, stride=2, padding=(1, 2), padding_mode="reflect"
    ),
    Geometry("conv2d", (1, 4, 4, 6), (4, 1, 3, 3), padding=1, groups=4),
    Geometry(
        "conv_transpose2d", (1, 4, 4, 6), (4, 2, 3, 3), True, stride=2, padding=1, output_padding=1
    ),
    Geometry("linear", (1, 2, 8, 12), (5, 12)),
]


def test_a_torch_module_gives_its_distinct_layers_and_is_left_as_it_was():
    model = torch_network()
    model.body[2].eval()
    state, modes = copy.deepcopy(model.state_dict()), [m.training for m in model.modules()]
    found = harvest(model, normal(1, 3, 8, 9))
    names = ["body.0", "body.2", "body.4", "matrix"]
    assert layers_of(found) == dict(zip(names, TORCH_LAYERS, strict=True))
    assert (found.calls, found.cases[1].note) == (5, "Also body.3.")
    assert found.others == {"BatchNorm2d": 1}
    assert all(torch.equal(state[name], value) for name, value in model.state_dict().items())
    assert modes == [m.training for m in model.modules()]
    assert not any(m._forward_hooks or m._forward_pre_hooks for m in model.modules())


def test_attention_and_functional_calls_are_seen_and_the_rest_is_listed():
    def forward(m, ids):
        x = m.recurrent(m.encoder(m.embedding(ids)))[0]
        x = torch.addmm(m.b, x.flatten(0, 1), m.w)
        x = torch.einsum("oi,ri->or", m.v, x) @ x[:, :2]  # the second product has no weight
        return F.conv1d(x, m.taps, padding="same")

    weights = {"w": (6, 7), "b": (7,), "v": (3, 7), "taps": (2, 3, 3)}
    model = Net(
        forward,
        embedding=nn.Embedding(5, 8),
        encoder=nn.TransformerEncoderLayer(8, 2, 16, batch_first=True),
        recurrent=nn.LSTM(8, 6),
        spare=nn.Linear(2, 2),
        **{name: nn.Parameter(torch.ones(shape)) for name, shape in weights.items()},
    )
    found = harvest(model, input_shapes=["2,4"])
    assert {name: (g.weight_shape, g.bias) for name, g in layers_of(found).items()} == {
        "encoder.self_attn.in_proj_weight": ((24, 8), True),
        "encoder.self_attn.out_proj": ((8, 8), True),
        "encoder.linear1": ((16, 8), True),
        "encoder.linear2": ((8, 16), True),
        "w": ((7, 6), True),
        "v": ((3, 7), False),
        "taps": ((2, 3, 3), False),
    }
    assert list(found.skipped) == ["embedding", "recurrent", "spare"]


def test_keras_layers_are_found_wherever_they_nest():
    inner = keras.Sequential(
        [layers.SeparableConv2D(6, 3, 2, "same", depth_multiplier=2, name="s")], name="inner"
    )
    x = keras.Input((None, None, 3))
    y = layers.Conv2DTranspose(2, 2, 3, use_bias=False, name="up")(inner(x))
    y = layers.Conv1D(4, 3, padding="causal", name="causal")(layers.Reshape((-1, 2))(y))
    y = layers.EinsumDense("abc,cde->abde", (None, 2, 5), bias_axes="de", name="heads")(y)
    y = layers.GRU(3, name="gru")(keras.ops.mean(y, 2))
    found = harvest(keras.Model(x, y), input_shapes=["2,4,6,3"])
    assert layers_of(found) == {
        "inner/s/depthwise": Geometry(
            "conv2d", (2, 3, 4, 6), (6, 1, 3, 3), stride=2, padding="same", groups=3
        ),
        "inner/s/pointwise": Geometry("conv2d", (2, 6, 2, 3), (6, 6, 1, 1), True),
        "up": Geometry("conv_transpose2d", (2, 6, 2, 3), (6, 2, 2, 2), stride=3, output_padding=1),
        "causal": Geometry("conv1d", (2, 2, 54), (4, 2, 3), True, padding=[(2, 0)]),
        "heads": Geometry("linear", (2, 54, 4), (10, 4), True),
    }
    assert list(found.skipped) == ["gru/gru_cell"]


def test_a_subclassed_keras_model_with_wrapped_layers_and_products_of_its_own():
    class Own(keras.Model):
        def build(self, shape):
            self.frames = layers.TimeDistributed(layers.Dense(3, name="each"), name="frames")
            self.mix = self.add_weight((3, 2))

        def call(self, x):
            return self.frames(x) @ self.mix

    found = harvest(Own(name="own"), np.ones((2, 1, 4), np.float32))
    assert layers_of(found) == {
        "frames/each": Geometry("linear", (2, 4), (3, 4), True),
        "own": Geometry("linear", (2, 1, 3), (2, 3)),
    }
    assert not found.skipped


def test_lazy_exported_and_weightless_torch_modules():
    x, layer = normal(1, 3, 5), Geometry("conv1d", (1, 3, 5), (2, 3, 3), True)
    traced = torch.export.export(nn.Conv1d(3, 2, 3), (x,)).module()
    for model in (nn.LazyConv1d(2, 3), nn.Conv1d(3, 2, 3, device="meta"), traced):
        assert [case.geometry for case in harvest(model, x.numpy()).cases] == [layer]


@pytest.mark.parametrize("padding", ["same", "valid"])
def test_each_keras_transposed_window_is_read_as_it_computes(padding):
    """Compare holds each layer's own output to the reference of what was read."""
    windows = [(k, s, extra) for k in (2, 3, 4) for s, extra in ((2, None), (2, 1), (3, 2))]
    parts = [layers.Conv1DTranspose(2, k, s, padding, output_padding=e) for k, s, e in windows]
    x = keras.Input((4, 2))
    model = trained(keras.Model(x, [part(x) for part in parts]))
    assert compare(model, model.__class__(x, model.outputs[::-1]))
    sizes = [case.geometry.result_shape[2] for case in harvest(model).cases]
    assert set(sizes) == {y.shape[1] for y in model.outputs}


def test_an_onnx_file_with_dynamic_axes_and_external_data(tmp_path):
    axes = {"input_names": ["x"], "dynamic_axes": {"x": {0: "batch", 2: "height"}}}
    model, path = exported(torch_network(), normal(2, 3, 6, 9), **axes), tmp_path / "model.onnx"
    onnx.save(model, path, save_as_external_data=True, location="weights", size_threshold=0)
    found = harvest(path, input_shapes=["x=1,3,8,9"])
    assert list(layers_of(found).values()) == TORCH_LAYERS
    with pytest.raises(UsageError, match=r"'x' is \[batch, 3, height, 9\], so give its sizes"):
        harvest(path)
    with pytest.raises(UsageError, match=r"not \[1, 8, 9, 3\]"):
        harvest(path, input_shapes=["1,8,9,3"])


def test_onnx_data_outside_the_folder_is_not_read(tmp_path):
    model = exported(nn.Linear(2, 2), normal(1, 2))
    tensor, folder = model.graph.initializer[0], tmp_path / "folder"
    (tmp_path / "private").write_bytes(tensor.raw_data)
    folder.mkdir()
    (folder / "link").symlink_to(tmp_path / "private")
    tensor.ClearField("raw_data")
    tensor.data_location, entry = (
        onnx.TensorProto.EXTERNAL,
        tensor.external_data.add(key="location"),
    )
    for entry.value in ("../private", str(tmp_path / "private"), "link"):
        (folder / "model.onnx").write_bytes(model.SerializeToString())
        with pytest.raises(UsageError, match="outside the model's folder"):
            harvest(folder / "model.onnx")


@pytest.fixture
def saved(tmp_path):
    stack((4,), layers.Dense(3, activation="gelu", name="dense")).save(tmp_path / "model.keras")
    return tmp_path / "model.keras"


def rewritten(path, member, change):
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in members.items():
            archive.writestr(name, change(content) if name == member else content)
    return path


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ({"module": "keras.layers", "class_name": "Lambda"}, "would run code"),
        ({"module": "keras.layers", "class_name": "TorchModuleWrapper"}, "would run code"),
        ({"module": "this", "class_name": "Layer"}, "not one of Keras's own"),
        ({"module": "keras.utils", "class_name": "function", "config": "get_file"}, "not one of"),
        ({"class_name": "StringLookup", "config": {"vocabulary": "words.txt"}}, "would read"),
    ],
)
def test_a_keras_file_may_name_no_code_and_no_other_file(saved, entry, message):
    def with_entry(content):
        config = json.loads(content)
        config["config"]["layers"].append(entry)
        return json.dumps(config)

    assert list(layers_of(harvest(saved))) == ["dense"]
    with pytest.raises(UsageError, match=message):
        harvest(rewritten(saved, "config.json", with_entry))


def test_keras_weights_may_not_point_to_another_file(saved):
    import h5py

    def linked(content):
        with h5py.File(file := io.BytesIO(content), "r+") as weights:
            weights["layers/other"] = h5py.ExternalLink("other.h5", "/")
        return file.getvalue()

    with pytest.raises(UsageError, match="points to another file"):
        harvest(rewritten(saved, "model.weights.h5", linked))


def test_a_truncated_or_wrong_file_gets_one_line(saved, tmp_path, python):
    files = {"keras": saved.read_bytes()}
    files["onnx"] = exported(nn.Linear(9, 9), normal(1, 9)).SerializeToString()
    torch.save(nn.Linear(2, 2), tmp_path / "model.pt")
    for kind, content in files.items():
        others = [
            *(c for c in files.values() if c != content),
            (tmp_path / "model.pt").read_bytes(),
        ]
        for wrong in (content[: len(content) // 2], content[:-3], b"", b"some text\n", *others):
            (tmp_path / f"bad.{kind}").write_bytes(wrong)
            with pytest.raises(UsageError, match=rf"\A[^\n]*bad\.{kind}: [^\n]*\Z"):
                harvest(tmp_path / f"bad.{kind}")
    for name in ("bad.keras", "model.pt", "missing.onnx"):
        done = python("conformance", "harvest", name, "-o", "cases.yaml")
        assert (done.returncode, done.stdout.count("\n")) == (2, 1), done.stdout
    assert not (tmp_path / "cases.yaml").exists()


def test_names_stay_text_and_no_value_is_written(tmp_path):
    names = ["1e3", "no", "010", "a: [b] # c", "line\nbreak\x1b[31m", "层"]
    parts = {name: nn.Linear(n + 1, n + 2) for n, name in enumerate(names)}
    model = nn.Sequential()
    for name, part in parts.items():
        model.add_module(name, part)
    model[0].add_module("idle\ncases: []", nn.Linear(1, 1))
    harvest(model, np.ones((1, 1))).save(path := tmp_path / "cases.yaml")
    names[4] = r"line\nbreak\x1b[31m"
    assert [case.name for case in cases.load(path)] == names
    assert "values" not in path.read_text()


def test_the_command_writes_cases_that_run_and_overwrites_only_when_forced(write, python, run):
    write("model.py", "import torch\ndef build(): return torch.nn.Conv1d(2, 3, 3, padding=1)")
    path = write("cases.yaml", "mine")
    command = "conformance", "harvest", "model.py:build", "-o", path, "--input-shape", "1,2,5"
    assert python(*command).returncode == 2
    assert path.read_text() == "mine"
    assert python(*command, "--force").returncode == 0
    assert run(path, "--backend", "torch").status == 0


def test_keras_is_given_an_installed_backend_if_its_own_is_missing(write, monkeypatch):
    environment = {"KERAS_HOME": str(write("keras.json", '{"backend": "missing"}').parent)}
    monkeypatch.setattr(os, "environ", environment)
    monkeypatch.delitem(sys.modules, "keras")
    choose_backend()
    assert environment["KERAS_BACKEND"] == "tensorflow"


@pytest.mark.parametrize("backend", ["torch", "jax"])
def test_a_keras_file_loads_and_compares_on_the_other_backends(backend, tmp_path, python):
    pytest.importorskip(backend)
    parts = layers.SeparableConv2D(3, 3, 2, "same"), layers.Conv2DTranspose(2, 3, 2, "same")
    stack((6, 6, 2), *parts, layers.Flatten(), layers.Dense(2)).save(tmp_path / "m.keras")
    done = python("conformance", "compare", "m.keras", "m.keras", KERAS_BACKEND=backend)
    assert done.returncode == 0, done.stdout
    assert "all 4 layers" in done.stdout
