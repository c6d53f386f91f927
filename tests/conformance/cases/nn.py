"""Activations, softmax, the norms and rotary embedding."""

from functools import partial

import numpy as np

import numrpy as nr
from tests.conformance.cases.table import Sample, case
from tests.support import nn, values
from tests.support.compare import Expected
from tests.support.values import moderate, precise

COMPUTED = (nr.bfloat16, nr.float16, nr.float32, nr.float64)
SOME = (nr.bfloat16, nr.float32, nr.float64)  # for ops that share their kernel with one above

SETTINGS = {
    "leaky_relu": {"negative_slope": -0.3},
    "elu": {"alpha": 1.7},
    "softplus": {"beta": 2.5, "threshold": 30.0},
    "gelu": {"approximate": "tanh"},
}


def activation_samples(name, gated, rng, dtype):
    tail = -np.concatenate([rng.uniform(0, 16, 60), rng.uniform(75, 110, 30), [37, 700, 712]])
    x = np.concatenate([values.to_dtype(tail, dtype), moderate(rng, 60, dtype)])
    if gated:
        x = x[::3].reshape(3, 17)
        x = np.where(x < -9, moderate(rng, x.shape, dtype), x)
        operands = (x, moderate(rng, 17, dtype))
    else:
        operands = (np.concatenate([x, values.edges(dtype)]),)
    yield Sample(*operands)
    if name in SETTINGS:
        yield Sample(*operands, **SETTINGS[name])
    yield Sample(*[np.empty((0, 3), dtype)] * len(operands))


def activation_oracle(name, x, factor=None, **settings):
    value = nn.ACTIVATIONS[name](precise(x), **settings)
    value = value if factor is None else value * precise(factor)
    ulps = 8 if x.dtype.itemsize >= 4 else 0.52
    if x.dtype == nr.float64 and name in ("gelu", "softplus"):  # the CPU rounds their exponent
        exponent = np.nan_to_num(np.abs(np.log(np.abs(value))), posinf=0)
        ulps = ulps + 4 * exponent * (x < 0)
    return Expected(value, x.dtype, ulps, signed_zeros=factor is None and name != "softplus")


for name in nn.ACTIVATIONS:
    oracle = partial(activation_oracle, name)
    dtypes = SOME if name in ("leaky_relu", "elu", "softplus") else COMPUTED
    case(f"nn.{name}", partial(activation_samples, name, False), oracle, dtypes)
    if dtypes is COMPUTED:
        case(f"nn.{name}_mul", partial(activation_samples, name, True), oracle, SOME[:2])


def softmax_samples(rng, dtype):
    x = moderate(rng, (5, 3, 300), dtype)
    x[0] *= 30
    x[1, 0, ::2], x[1, 1], x[1, 2, 7], x[2, 0, 9] = -np.inf, -np.inf, np.nan, np.inf
    yield Sample(x)
    yield Sample(x[2:, 1:, :7], axis=0, bias=moderate(rng, (3, 1, 7), dtype))
    yield Sample(x[:0])
    yield Sample(x[..., :0])


case("nn.softmax", softmax_samples, nn.softmax, COMPUTED)
case(
    "nn.log_softmax",
    lambda rng, dtype: (sample for sample in softmax_samples(rng, dtype) if not sample.kwargs),
    partial(nn.softmax, log=True),
    COMPUTED,
)


def norm_samples(data, vectors, rng, dtype):
    def sample(shape, **kwargs):
        rows = [moderate(rng, shape, dtype) for _ in range(data)]
        rows[0][:1] += 100
        return Sample(*rows, *(moderate(rng, shape[-1], dtype) for _ in range(vectors)), **kwargs)

    yield sample((7, 3, 132), eps=1e-3)
    yield sample((0, 5))
    yield sample((2, 0))


def rms_oracle(x, weight=None, eps=1e-6):
    return nn.normalized(x, (x.ndim - 1,), weight, None, eps, centred=False)


def layer_oracle(x, weight=None, bias=None, eps=1e-5):
    return nn.normalized(x, (x.ndim - 1,), weight, bias, eps)


