"""Joining the job that a launcher has started, and ending it when one rank fails."""

import atexit
import os
import sys
import time
from functools import cache
from typing import Any

from numrpy.distributed.communicator import Communicator
from numrpy.distributed.mpi import MpiGroup
from numrpy.distributed.transport import Group
from numrpy.distributed.ucx import protect_heap
from numrpy.errors import DeviceUnavailableError, InvalidTypeError, ShapeError

__all__ = ["init"]

_SIZE_VARIABLES = (
    "PMI_SIZE",
    "OMPI_COMM_WORLD_SIZE",
    "MV2_COMM_WORLD_SIZE",
    "SLURM_STEP_NUM_TASKS",
)
_FORWARDING_SECONDS = 0.2  # for the launcher to pass on a message before it stops every rank


def _launched_size() -> int:
    sizes = (os.environ.get(name, "") for name in _SIZE_VARIABLES)
    return next((int(size) for size in sizes if size.isdecimal()), 1)


def _end_job_on_failure(mpi: Any, world: Communicator) -> None:
    """Otherwise the other ranks would wait for ever in their next collective."""
    report = sys.excepthook

    def abort(*error: Any) -> None:
        try:
            print(f"Rank {world.rank} of {world.world_size} has failed:", file=sys.stderr)
            report(*error)
            sys.stdout.flush()
            sys.stderr.flush()
            time.sleep(_FORWARDING_SECONDS)
        finally:
            mpi.COMM_WORLD.Abort(1)

    def leave() -> None:
        if not mpi.Is_finalized() and os.getpid() == process:
            try:
                world._agree("has exited")
            except ShapeError as error:
                abort(type(error), error, None)
            world._group.wait()

    process, sys.excepthook = os.getpid(), abort
    atexit.register(leave)


@cache
def _world() -> Communicator:
    launched = _launched_size()
    protect_heap()
    try:
        from mpi4py import MPI
    except (ImportError, RuntimeError) as error:
        if launched == 1:
            return Communicator(Group(), True)
        raise DeviceUnavailableError(
            f"a job of {launched} ranks needs mpi4py and an MPI ({str(error).splitlines()[0]}); "
            "install them with `pip install mpi4py mpich`"
        ) from None
    if launched > 1 == MPI.COMM_WORLD.Get_size():
        raise DeviceUnavailableError(
            f"the launcher started {launched} ranks, but MPI sees one; use the mpiexec of the "
            f"MPI that mpi4py has loaded, {MPI.get_vendor()[0]}"
        )
    world = Communicator(MpiGroup(MPI, MPI.COMM_WORLD.Dup()), True)
    if world.world_size > 1:
        _end_job_on_failure(MPI, world)
    return world


def init(*, check: bool | None = None) -> Communicator:
    """All the ranks that `mpiexec` started, or without a launcher this process alone.

    Each call gives the same communicator, and may set its `check`. From the first on, an exception
    that no one catches ends the whole job.

    >>> nr.distributed.init()
    <Communicator: rank 0 of 1>
    """
    world = _world()
    world.check = world.check if check is None else bool(check)
    return world


def communicator_or_world(op: str, comm: Communicator | None) -> Communicator:
    if not isinstance(comm, Communicator | None):
        raise InvalidTypeError(f"{op}: comm must be a Communicator, not {type(comm).__name__}")
    return init() if comm is None else comm
