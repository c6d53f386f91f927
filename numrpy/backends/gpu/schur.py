"""Schur forms and general eigenproblems: Hessenberg form, then QR or QZ sweeps through a window.

The matrices of a call lie in one tensor, layer by layer: H and Z, and for a pencil T and Q.
"""

from typing import Any

import numpy as np

from numrpy import dtypes as dt
from numrpy import layout
from numrpy.backends.gpu import portable
from numrpy.backends.gpu.kernel import BACKENDS, THREADS
from numrpy.backends.gpu.stacks import Stack, diagonals, phases
from numrpy.core.routine import driver
from numrpy.core.tensor import Tensor
from numrpy.linalg.arguments import DTYPES, adjoint
from numrpy.linalg.factorizations import qr
from numrpy.linalg.scaling import unit_of
from numrpy.linalg.vector_norms import vector_norm
from numrpy.ops import reductions
from numrpy.ops.products import conjugated

__all__: list[str] = []

_STATE_WORDS, _RUNNING = 5, 2
_NARROW_UP_TO = 96  # rows
_MAX_STALLS = 300  # sweeps without a deflation, and one more for each row


def team_lanes(n: int) -> int:
    """How many invocations share a sum of up to `n` terms."""
    return 4 if n <= 32 else 32


def _reduce_to_hessenberg(stack: Stack, forms: Tensor) -> None:
    n = forms.shape[-1]
    if n < 3:
        return
    strips = layout.ceil_div(2 * n, THREADS // team_lanes(n))
    reflect = portable.prepare(
        stack.runtime,
        "hessenberg",
        forms.dtype,
        {"turn": "counter", "forms": "Number", "subdiagonal": "Number"},
        stack.count * strips,
        THREADS,
        {"n": n, "count": stack.count, "strips": strips, "lanes": team_lanes(n)},
    )
    subdiagonal = stack.empty((stack.count,))
    for turn in np.arange(2 * n - 3, dtype=np.uint32):
        reflect(turn, forms, subdiagonal)


def _reduce_pencil(stack: Stack, forms: Tensor) -> None:
    n = forms.shape[-1]
    threads = 64 if n <= 64 else THREADS
    steps = max(portable.PASSES // (2 * layout.ceil_div(n, threads) + 4), 1)
    clear = portable.prepare(
        stack.runtime,
        "hessenberg_pencil",
        forms.dtype,
        {"column": "counter", "row": "counter", "forms": "Number"},
        stack.count,
        threads,
        {"n": n, "count": stack.count, "steps": steps},
    )
    for column in range(n - 2):
        for row in range(n - 1, column + 1, -steps):
            clear(np.uint32(column), np.uint32(row), forms)


def _window_width(stack: Stack, layers: int, n: int) -> int:
    """A wide window needs fewer rounds, and a narrow one lets more small matrices run at once."""
    room = (portable.workgroup_bytes(stack.runtime) - 64) // stack.dtype.itemsize
    return next(
        w
        for w in range(64 if n > _NARROW_UP_TO else 32, 0, -1)
        if max(layers * (w + 1), w + 33) * w <= room
    )


def _iterate(stack: Stack, forms: Tensor) -> None:
    layers, count, n, _ = forms.shape
    width, strips = _window_width(stack, layers, n), layout.ceil_div(n, 32)
    lines = layout.round_up(width, 32)
    slots: dict[str, Any] = {
        "pencil": layers == 4,
        "width": width,
        "lines": lines,
        "state_words": _STATE_WORDS,
        "running": _RUNNING,
    }
    ports = {"forms": "Number", "turns": "Number", "state": "u32"}
    sweep = portable.prepare(
        stack.runtime,
        "schur_window",
        forms.dtype,
        {**ports, "status": "u32"},
        count,
        lines * layers,
        {"n": n, "count": count, "max_stalls": _MAX_STALLS + n},
        **slots,
    )
    apply = portable.prepare(
        stack.runtime,
        "schur_apply",
        forms.dtype,
        ports,
        count * strips * 3 * layers // 2,
        THREADS,
        {"n": n, "count": count, "strips": strips},
        **slots,
    )
    turns = stack.empty((layers // 2, count, *[min(width, n)] * 2))
    state, status = stack.flags(_STATE_WORDS), stack.flags()
    # A whole iteration takes about n² / width rounds, and a read costs as much as ten.
    rounds = 1 if n <= width else min(n * n // (4 * width), 256)
    while True:
        for _ in range(rounds):
            sweep(forms, turns, state, status)
            apply(forms, turns, state)
        if reductions.max(status).item() != _RUNNING:
            break
    stack.note(status)


def _started(stack: Stack, *given: Tensor) -> Tensor:
    """The layers: each given flat stack, and an identity after the first."""
    count, n, _ = given[0].shape
    forms = stack.zeros((max(2 * len(given) - 2, 2), count, n, n))
    for layer, each in zip((0, 2, 3), given, strict=False):
        forms[layer] = each
    diagonals(forms[1]).fill(1)
    return forms


def schur_form(stack: Stack, a: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """As flat stacks: T in units that bring it near 1, Z, and those units."""
    a, unit = stack.normalized(a)
    forms = _started(stack, a)
    del a
    _reduce_to_hessenberg(stack, forms)
    _iterate(stack, forms)
    return forms[0], forms[1], unit


@driver("linalg.schur", *BACKENDS, dtypes=DTYPES)
def schur(x: Tensor) -> tuple[Tensor, ...]:
    stack = Stack("schur", x)
    t, z, unit = schur_form(stack, x)
    return stack.finished(t * unit, z.copy())


def _polished(q: Tensor) -> Tensor:
    """One Newton-Schulz step, since an adapter's rough roots bias the length of every rotation."""
    return q * 1.5 - q @ (adjoint(q) @ q * 0.5)


@driver("linalg.qz", *BACKENDS, dtypes=DTYPES)
def qz(x: Tensor, y: Tensor) -> tuple[Tensor, ...]:
    stack = Stack("qz", x)
    (a, a_unit), (b, b_unit) = (stack.normalized(each) for each in (x, y))
    norm = unit_of(vector_norm(b, axis=(1, 2), keepdims=True))
    q, r = qr(b * (1 / norm))
    forms = _started(stack, adjoint(q) @ a, r, q)
    del a, b, q, r
    _reduce_pencil(stack, forms)
    _iterate(stack, forms)
    # As in LAPACK, the diagonal of T ends real and not negative.
    h, z, t, q = (forms[layer] for layer in range(4))
    turn = conjugated(phases(diagonals(t)))[:, None, :]
    t = t * turn * norm * b_unit
    if x.dtype in dt.COMPLEX:
        diagonals(t).imag = 0
    return stack.finished(h * turn * a_unit, t, _polished(q), _polished(z * turn))
