"""The maps of a finding, and the page in a real browser."""

import json
import shutil

import numpy as np
import pytest

from conformance.reports.maps import error_maps
from conformance.reports.page import render
from conformance.reports.results import Result

MARKUP = "</script><!--<img src=x onerror=alert(1)>&amp; $data \u2028"


def maps_of(shape, *wrong, value=1e3):
    expected = np.random.default_rng(0).standard_normal(shape)
    actual = np.array(expected + 1e-9)
    for index in wrong:
        actual[index] = value
    return error_maps(expected, actual, np.full(shape, 1e-6))


def result(id, status="pass", backend="torch", op="conv2d", dtype="float32", **fields):
    return vars(Result(id, backend, op, dtype, status, **fields))


def report(*results, **fields):
    about = {"cpu": "a CPU", "versions": {}, "seed": 0, "stale": [], "known": {}}
    return about | fields | {"results": [*results]}


@pytest.mark.parametrize("shape", [(), (1,), (10**5,), (9, 300), (2, 64, 56, 56), (7,) * 5])
@pytest.mark.parametrize("value", [1e3, np.nan, -np.inf, 1.7976931348623157e308])
def test_maps_are_small_strict_json_around_the_worst_element(shape, value):
    worst = tuple(size * 2 // 3 for size in shape)
    maps = maps_of(shape, worst, value=value)
    text = json.dumps(maps, allow_nan=False)
    assert len(text) < 15_000
    assert json.loads(text) == maps
    assert (maps["shape"], maps["count"], maps["worst"]) == ([*shape], 1, [*worst])
    (place,) = maps["wrong"]
    offsets = np.unravel_index(place, [stop - start for start, stop in maps["box"]])
    assert tuple(start + i for (start, _), i in zip(maps["box"], offsets, strict=True)) == worst
    np.testing.assert_equal(float(maps["actual"][place]), value)
    assert [(s["first"], sum(s["counts"])) for s in maps["spread"]] == [(i, 1) for i in worst]


def test_maps_accept_the_nans_and_infinities_that_the_verdict_accepts():
    expected = np.array([np.nan, np.inf, np.inf, np.inf, np.nan, 1, 0])
    actual = np.array([np.nan, np.inf, np.nan, -np.inf, 0, np.inf, 0], np.float32)
    assert error_maps(expected, actual, np.zeros(7))["wrong"] == [3, 4, 5]


def test_an_empty_result_has_no_maps():
    assert maps_of((0, 3)) is None


def test_a_finding_is_stored_once_however_many_results_share_it():
    shared = {"finding": "a shared text", "maps": maps_of((2, 8, 30, 30), (1, 2, 3, 4))}
    page = render(report(*(result(f"case-{n}", "fail", **shared) for n in range(10_000))))
    assert page.count("a shared text") == 1
    assert len(page) < 10**6


@pytest.fixture(scope="module")
def browser():
    api = pytest.importorskip("playwright.sync_api", reason="playwright is not installed")
    path = shutil.which("chromium") or pytest.skip("there is no chromium on PATH")
    with api.sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture
def show(browser, tmp_path):
    """Opens a report, or the page a run wrote. It must request nothing and log no error."""
    page, file, trouble = browser.new_page(), tmp_path / "report.html", []
    page.set_default_timeout(10_000)
    for event in ("pageerror", "console", "dialog"):
        page.on(event, lambda happening: trouble.append(str(happening)))
    page.on("request", lambda sent: sent.url == file.as_uri() or trouble.append(sent.url))

    def show(report=None):
        if report:
            file.write_text(render(report), encoding="utf-8")
        page.goto(file.as_uri())
        return page

    yield show
    page.close()
    assert trouble == []


def test_a_run_shows_its_finding_and_a_case_named_script(run, write, linear, show):
    cases = write(
        "cases.yaml",
        """
        cases:
        - {name: <script>, note: <b>mine</b>, op: linear, bias: true,
           input: {shape: [2, 3]}, weight: {shape: [4, 3]}}
        """,
    )
    done = run(cases, "--backend", linear("y = x @ w.T"), "--html", "report.html")
    page, (failure,) = show(), done.failures
    assert page.inner_text("h1") == "Does not conform"
    card = page.locator("#findings .card")
    for text in ("<script>", "<b>mine</b>", "in the output", failure["finding"]):
        assert text in card.inner_text()
    assert card.locator("mark").all_inner_texts() == ["bias"]
    expected, actual, error = (
        np.array(card.locator(f".map.{name} td").all_inner_texts(), float)
        for name in ("expected", "actual", "error")
    )
    assert error.size > 1
    assert error.all()
    np.testing.assert_allclose(abs(error), abs(actual - expected), atol=0.02)


def test_markup_stays_text_and_only_web_links_are_links(show):
    links = ["https://example.org/?a=<b>&c='\"", "javascript:alert(1)", "//example.org", MARKUP]
    known = {f"{MARKUP}{n}": {"reason": MARKUP, "link": link} for n, link in enumerate(links)}
    texts = dict.fromkeys(("backend", "note", "message", "finding"), MARKUP)
    page = show(
        report(
            result(MARKUP, "error", causes=[MARKUP], case={"name": MARKUP}, **texts),
            result("lone \ud800", "known", backend="__proto__", known=[*known]),
            **{"known": known, "stale": [MARKUP], "cpu": MARKUP, "versions": {MARKUP: MARKUP}},
        )
    )
    assert page.locator("img").count() == 0
    assert [a.get_attribute("href") for a in page.locator("main a").all()] == links[:1]
    for part in ("#about", "#matrix", "#filters", "#findings", "#known", "#results"):
        assert MARKUP in page.text_content(part)
    page.locator("#matrix button").first.click()
    assert page.inner_text("output") == "1 of 2 results"


def test_the_matrix_and_the_search_filter_many_results(show):
    results = [result(f"case-{n}", op=("conv2d", "linear")[n % 2]) for n in range(9_700)]
    results += [
        result(f"bad-{n}", "fail", "jax", finding=f"fault-{n}.", maps=maps_of((4, 4), (1, 1)))
        for n in range(300)
    ]
    page = show(report(*results))
    assert page.locator("*").count() < 3_000
    assert page.inner_text("#findings h2") == "Findings (300)"
    page.click("#findings > div > div > .more")
    assert page.locator("#findings .card").count() == 50
    page.fill("[name=text]", "FAULT-299.")
    assert page.locator("#results b").all_inner_texts() == ["bad-299"]
    page.click("#matrix button[title^='torch linear']")
    assert page.inner_text("output") == "4,850 of 10,000 results"
    assert page.inner_text("#findings h2") == "Findings (0 of 300)"


@pytest.mark.parametrize("shape", [(), (40,), (3, 2, 3, 14, 15)])
def test_maps_of_any_rank_fit_a_narrow_window(show, shape):
    maps = maps_of(shape, tuple(size - 1 for size in shape), value=np.nan)
    page = show(report(result("x" * 300, "fail", result="bias-gradient", maps=maps)))
    page.set_viewport_size({"width": 320, "height": 600})
    assert page.inner_text(".map.actual .worst") == "NaN"
    assert f"bias gradient of a small failing layer, {list(shape)}: 1 of" in page.inner_text(
        "#findings"
    )
    assert page.evaluate("document.documentElement.scrollWidth") == 320


def test_the_keyboard_reaches_the_matrix_and_the_maps(show):
    failing = result("b", "fail", op="linear", maps=maps_of((2, 2), (0, 1)))
    page = show(report(result("a"), failing))

    def press(*keys):
        for key in keys:
            page.keyboard.press(key)

    page.focus("nav a:last-child")
    press("Tab", "ArrowDown", "Enter")
    assert page.inner_text("output") == "1 of 2 results"
    page.focus("[name=clear]")
    press("Tab", "Tab", "ArrowDown")
    assert page.inner_text(".readout").startswith("[1, 1] is within its limit")


def test_a_run_that_checked_nothing_says_so(show):
    assert show(report()).inner_text("h1") == "Nothing was checked"
