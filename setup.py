"""What pyproject.toml cannot state: the packages, which come from two folders."""

from setuptools import find_packages, setup

setup(packages=sorted({*find_packages(include=["numrpy", "numrpy.*"]), "numrpy.kernels"}))
