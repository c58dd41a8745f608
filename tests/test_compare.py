import copy
import re
from functools import cache

import numpy as np
import pytest
from networks import F, Net, exported, holding, keras, layers, nn, normal, stack, torch, trained

from conformance import compare, convert
from conformance.errors import UsageError

SIZE = 8  # and as many channels, so that no shape gives a layout away
OPS = {
    "stem": ("conv2d", {}),
    "depthwise": ("depthwise_conv2d", {}),
    "up": ("conv_transpose2d", {}),
    "head": ("flatten_linear", {"input_shape": (None, SIZE, SIZE, 4)}),
}


@cache
def original():
    return stack(
        (SIZE, SIZE, SIZE),
        layers.Conv2D(6, 3, strides=2, padding="same", activation="relu", name="stem"),
        layers.DepthwiseConv2D(3, padding="same", depth_multiplier=2, name="depthwise"),
        layers.BatchNormalization(name="norm"),
        layers.ReLU(6),
        layers.Dropout(0.5),
        layers.Conv2DTranspose(4, 3, strides=2, padding="same", activation="relu", name="up"),
        layers.Flatten(),
        layers.Dense(5, name="head", activation="softmax"),
    )


def port(weights=(), biases=(), **changes):
    """Correct, but for the functions that convert some weights and for some of its steps."""
    weights, biases = dict(weights), dict(biases)
    parts = {
        "stem": nn.Conv2d(SIZE, 6, 3, 2, **changes.pop("stem", {})),
        "depthwise": nn.Conv2d(6, 12, 3, groups=6, **changes.pop("depthwise", {"padding": 1})),
        "up": nn.ConvTranspose2d(12, 4, 3, 2, **changes.pop("up", {})),
        "head": nn.Linear(4 * SIZE * SIZE, 5),
    }
    for name, (op, options) in OPS.items():
        w, b = original().get_layer(name).get_weights()
        w = (
            weights[name](w)
            if name in weights
            else convert.weight(w, op, "keras", "torch", **options)
        )
        holding(parts[name], w, biases[name](b) if name in biases else b)
    norm = nn.BatchNorm2d(12, eps=changes.pop("eps", 1e-3))
    values = map(torch.tensor, original().get_layer("norm").get_weights())
    norm.weight.data, norm.bias.data, norm.running_mean, norm.running_var = values
    steps = {
        "pad": lambda x: F.pad(x, (0, 1, 0, 1)),
        "clamp": F.relu6,
        "crop": lambda y: y[..., :-1, :-1],
        "flatten": nn.Flatten(),
        "finish": nn.Softmax(-1),
    }

    def forward(m, x):
        x = m.clamp(m.norm(m.depthwise(m.stem(m.pad(x)).relu())))
        return m.finish(m.head(m.flatten(m.crop(m.up(m.dropout(x))).relu())))

    return Net(forward, **parts, **steps | changes, norm=norm, dropout=nn.Dropout())


def same(x):
    return x


def last_then_flat(x):
    return x.permute(0, 2, 3, 1).flatten(1)


def bias_after_crop(y):
    return (
        y[..., :-1, :-1] + torch.tensor(original().get_layer("up").get_weights()[1])[:, None, None]
    )


