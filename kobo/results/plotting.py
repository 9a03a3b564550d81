"""What every plot shares: the axes, labels made from users' names, and saving as PNG.

A plot is a function in the module of the table that it draws. It returns a PNG, or None when there is
nothing to draw.
"""

import io
import unicodedata
from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from matplotlib.axes import Axes

BLUE, RED, GREY = "#2b6cb0", "#c53030", "#718096"
# A plot with a row for each agent shows at most this many.
MOST_AGENTS = 30
_WIDTH_INCHES = 8
_LABEL_CHARACTERS = 32
_MAIN_FONT = "DejaVu Sans"


def new_axes(title: str, height_inches: float) -> "Axes":
    from matplotlib.figure import Figure

    figure = Figure(figsize=(_WIDTH_INCHES, height_inches), dpi=100, layout="constrained")
    figure.suptitle(title, x=0.01, ha="left", fontsize=11)
    axes = figure.add_subplot()
    axes.spines[["top", "right"]].set_visible(False)
    axes.tick_params(labelsize=9)
    axes.set_axisbelow(True)
    return axes


def axes_for_agents(title: str, shown: int, total: int, extra_inches: float = 0) -> "Axes":
    """Axes tall enough for a row for each agent shown. The title says so if some agents are left out."""
    if shown < total:
        title += f"\nThe {shown} of {total:,} agents with the most graded calls"
    return new_axes(title, 1.3 + 0.24 * shown + extra_inches)


def side_by_side(first: "Axes", count: int) -> list["Axes"]:
    """Divide the figure of these axes into panels that share its rows. They become the first."""
    figure = first.get_figure(root=True)
    assert figure is not None
    grid = figure.add_gridspec(1, count)
    first.set_subplotspec(grid[0])
    others = [figure.add_subplot(grid[place], sharey=first) for place in range(1, count)]
    for axes in others:
        axes.spines[["top", "right"]].set_visible(False)
        axes.tick_params(labelsize=9, labelleft=False, left=False)
    return [first, *others]


def name_rows(axes: "Axes", names: list[str]) -> None:
    """Label the rows, the first at the top. A name is drawn as it is written, never as mathematics."""
    labels = [readable(name) for name in names]
    fonts = {font for character in set("".join(labels)) if (font := _font_with(character))}
    families = [_MAIN_FONT, *sorted(fonts - {_MAIN_FONT})]
    axes.set_yticks(range(len(labels)), labels, parse_math=False, fontfamily=families)
    axes.set_ylim(len(labels) - 0.4, -0.6)


def readable(name: str) -> str:
    """A name short enough for an axis, with an escape for any character that no font here can draw."""
    label = "".join(
        character if _font_with(character) else character.encode("unicode_escape").decode()
        for character in name
    )
    half = _LABEL_CHARACTERS // 2
    # Long names of models tend to differ at the end.
    return label if len(label) <= _LABEL_CHARACTERS else f"{label[: half - 1]}…{label[-half:]}"


def as_png(axes: "Axes") -> bytes:
    content = io.BytesIO()
    figure = axes.get_figure(root=True)
    assert figure is not None
    figure.savefig(content, format="png")
    return content.getvalue()


@cache
def _font_with(character: str) -> str | None:
    from matplotlib.font_manager import fontManager

    if unicodedata.category(character).startswith("C"):
        return None
    # The last-resort font has a placeholder box for everything.
    others = {font.name for font in fontManager.ttflist if not font.name.startswith("Last Resort")}
    return next((name for name in (_MAIN_FONT, *sorted(others)) if ord(character) in _glyphs(name)), None)


@cache
def _glyphs(family: str) -> frozenset[int]:
    from matplotlib.font_manager import FontProperties, findfont, get_font

    try:
        font = get_font(findfont(FontProperties(family=[family]), fallback_to_default=False))
    except (ValueError, RuntimeError, OSError):
        return frozenset()
    return frozenset(font.get_charmap()) if font.scalable else frozenset()
