import numpy as np

import numrpy as nr
from tests.conformance.cases.table import Sample
from tests.conformance.derivatives.table import (
    BOTH,
    REAL,
    apart,
    at,
    constant,
    once,
    several,
    smooth,
)


def broadcasting(arity, shift=0.0):
    def samples(rng, dtype):
        shapes = [(2, 3), (3,), (2, 1)][:arity]
        yield Sample(*(smooth(rng, shape, dtype) + shift for shape in shapes))
        if arity == 2:
            yield Sample(smooth(rng, (4,), dtype), 0.55)
            yield Sample(0.55, smooth(rng, (), dtype))
            yield Sample(smooth(rng, (3,)), smooth(rng, (3,), dtype))

    return samples


at(
    "negative positive abs sign square reciprocal conj sqrt exp exp2 expm1 log log2 log10 log1p "
    "sin cos tan asin acos atan sinh cosh tanh asinh atanh",
    broadcasting(1),
    BOTH,
)
at("acosh", broadcasting(1, shift=1.0), BOTH)
at("rsqrt cbrt floor ceil trunc", broadcasting(1))
at("add subtract multiply divide pow maximum minimum", broadcasting(2), BOTH)
at("atan2 hypot logaddexp remainder floor_divide copysign nextafter", broadcasting(2))
at("fma add_mul", broadcasting(3), BOTH)
at("clip", once(lambda x: Sample(x(4, 3) * 2 - 0.53, x(3) - 0.11, x(4, 1) + 0.07)))
at("where", once(lambda x: Sample(np.eye(2, 3, dtype=bool), x(3), x(2, 1))), BOTH)
_lines = several(lambda x: [Sample(x(3, 5), axis=0), Sample(x(2, 7), axis=1, include_initial=True)])
at("cumulative_sum cumulative_prod", _lines, BOTH)
_unsorted = several(lambda x: [Sample(x(3, 5), axis=0), Sample(x(2, 4), descending=True)])
at("sort sort_with_indices", _unsorted, BOTH)
at("unique_all unique_counts unique_inverse unique_values", once(lambda x: Sample(x(2, 3))), BOTH)

at("astype", once(lambda array: Sample(array(3), nr.complex128)), BOTH)
at("full", once(lambda array: Sample((2, 3), array(3))), BOTH)
at("bincount", once(lambda array: Sample(np.array([2, 0, 2, 5]), array(4))))
at(
    "histogram",
    once(lambda array: Sample(array(9))),
    function=lambda w: nr.histogram(nr.linspace(0, 1, 9), 3, weights=w)[0],
)
at(
    "spatial.squareform",
    lambda rng, dtype: [Sample(smooth(rng, (6,))), Sample(smooth(rng, (4, 4)), checks=False)],
)


def _scatters(rng, dtype):
    index = np.array([[0, 2, 0], [0, 2, 1]])
    for reduce in ("sum", "mean", "prod", "max", "min")[: 5 if dtype in REAL else 3]:
        for keeps in (True, False):
            x, src = smooth(rng, (4, 4), dtype), smooth(rng, (2, 3), dtype)
            yield Sample(x, 0, index, src, reduce, include_self=keeps)


at("scatter_reduce", _scatters, BOTH)

constant(
    "allclose array_equal isclose isin equal not_equal less less_equal greater greater_equal "
    "isnan isinf isfinite signbit logical_and logical_or logical_xor logical_not bitwise_and "
    "bitwise_or bitwise_xor bitwise_invert bitwise_left_shift bitwise_right_shift argmax argmin "
    "nanargmax nanargmin any all count_nonzero nonzero argwhere flatnonzero argsort searchsorted "
    "zeros ones eye arange linspace logspace unravel_index empty empty_like"
)
constant(
    "__array_namespace_info__ broadcast_shapes can_cast capture default_device device devices "
    "dispatch_table finfo forbid_transfers from_dlpack fuse iinfo isdtype load memory_stats "
    "register_kernel result_type save set_num_threads shares_memory supports_capture synchronize"
)
constant(" ".join(f"autograd.{name}" for name in nr.autograd.__all__))
constant("quant.quantize quant.from_nf4 quant.from_mxfp4 quant.from_fp8")
apart("conformance/test_derivatives_low_precision.py", "matmul_fp8 quant.linear")
constant("nn.one_hot fft.fftfreq fft.rfftfreq")
constant("distributed.init")
