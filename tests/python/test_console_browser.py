"""The console in Chromium, with axe-core on each kind of page."""

import re
import shutil
from contextlib import contextmanager
from html import escape
from urllib.parse import quote

import pytest
from axe_playwright_python.sync_playwright import Axe
from channels import arrive, part
from console import EXAMPLES, SCRIPT, TOKEN, serve, store_examples
from crawling import document, publish
from logs import Desk
from playwright.sync_api import expect, sync_playwright
from rig import wait_until

PHONE = {"viewport": {"width": 360, "height": 740}, "color_scheme": "dark", "locale": "es-ES"}
DESKTOP = {"viewport": {"width": 1280, "height": 800}, "color_scheme": "light", "locale": "en-GB"}
PAGES = [
    "/",
    "/boe",
    "/boe?q=indulta",
    "/boe?q=indulat&from=2020-01-01",
    "/boe?q=(&regex=1",
    "/boe/doc/BOE-A-2031-9?q=real",
    "/boe/report/pardons",
    "/boe/screen",
    "/boe,other?q=gaviota",
    "/other/doc/bop-2031-03-14.pdf?q=gaviota&page=2",
    "/-/sql?q=select+department,+count(*)+from+boe+group+by+1",
    "/-/sql?q=select+nothing+from+boe",
    "/logs",
    "/alerts",
    "/wells/points",
    "/wells/points?queries=wells&by=row&max=50",
    "/wells/areas",
    "/logs/detect",
    "/logs?with=TargetUserName",
    "/-/cluster",
    "/-/add",
    "/-/login",
    "/boe/doc/BOE-A-1-1",
]
expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def browser():
    program = shutil.which("chromium")
    assert program, "install chromium"
    with sync_playwright() as playwright:
        # It can reach nothing but the console.
        only_loopback = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
        yield playwright.chromium.launch(
            executable_path=program, args=[only_loopback, "--no-proxy-server"]
        )


@pytest.fixture(scope="module")
def console(tmp_path_factory):
    desk = Desk(tmp_path_factory.mktemp("browser"))
    store_examples(desk)
    for n in range(45):
        text = escape(f"faro {SCRIPT} faro")
        made = document(f"BOE-A-{2020 + n % 2}-{n + 1}", f"{2020 + n % 2}0302", text)
        desk.write(f"many/{n}.xml", made.replace(b"Acto", escape(SCRIPT).encode()))
    desk.run("ingest", "many", "many")
    desk.run("ingest", "other", EXAMPLES / "other")
    with serve(desk) as console:
        yield console


@contextmanager
def visit(browser, console, **options):
    with browser.new_context(base_url=console.url, **DESKTOP | options) as context:
        page, errors = context.new_page(), []
        page.on("pageerror", lambda error: errors.append(error))
        page.goto(f"/?token={TOKEN}")
        yield page
        assert not errors


def check_accessible(page):
    results = Axe().run(page)
    assert results.violations_count == 0, f"{page.url}\n{results.generate_report()}"
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth"), page.url


def hits(page):
    return [it.get_attribute("href").split("?")[0] for it in page.locator(".hits h3 a").all()]


@pytest.mark.parametrize("device", [DESKTOP, PHONE], ids=["desktop", "phone"])
def test_each_kind_of_page_is_accessible_and_fits_the_screen(browser, console, device):
    with visit(browser, console, **device) as page:
        for path in PAGES:
            assert page.goto(path).status < 500
            check_accessible(page)
        page.goto("/alerts")
        page.locator("table a").first.click()
        page.wait_for_url(re.compile("/event/"))
        check_accessible(page)


@pytest.mark.parametrize("has_script", [True, False], ids=["with JavaScript", "without"])
def test_search_narrow_page_read_and_go_back(browser, console, has_script):
    with visit(browser, console, java_script_enabled=has_script) as page:
        page.get_by_label("Words to find: many").fill("FARO")
        page.keyboard.press("Enter")
        expect(page.get_by_role("heading", name="45 documents")).to_be_visible()
        expect(page.locator(".coverage")).to_contain_text("2 March 2020")
        page.locator(".facets").get_by_role("link", name="2020", exact=True).click()
        expect(page.get_by_role("heading", name="23 documents")).to_be_visible()
        first = hits(page)
        page.get_by_role("link", name="Next").click()
        page.wait_for_url(re.compile("after="))
        second = hits(page)
        assert len(set(first + second)) == 23
        page.reload()
        assert hits(page) == second
        page.locator(".hits h3 a").first.click()
        expect(page.locator("article mark")).to_have_text(["faro", "faro"])
        page.get_by_text("Next" if has_script else "Go to the first").click()
        expect(page).to_have_url(re.compile("#m1$"))
        page.get_by_role("link", name="Back to the results").click()
        expect(page.locator(".hits")).to_be_visible()
        assert hits(page) == second


