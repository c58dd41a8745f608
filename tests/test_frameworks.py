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


@pytest.mark.parametrize("name", [name for name in backends.BUILT_IN if name != "torch:cuda"])
def test_each_cpu_backend_conforms_on_a_spread_of_cases(run, checkout, name):
    if advice := backends.how_to_install(name):
        pytest.skip(f"{name} is {advice}")
    others = [] if name == "torch:compile" else ["groups", "transposed", "padding"]
    files = (checkout / f"cases/{file}.yaml" for file in ("worked-examples", *others))
    done = run(*files, "--backend", name, "--dtype", "float32")
    assert done.status == 0, done.output
    assert done.statuses.count("pass") > len(done.statuses) / 2


def test_cuda_runs_or_says_why_it_cannot(run, checkout):
    if not find_spec("torch"):
        pytest.skip("torch is not installed")
    done = run(checkout / "cases/worked-examples.yaml", "--backend", "torch:cuda")
    assert (done.status, done.statuses) == (0, ["pass"] * 3) or (
        done.status == 2 and "it needs an NVIDIA GPU" in done.output
    )


@pytest.mark.parametrize("name", ["onnxruntime", "openvino"])
def test_a_kernel_that_loads_a_runtime_finds_its_telemetry_off(run, linear, linear_cases, name):
    if not find_spec(name):
        pytest.skip(f"{name} is not installed")
    top = f"""
        import sys
        assert os.environ["ORT_DISABLE_TELEMETRY"] == "1"
        assert sys.modules["openvino_telemetry"] is None
        import {name}
    """
    assert run(linear_cases(2), "--backend", linear(top=top), ORT_DISABLE_TELEMETRY="0").status == 0


def test_another_package_adds_a_backend(run, python, write, linear_cases):
    write("site/acme.py", "__version__ = '3.1'\ndef linear(x, w): return x @ w.T")
    write("site/acme-3.1.dist-info/METADATA", "Name: acme\nVersion: 3.1")
    points = write(
        "site/acme-3.1.dist-info/entry_points.txt", "[conformance.backends]\nacme = acme"
    )
    site = {"PYTHONPATH": str(points.parents[1])}
    (result,) = run(linear_cases(2), "--backend", "acme", **site).results
    assert (result["backend"], result["version"], result["status"]) == ("acme", "3.1", "pass")
    assert python("conformance", "backends", "acme", **site).stdout.startswith("acme: 3.1")


def test_tensorflow_with_onednn_conforms_in_float32(run, checkout):
    if not find_spec("tensorflow"):
        pytest.skip("tensorflow is not installed")
    arguments = (
        *(checkout / "cases").glob("[!f]*.yaml"),
        "--backend",
        "tensorflow",
        "--dtype",
        "float32",
    )
    assert run(*arguments, TF_ENABLE_ONEDNN_OPTS="1").status == 0


def test_swapped_weight_axes_in_an_adapter_turn_the_gate_red(run, copy, framework):
    file, right = {
        "torch": ("torch", "channels + spatial_axes(geometry.rank)"),
        "tensorflow": ("framework", "spatial + channels"),
    }[framework]
    wrong = right + "[::-1]" if framework == "torch" else "spatial[::-1] + channels"
    adapter = copy / f"conformance/backends/{file}.py"
    adapter.write_text(adapter.read_text().replace(right, wrong))
    done = run(copy / "cases/worked-examples.yaml", "--backend", framework, PYTHONPATH=str(copy))
    assert (done.status, done.statuses) == (1, [*["fail"] * len(done.failures), "pass", "pass"])


def test_the_wheel_has_one_import_name_and_runs_its_own_cases(python, run, copy, tmp_path):
    assert python("build", "--wheel", "--outdir", "dist", copy).returncode == 0
    with zipfile.ZipFile(next((tmp_path / "dist").iterdir())) as wheel:
        wheel.extractall(tmp_path / "site")
    installed = tmp_path / "site/conformance"
    assert [p.name for p in installed.parent.iterdir() if not p.suffix] == ["conformance"]
    shipped = "case.schema.json", "ledger/torch.yaml", "reports/page.js", "cases/models"
    assert all((installed / name).exists() for name in shipped)
    (installed / "cases/padding.yaml").rename(installed / "cases/shipped.yaml")
    done = run("--backend", "reference", PYTHONPATH=str(installed.parent))
    assert done.status == 0
    assert any(result["id"].startswith("shipped.yaml::") for result in done.results)
