"""Plots as inline SVG. A series takes its colour from the CSS class that is its name. Axes include zero."""

import math
from collections.abc import Callable, Mapping, Sequence
from xml.etree.ElementTree import Element

import numpy as np

from deckg_server.evaluation.metrics import Estimate
from deckg_server.report.markup import tag

WIDTH = 440
ROW = 27
TICKS = 5


def bars(
    title: str, values: Mapping[str, Estimate], label: Callable[[float], str] = "{:g}".format
) -> Element:
    """One bar for each series, with its interval where it has one."""
    left, bottom = 128, ROW * len(values) + 4
    ticks, x = _axis(list(values.values()), left, WIDTH - 28)
    marks = []
    for tick in ticks:
        marks.append(tag("line", x1=x(tick), x2=x(tick), y1=0, y2=bottom, class_="grid"))
        marks.append(tag("text", label(tick), x=x(tick), y=bottom + 14, text_anchor="middle"))
    for row, (name, value) in enumerate(values.items()):
        y = ROW * row + 15
        bar = tag(
            "rect",
            tag("title", label(value.mean)),
            x=left,
            y=y - 8,
            width=x(value.mean) - left,
            height=16,
            rx=2,
        )
        marks.append(tag("text", name, x=left - 8, y=y + 4, text_anchor="end", class_="name"))
        marks.append(tag("g", bar, class_=name))
        if value.low < value.high:
            low, high = x(value.low), x(value.high)
            marks.append(tag("path", d=f"M{low:.1f} {y - 4}v8m0 -4H{high:.1f}m0 -4v8", class_="whisker"))
    return _figure(title, bottom + 20, marks)


def lines(
    title: str,
    across: str,
    stops: Sequence[str],
    series: Mapping[str, Sequence[Estimate]],
    *,
    signed: bool = False,
) -> Element:
    """One line for each series over evenly spaced `stops`, with an interval at each. Gains are `signed`."""
    left, bottom = 44, 200
    ticks, y = _axis([value for values in series.values() for value in values], bottom, 10, signed)
    step = (WIDTH - left) / len(stops)
    marks = [tag("text", across, x=(WIDTH + left) / 2, y=bottom + 36, text_anchor="middle", class_="name")]
    for tick in ticks:
        marks.append(
            tag("line", x1=left, x2=WIDTH, y1=y(tick), y2=y(tick), class_="grid" if tick else "whisker")
        )
        marks.append(tag("text", f"{tick:g}", x=left - 6, y=y(tick) + 4, text_anchor="end"))
    for i, stop in enumerate(stops):
        marks.append(tag("text", stop, x=left + step * (i + 0.5), y=bottom + 16, text_anchor="middle"))
    for number, (name, values) in enumerate(series.items()):
        first = left + step / 2 + 6 * (number - (len(series) - 1) / 2)  # side by side, so intervals show
        at = [(first + step * i, value) for i, value in enumerate(values)]
        line = tag("polyline", points=" ".join(f"{x:.1f},{y(value.mean):.1f}" for x, value in at))
        spans = (tag("line", x1=x, x2=x, y1=y(value.low), y2=y(value.high)) for x, value in at)
        dots = (
            tag("circle", tag("title", f"{name}: {value.mean:.3f}"), cx=x, cy=y(value.mean), r=3.5)
            for x, value in at
        )
        marks.append(tag("g", line, *spans, *dots, class_=name))
    figure = _figure(title, bottom + 42, marks)
    figure.append(tag("p", *map(key, series), class_="legend"))
    return figure


def key(name: str) -> Element:
    """A series' name beside its colour."""
    return tag("span", tag("i", class_=name), name, class_="key")


def _figure(title: str, height: int, marks: list[Element]) -> Element:
    plot = tag("svg", *marks, viewBox=f"0 0 {WIDTH} {height}", role="img", aria_label=title)
    return tag("figure", tag("figcaption", title), plot)


def _axis(
    values: Sequence[Estimate], start: float, end: float, signed: bool = False
) -> tuple[list[float], Callable[[float], float]]:
    """Round ticks that reach past every finite interval, and the pixel of any value, kept on the axis."""
    ends = [0.0, *filter(math.isfinite, (x for value in values for x in (value.low, value.mean, value.high)))]
    least = min(ends) if signed else 0
    span = max(ends) - least or 1
    power = 10.0 ** math.floor(math.log10(span / TICKS))
    step = next(n * power for n in (1, 2, 5, 10, 20) if n * power * TICKS >= span)
    ticks = [i * step for i in range(math.floor(least / step), math.ceil((least + span) / step) + 1)]
    return ticks, lambda value: float(np.interp(value, (ticks[0], ticks[-1]), (start, end)))
