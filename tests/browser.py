"""Headless Chromium, kept from the network."""

import shutil

import pytest
from selenium import webdriver

QUIET = "gpu quic background-networking component-update sync dev-shm-usage".split()  # noqa: SIM905


def chromium(folder, *flags):
    """A driver, for a ``with`` block."""
    if not (shutil.which("chromedriver") and shutil.which("chromium")):
        pytest.skip("needs chromium and chromedriver")
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    always = "headless", "no-sandbox", "no-first-run", f"user-data-dir={folder}/profile"
    for flag in (*always, *(f"disable-{feature}" for feature in QUIET), *flags):
        options.add_argument(f"--{flag}")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    return webdriver.Chrome(options, webdriver.ChromeService(shutil.which("chromedriver")))
