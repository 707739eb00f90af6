"""The website, as files and in a real browser."""

import html
import re
import shutil
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest

from hw_utils.cli import main
from hw_utils.course.lessons import NOTEBOOKS, exercises, lessons
from hw_utils.course.questions import questions

PAGES = ["index", "terms", *(lesson.name for lesson in lessons())]
CHROMIUM = shutil.which("chromium") or shutil.which("google-chrome")
OFFLINE = [
    "--disable-gpu",
    "--disable-quic",
    "--disable-background-networking",
    "--disable-component-update",
]


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    out = tmp_path_factory.mktemp("site")
    assert main(["site", "--out", str(out)]) == 0
    return out


def all_text(folder):
    files = [p for p in Path(folder).rglob("*") if p.is_file() and "_static" not in p.parts]
    texts = [(path, path.read_text("utf-8", "replace")) for path in files]
    return "".join(
        html.unescape(re.sub(r"<[^>]*>", "", t)) if p.suffix == ".html" else t for p, t in texts
    )


def test_an_instructors_build_holds_no_answer_even_over_a_full_one(site, cs294):
    secrets = [
        "ahead = reward + gamma * ahead",
        "stateless_categorical(logits, 1",
        "rescue the run",
        '"rescu"',
    ]
    assert all(secret in all_text(site) for secret in secrets)
    shutil.copytree(site, "out")
    Path("out/CNAME").write_text("mine")
    assert cs294("site --out out --no-answers").code == 0
    assert not [secret for secret in secrets if secret in all_text("out")]
    assert "Show the answer" not in all_text("out")
    assert Path("out/CNAME").read_text() == "mine"


def test_another_folder_is_not_overwritten(cs294):
    Path("index.html").write_text("mine")
    assert "neither empty nor an earlier website" in cs294("site --out .").err


def test_each_page_offers_its_student_notebook_and_folds_each_answer(site):
    for lesson in lessons():
        name, text = f"{lesson.name}.ipynb", (site / f"{lesson.name}.html").read_text("utf-8")
        assert f'href="notebooks/{name}"' in text
        assert (site / "notebooks" / name).read_bytes() == (NOTEBOOKS / name).read_bytes()
    folded = sum(
        (site / f"{p}.html").read_text("utf-8").count('<details class="answer">') for p in PAGES
    )
    assert folded == len(exercises()) + len(questions())


@pytest.fixture(scope="module")
def browser(site):
    """Chromium, and the address at which the site is served to it."""
    if not CHROMIUM:
        pytest.skip("Chromium is not installed, so the website is not tried in a browser")
    playwright = pytest.importorskip("playwright.sync_api")
    server = ThreadingHTTPServer(
        ("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=site)
    )
    threading.Thread(target=server.serve_forever, daemon=True).start()
    with server, playwright.sync_playwright() as driver:
        yield (
            driver.chromium.launch(executable_path=CHROMIUM, args=OFFLINE),
            f"http://127.0.0.1:{server.server_port}/",
        )
        server.shutdown()


def visit(browser, path, **options):
    """The page, and a list that collects its faults."""
    chromium, home = browser
    tab, faults = chromium.new_page(**options), []
    tab.on("console", lambda message: message.type == "error" and faults.append(message.text))
    tab.on("pageerror", lambda error: faults.append(str(error)))
    tab.route(
        lambda url: not url.startswith(home),
        lambda route: (faults.append(route.request.url), route.abort()),
    )
    tab.goto(home + path, wait_until="networkidle")
    return tab, faults


@pytest.mark.parametrize("name", PAGES)
def test_a_page_is_whole_and_fits_a_phone(browser, site, name):
    tab, faults = visit(browser, f"{name}.html", viewport={"width": 375, "height": 700})
    tab.evaluate("window.MathJax?.startup?.promise")
    assert not tab.locator("details.answer[open]").count()
    tab.evaluate("document.querySelectorAll('details.answer').forEach(d => d.open = true)")
    assert tab.evaluate("document.documentElement.scrollWidth") <= 375
    assert tab.locator("mjx-container").count() == tab.locator(".math").count()
    assert not tab.locator("mjx-merror").count()
    assert not re.findall(r"\$|\\[a-z(\[]+", tab.inner_text("article"))
    for alt, width in tab.evaluate("[...document.images].map(i => [i.alt, i.naturalWidth])"):
        assert width and " " in alt
    for link in tab.evaluate("[...document.links].map(a => a.href)"):
        address = urlsplit(link)
        if link.startswith(browser[1]):
            target = (site / unquote(address.path[1:])).read_text("utf-8")
            assert not address.fragment or f'id="{address.fragment}"' in target, link
    assert not faults
    tab.close()


def test_search_and_the_dark_theme_work(browser):
    tab, faults = visit(browser, "search.html?q=Gumbel", color_scheme="dark")
    tab.wait_for_selector("#search-results a[href*='04_categorical']")
    assert tab.get_attribute("html", "data-theme") == "dark"
    assert not faults
