"""Convolutions, against SciPy's correlation and convolution of one pair of channels at a time."""

from functools import partial

import numpy as np
from scipy import signal

import numrpy as nr
from tests.conformance.cases.table import Sample, case
from tests.support.compare import Expected
from tests.support.values import moderate


def spread(x, steps):
    """With zeros between the elements."""
    result = np.zeros((np.array(x.shape) - 1) * steps + 1)
    result[tuple(slice(None, None, step) for step in steps)] = x
    return result


def correlated(x, w, stride, padding, dilation):
    w = spread(w, dilation)
    if isinstance(padding, str):
        pads = [((k - 1) // 2, k // 2) if padding == "same" else (0, 0) for k in w.shape]
    else:
        pads = [(each, each) for each in np.broadcast_to(padding, x.ndim)]
    full = signal.correlate(np.pad(x, pads), w, "valid", "direct")
    return full[tuple(slice(None, None, step) for step in stride)]


def transposed(x, w, stride, padding, dilation, output_padding=0):
    full = signal.convolve(spread(x, stride), spread(w, dilation), "full", "direct")
    full = np.pad(full, [(0, each) for each in np.broadcast_to(output_padding, x.ndim)])
    return full[tuple(slice(cut, -cut or None) for cut in np.broadcast_to(padding, x.ndim))]


def oracle(pair, x, w, bias=None, stride=1, padding=0, dilation=1, groups=1, **options):
    rank, dtype = w.ndim - 2, x.dtype
    stride, dilation = (np.broadcast_to(each, rank) for each in (stride, dilation))
    plane = partial(pair, stride=stride, padding=padding, dilation=dilation, **options)
    w = w.reshape(groups, -1, *w.shape[1:])
    w = w.swapaxes(1, 2) if pair is transposed else w
    leading, size = (
        x.shape[: -rank - 1],
        plane(np.zeros(x.shape[-rank:]), np.zeros(w.shape[3:])).shape,
    )
    x = x.reshape(-1, groups, w.shape[2], *x.shape[-rank:])
    bias = np.zeros(w.shape[:2]) if bias is None else bias.reshape(w.shape[:2])

    def evaluate(x, w, bias):
        result = np.zeros((len(x), *w.shape[:2], *size))
        for n, g, o in np.ndindex(result.shape[:3]):
            result[n, g, o] = sum(map(plane, x[n, g], w[g, o])) + bias[g, o]
        return result.reshape(*leading, bias.size, *size)

    exact = [each.astype(np.float64) for each in (x, w, bias)]
    slack = 8 * min(float(nr.finfo(dtype).eps), 2.0**-23) * evaluate(*map(np.abs, exact))
    return Expected(evaluate(*exact), dtype, 0.5, slack, signed_zeros=False)


CALLS = {  # the shapes of the input, the weight and the bias, and the options
    "conv1d": [
        ([(2, 4, 37), (18, 2, 4), (18,)], {"padding": "same", "dilation": 3, "groups": 2}),
        ([(3, 21), (3, 1, 5), (3,)], {"stride": 2, "padding": (3,), "groups": 3}),
        ([(0, 2, 5), (1, 2, 2)], {"padding": "valid"}),
    ],
    "conv2d": [
        ([(2, 3, 9, 14), (10, 3, 3, 2), (10,)], {"stride": (1, 2), "padding": (2, 1)}),
        ([(3, 7, 7), (3, 1, 2, 3), (3,)], {"padding": "same", "dilation": (1, 2), "groups": 3}),
        ([(0, 2, 5, 5), (1, 2, 2, 2)], {}),
    ],
    "conv_transpose1d": [
        ([(2, 3, 11), (3, 9, 7), (9,)], {"stride": 3, "padding": 2, "output_padding": 1}),
        ([(2, 6), (2, 1, 2), (2,)], {"stride": 4, "dilation": 2, "groups": 2}),
    ],
    "conv_transpose2d": [
        ([(2, 4, 5, 6), (4, 8, 3, 4), (16,)], {"stride": 2, "padding": 1, "groups": 2}),
        ([(2, 3, 4), (2, 1, 2, 3), (1,)], {"dilation": (3, 2), "output_padding": (2, 1)}),
    ],
}


def samples(calls, rng, dtype):
    for shapes, options in calls:
        yield Sample(*(moderate(rng, shape, dtype) for shape in shapes), **options)


for name, calls in CALLS.items():
    case(
        f"nn.{name}",
        partial(samples, calls),
        partial(oracle, transposed if "transpose" in name else correlated),
        (nr.bfloat16, nr.float32, nr.float64) if name == "conv2d" else (nr.float32,),
    )