def test_markup_in_a_document_or_a_query_stays_text(browser, console):
    typed = quote(SCRIPT, safe="")
    paths = [f"/many?q={typed}", f"/many?q={typed}&regex=1", "/many/doc/BOE-A-2020-1?q=script"]
    paths += [f"/many/doc/{typed}", f"/-/sql?q={typed}", "/-/sql?q=select+title+from+many"]
    # Without the policy, so that it is the escaping which is tested.
    with visit(browser, console, bypass_csp=True) as page:
        for path in paths:
            page.goto(path)
            assert page.locator("body script, main img").count() == 0, path
            assert page.title() != "run"
            assert "&lt;script&gt;" in page.content() or SCRIPT in page.input_value("[name=q]")


def test_the_language_follows_the_browser_and_the_switch(browser, console):
    with visit(browser, console, locale="es-MX") as page:
        page.goto("/many?q=faro")
        expect(page.locator(".coverage")).to_contain_text("2 de marzo de 2020")
        page.get_by_role("link", name="English").click()
        expect(page.get_by_role("heading", name="45 documents")).to_be_visible()
        page.goto("/")
        expect(page.locator("html")).to_have_attribute("lang", "en")


def test_a_pasted_or_uploaded_list_is_screened(browser, console):
    with visit(browser, console) as page:
        page.goto("/boe/screen")
        page.get_by_label("Names, one to a line").fill("Quiros Valderas, Amelia\nNadie Ninguno")
        page.get_by_role("button", name="Screen").click()
        expect(page.get_by_role("heading", name="Names found: 1 of 2")).to_be_visible()
        check_accessible(page)
        page.get_by_role("link", name="Not found").click()
        expect(page.locator("tbody")).to_contain_text("Nadie Ninguno")
        page.get_by_role("link", name="Screen another list").click()
        content = "ref;nombre\n1;Tomás Ibáñez Roldán\n".encode("cp1252")
        file = {"name": "list.csv", "mimeType": "text/csv", "buffer": content}
        page.get_by_label("Or a file").set_input_files(file)
        page.get_by_label("Encoding").select_option("windows-1252")
        page.get_by_role("button", name="Screen").click()
        expect(page.locator("tbody")).to_contain_text("BOE-A-2031-9")


@pytest.mark.parametrize("device", [DESKTOP, PHONE], ids=["desktop", "phone"])
def test_areas_are_counted_drawn_and_downloaded(browser, console, device):
    with visit(browser, console, **device | {"locale": "en-GB"}) as page:
        page.goto("/wells/areas")
        content = (EXAMPLES / "areas/basins.geojson").read_text()
        content = content.replace("El Secano", SCRIPT.replace('"', "'")).encode()
        file = {"name": "a.geojson", "mimeType": "application/json", "buffer": content}
        page.get_by_label("GeoJSON file").set_input_files(file)
        page.get_by_role("button", name="Count the points").click()
        expect(page.locator("path.area")).to_have_count(3)
        expect(page.locator("path.area title").first).to_have_text("Cuenca Alta: 3")
        check_accessible(page)
        assert page.title() != "run"
        link = page.get_by_role("link", name="GeoJSON").get_attribute("href")
        features = page.request.get(link).json()["features"]
        assert [it["properties"]["count"] for it in features] == [3, 2, 0]


@pytest.mark.parametrize("device", [DESKTOP, PHONE], ids=["desktop", "phone"])
def test_rules_lead_to_alerts_and_to_the_events_around_one(browser, console, device):
    with visit(browser, console, **device | {"locale": "en-GB"}) as page:
        page.goto("/logs/detect")
        page.get_by_label("Rule files").set_input_files(list((EXAMPLES / "rules").iterdir()))
        page.get_by_role("button", name="Check the events").click()
        expect(page.get_by_role("heading", name="5 alerts")).to_be_visible()
        check_accessible(page)
        page.get_by_label("Condition, in SQL").fill("IpAddress like '192.%'")
        page.get_by_label("Fields to show").fill("TargetUserName")
        page.get_by_label("Fields to show").press("Enter")
        expect(page.locator("tbody").first.locator("tr")).to_have_count(1)
        expect(page.locator("tbody").first).to_contain_text("conserje")
        page.locator("table a").first.click()
        expect(page.locator("tbody")).to_contain_text("NewProcessName")
        check_accessible(page)


