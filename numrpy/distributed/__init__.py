"""Collectives between processes, on MPI and NCCL."""

from numrpy.distributed.communicator import Communicator
from numrpy.distributed.gradients import GradientAverager
from numrpy.distributed.job import init
from numrpy.distributed.mesh import Mesh

__all__ = ["Communicator", "GradientAverager", "Mesh", "init"]
