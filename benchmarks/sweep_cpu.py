"""Large operations on the CPU, each written once and run on NumPy and on numrpy."""

import re
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

import numrpy as nr
from benchmarks.harness import Row, checked_error, medians, suite, wall_clock

SAMPLE_US = 5_000
# Expressions in a library's functions and the operands below.
WORKS = """
repeat(x, c); repeat(x, 2); repeat(m, 2, 0); take(t, q, 0); m[r]; m[:, r&1023]
arange(N, dtype=x.dtype); arange(N); arange(0, 1, 1/N); linspace(0, 1, N); pad(m, 3)
pad(m, 3, 'reflect'); pad(m, 3, 'edge'); pad(m, 3, constant_values=1); pad(m, 3, 'mean')
allclose(x, x); array_equal(x, x); nansum(g); nanmean(g); nanstd(g); nanmax(g); nanargmax(g)
nan_to_num(g); nanmedian(g); x**2; p**0.5; p**1.5; p**y; k**2; k%7; reciprocal(p); round(x)
round(x, 2); conj(z); clip(x, -1, 1); clip(x, None, 1); clip(x, 0, None); maximum(x, 0)
where(b, x, y); where(b, x, 0); expm1(x); log1p(p); nextafter(x, y); logical_and(x, y); x+d; x*k
h+h; x.astype('i4'); d.astype('i8'); d.astype('f4'); zeros(N)+1; ones(N); eye(2048); x.sum()
m.sum(0); m.sum(1); t.sum(0); t.sum(1); k.sum(); b.sum(); k.mean(); x.var(); m.var(0); m.std(1)
x.max(); m.argmax(0); x.argmax(); count_nonzero(b); count_nonzero(x); count_nonzero(k)
median(m, 1); quantile(x, 0.3); histogram(x, 100); histogram(x, 100, weights=y); bincount(k)
cumsum(m, 0); sort(m); sort(m, 0); sort(k); sort(h); unique(k); searchsorted(s, x[:N//8])
isin(k, k[:100]); isin(x, x[:5]); nonzero(m>0); argwhere(m>0); x[b]; m[m>0]
take_along_axis(m, k.reshape(m.shape), 1); roll(x, 5); roll(m, 5, 1); tile(x, 2); tile(t, (1, 2))
stack([x, y], 1); diff(x); tril(m); cov(m[:512]); outer(x[:2048], y[:2048])
kron(m[:64, :64], m[:32, :32]); dot(x, y); vecdot(m, m); vecdot(t, t); einsum('ij, ij->i', m, m)
einsum('ij, ij->i', t, t); einsum('ij, ij->j', m, m); einsum('ij->j', m); average(x, weights=p)
unravel_index(i, (N//1024, 1024)); angle(z); deg2rad(x); meshgrid(x[:2048], y[:2048]); ptp(x)
"""


def operands(n: int) -> dict[str, Any]:
    """Of `n` elements and in `float32`, unless they show otherwise."""
    rng = np.random.default_rng(0)
    (x, y), i = rng.standard_normal((2, n), np.float32), rng.integers(n, size=n)
    floats = {"x": x, "y": y, "p": abs(x) + 1, "g": np.where(i % 100, x, np.nan)}
    shaped = {"m": x.reshape(-1, 1024), "t": x.reshape(-1, 4), "s": np.sort(x[:4096])}
    typed = {"d": x.astype("f8"), "h": x[: n // 4].astype("f2"), "z": (x + 1j * y)[: n // 4]}
    counts = {"b": x > 0, "c": i & 3, "k": (i & 1023).astype("i4")}
    indices = {"i": i, "r": i[:1024] >> 10, "q": i[: n // 4] >> 2}
    return floats | shaped | typed | counts | indices


def _error(got: Any, exact: Any, n: int) -> float:
    """The limit allows for NumPy's long `float32` sums, which add one term after another."""
    if isinstance(exact, tuple):
        return max(_error(*pair, n) for pair in zip(got, exact, strict=True))
    if np.array_equal(got := np.asarray(got), exact):
        return 0.0
    return checked_error(got, exact, 1e-4 * n / 2**22 if got.dtype.kind == "f" else 0)


def _rows(n: int) -> Iterator[Row]:
    arrays = operands(n)
    tensors = {name: nr.asarray(x, device="cpu") for name, x in arrays.items()}
    scopes = vars(nr) | tensors | {"N": n}, vars(np) | arrays | {"N": n}
    for text in re.split("; |\n", WORKS.strip()):
        code = compile(text, __name__, "eval")
        with nr.device("cpu"):
            ours, peer = (partial(eval, code, scope) for scope in scopes)
            error = _error(ours(), peer(), n)
            calls = 1 + int(SAMPLE_US / wall_clock(peer, lambda: None, 1)())
            times = medians(*(wall_clock(f, lambda: None, calls) for f in (ours, peer)), rounds=5)
        yield Row(f"cpu: {text}", "NumPy", *times, 0.95, error)


@suite("cpu")
def sweep_cpu() -> Iterator[Row]:
    return _rows(2**22)


@suite("cpu")
def sweep_cpu_large() -> Iterator[Row]:
    return _rows(2**25)
