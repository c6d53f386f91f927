"""Attention: its masks, its shapes, its memory and its errors."""

import tracemalloc

import numpy as np
import pytest

import numrpy as nr
from numrpy.nn import attention
from numrpy.nn.attention import attend, scaled_dot_product_attention
from tests.support.attention import by_definition
from tests.support.narrow import as_default
from tests.support.values import LAYOUTS, moderate, quietly

DTYPES = [nr.bfloat16, nr.float16, nr.float32, nr.float64]


def operands(rng, dtype, heads, shared, queries, keys, depth, width=None):
    shapes = [(heads, queries, depth), (shared, keys, depth), (shared, keys, width or depth)]
    return [moderate(rng, (2, *shape), dtype) for shape in shapes]


def check(q, k, v, mask=None, *, function=attend, layout="contiguous", **options):
    params = {"is_causal": False, "scale": None, "enable_gqa": q.ndim == 4} | options
    tensors = [x if x is None else LAYOUTS[layout](x) for x in (q, k, v, mask)]
    expected = quietly(by_definition, q, k, v, mask, **params)
    expected.check(function(*tensors, **params))


def hiding(rng, shape, dtype=None):
    """A mask that hides some keys, a run of whole tiles, and everything from one query."""
    seen = rng.random(shape) < 0.7
    seen[..., 60:200] = False
    seen.reshape(-1, shape[-1])[1:2] = False
    return (
        seen if dtype is None else np.where(seen, moderate(rng, shape, dtype), dtype.type("-inf"))
    )


@pytest.mark.parametrize("queries", [1, 70])
@pytest.mark.parametrize("mask_dtype", [None, nr.float32])
def test_hidden_scores_do_not_leak(device, rng, queries, mask_dtype):
    q, k, v = operands(rng, nr.float32, 4, 2, queries, 300, 16)
    mask = hiding(rng, (2, 4, queries, 300), mask_dtype)
    k[..., 61, :], k[..., 130, :], k[..., 199, 0] = np.nan, np.inf, -np.inf
    check(q, k, v, mask)


@pytest.mark.parametrize("queries", [1, 70])
def test_a_nan_that_is_seen_spoils_its_queries_alone(device, rng, queries):
    q, k, v = operands(rng, nr.float32, 4, 2, queries, 300, 16)
    k[0, 0, 5, 3] = q[1, 3, 0, 0] = np.nan
    check(q, k, v, hiding(rng, (2, 4, queries, 300)))


@pytest.mark.parametrize("queries", [1, 70])
def test_the_lowest_float_hides_a_key_only_beside_others(device, rng, queries):
    q, k, v = operands(rng, nr.float32, 4, 2, queries, 300, 16)
    seen = hiding(rng, (2, 4, queries, 300))
    check(q, k, v, np.where(seen, np.float32(0), np.finfo(np.float32).min))


def test_the_decomposition(device, rng, monkeypatch):
    monkeypatch.setattr(attention, "BLOCK_SCORES", 1000)
    q, k, v = operands(rng, nr.float32, 4, 2, 13, 21, 8)
    check(q, k, v, hiding(rng, (13, 21)), is_causal=True, function=attention.in_blocks)
    for shapes in [((3, 8), (0, 8), (0, 8)), ((3, 5, 8), (4, 8), (2, 1, 4, 8))]:
        check(*(moderate(rng, each, nr.float32) for each in shapes), function=attention.in_blocks)


@pytest.mark.parametrize(
    "shapes",
    [
        ((70, 8), (9, 8), (9, 4)),
        ((3, 25, 8), (9, 8), (9, 4)),
        ((70, 8), (2, 9, 8), (3, 1, 9, 4)),
        ((70, 0), (9, 0), (9, 4)),
        ((70, 8), (9, 8), (9, 0)),
        ((2, 0, 8), (9, 8), (9, 4)),
    ],
    ids=str,
)
def test_batches_broadcast(device, rng, shapes):
    check(*(moderate(rng, shape, nr.float32) for shape in shapes))


SIZES = [  # heads, shared heads, queries, keys, depth, width
    (2, 2, 300, 304, 64, 64),
    (6, 2, 131, 515, 128, 128),
    (2, 1, 260, 77, 80, 40),
    (2, 2, 70, 200, 256, 256),
    (1, 1, 67, 130, 300, 270),
    (3, 3, 40, 90, 5, 3),
    (32, 8, 1, 2048, 128, 128),
    (9, 3, 2, 700, 64, 64),
    (2, 2, 3, 333, 200, 136),
    (2, 1, 9, 40000, 32, 32),
]


@pytest.mark.hardware
@pytest.mark.parametrize("dtype", DTYPES, ids=str)
@pytest.mark.parametrize("sizes", SIZES, ids=str)
def test_sizes(device, rng, dtype, sizes):
    q, k, v = operands(rng, dtype, *sizes)
    check(q, k, v, scale=-0.1)
    check(q, k, v, is_causal=True)
    k[..., 61, :] = np.nan
    check(q, k, v, hiding(rng, (2, 1, 1, sizes[3])))
    check(q, k, v, hiding(rng, (sizes[0], *sizes[2:4]), dtype), is_causal=sizes[2] > 9)


