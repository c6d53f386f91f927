"""Memory that runs out, endless new shapes, crowds of threads, forks, Ctrl-C and sudden exits."""

import gc
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import numrpy as nr
from tests.support.process import run_python


def test_a_device_goes_on_after_an_impossible_request(device):
    x = nr.arange(5, dtype=nr.int32) + 1
    before = nr.memory_stats(device)["bytes_in_use"]
    with pytest.raises(nr.OutOfMemoryError):
        nr.ones(2**46, dtype=nr.int32)
    assert nr.memory_stats(device)["bytes_in_use"] <= before
    assert (x + 1).tolist() == [2, 3, 4, 5, 6]


def test_a_full_adapter_empties_the_pool_and_retries(webgpu, monkeypatch):
    import wgpu

    gc.collect()
    runtime, size = nr.empty(0).runtime, 3 << 18
    create, pool, refusals = runtime._device.create_buffer, runtime._pool, []
    capacity = runtime.stats.bytes_in_use + 5 * size

    def create_within_capacity(*, size, usage):
        if (
            "STORAGE" in str(usage)
            and runtime.stats.bytes_in_use + pool.idle_bytes + size > capacity
        ):
            refusals.append(size)
            raise wgpu.GPUValidationError("Not enough memory left")
        return create(size=size, usage=usage)

    pool.clear()
    monkeypatch.setattr(runtime._device, "create_buffer", create_within_capacity)
    last = nr.full(3 * size // 4, 7, dtype=nr.int32)[-1]  # queued, and its source is now idle
    kept = nr.full(size, 1, dtype=nr.int32)
    assert refusals == [4 * size]
    with pytest.raises(nr.OutOfMemoryError, match="3,145,728 bytes"):
        kept + 1
    assert len(refusals) == 3 and (last.item(), kept[-1].item()) == (7, 1)
    del kept
    assert nr.full(size, 2, dtype=nr.int32)[-1].item() == 2


def test_a_full_card_empties_the_pool_and_retries(cuda):
    code = """
        import cupy, pytest, numrpy as nr
        cupy.get_default_memory_pool().set_limit(size=100 << 20)
        last = nr.full(60 << 20, 7, dtype=nr.uint8)[-1]
        kept = nr.full(70 << 20, 1, dtype=nr.uint8)
        with pytest.raises(nr.OutOfMemoryError):
            kept + 1
        print(last.item(), kept[-1].item())
    """
    assert run_python(code, NUMRPY_DEVICE=str(cuda)).split() == ["7", "1"]


# Every cache is made small, so that it is full long before the first measurement.
_CHANGING_SHAPES = """
    import functools, gc, sys
    import numpy, ml_dtypes

    bounded = functools.lru_cache

    def small_cache(maxsize=128, typed=False):
        is_ours = sys._getframe(1).f_globals["__name__"].startswith("numrpy")
        return bounded(min(maxsize, 128) if is_ours and maxsize else maxsize, typed)

    functools.lru_cache = small_cache
    import numrpy as nr
    import numrpy.backends.webgpu.recorder

    numrpy.core.op.MAX_PLANS = numrpy.backends.webgpu.recorder._MAX_BIND_GROUPS = 8
    fused = nr.fuse(lambda x, scale: (x * scale + 1).sum())
    slope = nr.autograd.grad(lambda x: (x * x).sum())

    def ten_ops(n):
        x = nr.full(4 * n, n, dtype=nr.float32)
        x[4:] += 1
        return fused(slope(x).reshape(n, 4), float(n))

    def footprint(sizes):
        for n in sizes:
            total = ten_ops(n)
        assert abs(total.item() / (2 * n * (4 * n * n + 4 * n - 4) + 4 * n) - 1) < 1e-4
        assert max(map(len, numrpy.core.dispatch.PLANS.values())) <= 8
        numrpy.core.dispatch.clear_plans()  # how full they are is chance
        gc.collect()
        return sys.getallocatedblocks(), nr.memory_stats()["bytes_in_use"]

    sizes = range(40, 40 + int(sys.argv[1]))  # a third of them meet every kernel and size of buffer
    print(*footprint(sizes[::3]), *footprint(n for n in sizes if (n - 40) % 3))
"""


def _assert_flat(device, rounds):
    printed = run_python(_CHANGING_SHAPES, rounds, NUMRPY_DEVICE=str(device))
    blocks, in_use, later_blocks, later_in_use = map(int, printed.split())
    assert later_in_use <= in_use
    assert later_blocks - blocks < 1000 + rounds // 2  # one leaked spec alone is several blocks


def test_changing_shapes_leave_memory_and_caches_flat(device):
    _assert_flat(device, 360)


@pytest.mark.hardware
def test_100_000_ops_of_changing_shapes(gpu):
    _assert_flat(gpu, 10_000)


def test_growing_sizes_leave_no_heap_of_idle_buffers(webgpu, monkeypatch):
    """It counts wgpu's own buffers, since a cached bind group would keep one alive too."""
    import wgpu

    def buffers():
        nr.synchronize()
        return wgpu.diagnostics.wgpu_native_counts.get_dict()["Buffer"]["count"]

    gc.collect()
    spare = max(nr.memory_stats()["bytes_in_use"], 1 << 20)
    monkeypatch.setattr("numrpy.backends.webgpu.memory._SPARE_BYTES", spare)
    before = buffers()
    for step in range(16, 32):  # none can reuse the last one's buffer
        assert nr.full(spare // 64 * step, step, dtype=nr.int32)[-1:].tolist() == [step]
    assert buffers() <= before + 2


def test_eight_threads_plan_upload_write_and_read_at_once(device):
    shared, start = nr.zeros((8, 64), dtype=nr.int32), threading.Barrier(8)

    def work(number):
        start.wait()
        with nr.device(device):
            for size in range(4 + number * 160, 164 + number * 160, 4):
                x = np.arange(size, dtype=np.int32)
                assert (nr.asarray(x) + number).tolist() == (x + number).tolist()
                shared[number] += 1

    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    try:
        with ThreadPoolExecutor(8) as pool:
            list(pool.map(work, range(8)))
    finally:
        sys.setswitchinterval(interval)
    assert (shared.numpy() == 40).all()


def test_eight_threads_pass_tensors_between_their_streams(device):
    size = 2**22 if device.backend == "cuda" else 2**8
    handed, rounds, turn = [None] * 8, 6, threading.Barrier(8, timeout=120)

    def work(number):
        with nr.device(device), nr.Stream():
            x = nr.full(size, number, dtype=nr.int32)
            for _ in range(rounds):
                x += 1
                handed[number] = x
                turn.wait()
                x = handed[number - 1] * 2  # and its maker lets go of it, with this still queued
                turn.wait()
            return x.min().item(), x.max().item()

    with ThreadPoolExecutor(8) as pool:
        got = list(pool.map(work, range(8)))
    assert got == [(((number - rounds) % 8 + 2 << rounds) - 2,) * 2 for number in range(8)]


def test_use_after_fork_is_an_error(gpu):
    """Even if another thread was at work just then, and the child leaves as a script does."""
    code = """
        import os, signal, sys, threading, numrpy as nr
        x, places = nr.ones(3) + 1, nr.asarray([0])
        graph = nr.capture(lambda x: x[places], x)
        graph(x).numpy()
        runtime, turn = x.runtime, threading.Barrier(2)
        busy = runtime.capturing if runtime.backend == "cuda" else runtime.recorder.lock

        def hold():
            with busy, runtime.index_log._lock:
                turn.wait(), turn.wait()

        threading.Thread(target=hold).start()
        turn.wait()
        if (child := os.fork()) == 0:
            signal.alarm(60)
            uses = [x.numpy, graph.replay, nr.synchronize, lambda: x + 1, lambda: nr.zeros(999)]
            uses += [lambda: x[places], lambda: nr.take(x, [0, 1]), lambda: nr.asarray([1, 2])]
            for use in uses:
                try:
                    use()
                except nr.DeviceUnavailableError as error:
                    print(error)
            sys.exit(3)
        turn.wait()
        print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), x.tolist())
    """
    output = run_python(code, NUMRPY_DEVICE=str(gpu))
    assert output.count("spawn") == 8 and output.endswith("\n3 [2.0, 2.0, 2.0]\n")


def test_a_forked_child_leaves_the_driver_alone(webgpu):
    """It releases nothing and runs no handler of C's, but keeps its own output and status."""
    code = """
        import atexit, ctypes, os, sys, numrpy as nr
        x = nr.ones(3) + 1
        x.numpy()
        spare = x.runtime.recorder._device.create_buffer(size=4, usage="STORAGE")
        libc, pointer = ctypes.CDLL(None), ctypes.c_void_p
        libc.strdup.restype = libc.fdopen.restype = pointer
        libc["__cxa_atexit"](libc.puts, pointer(libc.strdup(b"the driver's handler")), None)
        if (child := os.fork()) == 0:
            spare._release = lambda: print("released")
            del spare
            atexit.register(print, "Python's handler")
            libc.fputs(b"C's buffer\\n", pointer(libc.fdopen(os.dup(1), b"w")))
            sys.exit(3)
        print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), (x + 1).tolist())
    """
    lines = run_python(code, NUMRPY_DEVICE=str(webgpu)).splitlines()
    assert set(lines[:2]) == {"Python's handler", "C's buffer"}
    assert lines[2:] == ["3 [3.0, 3.0, 3.0]", "the driver's handler"]


def test_ctrl_c_spoils_no_finished_result(device):
    code = """
        import random, signal, sys, time, numpy as np, numrpy as nr
        signal.signal(signal.SIGINT, signal.default_int_handler)
        press = lambda *_: due.pop() and signal.raise_signal(signal.SIGINT)
        signal.signal(signal.SIGALRM, press)
        sys.unraisablehook = lambda _: None  # Python drops one that lands in a finalizer
        x = nr.arange(1000, dtype=nr.int32)

        def work(finished, first):
            start = time.perf_counter()
            for n in range(first, first + 4):
                finished.append((n, x + n))
                nr.asarray(np.ones(4, np.int32)) if n % 2 else x.numpy()
            return time.perf_counter() - start

        duration, interrupts = min(work([], 0) for _ in range(5)), 0
        random.seed(0)
        for first in range(300):
            finished, due = [], [True]
            try:
                signal.setitimer(signal.ITIMER_REAL, random.uniform(1e-6, duration))
                work(finished, first)
                while due:
                    time.sleep(1e-4)
            except KeyboardInterrupt:
                interrupts += 1
            for n, y in finished:
                assert (y.numpy() == np.arange(n, n + 1000)).all()
        print(interrupts, signal.getsignal(signal.SIGINT) is signal.default_int_handler)
    """
    interrupts, is_restored = run_python(code, NUMRPY_DEVICE=str(device)).split()
    assert int(interrupts) > 100 and is_restored == "True"


def test_exit_with_work_in_flight(gpu):
    code = """
        import numrpy as nr
        x = nr.zeros(1 << 20, dtype=nr.int32)
        graph = nr.capture(lambda x: x + 1, x)
        with nr.Stream():
            for _ in range(50):
                x = graph(x) + 1
        print("queued")
    """
    assert run_python(code, NUMRPY_DEVICE=str(gpu)) == "queued\n"


def test_tensors_that_outlive_their_modules_go_quietly(gpu):
    code = """
        import os, sys, numrpy as nr
        x = nr.ones(3) + 1
        with nr.Stream():
            y = x + 1
        os.kept = x, y, list(sys.modules.values())  # os is cleared after numrpy is
        os.dup2(1, 2)
    """
    assert run_python(code, NUMRPY_DEVICE=str(gpu)) == ""


def test_exit_while_daemon_threads_work(gpu):
    code = """
        import threading, numrpy as nr
        started = threading.Barrier(5)

        def work():
            x = nr.ones((64, 64), dtype=nr.float32)
            (x @ x + 1).numpy()
            started.wait()
            while True:
                (x @ x + 1).numpy()

        for _ in range(4):
            threading.Thread(target=work, daemon=True).start()
        started.wait()
        print("working")
    """
    assert run_python(code, NUMRPY_DEVICE=str(gpu)) == "working\n"


def test_exit_while_a_daemon_thread_reads(webgpu):
    """Exit handlers are still served, and no read is under way once Python ends such threads."""
    code = """
        import atexit, os, sys, threading, time, numrpy as nr
        served, waiting = threading.Event(), []
        atexit.register(time.sleep, 0.02)  # into the next read
        atexit.register(lambda: served.clear() or print(served.wait(60), flush=True))
        x = nr.asarray([1])
        import wgpu
        wait = wgpu.GPUPromise.sync_wait

        def slow_wait(promise):
            waiting.append(promise)
            time.sleep(0.05)
            wait(promise)
            waiting.pop()

        def read():
            while x.numpy().all():
                served.set()

        class Witness:
            def __del__(self, write=os.write, waiting=waiting):
                write(1, b"%d" % len(waiting))

        wgpu.GPUPromise.sync_wait, sys.witness = slow_wait, Witness()
        threading.Thread(target=read, daemon=True).start()
        served.wait()
    """
    assert run_python(code, NUMRPY_DEVICE=str(webgpu)).split() == ["True", "0"]
