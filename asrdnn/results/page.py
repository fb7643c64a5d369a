"""A page of headings, tables and figures. The template escapes all text, and loads nothing."""

import base64
import io
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import jinja2
import matplotlib
from matplotlib.figure import Figure

_STYLE: Any = {
    "text.parse_math": False,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "font.size": 9,
}


class Page:
    def __init__(self, title: str) -> None:
        self._title = title
        self._blocks: list[dict[str, Any]] = []

    def _add(self, kind: str, text: str, content: object = None) -> None:
        self._blocks.append({"kind": kind, "text": text, "content": content})

    def heading(self, text: str) -> None:
        self._add("heading", text)

    def paragraph(self, text: str) -> None:
        self._add("paragraph", text)

    def table(self, title: str, rows: Sequence[Mapping[str, object]]) -> None:
        if rows:
            self._add("table", title, rows)

    def aligned(self, title: str, pairs: Sequence[tuple[str, str]]) -> None:
        self._add("aligned", title, pairs)

    @contextmanager
    def figure(self, title: str, width: float, height: float) -> Iterator[Figure]:
        picture = io.BytesIO()
        with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
            # A letter that the font lacks is still in the tables.
            warnings.filterwarnings("ignore", "Glyph")
            figure = Figure(figsize=(width, height), layout="constrained")
            yield figure
            figure.savefig(picture, format="png", dpi=100)
        self._add("figure", title, base64.b64encode(picture.getvalue()).decode())

    def html(self) -> str:
        templates = jinja2.Environment(
            loader=jinja2.PackageLoader("asrdnn.results"), autoescape=True, trim_blocks=True
        )
        return templates.get_template("page.html").render(title=self._title, blocks=self._blocks)