@pytest.mark.parametrize("dtype", [nr.bfloat16, nr.float16], ids=str)
def test_tensor_cores_of_every_generation(older_cuda, rng, dtype):
    for sizes in SIZES[1:4] + SIZES[6:8]:
        q, k, v = operands(rng, dtype, *sizes)
        check(q, k, v, is_causal=True)
        check(q, k, v, hiding(rng, sizes[2:4]))


@pytest.mark.hardware
@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("queries", [1, 150])
def test_narrow_floats_in_any_layout(device, rng, layout, queries):
    q, k, v = operands(rng, nr.bfloat16, 4, 2, queries, 210, 64)
    check(q, k, v, hiding(rng, (queries, 210)), layout=layout)
    check(q, k, v, hiding(rng, (210,), as_default(float)), layout=layout)


@pytest.mark.hardware
def test_a_slice_of_a_cache_is_read_no_further(device, rng):
    q, k, v = operands(rng, nr.bfloat16, 8, 2, 1, 77, 72)
    cache = nr.full((2, 2, 128, 2, 80), np.nan, dtype=nr.bfloat16)
    keys, values = (nr.swapaxes(cache[i, :, :77, :, :72], 1, 2) for i in range(2))
    keys[...], values[...] = nr.asarray(k), nr.asarray(v)
    got = scaled_dot_product_attention(q, keys, values, enable_gqa=True)
    by_definition(q, k, v, enable_gqa=True).check(got)


@pytest.mark.hardware
def test_the_scores_are_never_all_stored(device):
    x = nr.ones((8192, 16), dtype=nr.float32)
    scaled_dot_product_attention(x[:64], x[:64], x[:64])
    before = nr.memory_stats(device)
    tracemalloc.start()
    got = scaled_dot_product_attention(x, x, x)
    host_peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    allowed = 8192**2 * 4 // 8
    assert host_peak < allowed
    peak = nr.memory_stats(device)["peak_bytes"]
    assert peak <= max(before["peak_bytes"], before["bytes_in_use"] + allowed)
    np.testing.assert_allclose(got.numpy(), 1, rtol=1e-5)


def test_dropout_thins_the_weights(device, rng):
    q, k = (moderate(rng, (2, 40, 8), nr.float32) for _ in range(2))
    identity = np.eye(40, dtype=np.float32)  # as values, it shows the weights

    def thinned(seed):
        generator = nr.random.default_rng(seed)
        return scaled_dot_product_attention(q, k, identity, None, 0.25, True, rng=generator).numpy()

    weights = by_definition(q, k, identity, is_causal=True).value
    got = thinned(1)
    np.testing.assert_allclose(got, np.where(got == 0, 0, weights / 0.75), rtol=1e-5)
    assert 0.2 < (got[weights > 0] == 0).mean() < 0.3
    assert np.array_equal(got, thinned(1))
    assert not np.array_equal(got, thinned(2))


def test_operands_promote():
    q = nr.ones((2, 4), dtype=nr.bfloat16)
    assert scaled_dot_product_attention(q, q, q.astype(nr.float16)).dtype == nr.float32


@pytest.mark.parametrize(
    ("shapes", "options", "error", "words"),
    [
        ([(4,), (3, 4), (3, 4)], {}, nr.ShapeError, "must be"),
        ([(2, 4), (3, 5), (3, 4)], {}, nr.ShapeError, r"\(3, 5\)"),
        ([(2, 4), (3, 4), (2, 4)], {}, nr.ShapeError, "must be"),
        ([(4, 2, 4), (2, 3, 4), (2, 3, 4)], {}, nr.ShapeError, "enable_gqa"),
        ([(3, 2, 4), (2, 3, 4), (2, 3, 4)], {"enable_gqa": True}, nr.ShapeError, "multiple of 2"),
        ([(2, 4)] * 3, {"enable_gqa": True}, nr.ShapeError, "heads"),
        ([(2, 4)] * 3, {"attn_mask": np.ones((3, 2, 2), bool)}, nr.ShapeError, "broadcast"),
        ([(2, 4)] * 3, {"attn_mask": np.ones(2, np.int32)}, nr.UnsupportedDTypeError, "bool"),
        ([(2, 4)] * 3, {"scale": "1"}, TypeError, "scale"),
        ([(2, 4)] * 3, {"scale": np.nan}, ValueError, "finite"),
        ([(2, 4)] * 3, {"dropout_p": 1.5}, ValueError, "dropout_p"),
        ([(1, 70000)] * 3, {}, nr.ShapeError, "65,536"),
    ],
)
def test_bad_arguments(shapes, options, error, words):
    with pytest.raises(error, match=words):
        scaled_dot_product_attention(*map(nr.ones, shapes), **options)
