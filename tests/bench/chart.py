"""Draws ratios as a bar chart in SVG, in colours that show on light and on dark pages."""

from html import escape

WIDTH, LEFT, RIGHT, TOP, ROW = 640, 100, 56, 34, 30
INK, BAR = "#768390", "#3b82d6"


def label(x: float, y: float, words: str, style: str = "") -> str:
    return f'<text x="{x:.1f}" y="{y}" {style}>{escape(words)}</text>'


def draw(ratios: dict[str, float], cores: int) -> str:
    title = f"Times as fast as the faster of DuckDB and Polars, on {cores} cores"
    unit = (WIDTH - LEFT - RIGHT) / max(1, *ratios.values())
    bottom = TOP + ROW * len(ratios)
    parts = [f"<title>{title}</title>", label(LEFT, 18, title)]
    for row, (name, ratio) in enumerate(ratios.items()):
        y = TOP + ROW * row
        parts += [
            label(LEFT - 10, y + 16, name, 'text-anchor="end"'),
            f'<rect x="{LEFT}" y="{y}" width="{ratio * unit:.1f}" height="22" rx="2" fill="{BAR}"/>',
            label(LEFT + ratio * unit + 8, y + 16, f"{ratio:.1f}×", 'font-weight="bold"'),
        ]
    parts += [
        f'<path d="M{LEFT + unit:.1f} {TOP - 4}V{bottom}" stroke="{INK}" stroke-dasharray="3 3"/>',
        label(LEFT + unit, bottom + 15, "faster peer", 'text-anchor="middle" font-size="12"'),
    ]
    return "\n".join([
        f'<svg xmlns="http://www.w3.org/2000/svg" role="img" width="{WIDTH}" height="{bottom + 22}"'
        f' viewBox="0 0 {WIDTH} {bottom + 22}" font-family="sans-serif" font-size="14" fill="{INK}">',
        *parts, "</svg>\n"])
