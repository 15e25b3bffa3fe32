"""What dlib's and CVAT's XML share."""

from __future__ import annotations

import re
from collections.abc import Iterable
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from mmdvln.formats.label_files.base import FORMAT_VERSION, check_version
from mmdvln.markups.markup import MAX_POINTS

_VERSION = "mmdvln_format"
_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def parse(text: str) -> Element:
    """The root element. dlib declares Latin-1 and writes UTF-8, so the declaration is not read."""
    if "<!ENTITY" in text:
        raise ValueError("it declares XML entities, which a label file has no use for")
    try:
        root = ElementTree.fromstring(text.lstrip())
    except ElementTree.ParseError as error:
        raise ValueError(f"not well-formed XML, or cut short: {error}") from error
    check_version(root.get(_VERSION))
    return root


def new_root(tag: str) -> Element:
    """A root element that carries our format's version."""
    return Element(tag, {_VERSION: str(FORMAT_VERSION)})


def serialize(root: Element) -> str:
    """The file's text."""
    ElementTree.indent(root)
    text = ElementTree.tostring(root, "unicode")
    if found := _NOT_IN_XML.search(text):
        near = text[max(found.start() - 30, 0) : found.end() + 30]
        raise ValueError(f"XML cannot hold the character {found[0]!r}, in {near!r}")
    return f'<?xml version="1.0" encoding="utf-8"?>\n{text}\n'


def required(element: Element, key: str) -> str:
    """An attribute's value."""
    if key not in element.attrib:
        raise ValueError(f"a <{element.tag}> lacks its {key}")
    return element.attrib[key]


def in_order(names: Iterable[str], others_sorted: bool) -> list[str]:
    """Each point's name once: numbers by value, and other names sorted or as they first come."""
    unique = list(dict.fromkeys(names))
    if len(unique) > MAX_POINTS:
        raise ValueError(f"it names {len(unique)} points; a face has at most {MAX_POINTS}")
    if all(re.fullmatch(r"[0-9]{1,9}", name) for name in unique):
        return sorted(unique, key=int)
    return sorted(unique) if others_sorted else unique
