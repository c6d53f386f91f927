"""A base for objects that hold a device's queues or addresses, which a copy would share."""

from typing import NoReturn

from numrpy.errors import InvalidTypeError

__all__: list[str] = []


class Uncopyable:
    def __reduce__(self) -> NoReturn:
        name = type(self).__name__
        raise InvalidTypeError(f"{name}: it cannot be copied or pickled; make another")
