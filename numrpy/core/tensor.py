"""The tensor. Its methods are the public functions of `numrpy`, looked up when first called."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any, NoReturn, TypeAlias, overload

import numpy as np

import numrpy as nr
from numrpy import dtypes as dt
from numrpy.core.device import Device, DeviceLike
from numrpy.core.dispatch import PLANS
from numrpy.core.runtime import Array, Runtime
from numrpy.core.spec import Spec
from numrpy.core.transfers import check_implicit_transfer
from numrpy.dtypes import DType, DTypeLike
from numrpy.errors import InvalidTypeError, InvalidValueError, ShapeError, UnsupportedDTypeError
from numrpy.layout import Shape, as_int

if TYPE_CHECKING:
    from numrpy.autograd.leaves import Hook
    from numrpy.ops.namespace import BoundNamespace

__all__ = ["Tensor"]

TensorLike: TypeAlias = "Tensor | Array | np.generic | complex | list[Any] | tuple[Any, ...]"
_OPERAND_TYPES = (int, float, complex, np.generic, np.ndarray, list, tuple, range)
_PUBLIC = vars(nr)  # it fills up as the package is imported
API_VERSIONS = ("2021.12", "2022.12", "2023.12", "2024.12", "2025.12")


def _method(name: str) -> Callable[..., Tensor]:
    def method(self: Tensor, *args: Any, **kwargs: Any) -> Tensor:
        return _PUBLIC[name](self, *args, **kwargs)  # type: ignore[no-any-return]

    method.__name__, method.__doc__ = name, f"`numrpy.{name}` of this tensor."
    return method


def _operator(name: str, *, reflected: bool = False) -> Callable[[Tensor, Any], Tensor]:
    # With a tensor or a float, all but `pow` are their op and no more, so a plan may run directly.
    plans = {} if reflected or name == "pow" else PLANS[name]

    def method(self: Tensor, other: Any) -> Any:
        if isinstance(other, Tensor):
            if plan := plans.get((self._spec, other._spec)):
                return plan(self, other)
        elif type(other) is float and (plan := plans.get((self._spec, float))):
            return plan(self, other)
        elif not isinstance(other, _OPERAND_TYPES):
            return NotImplemented
        return _PUBLIC[name](other, self) if reflected else _PUBLIC[name](self, other)

    return method


def _operators(name: str) -> tuple[Callable[[Tensor, Any], Tensor], ...]:
    """The plain, reflected and in-place forms."""

    def in_place(self: Tensor, other: Any) -> Any:
        return _PUBLIC[name](self, other, out=self)

    return _operator(name), _operator(name, reflected=True), in_place


class _On:
    """`x.on(d)` moves a tensor; `Tensor.on(d)` is the `numrpy` namespace bound to `d`."""

    @overload
    def __get__(self, tensor: None, owner: type) -> Callable[[DeviceLike], BoundNamespace]: ...
    @overload
    def __get__(self, tensor: Tensor, owner: type) -> Callable[[DeviceLike], Tensor]: ...
    def __get__(self, tensor: Tensor | None, owner: type) -> Any:
        return nr.ops.namespace.bind if tensor is None else tensor.to_device


class Tensor:
    """An n-dimensional array on one device. `numrpy.asarray`, `zeros` and the like make one.

    >>> x = nr.asarray([[1, 2], [3, 4]], dtype=nr.float32)
    >>> (x @ x.T + 1).sum(axis=0)
    Tensor([18., 38.], dtype=float32, device='cpu')
    """

    __slots__ = ("__weakref__", "_base", "_data", "_offset", "_spec", "_storage", "_trace")
    __array_priority__ = 100  # so that `array + tensor` is a tensor

    _spec: Spec
    _storage: Any  # owns the memory; views share it
    _offset: int  # bytes from the start of the storage to the first element
    _data: Any  # what the backend's kernels take: an ndarray, an address or a buffer
    _base: Tensor | None  # of a view: the tensor that it was first taken from
    _trace: Any  # of the stand-ins in `core.tracing`, and of a tensor that once required grad

    def __init__(self, *args: object, **kwargs: object) -> None:
        raise InvalidTypeError("Tensor is not called directly; use nr.asarray(data, device=...)")

    on = _On()

    @property
    def shape(self) -> Shape:
        return self._spec.shape

    @property
    def strides(self) -> tuple[int, ...]:
        """The steps along each axis, in bytes."""
        return tuple(stride * self.itemsize for stride in self._spec.strides)

    @property
    def ndim(self) -> int:
        return self._spec.ndim

    @property
    def size(self) -> int:
        """The number of elements."""
        return self._spec.size

    @property
    def dtype(self) -> DType:
        return self._spec.dtype

    @property
    def itemsize(self) -> int:
        return self._spec.dtype.itemsize

    @property
    def nbytes(self) -> int:
        return self._spec.nbytes

    @property
    def device(self) -> Device:
        return self._spec.runtime.device

    @property
    def runtime(self) -> Runtime:
        """The handle of its device."""
        return self._spec.runtime

    @property
    def T(self) -> Tensor:
        """A view with the axes reversed."""
        return self.transpose()

    @property
    def mT(self) -> Tensor:
        """A view with the last two axes exchanged."""
        return nr.matrix_transpose(self)

    @property
    def real(self) -> Tensor:
        return nr.real(self)

    @real.setter
    def real(self, value: TensorLike) -> None:
        self.real[...] = value

    @property
    def imag(self) -> Tensor:
        return nr.imag(self)

    @imag.setter
    def imag(self, value: TensorLike) -> None:
        self.imag[...] = value

    @property
    def requires_grad(self) -> bool:
        """Whether derivatives follow it. Set it on a tensor to have `backward` fill its `grad`."""
        return self._spec.plain is not None and nr.autograd.leaves.requires_grad(self)

    @requires_grad.setter
    def requires_grad(self, wanted: bool) -> None:
        nr.autograd.leaves.set_requires_grad(self, wanted)

    @property
    def grad(self) -> Tensor | None:
        """The sum of the gradients that `backward` has found. Set it to None to start again."""
        return nr.autograd.leaves.get_grad(self)

    @grad.setter
    def grad(self, value: TensorLike | None) -> None:
        nr.autograd.leaves.set_grad(self, value)

    def backward(self, gradient: TensorLike | None = None, retain_graph: bool = False) -> None:
        """Add to the `grad` of each tensor that this was computed from and that requires one.

        What the ops have saved is freed on the way, unless `retain_graph` is set.
        """
        nr.autograd.leaves.backward(self, gradient, retain_graph)

    def detach(self) -> Tensor:
        """The same memory as a constant, through which no derivative passes."""
        return nr.autograd.leaves.detach(self)

    def register_hook(self, hook: Callable[[Tensor], Tensor | None], /) -> Hook:
        """Call `hook` with this tensor's gradient once it is complete; it may return another.

        The result's `remove()` ends that.
        """
        return nr.autograd.leaves.register_hook(self, hook)

    def is_contiguous(self) -> bool:
        """Whether the elements lie in row-major order without gaps."""
        return self._spec.contiguous

    def to_device(self, device: DeviceLike, /, *, stream: nr.Stream | None = None) -> Tensor:
        """This tensor if it is on `device`, else a copy there, queued on `stream` if given."""
        return nr.ops.transfer.move(self, device, stream)

    def numpy(self) -> Array:
        """A host array, which shares the memory of a CPU tensor."""
        return nr.ops.transfer.to_numpy(self)

    def tolist(self) -> Any:
        """The values as nested lists of Python numbers."""
        return self.numpy().astype(dt.working_dtype(self.dtype), copy=False).tolist()

    def item(self) -> Any:
        """The only element, as a Python number."""
        if self.size != 1:
            raise ShapeError(f"item: shape {self.shape} is not one element; index or reduce it")
        return self.reshape(()).tolist()

    def reshape(self, *shape: Any, copy: bool | None = None) -> Tensor:
        """`numrpy.reshape`, with the sizes given as one sequence or one by one."""
        return nr.reshape(self, shape[0] if len(shape) == 1 else shape, copy=copy)

    def transpose(self, *axes: Any) -> Tensor:
        """A view with the axes in the given order, or reversed."""
        order = axes[0] if len(axes) == 1 else axes or None
        return nr.permute_dims(self, range(self.ndim)[::-1] if order is None else order)

    def flatten(self) -> Tensor:
        """A one-dimensional copy."""
        return nr.reshape(self, -1, copy=True)

    def fill(self, value: TensorLike, /) -> None:
        """Set every element to `value`."""
        self[...] = value

    def put(self, indices: TensorLike, values: TensorLike, /, mode: Any = "raise") -> None:
        """`numrpy.put` into this tensor."""
        nr.put(self, indices, values, mode)

    def sort(self, axis: int = -1, **options: Any) -> None:
        """`numrpy.sort` in place."""
        self[...] = nr.sort(self, as_int("sort", "axis", axis), **options)

    def nonzero(self) -> tuple[Tensor, ...]:
        """`numrpy.nonzero` of this tensor."""
        return nr.nonzero(self)

    def tobytes(self) -> bytes:
        """The elements in row-major order, in the host's byte order."""
        return self.numpy().tobytes()

    def view(self, dtype: DTypeLike, /) -> Tensor:
        """The same bytes as another dtype. A change of size rescales the last axis."""
        return nr.ops.views.reinterpret(self, dtype)

    def astype(self, dtype: DTypeLike, **options: Any) -> Tensor:
        """`numrpy.astype` of this tensor."""
        return nr.astype(self, dtype, **options)

    copy, squeeze, swapaxes = map(_method, ("copy", "squeeze", "swapaxes"))
    sum, prod, mean, var, std = map(_method, ("sum", "prod", "mean", "var", "std"))
    max, min, argmax, argmin = map(_method, ("max", "min", "argmax", "argmin"))
    any, all, clip, round, conj = map(_method, ("any", "all", "clip", "round", "conj"))
    matmul, matmul_fp8 = map(_method, ("matmul", "matmul_fp8"))
    ravel, diagonal, trace, dot = map(_method, ("ravel", "diagonal", "trace", "dot"))
    take, repeat, conjugate = map(_method, ("take", "repeat", "conjugate"))
    cumsum, cumprod, masked_fill = map(_method, ("cumsum", "cumprod", "masked_fill"))
    argsort, searchsorted = map(_method, ("argsort", "searchsorted"))

    __neg__, __pos__, __abs__ = map(_method, ("negative", "positive", "abs"))
    __invert__ = _method("bitwise_invert")
    __add__, __radd__, __iadd__ = _operators("add")
    __sub__, __rsub__, __isub__ = _operators("subtract")
    __mul__, __rmul__, __imul__ = _operators("multiply")
    __truediv__, __rtruediv__, __itruediv__ = _operators("divide")
    __floordiv__, __rfloordiv__, __ifloordiv__ = _operators("floor_divide")
    __mod__, __rmod__, __imod__ = _operators("remainder")
    __pow__, __rpow__, __ipow__ = _operators("pow")
    __matmul__, __rmatmul__, __imatmul__ = _operators("matmul")
    __and__, __rand__, __iand__ = _operators("bitwise_and")
    __or__, __ror__, __ior__ = _operators("bitwise_or")
    __xor__, __rxor__, __ixor__ = _operators("bitwise_xor")
    __lshift__, __rlshift__, __ilshift__ = _operators("bitwise_left_shift")
    __rshift__, __rrshift__, __irshift__ = _operators("bitwise_right_shift")
    __lt__, __le__ = _operator("less"), _operator("less_equal")
    __gt__, __ge__ = _operator("greater"), _operator("greater_equal")
    __eq__, __ne__ = _operator("equal"), _operator("not_equal")  # type: ignore[assignment]
    __hash__ = None  # type: ignore[assignment]

    def __divmod__(self, other: TensorLike) -> tuple[Tensor, Tensor]:
        return nr.floor_divide(self, other), nr.remainder(self, other)

    def __rdivmod__(self, other: TensorLike) -> tuple[Tensor, Tensor]:
        return nr.floor_divide(other, self), nr.remainder(other, self)

    def __reduce__(self) -> tuple[Any, ...]:
        return nr.pickling.reduce(self)

    def __sizeof__(self) -> int:
        """With its elements, wherever they are, since Dask decides by this when to spill."""
        return object.__sizeof__(self) + self.nbytes

    def __copy__(self) -> Tensor:
        return nr.copy(self)

    def __deepcopy__(self, memo: dict[int, Any]) -> Tensor:
        """A parameter's copy is a parameter of its own."""
        if nr.autograd.leaves.leaf_node(self) is None:
            return nr.copy(self)
        result = nr.copy(self.detach())
        result.requires_grad = True
        return result

    def __getitem__(self, key: Any) -> Tensor:
        return nr.ops.indexing.getitem(self, key)

    def __setitem__(self, key: Any, value: TensorLike) -> None:
        nr.ops.indexing.setitem(self, key, value)

    def __delitem__(self, key: Any) -> NoReturn:
        raise InvalidValueError("a tensor's elements cannot be deleted; slice around them")

    def __len__(self) -> int:
        if not self.ndim:
            raise InvalidTypeError("a 0-d tensor has no length or items; use .item()")
        return self.shape[0]

    def __iter__(self) -> Iterator[Tensor]:
        return map(self.__getitem__, range(len(self)))

    def __contains__(self, value: TensorLike) -> bool:
        return bool(nr.any(nr.equal(self, value)))

    def _number(self, target: str, kinds: str) -> Any:
        if self.size != 1:
            error = ShapeError if target == "bool" else InvalidTypeError
            raise error(f"{target}: shape {self.shape} is not one element; use any(), all() or [i]")
        if dt.kind(self.dtype) not in kinds:
            raise UnsupportedDTypeError(f"{target}: cannot take {self.dtype}; convert it first")
        check_implicit_transfer(f"{target}()", self.runtime)
        if self._spec.plain is not None and target in ("float", "complex"):
            nr.core.tracing.refuse_in_transform(self, f"{target}(), as in Python's math")
        return self.item()

    def __bool__(self) -> bool:
        return bool(self._number("bool", "biufc"))

    def __int__(self) -> int:
        return int(self._number("int", "biuf"))

    def __float__(self) -> float:
        return float(self._number("float", "biuf"))

    def __complex__(self) -> complex:
        return complex(self._number("complex", "biufc"))

    def __round__(self, ndigits: int | None = None) -> Any:
        return round(self._number("round", "biuf"), ndigits)

    def __index__(self) -> int:
        if self.ndim:
            raise InvalidTypeError(f"index: only a 0-d tensor is an integer, not {self.shape}")
        return operator.index(self._number("index", "iu"))

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> Array:
        check_implicit_transfer("converting to a NumPy array", self.runtime)
        nr.core.tracing.refuse_in_transform(self, "a conversion to a NumPy array")
        if self.runtime.backend == "cpu":
            return np.asarray(self.numpy(), dtype=dtype, copy=copy)
        if copy is False:
            raise InvalidValueError(f"a tensor on {self.device} reaches NumPy only by a copy")
        return np.asarray(self.numpy(), dtype=dtype)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **kwargs: Any) -> Any:
        return nr.ops.numpy_protocols.array_ufunc(ufunc, method, inputs, kwargs)

    def __array_function__(self, function: Any, types: Any, args: Any, kwargs: Any) -> Any:
        return nr.ops.numpy_protocols.array_function(self, function, types, args, kwargs)

    def __dlpack__(
        self,
        /,
        *,
        stream: Any = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> Any:
        return nr.ops.exchange.to_dlpack(self, stream, max_version, dl_device, copy)

    def __dlpack_device__(self) -> tuple[int, int]:
        return nr.ops.exchange.dlpack_device(self)

    @property
    def __cuda_array_interface__(self) -> dict[str, Any]:
        return nr.ops.exchange.cuda_array_interface(self)

    def __array_namespace__(self, /, *, api_version: str | None = None) -> Any:
        if api_version not in (None, *API_VERSIONS):
            raise InvalidValueError(f"api_version {api_version!r} is not one of {API_VERSIONS}")
        return nr

    def __repr__(self) -> str:
        return nr.ops.printing.represent(self)

    def __format__(self, specification: str) -> str:
        return (
            format(self.item(), specification)
            if self.ndim == 0
            else format(str(self), specification)
        )


def make_tensor(spec: Spec, storage: Any, offset: int, data: Any) -> Tensor:
    tensor = object.__new__(Tensor)
    tensor._spec, tensor._storage, tensor._offset, tensor._data = spec, storage, offset, data
    return tensor