def test_an_error_in_sql_points_at_its_place(browser, console):
    with visit(browser, console) as page:
        page.goto("/-/sql")
        page.get_by_label("Query").fill("select id,\n  from boe where )")
        page.keyboard.press("Control+Enter")
        expect(page.locator(".fault")).to_have_text("from boe where )")
        expect(page.locator(".fault mark")).to_have_text(")")


def test_an_empty_console_leads_to_a_first_dataset(browser, desk, site):
    publish(site, "20150314")
    with serve(desk, CRISOL_BASE_URL=site.url) as console, visit(browser, console) as page:
        expect(page.get_by_role("heading", name="Nothing is stored yet")).to_be_visible()
        page.get_by_role("button", name="Load the examples").click()
        expect(page.get_by_text("Added: 8.")).to_be_visible()
        check_accessible(page)

        page.goto("/-/add")
        page.get_by_label("Period").fill("2015-03-14")
        page.get_by_role("button", name="Download").click()
        page.get_by_role("link", name="Open boe").click()
        expect(page.locator(".coverage")).to_contain_text("No day is missing")

        page.goto("/-/add")
        page.get_by_label("Files", exact=True).set_input_files(EXAMPLES / "tables/farms.csv")
        page.get_by_label("Name of the dataset").last.fill("farms")
        page.get_by_role("button", name="Upload", exact=True).click()
        page.get_by_role("link", name="Open farms").click()
        expect(page.locator("table.rows")).to_be_visible()


def test_a_crawl_can_be_cancelled(browser, desk, site):
    publish(site, "20150314", count=500)
    with serve(desk, CRISOL_BASE_URL=site.url) as console, visit(browser, console) as page:
        page.get_by_label("Period").fill("2015-03-14")
        page.get_by_role("button", name="Download").click()
        page.get_by_role("button", name="Cancel").click()
        expect(page.get_by_text("It was cancelled")).to_be_visible()
    assert len(site.requests) < 500


@pytest.mark.parametrize("device", [DESKTOP, PHONE], ids=["desktop", "phone"])
def test_a_search_is_followed_read_edited_and_deleted(browser, desk, inbox, device):
    arrive(desk, {0: "faro"})
    options = device | {"locale": "en-GB"}
    with serve(desk, **inbox.variables) as console, visit(browser, console, **options) as page:
        page.goto("/boe?q=faro&from=2030-01-01")
        page.get_by_role("link", name="Follow this search").click()
        page.get_by_label("Mail addresses").fill("nobody")
        page.get_by_role("button", name="Save").click()
        expect(page.get_by_role("alert")).to_contain_text("not a mail address")
        check_accessible(page)
        page.get_by_label("Mail addresses").fill("ana@example.org")
        page.get_by_role("button", name="Save").click()
        expect(page.get_by_text("Nothing has matched yet")).to_be_visible()
        arrive(desk, {1: f"faro {SCRIPT}"})
        wait_until(lambda: inbox.mails)
        page.get_by_role("link", name="Following").click()
        expect(page.get_by_text("1 unread")).to_be_visible()
        check_accessible(page)
        page.get_by_role("link", name="faro").click()
        expect(page.locator(".hits mark")).to_have_text("faro")
        check_accessible(page)
        page.get_by_role("button", name="Mark as read").click()
        expect(page.locator(".unread")).to_have_count(0)
        page.get_by_role("button", name="Pause").click()
        page.get_by_role("link", name="Edit").click()
        page.get_by_label("Name", exact=True).fill("luces")
        page.get_by_role("button", name="Save").click()
        expect(page.get_by_text("It is paused")).to_be_visible()
        expect(page).to_have_title("luces · Crisol")
        page.goto(re.search(r"http\S+/-/unsubscribe/\S+", part(inbox.mails[0]))[0])
        check_accessible(page)
        page.go_back()
        page.get_by_text("Delete", exact=True).click()
        page.get_by_role("button", name="Delete it").click()
        expect(page.get_by_text("You follow nothing yet")).to_be_visible()