SPELLINGS = {
    "plain": {},
    "permute before flatten": {"weights": {"head": np.transpose}, "flatten": last_then_flat},
    "bias after the crop": {"biases": {"up": lambda b: None}, "crop": bias_after_crop},
    "takes channels last": {"pad": lambda x: F.pad(x.permute(0, 3, 1, 2), (0, 1, 0, 1))},
    "pads more than is read": {"pad": lambda x: F.pad(x, (0, 2, 0, 2))},
    "pads by concatenation": {
        "pad": lambda x: torch.cat([y := F.pad(x, (0, 1)), 0 * y[:, :, :1]], 2)
    },
}
LOST = dict.fromkeys(OPS, lambda b: None)
MISTAKES = {
    ".T": ("stem", "kernel-axes-swapped", {"weights": {"stem": np.transpose}}),
    ".T transposed": ("up", "kernel-axes-swapped", {"weights": {"up": np.transpose}}),
    "reshape": ("stem", "weight-layout", {"weights": {"stem": lambda w: w.reshape(6, -1, 3, 3)}}),
    "reshape depthwise": (
        "depthwise",
        "weight-layout",
        {"weights": {"depthwise": lambda w: w.reshape(12, 1, 3, 3)}},
    ),
    "reshape dense": ("head", "weight-layout", {"weights": {"head": lambda w: w.reshape(5, -1)}}),
    "flip": (
        "up",
        "kernel-flipped",
        {"weights": {"up": lambda w: w[::-1, ::-1].transpose(3, 2, 0, 1)}},
    ),
    "symmetric": ("stem", "padding-side", {"pad": same, "stem": {"padding": 1}}),
    "wrong side": ("stem", "padding-side", {"pad": lambda x: F.pad(x, (1, 0, 1, 0))}),
    "no padding": ("stem", "padding-side", {"pad": same}),
    "shifted": ("up", "padding-side", {"crop": same, "up": {"padding": 1, "output_padding": 1}}),
    "wrong crop": ("up", "padding-side", {"crop": lambda y: y[..., 1:, 1:]}),
    "no crop": ("up", "padding-side", {"crop": same}),
    "depthwise order": (
        "depthwise",
        "group-order",
        {"weights": {"depthwise": lambda w: w.transpose(3, 2, 0, 1).reshape(12, 1, 3, 3)}},
    ),
    "flatten order": ("head", "flatten-order", {"weights": {"head": np.transpose}}),
    "flatten order twice": ("head", "flatten-order", {"flatten": last_then_flat}),
    "flatten width first": (
        "head",
        "flatten-order",
        {"flatten": lambda x: x.transpose(1, 3).flatten(1), "weights": {"head": np.transpose}},
    ),
    "reflect": (
        "depthwise",
        "padding-mode",
        {"depthwise": {"padding": 1, "padding_mode": "reflect"}},
    ),
    "dilation": ("depthwise", "dilation", {"depthwise": {"padding": 2, "dilation": 2}}),
    "not loaded": (
        "stem",
        "weight-values",
        {"weights": {"stem": lambda w: normal(6, SIZE, 3, 3).numpy()}},
    ),
    **{f"lost bias of {name}": (name, "bias", {"biases": {name: LOST[name]}}) for name in OPS},
}


def verdict(comparison):
    return comparison.departure and (comparison.departure.layer, comparison.causes)


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_a_correct_port_is_clean_either_way_round(spelling):
    model = port(**SPELLINGS[spelling])
    for found in (compare(original(), model), compare(model, original())):
        assert found
        assert found.layers == 4


@pytest.mark.parametrize("mistake", MISTAKES)
def test_a_mistake_is_placed_and_named(mistake):
    layer, cause, changes = MISTAKES[mistake]
    found = compare(original(), port(**changes))
    assert verdict(found) == (layer, [cause]), found


@pytest.mark.parametrize("mistake", [m for m in MISTAKES if m not in ("no padding", "no crop")])
def test_a_mistake_is_found_with_torch_as_the_original(mistake):
    layer, cause, changes = MISTAKES[mistake]
    found = compare(port(**changes), original())
    assert verdict(found) == (layer, [cause]), found


@pytest.mark.parametrize("mistake", [m for m in MISTAKES if "weights" in MISTAKES[m][2]])
def test_the_line_that_fixes_a_weight_does_either_way_round(mistake):
    name, _, changes = MISTAKES[mistake]
    model, twin = port(**changes), keras.models.clone_model(original())
    twin.set_weights(original().get_weights())
    w = model.get_submodule(name).weight.detach().numpy()
    exec(compare(model, twin).departure.causes[0].fix, {"layer": twin.get_layer(name), "w": w})
    assert compare(model, twin)
    scope = {"layer": model.get_submodule(name), "w": original().get_layer(name).get_weights()[0]}
    exec(compare(original(), model).departure.causes[0].fix, {"torch": torch, **scope})
    assert compare(original(), model)


