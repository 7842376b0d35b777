"""A smoke test in Firefox."""

import shutil

import pytest

from support.browsing import TOUR
from support.firefox import running

pytestmark = pytest.mark.slow
ENTER = "\ue007"  # in WebDriver's code


@pytest.fixture(scope="module")
def firefox(tmp_path_factory):
    program = shutil.which("firefox-esr") or shutil.which("firefox")
    if program is None:
        pytest.skip("this test needs firefox on PATH")
    with running(program, tmp_path_factory.mktemp("profile")) as session:
        yield session


def test_search_back_and_every_kind_of_page(firefox, report):
    firefox.send("Navigate", url=report.path.as_uri())
    firefox.send("ElementSendKeys", id=firefox.find("//input[not(@disabled)]"), text=f"ikzf1{ENTER}")
    firefox.find("//h1[.='Ikzf1']")
    firefox.send("Back")
    firefox.find("//h1[.='RNA and ATAC in 360 cells']")
    found = firefox.evaluate(TOUR)
    assert found["problems"] == []
    assert set(found["pages"]) >= {"#group", "#gene", "#region", "#tf", "#edge", "#program", "#factor"}


def test_inside_a_notebooks_frame(firefox, report, tmp_path):
    notebook = tmp_path / "notebook.html"
    notebook.write_text(f'<!DOCTYPE html><meta charset="utf-8">{report._repr_html_()}', encoding="utf-8")
    firefox.send("Navigate", url=notebook.as_uri())
    firefox.send("SwitchToFrame", id=0)
    firefox.send("ElementClick", id=firefox.find("//a[.='20h']"))
    firefox.find("//h1[.='20h']")
    firefox.evaluate("() => history.back()")
    firefox.find("//h1[.='RNA and ATAC in 360 cells']")
