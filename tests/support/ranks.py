"""What each rank runs: `mpiexec -n N python -m tests.support.ranks DEVICE`.

Every rank can make every rank's data, so NumPy gives it the right answers.
"""

import sys

import numpy as np
import pytest

import numrpy as nr
from tests.support import values
from tests.support.compare import assert_same_bits

ORACLES = {"sum": np.add, "prod": np.multiply, "min": np.minimum, "max": np.maximum}


def everyones(comm, shape, dtype):
    """Small whole numbers, whose sums and products do not depend on the order."""
    rng = np.random.default_rng(0)
    real, imag = rng.integers(0 if dtype.kind in "ub" else -3, 4, (2, comm.world_size, *shape))
    return (real + 1j * imag if dtype in values.COMPLEX else real).astype(dtype)


def reduced(stack, op):
    dtype = stack.dtype
    wide = stack.astype(np.float64) if dtype in values.FLOATS else stack
    result = ORACLES[op].reduce(wide, dtype=wide.dtype)
    return np.asarray(result).astype(
        nr.float32 if dtype in values.FP8 and op in ("sum", "prod") else dtype
    )


def assert_equal(got, expected):
    assert (got.dtype, got.device) == (expected.dtype, nr.default_device())
    np.testing.assert_array_equal(
        values.precise(got.numpy()), values.precise(expected), strict=True
    )


def check_collectives(comm, dtypes):
    size, rank = comm.world_size, comm.rank
    for dtype in dtypes:
        stack = everyones(comm, (3, 2 * size), dtype)
        x = nr.asarray(stack[rank].T.copy()).T
        for op in ORACLES:
            assert_equal(comm.all_reduce(x, op), reduced(stack, op))
        for op in ("sum", "max"):
            part = reduced(stack, op)[:, 2 * rank : 2 * rank + 2]
            assert_equal(comm.reduce_scatter(x, op, axis=1), part)
        assert_same_bits(comm.all_gather(x), stack)
        assert_same_bits(comm.all_gather(x, axis=1, tiled=True), np.concatenate(stack, 1))
        assert_same_bits(comm.broadcast(x, size - 1), stack[-1])
        assert_same_bits(x, stack[rank])
    for shape in [(), (0, 3), (300_001,)]:
        stack = everyones(comm, shape, nr.float32)
        x = nr.asarray(stack[rank])
        assert_equal(comm.all_reduce(x, "mean"), np.asarray(stack.mean(0)))
        assert_equal(comm.all_gather(x), stack)
        assert not nr.shares_memory(comm.broadcast(x), x)


def check_special_values(comm):
    size, rank = comm.world_size, comm.rank
    for op in ("min", "max"):
        x = nr.where(nr.arange(size + 1) == rank, nr.nan, nr.ones((), dtype=nr.float32))
        assert nr.isnan(comm.all_reduce(x, op)).tolist() == [True] * size + [False]
    top = nr.asarray([2**31 + 5 if rank == 0 else 1], dtype=nr.uint32)
    assert comm.all_reduce(top, "max").item() == 2**31 + 5
    # In bfloat16, 256 + 1 is 256.
    total = comm.all_reduce(nr.asarray(1 if rank else 256, dtype=nr.bfloat16))
    assert total.item() == float(np.float32(255 + size).astype(nr.bfloat16))


def check_messages(comm):
    size, rank = comm.world_size, comm.rank
    large = nr.full((500, 600), rank, dtype=nr.bfloat16)
    comm.send(large.T, (rank + 1) % size)  # around a ring, so that a send must not wait
    comm.send(nr.asarray(rank, dtype=nr.int32), (rank + 1) % size, tag=7)
    large[...] = -1
    assert comm.recv((rank - 1) % size, tag=7, device="cpu").item() == (rank - 1) % size
    assert_equal(comm.recv((rank - 1) % size), np.full((600, 500), (rank - 1) % size, nr.bfloat16))
    comm.synchronize()
    comm.barrier()


