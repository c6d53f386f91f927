"""What pyproject.toml cannot state: the packages, which come from two folders, and the C code."""

import sysconfig
from glob import glob

from setuptools import Extension, find_packages, setup

# One build serves Python 3.11 and later, except a free-threaded one, which has no stable ABI.
STABLE_ABI = not sysconfig.get_config_var("Py_GIL_DISABLED")

CPU_KERNELS = Extension(
    "numrpy.backends.cpu._kernels",
    sources=sorted(glob("kernels/cpu/*.c")),
    depends=sorted(glob("kernels/cpu/*.h")),
    define_macros=[("Py_LIMITED_API", "0x030B0000")] if STABLE_ABI else [],
    extra_compile_args=[
        "-O3",
        "-g0",
        "-ffp-contract=off",  # a scale must round as it does in NumPy
        "-fno-trapping-math",  # lets loops that choose between floats be vectorized
        "-fvisibility=hidden",
        "-pthread",
    ],
    extra_link_args=["-pthread"],
    py_limited_api=STABLE_ABI,
    optional=True,  # without a compiler, NumPy does the work
)

setup(
    packages=sorted({*find_packages(include=["numrpy", "numrpy.*"]), "numrpy.kernels"}),
    ext_modules=[CPU_KERNELS],
    options={"bdist_wheel": {"py_limited_api": "cp311"}} if STABLE_ABI else {},
)
