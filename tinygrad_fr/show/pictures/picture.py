"""A ``graphviz.Digraph`` that renders with ``dot`` or with pygraphviz, whichever is installed."""

import os
import re
import shutil
from pathlib import Path
from typing import Any

import graphviz

from ...atomic import replacing
from ...console import Printable
from ...extras import install_command
from ...text.palette import FONT

_FORMATS = {".svg": "svg", ".png": "png", ".pdf": "pdf", ".dot": "dot", ".gv": "dot"}
_PNG_DPI = 144

_SHIFTED = re.compile(r'y="([-\d.]+)"([^<>]*) baseline-shift="(sub|super)" font-size="([\d.]+)"')


class NoRendererError(ImportError):
    def __init__(self) -> None:
        super().__init__(
            "Making an image needs Graphviz, which is part of tinygrad_fr[render]. Install it "
            f"with: {install_command('render')}, or: pip install pygraphviz. "
            "A path that ends in .dot works without it."
        )


class Picture(graphviz.Digraph):  # type: ignore[misc]
    # What a notebook shows where nothing can render the picture.
    table: str | None = None

    def __init__(self, name: str | None = None, *, format: str = "svg", **options: Any) -> None:
        super().__init__(name, format=format, **options)
        for attributes in (self.graph_attr, self.node_attr, self.edge_attr):
            attributes.setdefault("fontname", FONT)

    def pipe(self, format: str | None = None, *args: Any, **kwargs: Any) -> Any:
        """The image, as bytes, or as text if an ``encoding`` is given."""
        format, encoding = format or self.format, kwargs.pop("encoding", None)
        source = self.copy()
        if format == "png":
            source.graph_attr.setdefault("dpi", str(_PNG_DPI))
        if shutil.which("dot"):
            image = graphviz.Digraph.pipe(source, format, *args, **kwargs)
        else:
            image = _pygraphviz().AGraph(string=source.source).draw(format=format, prog=self.engine)
        if format == "svg":
            image = _SHIFTED.sub(_moved_by_hand, image.decode()).encode()
        return image.decode(encoding) if encoding else image

    def write(self, path: str | os.PathLike[str]) -> None:
        """Write SVG, PNG, PDF or DOT, as the suffix says. With no suffix, ``.svg`` is added."""
        path = Path(path) if Path(path).suffix else Path(path).with_suffix(".svg")
        format = _FORMATS.get(path.suffix.lower())
        if format is None:
            raise ValueError(f"Cannot write {path}: a picture is one of {', '.join(_FORMATS)}.")
        content = self.source.encode() if format == "dot" else self.pipe(format)
        with replacing(path) as file:
            file.write(content)

    def _repr_mimebundle_(self, *args: Any, **kwargs: Any) -> Any:
        try:
            return super()._repr_mimebundle_(*args, **kwargs)
        except NoRendererError as error:
            table = {"text/html": self.table} if self.table else {}
            return {**table, "text/plain": str(error)}

    @property
    def source(self) -> str:
        return Printable(super().source)

    def __str__(self) -> str:
        return str(self.source)


def _pygraphviz() -> Any:
    try:
        import pygraphviz
    except ImportError as error:
        raise NoRendererError from error
    return pygraphviz


def _moved_by_hand(match: re.Match[str]) -> str:
    """Graphviz marks a subscript with ``baseline-shift``, which browsers ignore on a text."""
    y, between, size = float(match[1]), match[2], float(match[4])
    y += size * (0.22 if match[3] == "sub" else -0.36)
    return f'y="{y:.2f}"{between} font-size="{size * 0.78:.2f}"'