def check_groups(comm):
    size, rank = comm.world_size, comm.rank
    ranks = nr.asarray(rank, dtype=nr.int32)
    half = comm.split(rank % 2, key=-rank)
    assert half.all_gather(ranks).tolist() == list(range(size))[rank % 2 :: 2][::-1]
    assert (comm.split(None if rank else 0) is None) == bool(rank)
    grid = np.arange(size).reshape(-1, 1, min(size, 2))
    mesh = nr.distributed.Mesh(comm, tensor=grid.shape[2])
    data, _, tensor = mesh.coordinates.values()
    lines = {"data": grid[:, 0, tensor], "pipeline": [rank], "tensor": grid[data, 0]}
    for name, line in lines.items():
        assert mesh.group(name).all_gather(ranks).tolist() == list(line)


def check_disagreements(comm):
    if comm.world_size == 1:
        return
    is_last, ones = comm.rank == comm.world_size - 1, nr.ones(4, dtype=nr.float32)
    for call, text in [
        (
            lambda: comm.all_reduce(ones[: 4 - is_last]),
            r"rank 0 calls all_reduce\(float32\[4\].*\[3\]",
        ),
        (lambda: comm.all_gather(ones.view(nr.int32) if is_last else ones), r"int32\[4\]"),
        (lambda: comm.broadcast(ones, int(is_last)), "root=1"),
        (lambda: comm.barrier() if is_last else comm.all_reduce(ones), "barrier"),
    ]:
        with pytest.raises(nr.ShapeError, match=text):
            call()
    comm.check = False
    assert comm.all_reduce(ones).tolist() == [comm.world_size] * 4
    comm.barrier()
    comm.check = True
    mixed = comm.all_reduce(ones.on("cpu") if is_last else ones)
    assert mixed.tolist() == [comm.world_size] * 4


def check_transfers(comm):
    x = nr.ones(1000, dtype=nr.float32)
    before = nr.memory_stats()
    comm.all_reduce(x)
    moved = [nr.memory_stats()[key] - before[key] for key in ("bytes_to_host", "bytes_from_host")]
    # A lone rank on CUDA has its card to itself, so it uses NCCL.
    stays = x.device == "cpu" or (x.device.backend == "cuda" and comm._nccl is not None)
    assert moved == [0, 0] if stays else moved == [4000, 4000] or comm.world_size == 1


def check_averaging(comm):
    size, rank, events = comm.world_size, comm.rank, []
    first, rare, last = parameters = [nr.ones(n, dtype=nr.float32) for n in (3, 2, 4)]
    for p in parameters:
        p.requires_grad = True
    averager = nr.distributed.GradientAverager(parameters, comm, bucket_bytes=20)
    first.register_hook(lambda g: events.append(last.grad.tolist()))

    def step():
        loss = (first.sum() * last).sum() * (rank + 1)
        (loss if rank else loss + rare.sum()).backward()

    for wanted in (False, True):  # freezing them for a while must not end the averaging
        for p in parameters:
            p.requires_grad = wanted
    mean = (size + 1) / 2
    step()
    assert events == [[3 * mean] * 4]  # the last bucket had gone before the pass reached the first
    with averager.paused():
        step()
    assert last.grad[0].item() == 3 * (mean + rank + 1)
    step()
    assert [p.grad[0].item() for p in parameters] == [12 * mean, 3 / size, 9 * mean]
    rare.requires_grad, rare.grad = False, None
    step()
    assert (rare.grad, last.grad[0].item()) == (None, 12 * mean)
    averager.remove()
    step()
    assert last.grad[0].item() == 12 * mean + 3 * (rank + 1)


def check_all(comm, dtypes):
    check_collectives(comm, dtypes)
    for check in (
        check_special_values,
        check_messages,
        check_groups,
        check_disagreements,
        check_transfers,
        check_averaging,
    ):
        check(comm)


if __name__ == "__main__":
    for name in sys.argv[1:]:
        with nr.device(name):
            check_all(
                nr.distributed.init(), values.ALL if name == "cpu" else [nr.bfloat16, nr.complex64]
            )
    print("passed")
