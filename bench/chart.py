"""Draws docs/speed.svg from the first table of docs/performance.md: python -m bench.chart"""

import math
import re
from pathlib import Path
from xml.sax.saxutils import escape

DOCS = Path(__file__).parent.parent / "docs"
ROW = re.compile(r"^\| `[\w-]+` \| ([^|]+) \|.*\| ([\d.]+) \| [\d.]+ \|$", re.MULTILINE)
WIDTH, ROW_HEIGHT, PARITY_X, PIXELS_PER_DOUBLING = 760, 22, 330, 82
INK, FASTER, SLOWER = "#768390", "#2f81f7", "#d29922"


def x_of(ratio: float) -> int:
    return round(PARITY_X + math.log2(ratio) * PIXELS_PER_DOUBLING)


def text(x: int, y: int, anchor: str, content: str) -> str:
    return f'<text x="{x}" y="{y}" text-anchor="{anchor}">{escape(content)}</text>'


def draw(rows: list[tuple[str, float]]) -> str:
    height = (len(rows) + 2) * ROW_HEIGHT
    shapes = [text(PARITY_X - 30, 16, "end", "Times better than n8n (log scale)")]
    for tick in (1, 2, 4, 8, 16):
        shapes.append(f'<path d="M{x_of(tick)} 24V{height}" stroke="{INK}" opacity=".3"/>')
        shapes.append(text(x_of(tick), 16, "middle", f"{tick}x"))
    for number, (label, ratio) in enumerate(rows, 2):
        y, colour = number * ROW_HEIGHT, FASTER if ratio >= 1 else SLOWER
        bar = f"M{PARITY_X} {y - 4}H{x_of(ratio)}"
        shapes.append(text(PARITY_X - 30, y, "end", label))
        shapes.append(f'<path d="{bar}" stroke="{colour}" stroke-width="14"/>')
        shapes.append(text(x_of(max(ratio, 1)) + 6, y, "start", f"{ratio:g}"))
    frame = f'viewBox="0 0 {WIDTH} {height}" font-family="sans-serif" font-size="13" fill="{INK}"'
    return "\n".join([f'<svg xmlns="http://www.w3.org/2000/svg" {frame}>', *shapes, "</svg>\n"])


if __name__ == "__main__":
    section = (DOCS / "performance.md").read_text().split("\n## ")[1]
    found = [(label, float(ratio)) for label, ratio in ROW.findall(section)]
    (DOCS / "speed.svg").write_text(draw(sorted(found, key=lambda row: -row[1])))
