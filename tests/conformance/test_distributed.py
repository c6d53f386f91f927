"""Collectives between real processes on this machine."""

import os
import shutil
import subprocess
import sys
import sysconfig
import textwrap
from pathlib import Path

import pytest

import numrpy as nr
from numrpy.distributed.transport import Group
from tests.support import ranks, values
from tests.support.process import run_python

ROOT = Path(__file__).parents[2]


def launch(count, *arguments):
    folders = os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]])
    mpiexec = shutil.which("mpiexec", path=folders)
    assert mpiexec, "there is no mpiexec; pip install mpich"
    return subprocess.run(
        [mpiexec, "-n", str(count), sys.executable, *map(str, arguments)],
        cwd=ROOT,
        env=os.environ | {"OMP_NUM_THREADS": "1", "MPIEXEC_TIMEOUT": "280"},
        capture_output=True,
        text=True,
        timeout=300,
    )


def printed(count, *arguments):
    done = launch(count, *arguments)
    assert done.returncode == 0, done.stderr + done.stdout
    return done.stdout


@pytest.mark.parametrize("count", [2, 4])
def test_every_collective(device, count):
    assert printed(count, "-m", "tests.support.ranks", device).count("passed") == count


def test_mpi_loads_beside_a_heap_that_cannot_grow():
    code = """
        import ctypes, mmap, numrpy as nr
        libc, word = ctypes.CDLL(None), ctypes.c_size_t
        libc.sbrk.restype = libc.mmap.restype = word
        wall = (libc.sbrk(word(0)) // mmap.PAGESIZE + 256) * mmap.PAGESIZE
        flags = mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS
        assert libc.mmap(word(wall), word(1), mmap.PROT_READ, flags, -1, word(0)) == wall
        while libc.sbrk(word(mmap.PAGESIZE)) < wall:
            pass
        top = libc.sbrk(word(0))
        world = nr.distributed.init()
        print(libc.sbrk(word(0)) - top, world.all_reduce(1).item())
    """
    assert printed(1, "-c", textwrap.dedent(code)).split() == ["0", "1"]


def test_a_lone_rank_needs_no_mpi(device):
    ranks.check_all(nr.distributed.Communicator(Group(), True), [nr.bfloat16, nr.complex64])


def test_a_lone_rank_on_cuda_uses_nccl_on_the_current_stream(cuda):
    comm = nr.distributed.Communicator(Group(), True)
    with nr.Stream(cuda), nr.forbid_transfers():
        ranks.check_collectives(comm, values.ALL)
    assert type(comm._nccl).__name__ == "Nccl"
    graph = nr.capture(lambda x: comm.all_reduce(x * 2) + 1, nr.zeros(3))
    assert graph(nr.ones(3)).tolist() == [3] * 3


def test_without_a_launcher_it_is_a_world_of_one():
    code = "import numrpy as nr; print(nr.distributed.init(), nr.distributed.init().local_rank)"
    without_mpi = "import sys; sys.modules['mpi4py'] = None; "
    for start in ("", without_mpi):
        assert run_python(start + code) == "<Communicator: rank 0 of 1> 0\n"
    with pytest.raises(AssertionError, match="a job of 2 ranks needs mpi4py"):
        run_python(without_mpi + code, PMI_SIZE="2")
    with pytest.raises(AssertionError, match="started 2 ranks, but MPI sees one"):
        run_python(code, MV2_COMM_WORLD_SIZE="2")


@pytest.mark.parametrize(
    ("failure", "others", "message"),
    [
        ("raise KeyError('no such thing')", "comm.recv(1)", "KeyError: 'no such thing'"),
        ("raise SystemExit(0)", "comm.all_reduce(1.0)", "rank 1 has exited"),
    ],
)
def test_a_rank_that_fails_ends_the_job(failure, others, message):
    code = f"""
        import numrpy as nr
        comm = nr.distributed.init()
        if comm.rank == 1:
            {failure}
        {others}
    """
    done = launch(2, "-c", textwrap.dedent(code))
    assert done.returncode and message in done.stderr


def test_two_ranks_train_as_one_does_on_the_whole_batch(device):
    arguments = ("examples/data_parallel.py", "--device", device, "--steps", 20)
    alone, shared = (float(printed(count, *arguments).split()[1]) for count in (1, 2))
    assert alone < 0.1 and shared == pytest.approx(alone, rel=1e-4)


@pytest.mark.hardware
def test_a_split_layer_equals_the_whole(device):
    assert float(printed(2, "examples/split_linear.py", "--device", device).split()[1]) < 1e-5


def tracked():
    x = nr.ones(2)
    x.requires_grad = True
    return x


MISTAKES = {
    "op must be one of": lambda comm: comm.all_reduce(1.0, "median"),
    "a mean needs floats": lambda comm: comm.all_reduce(1, "mean"),
    "root must be from 0 to 0": lambda comm: comm.broadcast(1.0, 1),
    "tag must be from 0": lambda comm: comm.send(1.0, 0, -1),
    "has sent itself nothing": lambda comm: comm.recv(0),
    "reads a message on the host": lambda comm: nr.capture(lambda: comm.recv(0)),
    "cannot follow all_gather": lambda comm: comm.all_gather(tracked()),
    "must multiply to 1 ranks": lambda comm: nr.distributed.Mesh(comm, tensor=2),
    "there is no group 'tp'": lambda comm: nr.distributed.Mesh(comm).group("tp"),
    "requires_grad has been set": lambda comm: nr.distributed.GradientAverager([nr.ones(1)], comm),
    "bucket_bytes must not": lambda comm: nr.distributed.GradientAverager(
        {"w": tracked()}.values(), comm, bucket_bytes=-1
    ),
}


@pytest.mark.parametrize("message", MISTAKES)
def test_mistakes_are_named(message):
    with pytest.raises(nr.NumrpyError, match=message):
        MISTAKES[message](nr.distributed.Communicator(Group(), True))
