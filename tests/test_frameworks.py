import shutil
import zipfile
from importlib.util import find_spec

import pytest

from conformance import backends


@pytest.fixture(params=backends.DEFAULTS)
def framework(request):
    if not find_spec(request.param):
        pytest.skip(f"{request.param} is not installed")
    return request.param


@pytest.fixture
def copy(checkout, tmp_path):
    """The source, in a folder of its own."""
    for name in ("conformance", "reference", "cases"):
        shutil.copytree(checkout / name, tmp_path / "copy" / name)
    for name in ("pyproject.toml", "README.md"):
        shutil.copy(checkout / name, tmp_path / "copy")
    return tmp_path / "copy"


def test_the_public_vectors_conform(run, checkout, framework):
    vectors = checkout.parent / "shared/vectors"
    if not vectors.is_dir():
        pytest.skip("the public vectors are not beside the checkout")
    done = run(vectors, "--backend", "reference", "--backend", framework)
    assert done.status == 0
    for result in done.results:
        if result["status"] == "unsupported":
            assert result["backend"] == "tensorflow"
            assert result["message"].startswith(("no groups", "no dilation"))


@pytest.mark.parametrize("name", [name for name in backends.BUILT_IN if ":" in name])
def test_each_variant_conforms_on_the_built_in_cases(run, checkout, name):
    if not find_spec(backends.framework(name)):
        pytest.skip(f"{name} is not installed")
    assert run(checkout / "cases", "--backend", name).status == 0


def test_tensorflow_with_onednn_conforms_in_float32(run, checkout):
    if not find_spec("tensorflow"):
        pytest.skip("tensorflow is not installed")
    arguments = checkout / "cases", "--backend", "tensorflow", "--dtype", "float32"
    assert run(*arguments, TF_ENABLE_ONEDNN_OPTS="1").status == 0


def test_swapped_weight_axes_in_an_adapter_turn_the_gate_red(run, copy, framework):
    right = {"torch": "channels + spatial_axes(geometry.rank)", "tensorflow": "spatial + channels"}
    wrong = {"torch": right["torch"] + "[::-1]", "tensorflow": "spatial[::-1] + channels"}
    adapter = copy / f"conformance/backends/{framework}.py"
    adapter.write_text(adapter.read_text().replace(right[framework], wrong[framework]))
    done = run(copy / "cases/worked-examples.yaml", "--backend", framework, PYTHONPATH=str(copy))
    assert (done.status, done.statuses) == (1, ["fail", "pass", "pass"])


def test_the_wheel_has_one_import_name_and_runs_its_own_cases(python, run, copy, tmp_path):
    assert python("build", "--wheel", "--outdir", "dist", copy).returncode == 0
    with zipfile.ZipFile(next((tmp_path / "dist").iterdir())) as wheel:
        wheel.extractall(tmp_path / "site")
    installed = tmp_path / "site/conformance"
    assert [p.name for p in installed.parent.iterdir() if not p.suffix] == ["conformance"]
    assert (installed / "case.schema.json").exists()
    (installed / "cases/padding.yaml").rename(installed / "cases/shipped.yaml")
    done = run("--backend", "reference", PYTHONPATH=str(installed.parent))
    assert done.status == 0
    assert any(result["id"].startswith("shipped.yaml::") for result in done.results)
