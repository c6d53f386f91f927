"""Draws the headline rows of `docs/performance.md`, so that chart and tables cannot disagree."""

import re
from pathlib import Path
from typing import NamedTuple

PAGE = Path(__file__).parents[1] / "docs" / "performance.md"
HEADLINES = re.compile(
    r"FP8 (\d+³|layer, M = (1|16|128|512)|64 x .*)|Blockwise FP8 \d+³"
    r"|(NF4|MXFP4) layer, M = (1|16|512)|CUDA (add, x \+ y|sum\(0\)).*|One small op, cuda"
    r"|WebGPU float32 matmul.*|NF4 layer on WebGPU, M = (1|512)|A token .* NF4.*|MLP step.*"
)


class Bar(NamedTuple):
    label: str
    ratio: float
    target: float | None


def bars(page: str) -> list[Bar]:
    rows = ([cell.strip(" *") for cell in line.split("|")[1:-1]] for line in page.splitlines())
    return [
        Bar(f"{work} · {peer}", float(ratio), float(target) if target else None)
        for work, _, peer, _, ratio, target, _ in (cells for cells in rows if len(cells) == 7)
        if HEADLINES.fullmatch(work)
    ]


def main() -> None:
    import matplotlib
    from matplotlib.figure import Figure

    shown = bars(PAGE.read_text("utf-8"))[::-1]
    labels, ratios, _ = zip(*shown, strict=True)
    figure = Figure(figsize=(10, 1 + len(shown) / 4), layout="constrained")
    axes = figure.subplots()
    colors = ["#2b7bba" if ratio >= 1 else "#e08a3c" for ratio in ratios]
    axes.barh(labels, [ratio - 1 for ratio in ratios], left=1, color=colors)
    for row, ratio in enumerate(ratios):
        axes.text(1.06 * max(ratio, 1), row, f"{ratio:.2f}", fontsize=8, va="center")
    targets = [(bar.target, row) for row, bar in enumerate(shown) if bar.target]
    axes.scatter(*zip(*targets, strict=True), marker="|", color="black", label="target", zorder=2)
    ticks = [0.1, 0.25, 0.5, 1, 2, 4]
    axes.set(xscale="log", xlim=(0.06, 8), xlabel="The peer's time over ours, on an H100")
    axes.set_xticks(ticks, map(str, ticks))
    axes.minorticks_off()
    axes.margins(y=0.01)
    axes.tick_params(labelsize=8)
    axes.legend(loc="upper left")
    # Text stays text, and the same page gives the same file.
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "numrpy"}):
        figure.savefig(PAGE.with_suffix(".svg"), metadata={"Date": None, "Creator": None})


if __name__ == "__main__":
    main()