@pytest.mark.parametrize(
    ("mistake", "step"), [("symmetric", "pad"), ("shifted", "crop"), ("wrong crop", "crop")]
)
def test_the_line_that_fixes_padding_does(mistake, step):
    fix = compare(original(), port(**MISTAKES[mistake][2])).departure.causes[0].fix
    name, expression = re.match(r"(\w) = ([^#]*)", fix).groups()
    assert compare(original(), port(**{step: eval(f"lambda {name}: {expression}")}))


def test_two_mistakes_in_one_layer_are_both_named():
    model = port({"stem": np.transpose}, pad=same, stem={"padding": 1})
    assert verdict(compare(original(), model)) == ("stem", ["kernel-axes-swapped", "padding-side"])


@pytest.mark.parametrize(
    ("changes", "after", "before"),
    [
        ({"eps": 1e-5}, "depthwise", "up"),
        ({"clamp": F.relu}, "depthwise", "up"),  # which only a large input shows
        ({"pad": lambda x: F.pad(x * 0.5, (0, 1, 0, 1))}, None, "stem"),
        ({"finish": same}, "head", None),
        (
            {"biases": {"up": lambda b: None}, "crop": lambda y: bias_after_crop(y).tanh()},
            "up",
            "head",
        ),
    ],
)
def test_a_departure_elsewhere_is_placed_between_layers_and_given_no_cause(changes, after, before):
    found = compare(original(), port(**changes))
    assert found.departure, found
    assert (found.departure.kind, found.causes) == ("between", []), found
    assert (found.departure.after, found.departure.layer) == (after, before)


def test_onnx_on_either_side_with_its_normalisation_folded():
    model = exported(port(), normal(1, SIZE, SIZE, SIZE))
    assert "BatchNormalization" not in [node.op_type for node in model.graph.node]
    assert compare(original(), model)
    assert compare(model, original())
    assert compare(port(), model)


@pytest.mark.parametrize(
    "mistake", [".T", "symmetric", "shifted", "depthwise order", "flatten order", "lost bias of up"]
)
def test_a_mistake_is_named_in_an_onnx_port(mistake):
    layer, cause, changes = MISTAKES[mistake]
    found = compare(original(), exported(port(**changes), normal(1, SIZE, SIZE, SIZE)))
    assert found.causes == [cause], found
    assert layer in found.departure.layer


def chain(*names, shape=(4, 4)):
    parts = trained(nn.ModuleDict({name: nn.Linear(*shape) for name in "abcd"}))

    def forward(m, x):
        for name in names:
            x = getattr(m, name)(x).tanh()
        return x

    return Net(forward, **{name: parts[name] for name in names})


@pytest.mark.parametrize(
    ("shorter", "after", "before"), [("bc", None, "b"), ("ac", "a", "c"), ("ab", "b", None)]
)
def test_a_missing_or_extra_layer_is_named(shorter, after, before):
    odd = ({*"abc"} - {*shorter}).pop()
    for models in ((chain(*"abc"), chain(*shorter)), (chain(*shorter), chain(*"abc"))):
        found = compare(*models, normal(2, 4))
        departure = found.departure
        assert (departure.kind, departure.after, departure.layer) == ("unpaired", after, before), (
            found
        )
        assert f"{odd!r} has no partner" in str(found)


def test_layers_whose_weights_changed_places_say_so():
    found = compare(chain(*"abc"), chain(*"acb"), normal(2, 4))
    assert verdict(found) == ("c", ["weight-values", "bias"])
    assert "the weight of the original's 'c'" in str(found)


def test_branches_may_run_in_another_order_and_as_functions():
    parts = trained(nn.ModuleDict({n: nn.Conv1d(3, 3, 3, padding=1) for n in ("a", "b", "skip")}))
    one = Net(lambda m, x: m.b(m.a(x).relu()) + m.skip(x), **parts)

    def other(m, x, activation=F.relu):
        skip = F.conv1d(F.pad(x, (1, 1)), m.skip.weight) + m.skip.bias[:, None]
        return skip + m.b(activation(m.a(x)))

    assert compare(one, Net(other, **parts), input_shapes=["2,3,7"])
    found = compare(one, Net(lambda m, x: other(m, x, F.elu), **parts), input_shapes=["2,3,7"])
    assert (found.departure.after, found.departure.layer) == ("a", "b")


