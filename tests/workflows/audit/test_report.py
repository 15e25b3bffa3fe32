"""The report, as a browser shows it."""

import csv
import shutil

import pytest
from selenium.webdriver.common.by import By

from mmdvln.cli import main
from mmdvln.labels import read_pts, write_pts
from tests.browser import chromium

SET = "=<i>set&amp;"
NAME = '"><img src=x onerror="document.title=\'run\'"> 顔'


@pytest.fixture
def browser(tmp_path):
    with chromium(tmp_path) as driver:
        yield driver


def test_the_page_stands_alone_and_names_stay_text(own_faces, tmp_path, browser, monkeypatch):
    monkeypatch.chdir(tmp_path)
    folder = shutil.copytree(own_faces, tmp_path / SET)
    (folder / "face0.jpg").rename(folder / f"{NAME}.jpg")
    write_pts(folder / f"{NAME}.pts", read_pts(folder / "face0.pts").points[::-1])
    (folder / "face0.pts").unlink()
    assert main(["inspect", SET, "--model", "fast", "--csv", "suspects.csv"]) == 0
    shutil.rmtree(folder)

    browser.get((tmp_path / "report.html").as_uri())
    find = browser.find_elements
    assert browser.title == "Labelled faces" and not browser.get_log("browser")
    assert not find(By.CSS_SELECTOR, "script, link, i, [onerror]")
    assert SET in find(By.CSS_SELECTOR, "#sets tr")[1].text
    charts = find(By.CSS_SELECTOR, "#sets svg")
    assert len(charts) == 4 and all(chart.size["width"] > 100 for chart in charts)
    assert SET in find(By.ID, "advice")[0].text
    worst = find(By.TAG_NAME, "figcaption")[0].text
    assert worst.startswith("reversed order") and f"{NAME}.pts" in worst
    assert {image.get_property("naturalWidth") for image in find(By.TAG_NAME, "img")} == {224}
    browser.set_window_size(500, 800)
    assert browser.execute_script("return document.documentElement.scrollWidth <= innerWidth")

    with open("suspects.csv", encoding="utf-8-sig", newline="") as file:
        first = next(csv.DictReader(file))
    assert (first["set"], first["labels"]) == (f"'{SET}", f"./{SET}/{NAME}.pts")