def after_adding(oracle, x, residual, *args, **kwargs):
    return oracle(x + residual, *args, **kwargs), x + residual


case("nn.rms_norm", partial(norm_samples, 1, 1), rms_oracle, COMPUTED)
case("nn.layer_norm", partial(norm_samples, 1, 2), layer_oracle, COMPUTED)
case("nn.add_rms_norm", partial(norm_samples, 2, 1), partial(after_adding, rms_oracle), SOME)
case("nn.add_layer_norm", partial(norm_samples, 2, 2), partial(after_adding, layer_oracle), SOME)


def channel_operands(rng, dtype):
    for shape in ((3, 6, 5, 8), (0, 6, 4)):
        vectors = {name: moderate(rng, 6, dtype) for name in ("weight", "bias")}
        yield moderate(rng, shape, dtype), vectors


def group_oracle(x, groups, weight, bias):
    shape = (len(x), groups, x.shape[1] // groups, int(np.prod(x.shape[2:])))
    vectors = (v.reshape(groups, -1, 1) for v in (weight, bias))
    grouped = nn.normalized(x.reshape(shape), (2, 3), *vectors)
    grouped.value, grouped.slack = grouped.value.reshape(x.shape), grouped.slack.reshape(x.shape)
    return grouped


def channel_oracle(first_axes, x, *running, weight=None, bias=None, **flags):
    def shaped(vector):
        return None if vector is None else vector.reshape(-1, *[1] * (x.ndim - 2))

    given = [shaped(vector) for vector in running if vector is not None]
    axes = (*first_axes, *range(2, x.ndim))
    return nn.normalized(x, axes, shaped(weight), shaped(bias), statistics=given)


def batch_samples(rng, dtype):
    for x, vectors in channel_operands(rng, dtype):
        yield Sample(x, None, None, **vectors, training=True)
        yield Sample(x, moderate(rng, 6, dtype), np.abs(moderate(rng, 6, dtype)), **vectors)


case(
    "nn.group_norm",
    lambda rng, dtype: (Sample(x, 2, **vectors) for x, vectors in channel_operands(rng, dtype)),
    group_oracle,
    SOME,
)
case("nn.batch_norm", batch_samples, partial(channel_oracle, (0,)), SOME)
case(
    "nn.instance_norm",
    lambda rng, dtype: (Sample(x, **vectors) for x, vectors in channel_operands(rng, dtype)),
    partial(channel_oracle, ()),
    SOME[:2],
)


def rope_samples(rng, dtype):
    positions = np.array([0, 1, -7, 131071, 2**31 - 1], np.int32)
    yield Sample(moderate(rng, (3, 5, 32), dtype), positions, base=500000.0)
    yield Sample(moderate(rng, (2, 6), dtype), np.float32([0.3, -70000.25]), interleaved=True)
    yield Sample(moderate(rng, (0, 4), dtype), positions[:0])


case("nn.rope", rope_samples, nn.rope, COMPUTED)


def dense_samples(rng, dtype):
    a, b, bias, residual = (moderate(rng, s, dtype) for s in ((2, 19, 24), (24, 40), 40, (19, 40)))
    yield Sample(a, b, bias, activation="silu", residual=residual)
    yield Sample(a[0, 0], b, bias, activation="relu")
    yield Sample(a[..., :0], b[:0], bias, activation="relu")
    yield Sample(a[:0], b)


case("nn.matmul_bias", dense_samples, nn.matmul_bias, SOME)


def one_hot_samples(rng, dtype):
    yield Sample(rng.integers(0, 9, (4, 5)).astype(dtype), 11)
    yield Sample(np.array(3, dtype))
    yield Sample(np.empty((0, 2), dtype), 3)


def one_hot_oracle(indices, count=None):
    return np.eye(count or indices.max() + 1, dtype=np.int64)[indices]


case(
    "nn.one_hot",
    one_hot_samples,
    one_hot_oracle,
    (nr.uint8, nr.int32, nr.int64),
    reads_scalars=True,
)