def test_a_separable_convolution_may_be_two_and_a_dense_layer_a_convolution():
    model = stack(
        (9, 4),
        layers.SeparableConv1D(5, 3, depth_multiplier=2, padding="same"),
        layers.Conv1D(5, 2, padding="causal", dilation_rate=2),
        layers.Dense(3),
    )
    depthwise, pointwise, b, causal, c, dense, d = model.get_weights()

    def conv(w, b, op="conv1d", **options):
        return holding(nn.Conv1d(4, 4, 1, **options), convert.weight(w, op, "keras", "torch"), b)

    parts = {
        "first": conv(depthwise, None, "depthwise_conv1d", padding=1, groups=4),
        "second": conv(pointwise, b),
        "causal": conv(causal, c, padding=2, dilation=2),
        "last": conv(dense[None], d),
    }
    other = Net(lambda m, x: m.last(m.causal(m.second(m.first(x)))[..., :-2]), **parts)
    assert compare(model, other)
    assert compare(other, model)


def test_attention_may_fuse_its_projections():
    x = keras.Input((6, 8))
    attention = layers.MultiHeadAttention(2, 4)
    model = trained(keras.Model(x, layers.LayerNormalization()(x + attention(x, x))))
    *projections, w, b = attention.get_weights()
    fused, norm = nn.MultiheadAttention(8, 2, batch_first=True), nn.LayerNorm(8, 1e-3)
    fused.in_proj_weight.data = torch.tensor(
        np.hstack([p.reshape(8, 8) for p in projections[::2]]).T
    )
    fused.in_proj_bias.data = torch.tensor(np.ravel(projections[1::2]))
    holding(fused.out_proj, w.reshape(8, 8).T, b)
    holding(norm, *model.layers[-1].get_weights())
    other = Net(lambda m, x: m.norm(x + m.fused(x, x, x)[0]), fused=fused, norm=norm)
    assert compare(model, other, normal(3, 6, 8))
    assert compare(other, model, normal(3, 6, 8))
    holding(fused.out_proj, w.reshape(8, 8), b)
    assert verdict(compare(model, other, normal(3, 6, 8))) == ("fused.out_proj", ["weight-layout"])

    fused.in_proj_weight.data = fused.in_proj_weight.T.reshape(24, 8)
    assert "'fused.in_proj_weight'" in str(compare(model, other, normal(3, 6, 8)).departure.text)


def test_rounding_is_not_carried_through_a_network_that_amplifies_it():
    blocks = [nn.Sequential(nn.Linear(32, 32), nn.LayerNorm(32), nn.Tanh()) for _ in range(80)]
    one, x = trained(nn.Sequential(*blocks)), normal(2, 32)
    for block in blocks:
        block[1].weight.data *= 4
    other = copy.deepcopy(one).double()
    assert (one(x) - other(x.double())).abs().max() > 0.01
    assert compare(one, other, x.numpy())
    assert compare(one, exported(one, x), x)
    other[70][1].eps = 1e-3
    departure = compare(one, other, x.numpy()).departure
    assert (departure.after, departure.layer) == ("70.0", "71.0")


@pytest.mark.parametrize(
    "between",
    [
        nn.InstanceNorm2d(2),
        nn.AdaptiveAvgPool2d(1),
        nn.Upsample((333, 411), mode="bilinear", align_corners=True),
        nn.Upsample((100, 77), mode="bilinear"),
    ],
)
def test_the_rounding_of_long_sums_and_of_resizing_is_no_departure(between):
    model = trained(nn.Sequential(nn.Conv2d(1, 2, 1), nn.ReLU(), between, nn.Conv2d(2, 1, 1)))
    assert compare(model, exported(model, normal(1, 1, 300, 300)))


def test_a_large_input_still_shows_a_small_departure():
    def network(form):
        return trained(nn.Sequential(nn.Conv2d(1, 2, 1), nn.GELU(form), nn.Conv2d(2, 1, 1)))

    assert not compare(network("none"), network("tanh"), normal(1, 1, 300, 300))


