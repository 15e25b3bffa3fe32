"""docs/reference.md is complete, and says what the docstrings say."""

import re
from pathlib import Path

import pytest

pytest.importorskip("mmpose")

from tools import write_reference

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="module")
def page():
    return write_reference.render()


def test_the_page_is_up_to_date(page):
    written = write_reference.PAGE.read_text(encoding="utf-8")
    assert written == page, "run python tools/write_reference.py"


def test_every_name_and_argument_is_described(page):
    assert write_reference.undocumented(page) == []


def test_every_name_that_the_source_registers_has_a_heading(page):
    files = set(ROOT.glob("mmdvln/**/*.py")) - set(ROOT.glob("mmdvln/deploy/**/*.py"))
    source = "".join(file.read_text(encoding="utf-8") for file in files)
    names = set(re.findall(r"\.register_module\(.*\)\n(?:class|def) (\w+)", source))
    assert {"FlipArbiter", "collate_faces"} <= names
    assert names <= set(re.findall(r"^#+ (\w+)$", page, re.M))


def test_the_heads_parts_are_listed_as_its_own_keys(page):
    entry = page.partition("### MultiMarkupRegressionHead\n")[2].partition("\n#")[0]
    assert "- `score_weight=0.01`: " in entry
    assert "**parts" not in entry and "`regressors`" not in entry


class Blur:
    """Blur a crop.

    Args:
        sigma: In ``px``, over
            two lines.
    """

    def __init__(self, sigma=1.5, prob=0.5, init_cfg=None):
        pass


class Bare(Blur):
    pass


def entry(thing):
    return "\n".join(write_reference.config_entry(thing.__name__, thing, 3))


def test_a_key_has_its_default_and_one_without_a_description_is_reported():
    assert entry(Blur).splitlines() == [
        "### Blur",
        "Blur a crop.",
        "- `sigma=1.5`: In `px`, over two lines.",
        "- `prob=0.5`: **No description.**",
    ]
    assert write_reference.undocumented(entry(Blur)) == ["Blur - `prob=0.5`: **No description.**"]


def test_a_base_classs_docstring_does_not_describe_its_subclass():
    assert write_reference.undocumented(entry(Bare))[0] == "Bare **No description.**"


def test_a_described_key_that_kwargs_passes_on_is_listed(page):
    assert "- `train_cfg=None`: " in page.partition("#### DANet\n")[2].partition("\n#")[0]
