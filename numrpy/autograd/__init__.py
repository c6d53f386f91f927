"""Derivatives of ordinary functions of tensors, in reverse and forward mode, to any order."""

from numrpy.autograd import leaves as leaves
from numrpy.autograd import rules as rules
from numrpy.autograd.checkpoints import checkpoint
from numrpy.autograd.custom import custom_vjp
from numrpy.autograd.mapping import hessian, jacfwd, jacrev, vmap
from numrpy.autograd.tape import no_grad
from numrpy.autograd.transforms import grad, hvp, jvp, value_and_grad, vjp

__all__ = [
    "checkpoint",
    "custom_vjp",
    "grad",
    "hessian",
    "hvp",
    "jacfwd",
    "jacrev",
    "jvp",
    "no_grad",
    "value_and_grad",
    "vjp",
    "vmap",
]
