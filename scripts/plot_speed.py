"""Draw docs/speed.svg from the lines that tests/benchmarks/live.py prints, given on stdin."""

import json
import sys
from pathlib import Path

import matplotlib
from matplotlib.figure import Figure

matplotlib.rcParams["svg.fonttype"] = "none"
rows = sorted(map(json.loads, sys.stdin), key=lambda row: row["streams"])
figure = Figure(figsize=(6, 3.4), layout="constrained")
axes = figure.add_subplot(xscale="log", yscale="log", xlabel="streams", ylabel="CPU ms per stream-second")
for name, marker in zip(sorted({row["pipeline"] for row in rows}), "os^vD", strict=False):
    own = [(row["streams"], row["cpu_ms"]) for row in rows if row["pipeline"] == name]
    axes.plot(*zip(*own, strict=True), marker=marker, label=name)
axes.legend()
figure.savefig(Path(__file__).parents[1] / "docs" / "speed.svg", metadata={"Date": None, "Creator": None})