def test_inputs_pair_by_name_where_both_models_have_the_same():
    a, b = keras.Input((4,), name="a"), keras.Input((4,), name="b")
    model = trained(keras.Model([a, b], layers.Dense(2)(a - 2 * b)))

    class Port(nn.Linear):
        def forward(self, b, a):
            return super().forward(a - 2 * b)

    w, bias = model.get_weights()
    other = holding(Port(4, 2), w.T, bias)
    assert compare(model, other)
    assert compare(other, model, normal(1, 4), normal(1, 4).flip(1))


def test_a_mistake_that_the_output_hides_is_found():
    def block(weight):
        return Net(lambda m, x: x + 1e-9 * m.mix(x), mix=holding(nn.Linear(4, 4), weight))

    w = normal(4, 4).numpy()
    assert verdict(compare(block(w), block(w.T), normal(2, 4))) == ("mix", ["weight-layout"])


def test_a_reshape_of_the_data_in_place_of_a_permute_is_named():
    model = stack((5, 4, 3), layers.Conv2D(2, 1), layers.Conv2D(2, 3))
    w, b, v, c = model.get_weights()
    first = holding(nn.Linear(3, 2), w[0, 0].T, b)
    second = holding(nn.Conv2d(2, 2, 3), v.transpose(3, 2, 0, 1), c)

    def other(move, finish=same):
        return Net(lambda m, x: finish(m.second(move(m.first(x)))), first=first, second=second)

    def permuted(y):
        return y.permute(0, 3, 1, 2)

    assert compare(model, other(permuted))
    assert verdict(compare(model, other(lambda y: y.reshape(1, 2, 5, 4)))) == (
        "second",
        ["input-layout"],
    )
    found = compare(model, other(permuted, lambda y: y.reshape(1, 3, 2, 2)))
    assert verdict(found) == (None, ["output-layout"])


def test_a_layer_that_its_framework_computes_wrongly_is_diagnosed():
    def conv1d(input, weight):
        if torch.overrides.has_torch_function([input]):
            return torch.overrides.handle_torch_function(conv1d, [input], input, weight)
        return F.conv1d(input, weight.flip(-1))

    w, x = normal(3, 2, 4), normal(1, 2, 9)
    sound, faulty = Net(lambda m, x: F.conv1d(x, w)), Net(lambda m, x: conv1d(x, w))
    for whose, found in (
        ("port", compare(sound, faulty, x)),
        ("original", compare(faulty, sound, x)),
    ):
        assert found.causes == ["kernel-flipped"]
        assert f"the {whose}'s does not conform" in str(found)


def test_a_half_type_in_the_port_alone_is_named():
    half = chain(*"ab").bfloat16()
    assert compare(half, half, input_shapes=["2,4"])
    found = compare(chain(*"ab"), half, input_shapes=["2,4"])
    assert verdict(found) == ("a", ["reduced-precision"])


def test_a_random_original_is_refused_and_does_not_pass_every_port():
    x = keras.Input((4,))
    noisy = keras.Model(x, layers.Dense(4)(layers.Dropout(0.5)(layers.Dense(4)(x), training=True)))
    noisy.layers[2].call = lambda x, training: keras.random.dropout(x, 0.5)
    with pytest.raises(UsageError, match="other values each time"):
        compare(noisy, noisy, normal(50, 4))


def test_a_port_that_takes_no_such_input_is_a_bad_call():
    with pytest.raises(UsageError, match=r"the port fails on an input of \[2, 4\]"):
        compare(chain("a"), chain("a", shape=(5, 4)), normal(2, 4))


def test_the_command_exits_with_0_1_or_2(write, python):
    write(
        "models.py",
        """
        import copy, torch
        model = torch.nn.Conv1d(2, 3, 3)
        def original(): return model
        def port(): return copy.deepcopy(model)
        def lossy():
            other = port()
            other.bias = None
            return other
        """,
    )
    for name, status, text in (("port", 0, "agrees"), ("lossy", 1, "bias"), ("prot", 2, "'port'?")):
        models = "models.py:original", f"models.py:{name}"
        done = python("conformance", "compare", *models, "--input-shape", "1,2,5")
        assert (done.returncode, text in done.stdout) == (status, True), done.stdout


def test_the_example_is_clean(checkout):
    assert compare(f"{checkout}/examples/port.py:original", f"{checkout}/examples/port.py:port")
