"""What dlib's and CVAT's XML share."""

from __future__ import annotations

import re
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from mmdvln.files.reading import check_version
from mmdvln.labels.face import FORMAT_VERSION

_VERSION = "mmdvln_format"
_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def root_tag(start: str) -> str:
    """The name of the first element in the start of a file."""
    found = re.search(r"<(\w+)[\s>/]", re.sub(r"<!--.*?(-->|\Z)", "", start[:65536], flags=re.S))
    return found[1] if found else ""


def has_version(start: str, version: int) -> bool:
    """Whether the start of a file says that we wrote it in this version of its format."""
    return bool(re.search(rf"{_VERSION}\s*=\s*[\"']{version}[\"']", start[:65536]))


def parse(text: str, version: int = FORMAT_VERSION) -> Element:
    """The root element. dlib declares Latin-1 and writes UTF-8, so the declaration is not read."""
    if "<!ENTITY" in text:
        raise ValueError("it declares XML entities, which a label file has no use for")
    try:
        root = ElementTree.fromstring(text.lstrip())
    except ElementTree.ParseError as error:
        raise ValueError(f"not well-formed XML, or cut short: {error}") from error
    check_version(root.get(_VERSION, 0), version)
    return root


def opening(tag: str, version: int, **attributes: str) -> str:
    """A file's start, up to its root's opening tag, which carries our format's version."""
    root = serialize(Element(tag, {_VERSION: str(version), **attributes}))
    return f'<?xml version="1.0" encoding="utf-8"?>\n{root.strip().removesuffix(" />")}>\n'


def serialize(element: Element, level: int = 1) -> str:
    """An element's lines."""
    ElementTree.indent(element, level=level)
    text = ElementTree.tostring(element, "unicode")
    if found := _NOT_IN_XML.search(text):
        near = text[max(found.start() - 30, 0) : found.end() + 30]
        raise ValueError(f"XML cannot hold the character {found[0]!r}, in {near!r}")
    return f"{'  ' * level}{text}\n"


def is_ours(root: Element) -> bool:
    """Whether we wrote the file."""
    return _VERSION in root.attrib


def required(element: Element, key: str) -> str:
    """An attribute's value."""
    if key not in element.attrib:
        raise ValueError(f"a <{element.tag}> lacks its {key}")
    return element.attrib[key]
