"""Writes support.md from the dispatch table: `python docs/support_table.py`."""

from collections import defaultdict
from pathlib import Path

import numrpy as nr
from numrpy import dtypes as dt
from numrpy.core.device import BACKENDS

PAGE = Path(__file__).with_name("support.md")
GROUPS = {
    "all 17": dt.ALL,
    "integers": dt.INTEGERS,
    "floats": dt.FLOATS,
    "FP8": dt.FP8,
    "complex": dt.COMPLEX,
}
INTRODUCTION = """# Support table

Generated from `nr.dispatch_table()` by `python docs/support_table.py`. A cell lists the dtypes
that the operands may promote to. Views and creation functions have no entry: they work for every
dtype on every device. A WebGPU adapter without 64-bit features lacks `int64`, `uint64`, `float64`
and `complex128`.
"""
ROUTINES = """
## Without entries

`linalg`, `fft`, `polynomial` and `sparse.linalg` run on every device in `float32`, `float64`,
`complex64` and `complex128`; narrower floats are computed in `float32`. Every Fourier transform
goes through one of the four `fft` entries, with its axes moved last and fitted to `s`.

`register_kernel` replaces only what the table lists. That leaves out the rest of `linalg`, the
random draws, the sparse products and solvers, and functions that are made of other ops.

## Work on the host

Only these compute on the host for a GPU's tensors:

- `amd`, `colamd`, `maximum_bipartite_matching` and `structural_rank` of `sparse.linalg` work on the
  host, from the pattern.
- `spsolve_triangular`, `ilu0`, `iluk`, `ic0`, `spqr`, `spqr_solve`, `sor` and `adaptive_gmres`
  analyse the pattern there.
- `splu` and `spsolve` choose the ordering and the pivots there, which yields the first factors too.
  Solves and `refactor` run on the device.
"""


def describe(dtypes: set[dt.DType]) -> str:
    names = []
    for name, group in GROUPS.items():
        if dtypes.issuperset(group):
            names.append(name)
            dtypes = dtypes - set(group)
    return ", ".join([*(str(dtype) for dtype in dt.ALL if dtype in dtypes), *names]) or "none"


def render() -> str:
    support: dict[str, dict[str, set[dt.DType]]] = defaultdict(lambda: defaultdict(set))
    for op, dtype, backend in nr.dispatch_table():
        support[op][backend].add(dtype)
    rows = [["Op", *BACKENDS], ["---"] * (1 + len(BACKENDS))]
    rows += [[f"`{op}`", *(describe(support[op][b]) for b in BACKENDS)] for op in sorted(support)]
    return "\n".join([INTRODUCTION, *(f"| {' | '.join(row)} |" for row in rows), ROUTINES])


if __name__ == "__main__":
    PAGE.write_text(render(), "utf-8")
