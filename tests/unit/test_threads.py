"""`set_num_threads`, in a process of its own because threads never stop."""

import pytest

import numrpy as nr
from tests.support.process import run_python


def test_the_count_overrides_the_environment_and_can_change():
    code = """
        import threading, time, numrpy as nr
        x = nr.ones(1 << 22, nr.float32)
        for count in (1, 3):
            nr.set_num_threads(count)
            assert x.astype(nr.float8_e5m2).tobytes() == b"\\x3c" * x.size
            print(threading.active_count())
        nr.set_num_threads(1)
        time.sleep(0.1)  # until the helpers are asleep
        clocks = [time.pthread_getcpuclockid(t.ident) for t in threading.enumerate()[1:]]
        before = [*map(time.clock_gettime_ns, clocks)]
        assert x.astype(nr.float8_e5m2).tobytes() == b"\\x3c" * x.size
        print(before == [*map(time.clock_gettime_ns, clocks)])
    """
    printed = run_python(code, NUMRPY_NUM_THREADS="8", NUMRPY_CPU_KERNELS="").splitlines()
    assert printed == ["1", "3", "True"]


@pytest.mark.parametrize(("count", "error"), [(0, ValueError), (257, ValueError), (2.0, TypeError)])
def test_a_bad_count(count, error):
    with pytest.raises(error, match="set_num_threads"):
        nr.set_num_threads(count)
