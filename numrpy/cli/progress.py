"""A progress bar on standard error."""

import shutil
import sys
import time

__all__: list[str] = []

_BAR_WIDTH = 24
_SECONDS_BETWEEN_DRAWS = 0.1


def size_text(nbytes: float) -> str:
    for unit in ("B", "kB", "MB", "GB"):
        if nbytes < 999.5:
            return f"{nbytes:.3g} {unit}"
        nbytes /= 1000
    return f"{nbytes:.3g} TB"


class Progress:
    """Counts bytes. A terminal shows one line, redrawn; a log gets a line for each tenth."""

    def __init__(self, total: int) -> None:
        self._total, self._done = total, 0
        self._is_terminal = sys.stderr.isatty()
        self._start = self._drawn_at = time.monotonic()

    def __enter__(self) -> "Progress":
        self._draw()
        return self

    def __exit__(self, *exception: object) -> None:
        if self._is_terminal:
            self._draw()
            print(file=sys.stderr)

    def _share(self, parts: int) -> int:
        return parts * self._done // self._total if self._total else parts

    def advance(self, nbytes: int) -> None:
        tenths = self._share(10)
        self._done += nbytes
        is_stale = time.monotonic() - self._drawn_at > _SECONDS_BETWEEN_DRAWS
        if self._share(10) > tenths or (self._is_terminal and is_stale):
            self._draw()

    def _draw(self) -> None:
        self._drawn_at = time.monotonic()
        line = (
            f"{self._share(100):3}% [{'#' * self._share(_BAR_WIDTH):-<{_BAR_WIDTH}}] "
            f"{size_text(self._done)} of {size_text(self._total)}"
        )
        if 0 < self._done < self._total:
            left = round((self._drawn_at - self._start) * (self._total / self._done - 1))
            line += f", {left // 60}:{left % 60:02} left"
        if self._is_terminal:
            width = min(shutil.get_terminal_size().columns - 1, 79)
            print(f"\r{line:{width}.{width}}", end="", file=sys.stderr, flush=True)
        else:
            print(line, file=sys.stderr, flush=True)
