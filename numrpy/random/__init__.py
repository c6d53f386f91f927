"""Random and quasi-random numbers, the same on every device."""

from numrpy.random.bit_generators import PCG64, BitGenerator, Philox, Threefry, Xoshiro256
from numrpy.random.generator import Generator, default_rng
from numrpy.random.qmc import halton, latin_hypercube, sobol

__all__ = [
    "PCG64",
    "BitGenerator",
    "Generator",
    "Philox",
    "Threefry",
    "Xoshiro256",
    "default_rng",
    "halton",
    "latin_hypercube",
    "sobol",
]
