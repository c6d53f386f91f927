"""The three convolution ops by their definition, one tap at a time, with each element's bound."""

import itertools

import numpy as np

import numrpy as nr
from tests.support.compare import Expected


def _gradient(wanted, x, w, y, stride, padding, dilation, groups):
    """Of the sum of y * conv(x, w), by the operand named `wanted`, which arrives as zeros."""
    (n, _, height, width), (_, _, rows, columns) = x.shape, y.shape
    after = [
        s * size + d * k
        for s, size, d, k in zip(stride, y.shape[2:], dilation, w.shape[2:], strict=True)
    ]
    padded = np.pad(x, [(0, 0), (0, 0), *zip(padding, after, strict=True)])
    xs = padded.reshape(n, groups, w.shape[1], *padded.shape[2:])
    ws = w.reshape(groups, len(w) // groups, *w.shape[1:])
    ys = y.reshape(n, groups, len(w) // groups, rows, columns)
    for u, v in itertools.product(*map(range, w.shape[2:])):
        window = xs[..., u * dilation[0] :: stride[0], v * dilation[1] :: stride[1]]
        window = window[..., :rows, :columns]
        if wanted == "y":
            ys += np.einsum("ngcij,goc->ngoij", window, ws[..., u, v], optimize=True)
        elif wanted == "x":
            window += np.einsum("ngoij,goc->ngcij", ys, ws[..., u, v], optimize=True)
        else:
            ws[..., u, v] = np.einsum("ngcij,ngoij->goc", window, ys, optimize=True)
    inside = padded[..., padding[0] : padding[0] + height, padding[1] : padding[1] + width]
    return {"x": inside, "w": w, "y": y}[wanted]


def by_definition(window, bias=None, **operands):
    """Of the operands `x`, `w` and `y`, the one given as a shape is the result."""
    (wanted,) = (name for name, each in operands.items() if isinstance(each, tuple))
    shape = operands.pop(wanted)
    dtype = next(iter(operands.values())).dtype

    def evaluate(taken):
        given = {name: taken(each.astype(np.float64, order="C")) for name, each in operands.items()}
        result = _gradient(wanted, **given, **{wanted: np.zeros(shape)}, **window._asdict())
        return result if bias is None else result + taken(bias.astype(np.float64))[:, None, None]

    epsilon = min(float(nr.finfo(dtype).eps), 2.0**-23)
    slack = 8 * epsilon * evaluate(np.abs)
    return Expected(evaluate(np.positive), dtype, 0.5, slack, signed_zeros=False)
