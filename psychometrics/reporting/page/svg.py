"""Matplotlib's SVG as an element of the page, at under half of the file's size."""

import re
from copy import deepcopy
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from markupsafe import Markup

from psychometrics.printing.layout import printable
from psychometrics.reporting.document import Figure

_LINK = "{http://www.w3.org/1999/xlink}href"
_LENGTHS = ("d", "x", "y", "width", "height", "transform")
_MOVED_BY_SCRIPT = ("lines", "dots", "reference_lines", "reference_dots", "legend_1")


class Repeats:
    """A few dozen styles, and the situations' texts, recur through all figures."""

    def __init__(self) -> None:
        self._classes: dict[str, str] = {}
        self._headings: dict[str, str] = {}

    def class_of(self, style: str) -> str:
        return self._classes.setdefault(style, f"s{len(self._classes)}")

    def title(self, text: str) -> Element:
        """Its first line is written once. The page's script copies it into the later titles."""
        heading, *rest = map(printable, text.split("\n"))
        is_new = heading not in self._headings
        name = self._headings.setdefault(heading, f"t{len(self._headings)}")
        title = Element("title", {"id" if is_new else "data-of": name})
        title.text = "\n".join([heading * is_new, *rest])
        return title

    def sheet(self) -> str:
        return "".join(f".{name}{{{style}}}" for style, name in self._classes.items())


def as_element(figure: Figure, svg: bytes, repeats: Repeats) -> Markup:
    root = _parsed(figure, svg)
    if figure.hover:
        markers = root.findall(".//g[@id='points']//use")
        for marker, text in zip(markers, figure.hover, strict=True):
            marker.append(repeats.title(text))
        for marker, link in zip(markers, figure.links, strict=False):
            if link:
                _make_a_link(marker, link)
    for element in root.iter():
        if style := element.attrib.pop("style", None):
            element.set("class", repeats.class_of(style))
    return _markup(root, ())


def _make_a_link(marker: Element, link: str) -> None:
    """Hundreds of them would bar the way of a keyboard, which has the page of replies."""
    inner = deepcopy(marker)
    marker.clear()
    marker.tag, marker.attrib = "a", {"href": link, "tabindex": "-1"}
    marker.append(inner)


def as_frame(figure: Figure, svg: bytes) -> Markup:
    """It keeps its own styles, so that a copy of it is a whole SVG file."""
    return _markup(_parsed(figure, svg), _MOVED_BY_SCRIPT)


def _parsed(figure: Figure, svg: bytes) -> Element:
    root = ElementTree.fromstring(svg)
    for element in root.iter():
        element.tag = element.tag.rpartition("}")[2]
        if link := element.attrib.pop(_LINK, None):
            element.set("href", link)
        if element.get("transform", "").startswith("rotate(-0 "):
            del element.attrib["transform"]
        for name in element.attrib.keys() & _LENGTHS:
            short = re.sub(r"(\d\d\.\d|\.\d\d)\d+", r"\1", element.attrib[name])
            element.set(name, " ".join(short.split()))
        element.text, element.tail = element.text if element.tag == "text" else None, None
    root.attrib = {"viewBox": root.attrib["viewBox"], "role": "img", "aria-label": figure.title}
    return root


def _markup(root: Element, named: tuple[str, ...]) -> Markup:
    _unwrap(root, named)
    return Markup(ElementTree.tostring(root, encoding="unicode").replace(" />", "/>"))


def _unwrap(parent: Element, named: tuple[str, ...]) -> None:
    """Matplotlib's style sheet and its groups' ids would reach across the whole page."""
    kept: list[Element] = []
    for child in parent:
        _unwrap(child, named)
        if child.tag == "g" and (name := child.attrib.pop("id", None)) in named:
            child.set("data-part", name)
        if child.tag not in ("style", "metadata"):
            kept += child if child.tag == "g" and not child.attrib else [child]
    parent[:] = kept
