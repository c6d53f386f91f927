"""`matmul_fp8` on CUDA, beside cuBLASLt as PyTorch calls it."""

from collections.abc import Callable, Iterator
from typing import Any

import numrpy as nr
from benchmarks.harness import (
    Row,
    checked_error,
    from_torch,
    medians,
    numrpy_graph,
    suite,
    torch_graph,
)
from benchmarks.layer import WEIGHT_SETS, K, N

SCALE = 0.125


class Problem:
    """`a[..., m, k]` and several weights `[..., n, k]`, or `[..., k, n]` if `row_major`."""

    def __init__(
        self, m: int, k: int, n: int, batch: tuple[int, ...] = (), row_major: bool = False
    ) -> None:
        import torch

        def random(*shape: int) -> Any:
            return torch.randn(*batch, *shape, device="cuda").to(torch.float8_e4m3fn)

        stored = [random(k, n) if row_major else random(n, k) for _ in range(WEIGHT_SETS)]
        self.a, self.scale = random(m, k), torch.tensor(SCALE, device="cuda")
        self.weights = [w if row_major else w.mT for w in stored]
        self.our_a, self.our_scale = from_torch(self.a), from_torch(self.scale)
        self.our_weights = [from_torch(w) if row_major else from_torch(w).mT for w in stored]
        self.exact = self.a.double() @ self.weights[0].double() * SCALE**2
        self.repeats = max(1, min(8, int(2e11 / (m * n * (k + 500) + 200 * n * k))))

    def ours(self, b: nr.Tensor, **options: Any) -> nr.Tensor:
        return nr.matmul_fp8(
            self.our_a, b, scale_a=self.our_scale, scale_b=self.our_scale, **options
        )

    def scaled_mm(self, b: Any, fast_accum: bool = False) -> Any:
        import torch

        return torch._scaled_mm(
            self.a, b, self.scale, self.scale, out_dtype=torch.bfloat16, use_fast_accum=fast_accum
        )

    def our_timer(self, fast_accum: bool = False) -> Callable[[], float]:
        options = {"out_dtype": nr.bfloat16, "fast_accum": fast_accum}
        checked_error(self.ours(self.our_weights[0], **options), self.exact, 4e-3)
        return numrpy_graph(
            [lambda b=b: self.ours(b, **options) for b in self.our_weights] * self.repeats
        )

    def peer_timer(self, peer: Callable[[Any], object]) -> Callable[[], float]:
        return torch_graph([lambda b=b: peer(b) for b in self.weights] * self.repeats)

    def row(
        self,
        work: str,
        peer_name: str,
        peer: Callable[[Any], object],
        target: float | None,
        fast_accum: bool = False,
    ) -> Row:
        single = self.ours(self.our_weights[0], fast_accum=fast_accum)
        error = checked_error(single, self.exact, 3e-3 if fast_accum else 2e-4)
        return Row(
            work,
            peer_name,
            *medians(self.our_timer(fast_accum), self.peer_timer(peer)),
            target,
            error,
        )


@suite("cuda")
def fp8_square() -> Iterator[Row]:
    for side in (4096, 8192):
        p = Problem(side, side, side)
        yield p.row(f"FP8 {side}³", "torch._scaled_mm", p.scaled_mm, 1.0)
        yield p.row(
            f"FP8 {side}³, fast_accum",
            "the same, use_fast_accum",
            lambda b, p=p: p.scaled_mm(b, True),
            None,
            True,
        )
    p = Problem(4096, 4096, 4096, row_major=True)
    yield p.row(
        "FP8 4096³, B row-major",
        "transposing, then the same",
        lambda b: p.scaled_mm(b.T.contiguous().T),
        1.4,
    )


@suite("cuda")
def fp8_layer() -> Iterator[Row]:
    for m in (1, 4, 16, 64, 128, 256, 512):
        p = Problem(m, K, N)
        yield p.row(
            f"FP8 layer, M = {m}", "torch._scaled_mm", p.scaled_mm, 1.08 if m <= 16 else 1.0
        )


@suite("cuda")
def fp8_batch() -> Iterator[Row]:
    import torch

    for row_major in (False, True):
        p = Problem(512, 512, 512, (64,), row_major)
        a, p.weights = p.a.bfloat16(), [w.bfloat16() for w in p.weights]
        work = f"FP8 64 x 512³, B {'row' if row_major else 'column'}-major"
        yield p.row(work, "bf16 torch.bmm", lambda b, a=a: torch.bmm(a, b), 1.3)
