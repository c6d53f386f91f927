"""Draws from each kind of engine, and samplers."""

import numrpy as nr


def workload_draws():
    nr.random.default_rng(0).standard_normal(2**32, nr.bfloat16)
    nr.random.Generator(nr.random.PCG64(0)).poisson(3.0, 100)
