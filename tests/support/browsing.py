"""What a reader does with a report, for Playwright's pages and frames."""

import re
from xml.etree import ElementTree

import pandas as pd


def card(page, title):
    return page.get_by_role("region", name=title, exact=True)


def heading(page):
    return page.locator("h1").text_content()


def lead(page):
    return page.locator(".lead").inner_text()


def follow(scope, name):
    scope.get_by_role("link", name=name, exact=True).first.click()


def menu(page, label):
    return page.get_by_role("combobox", name=label, exact=True).first


def choose(page, label, option):
    menu(page, label).select_option(label=option)


def search(page, text):
    page.get_by_label("Search").fill(text)
    return page.locator("#matches").get_by_role("option")


def saved(scope, kind):
    with scope.page.expect_download() as download:
        scope.get_by_role("button", name=f"Save {kind}").click()
    return download.value.path()


def saved_table(scope):
    return pd.read_csv(saved(scope, "CSV"), encoding="utf-8-sig")


def saved_text(scope):
    """Return the text in a saved picture."""
    return " ".join(text.text for text in ElementTree.parse(saved(scope, "SVG")).findall(".//{*}text"))


def picture_of(page, mod):
    return page.get_by_role("application", name=re.compile(f"^Map of {mod}:"))


def hover(page, mod, x=300, y=150):
    """Return the unit at a place on a map, and the lines of its tooltip."""
    picture_of(page, mod).hover(position={"x": x, "y": y})
    lines = page.get_by_role("tooltip").locator("div").all_inner_texts()
    return int(re.match(r"Unit (\d+)", lines[0])[1]), lines


# Clicks from within the page are much quicker than Playwright's.
TOUR = """() => {
  const all = (selector) => [...document.querySelectorAll(selector)];
  const kindOf = (address) => (address.startsWith("#tables/") ? address : address.split("/")[0]);
  const waiting = new Map(all("nav a").map((link) => [link.getAttribute("href"), link]));
  const problems = [];
  window.addEventListener("error", (event) => problems.push([location.hash, event.message]));
  const check = () => {
    const main = document.querySelector("main");
    if (/undefined|NaN|\\[object|has no such/.test(main.textContent)) problems.push([location.hash, main.textContent]);
    if (main.querySelector("[d*=NaN], [x=NaN], [y=NaN], img, i")) problems.push([location.hash, "bad element"]);
    if (document.documentElement.scrollWidth > innerWidth) problems.push([location.hash, "wider than the window"]);
  };
  for (const link of waiting.values()) {
    document.body.append(link.cloneNode());
    document.body.lastChild.dispatchEvent(new MouseEvent("click", { bubbles: true, cancelable: true }));
    document.body.lastChild.remove();
    check();
    for (const other of all("main a")) {
      const kind = kindOf(other.getAttribute("href"));
      if (!waiting.has(kind)) waiting.set(kind, other);
    }
    const menu = document.querySelector("main select");
    for (const index of [...(menu?.options ?? [])].keys()) {
      menu.selectedIndex = index;
      menu.dispatchEvent(new Event("change"));
      check();
    }
  }
  return { pages: [...waiting.keys()], problems };
}"""


def tour(page):
    """Open a page of each kind that links lead to, with each option of its first menu, and return the kinds."""
    page.locator("h1").wait_for()
    found = page.evaluate(TOUR)
    assert found["problems"] == []
    return {address.removeprefix("#") for address in found["pages"]}
