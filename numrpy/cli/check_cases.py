"""What `numrpy check` computes. The bounds are those of docs/numerics.md."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

import numrpy as nr
from numrpy import dtypes as dt
from numrpy.dtypes import DType

__all__: list[str] = []

MATRIX = (131, 257)  # ragged against every tile and vector width
LONG = (300_007,)  # spans many workgroups
WIDE = (nr.float32, nr.float64)
FLOATS = (*WIDE, nr.float16, nr.bfloat16)
COMPLEX = (nr.complex64, nr.complex128)
INTEGERS = (nr.int32, nr.uint8, nr.int64)
ORDERED = (*FLOATS, *INTEGERS)
FP8 = (nr.float8_e4m3fn, nr.float8_e5m2)


@dataclass(frozen=True)
class Case:
    """`compute(xp, *operands)` runs twice: with numrpy, and with NumPy on widened operands."""

    name: str
    compute: Callable[..., Any]
    dtypes: Sequence[DType]
    shapes: Sequence[tuple[int, ...]] = (MATRIX,)
    interval: tuple[float, float] = (-100, 100)
    ulps: float = 0  # the error allowed, in units in the last place of the result
    epsilons: float = 0  # and for a sum, in epsilons of the sum of its terms' magnitudes
    overall: float = 0  # and for a transform or a solve, in epsilons of the largest result
    specials: bool = False  # whether operands hold NaN, infinities and zeros


def _namesake(name: str, dtypes: Sequence[DType], arity: int = 1, **options: Any) -> Case:
    options.setdefault("shapes", [MATRIX, MATRIX[1:]][:arity])
    return Case(name, lambda xp, *operands: getattr(xp, name)(*operands), dtypes, **options)


def _cast(target: DType) -> Case:
    def compute(xp: Any, x: Any) -> Any:
        return (x if xp is nr else x.astype(np.float32)).astype(target)

    return Case(f"astype {target}", compute, [nr.float32])


def _masked_assignment(xp: Any, x: Any) -> Any:
    x = x.copy()
    x[x > 50] = 1
    x[1::3, ::-2] = 7
    return x


def _fp8_product(xp: Any, a: Any, b: Any) -> Any:
    return nr.matmul_fp8(a, b.T, scale_a=0.5) if xp is nr else a @ b.T * 0.5


def _quantized(format: str, rows: int) -> Case:
    """The weights are quantized on the device, and must come out as they do on the CPU."""

    def compute(xp: Any, x: Any, w: Any) -> Any:
        if xp is nr:
            return nr.quant.linear(x, nr.quant.quantize(w, format), out_dtype=nr.float32)
        weights = nr.quant.quantize(nr.asarray(w.astype(np.float32), device="cpu"), format)
        return x @ weights.dequantize().numpy().T

    def case(dtype: DType, bound: float) -> Case:
        name, shapes = f"{format} layer of {rows} rows", [(rows, 288), (67, 288)]
        return Case(name, compute, [dtype], shapes, (-2, 2), epsilons=bound * 2**23)

    # Tensor cores may take the weights rounded to the input's dtype.
    return case(nr.float32, 2**-19) if rows == 1 else case(nr.bfloat16, 2**-19 + 2**-8)


def _softmax(xp: Any, x: Any) -> Any:
    return nr.nn.softmax(x) if xp is nr else np.exp(x) / np.exp(x).sum(-1, keepdims=True)


def _uniform(xp: Any) -> Any:
    return xp.random.Generator(xp.random.Philox(0)).random(LONG, dtype=np.float32)


def _of_hermitian(name: str, arity: int = 1) -> Case:
    """Of a matrix whose condition number is about 2, so that the result shows the residual."""
    size = 67

    def compute(xp: Any, *operands: Any) -> Any:
        if xp is np:  # LAPACK has no long double
            operands = tuple(x.astype(complex if x.dtype.kind == "c" else float) for x in operands)
        a, *others = operands
        shifted = a + xp.conj(a.T) + size * xp.eye(size, dtype=a.dtype)
        return getattr(xp.linalg, name)(shifted, *others)

    shapes = [(size, size), (size, 3)][:arity]
    return Case(name, compute, (*WIDE, nr.complex64), shapes, (-1, 1), overall=30 * size)


def _elementwise() -> Iterator[Case]:
    yield _namesake("add", (*ORDERED, nr.int8, nr.uint64), 2, ulps=0.501, specials=True)
    yield _namesake("multiply", ORDERED, 2, ulps=0.501, specials=True)
    yield _namesake("divide", FLOATS, 2, ulps=1, specials=True)
    yield _namesake("remainder", ORDERED, 2, ulps=0.501, specials=True)
    for name in "floor_divide bitwise_xor".split():
        yield _namesake(name, INTEGERS, 2)
    for name in "less maximum".split():
        yield _namesake(name, (*ORDERED, *FP8), 2, specials=True)
    for name in "round floor isnan".split():
        yield _namesake(name, FLOATS, specials=True)
    intervals = {
        "exp expm1 sinh tanh": (-10, 10),
        "log log1p sqrt acosh": (1, 1000),
        "sin cos tan atan": (-1000, 1000),
        "asin acos atanh": (-1, 1),
    }
    for names, interval in intervals.items():
        for name in names.split():
            yield _namesake(name, (*WIDE, nr.float16), interval=interval, ulps=4, specials=True)
    for name in "pow atan2 hypot".split():
        yield _namesake(name, WIDE, 2, interval=(0.1, 10), ulps=4, specials=True)
    for name, arity in {"multiply": 2, "divide": 2, "exp": 1, "sqrt": 1, "abs": 1}.items():
        yield _namesake(name, COMPLEX, arity, interval=(-10, 10), ulps=8)
    yield from map(_cast, (nr.float16, nr.bfloat16, *FP8, nr.int8))


def _sums() -> Iterator[Case]:
    summed = (*WIDE, nr.float16, nr.complex64, nr.int32)
    sums: dict[str, Any] = {"interval": (-2, 2), "ulps": 1, "epsilons": 20}
    yield _namesake("sum", summed, shapes=[LONG], **sums)
    yield Case("sum of columns", lambda xp, x: xp.sum(x, axis=0), summed, **sums)
    yield Case("mean of rows", lambda xp, x: xp.mean(x, axis=1), FLOATS, **sums)
    yield Case("cumsum of rows", lambda xp, x: xp.cumsum(x, axis=1), WIDE, **sums)
    yield _namesake("cumsum", INTEGERS, shapes=[LONG])
    yield _namesake("var", WIDE, ulps=40)
    products: dict[str, Any] = {"interval": (-2, 2), "ulps": 1, "epsilons": 8}
    yield _namesake("matmul", (*FLOATS, *COMPLEX, nr.int32), shapes=[MATRIX, (257, 67)], **products)
    yield Case(
        "einsum",
        lambda xp, a, b: xp.einsum("bij,bkj->bik", a, b),
        WIDE,
        [(3, 17, 65), (3, 33, 65)],
        **products,
    )
    # Tensor cores keep about 14 bits of a running sum: 2^-13 is 1,024 epsilons of float32.
    for rows in (3, 131):
        shapes = [(rows, 272), (67, 272)]
        yield Case(f"matmul_fp8 of {rows} rows", _fp8_product, FP8, shapes, epsilons=1024)


def _exact() -> Iterator[Case]:
    yield Case("transposed copy", lambda xp, x: xp.ascontiguousarray(x.T), dt.ALL)
    yield Case("concat", lambda xp, x: xp.concat([x[::-2, 1:], x[:5, :-1]]), ORDERED)
    yield Case("where", lambda xp, x: xp.where(x > 9, x, x[0]), ORDERED)
    yield Case("index arrays", lambda xp, x: x[:, xp.arange(300) * 7 % 257 - 100], ORDERED)
    yield Case("boolean mask", lambda xp, x: x[x > 9], ORDERED, [LONG])
    yield Case("assignment", _masked_assignment, ORDERED)
    for name in "max argmin".split():
        yield _namesake(name, ORDERED, shapes=[LONG])
    yield _namesake("sort", ORDERED, shapes=[LONG], specials=True)
    yield Case("argsort of rows", lambda xp, x: xp.argsort(x, axis=1, stable=True), ORDERED)
    yield _namesake("unique", (nr.float32, nr.int32))
    yield _namesake("bincount", [nr.int32], shapes=[LONG], interval=(0, 100))
    yield Case("searchsorted", lambda xp, x: xp.searchsorted(xp.sort(x[0]), x), WIDE)


def _libraries() -> Iterator[Case]:
    for format in ("nf4", "mxfp4", "fp8_e4m3"):
        yield from (_quantized(format, rows) for rows in (1, 16, 131))
    yield Case("softmax", _softmax, WIDE, interval=(-2, 2), ulps=24)
    yield Case("random", _uniform, [nr.float32], shapes=[])
    for size in (1024, 257):  # a power of two, and a prime
        yield Case(f"fft of {size}", lambda xp, x: xp.fft.fft(x), COMPLEX, [(3, size)], overall=50)
    yield _of_hermitian("solve", 2)
    yield from map(_of_hermitian, ("cholesky", "eigvalsh", "svdvals"))


CASES = [*_elementwise(), *_sums(), *_exact(), *_libraries()]
