"""Headless Chromium, where it is installed."""

import pytest

from benchmarks import browser


def chromium(folder, *flags):
    """A driver, for a ``with`` block."""
    try:
        return browser.chromium(folder, *flags)
    except FileNotFoundError as error:
        pytest.skip(str(error))
