"""Test data for every dtype, and the layouts to put it in."""

import functools

import ml_dtypes
import numpy as np

import numrpy as nr
from tests.support.narrow import has_64_bits

INTEGERS = [getattr(nr, f"{sign}int{bits}") for sign in ("", "u") for bits in (8, 16, 32, 64)]
FP8 = [nr.float8_e4m3fn, nr.float8_e5m2]
NARROW = [*FP8, nr.bfloat16, nr.float16]
FLOATS = [*NARROW, nr.float32, nr.float64]
COMPLEX = [nr.complex64, nr.complex128]
REAL = [nr.bool, *INTEGERS, *FLOATS]
ALL = [*REAL, *COMPLEX]
ONE_OF_EACH_SIZE = [nr.uint8, nr.bfloat16, nr.float32, nr.int64, nr.complex128]


def quietly(function, *args, **kwargs):
    with np.errstate(all="ignore"):
        return function(*args, **kwargs)


def precise(x):
    """Floats in extended precision; anything else as it is."""
    x = np.asarray(x)
    if x.dtype in FLOATS:
        return quietly(lambda: x.astype(np.float64).astype(np.longdouble))
    return x.astype(np.clongdouble) if x.dtype in COMPLEX else x


def to_dtype(values, dtype):
    return quietly(np.asarray(values).astype, dtype)


def _complex(real, imag, dtype):
    result = np.empty(np.broadcast(real, imag).shape, dtype)
    result.real, result.imag = real, imag
    return result


def moderate(rng, shape, dtype):
    """Values of ordinary size, which sums and products can take."""
    if dtype == nr.bool:
        return np.asarray(rng.random(shape) < 0.5)
    if dtype in INTEGERS:
        return np.asarray(rng.integers(-100 if dtype.kind == "i" else 0, 100, shape)).astype(dtype)
    if dtype in COMPLEX:
        return _complex(rng.standard_normal(shape), rng.standard_normal(shape), dtype)
    return np.asarray(rng.standard_normal(shape)).astype(dtype)


def edges(dtype):
    """Where functions change their behaviour."""
    if dtype == nr.bool:
        return np.array([False, True])
    if dtype in INTEGERS:
        info = np.iinfo(dtype)
        small = [0, 1, 2, 3, 7, 8, 9, 31, 32, 33, 63, 64, 100, -1, -2, -4, -9]
        ends = [info.min, info.min + 1, info.max - 1, info.max]
        return np.array([n for n in small + ends if n >= info.min], dtype)
    if dtype in COMPLEX:
        sizes = np.array([0, 1e-20, 0.5, 1, 2, 30, 1e15, np.inf])
        parts = np.concatenate([sizes, -sizes, [np.nan]])
        return _complex(parts[:, None], parts, dtype).ravel()
    info = ml_dtypes.finfo(dtype)
    limits = [float(x) for x in (info.smallest_subnormal, info.smallest_normal, info.max)]
    near_one = [1 - float(info.epsneg), 1, 1 + float(info.eps)]
    sizes = np.array([0, 0.1, 0.5, *near_one, 1.5, 2, 2.5, 3, 10, 44, 88.7, 100, *limits, np.inf])
    return to_dtype(np.concatenate([sizes, -sizes, [np.nan]]), dtype)


def scattered(rng, count, dtype):
    """Values from all over the dtype's range, and as many again near 1."""
    if dtype == nr.bool:
        return moderate(rng, count, dtype)
    if dtype in COMPLEX:
        parts = rng.standard_normal((2, count)) * 10 ** rng.uniform(-4, 1.3, (2, count))
        return _complex(*parts, dtype)
    anywhere = np.frombuffer(rng.bytes(count // 2 * dtype.itemsize), dtype)
    if dtype in INTEGERS:
        return np.concatenate([anywhere, moderate(rng, count - count // 2, dtype)])
    sizes = 10 ** rng.uniform(-2, 2.9, count - count // 2)
    near = to_dtype(rng.uniform(-1, 1, sizes.size) * sizes, dtype)
    return to_dtype(to_dtype(np.concatenate([anywhere, near]), np.float64), dtype)  # quiet NaNs


def every_value(dtype):
    """All bit patterns of a dtype of at most 16 bits."""
    return np.arange(1 << 8 * dtype.itemsize).astype(f"u{dtype.itemsize}").view(dtype)


@functools.cache
def _driver_flushes_float64(name):
    """Asked of the driver itself, by a shader of our own. Mesa 26's software adapter does."""
    gpu = nr.empty(0, device=name).runtime._device
    code = """
        @group(0) @binding(0) var<storage, read_write> x: array<f64>;
        @compute @workgroup_size(1) fn main() { x[0] += x[1]; }
    """
    stage = {"module": gpu.create_shader_module(code=code), "entry_point": "main"}
    pipeline = gpu.create_compute_pipeline(layout="auto", compute=stage)
    x = gpu.create_buffer_with_data(data=np.full(2, 1e-310), usage="STORAGE|COPY_SRC")
    entries, encoder = [{"binding": 0, "resource": {"buffer": x}}], gpu.create_command_encoder()
    work = encoder.begin_compute_pass()
    work.set_pipeline(pipeline)
    work.set_bind_group(
        0, gpu.create_bind_group(layout=pipeline.get_bind_group_layout(0), entries=entries)
    )
    work.dispatch_workgroups(1)
    work.end()
    gpu.queue.submit([encoder.finish()])
    return np.frombuffer(gpu.queue.read_buffer(x))[0] == 0


def flushes(device, dtype):
    """Whether the device may take this dtype's subnormals as zero."""
    if device.backend == "webgpu" and dtype in (nr.float64, nr.complex128):
        return has_64_bits(device) and _driver_flushes_float64(str(device))
    return device.backend == "webgpu" and dtype in (nr.float32, nr.bfloat16, nr.complex64)


def without_subnormals(x):
    if x.dtype in COMPLEX:
        return _complex(without_subnormals(x.real), without_subnormals(x.imag), x.dtype)
    wide = to_dtype(x, np.float64 if x.dtype == nr.float64 else np.float32)
    tiny = quietly(lambda: np.abs(wide) < np.finfo(wide.dtype).smallest_normal)
    return np.where(tiny, to_dtype(np.copysign(0, wide), x.dtype), x)


def _inside(x, pad, step):
    """`x` as a view of a larger tensor, whose other elements are ones."""
    key = tuple(slice(pad, pad + size * step, step) for size in x.shape)
    host = np.ones([size * step + 2 * pad for size in x.shape], x.dtype)
    host[key] = x
    return nr.asarray(host)[key]


LAYOUTS = {
    "contiguous": lambda x: nr.asarray(x.copy()),
    "transposed": lambda x: nr.asarray(x.T.copy()).T,
    "reversed": lambda x: nr.flip(nr.asarray(np.array(np.flip(x)))),
    "offset": lambda x: _inside(x, 1, 1),
    "stepped": lambda x: _inside(x, 0, 2),
}
