"""The plot of cost against store size, from the figures of the `core` topic."""

import math

_SERIES = {
    "fallback read": "#b45309",
    "service start": "#6b7280",
    "ctx orient, whole process": "#7c3aed",
    "compile p50": "#0369a1",
    "search p50": "#15803d",
    "write": "#be123c",
}
_LEFT, _RIGHT, _TOP, _BOTTOM = 60, 460, 30, 300
_DECADES = range(-2, 4)


def svg(figures: dict[str, float], sizes: list[int]) -> str:
    def x(size: int) -> float:
        return _LEFT + (_RIGHT - _LEFT) * math.log(size / sizes[0]) / math.log(sizes[-1] / sizes[0])

    def y(cost: float) -> float:
        return _BOTTOM - (_BOTTOM - _TOP) * (math.log10(cost) - _DECADES[0]) / (len(_DECADES) - 1)

    def label(at: tuple[float, float], text: str, anchor: str, colour: str = "#374151") -> str:
        return f'<text x="{at[0]:.0f}" y="{at[1]:.0f}" text-anchor="{anchor}" fill="{colour}">{text}</text>'

    parts = [
        '<rect width="640" height="350" fill="white"/>',
        label((260, 340), "Memories in the store", "middle"),
    ]
    for cost in (10**decade for decade in _DECADES):
        parts.append(f'<path d="M{_LEFT} {y(cost):.0f}H{_RIGHT}" stroke="#e5e7eb"/>')
        parts.append(label((_LEFT - 8, y(cost) + 4), f"{cost:g} B", "end"))
    parts += [label((x(size), _BOTTOM + 20), f"{size:,}", "middle") for size in sizes]
    free = 0.0
    for name in sorted(_SERIES, key=lambda name: -figures[f"{name}, {sizes[-1]:,}"]):
        points = [(x(size), y(figures[f"{name}, {size:,}"])) for size in sizes]
        line = " ".join(f"{across:.0f},{down:.0f}" for across, down in points)
        parts.append(f'<polyline points="{line}" fill="none" stroke="{_SERIES[name]}" stroke-width="2"/>')
        free = max(points[-1][1] + 4, free + 14)
        parts.append(label((_RIGHT + 8, free), name, "start", _SERIES[name]))
    head = '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 640 350" style="font: 12px sans-serif">'
    return "\n".join([head, *parts, "</svg>\n"])
