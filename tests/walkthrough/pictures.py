"""Follows docs/walkthrough.md on a real Hive, by the names that the page gives, and takes its pictures.

Install Tierline in a new environment as the page says. Then, in the checkout:

    python -m tests.walkthrough.pictures /opt/tierline/bin/tierline
"""

import argparse
import contextlib
import datetime as dt
import os
import re
import shutil
import subprocess
import sys
import tempfile
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from urllib.parse import urljoin
from zoneinfo import ZoneInfo

from playwright.sync_api import expect, sync_playwright

from tests.pages.tour import visit
from tests.services import CHROMIUMS, hive_server, listening

HERE = Path(__file__).parent
DOCS = HERE.parent.parent / "docs"
EXAMPLE = DOCS / "walkthrough"
ZONE = "Asia/Shanghai"
TODAY = dt.datetime.now(ZoneInfo(ZONE)).date()
BEFORE, YESTERDAY = (str(TODAY - dt.timedelta(days)) for days in (2, 1))
ORDERS, VISITS = "bookshop.dwd_order", "bookshop.dws_page"
PATIENCE = 600_000


def press(page, name):
    button, link = (page.get_by_role(role, name=name, exact=True) for role in ("button", "link"))
    button.or_(link).first.click()
    page.wait_for_load_state()


def more(page, name):
    page.locator("header summary").click()
    page.locator("header").get_by_role("link", name=name, exact=True).click()


def fill(page, **fields):
    for label, value in fields.items():
        page.get_by_label(label, exact=True).fill(value)


def sees(page, text):
    expect(page.locator("body")).to_contain_text(text)


def picture(page, name):
    """Takes the page in Chinese and in English, without its menu."""
    for language, suffix in ("zh-hans", ".zh"), ("en", ""):
        page.context.add_cookies(
            [{"name": "django_language", "value": language, "url": urljoin(page.url, "/")}]
        )
        visit(page, page.url)
        box = page.locator("main").bounding_box()
        page.screenshot(path=DOCS / f"images/walkthrough-{name}{suffix}.png", clip=box, full_page=True)


def hive(sql):
    return subprocess.check_output(["hive", "-e", sql], text=True).split()


def make_admin(page, link):
    page.goto(link)
    fill(page, Username="ana", Password="a long walk", **{"Password confirmation": "a long walk"})
    press(page, "Make the admin")


def connect(page, port):
    press(page, "Connect Hive")
    fill(page, Name="main", Host="127.0.0.1", Port=str(port))
    press(page, "Test connection")
    sees(page, "Connected")
    press(page, "Save")


def import_etl(page, folder):
    subprocess.run([sys.executable, "-m", "zipfile", "-c", folder / "etl.zip", EXAMPLE / "etl"], check=True)
    press(page, "Import a repository")
    page.get_by_label("Zip of the repository").set_input_files(folder / "etl.zip")
    press(page, "Preview the changes")
    sees(page, "Confirm the import")
    press(page, "Confirm the import")
    sees(page, "Imported as etl")
    more(page, "Moving over")
    press(page, "Make them all external")
    sees(page, "Not compared")
    picture(page, "chains")


def trace(page):
    press(page, "Lineage")
    sees(page, "ads_top_page")
    page.get_by_label("Find a table or column").fill("dwt_book.amount")
    page.get_by_role("option").first.click()
    sees(page, "copies * price")
    picture(page, "lineage")


def compare(page):
    more(page, "Moving over")
    fill(page, **{"The date to compare": BEFORE})
    press(page, "Compare all chains")
    sees(page, "bookshop.ads_top_page")
    expect(page.locator("main .list-group-item .badge")).to_have_text(
        ["Same", "Same", "Skipped", "Same", "Same"]
    )
    picture(page, "diff")
    press(page, "Moving over")
    sees(page, "The same on the last date compared")


def take_over(page):
    press(page, ORDERS)
    sees(page, "Switch it off. It runs only this chain.")
    picture(page, "chain")
    press(page, "Run with Tierline")
    press(page, "Takeover dates…")
    expect(page.get_by_label("Loaded through")).to_have_value(BEFORE)
    picture(page, "takeover")
    press(page, "Confirm the date for the ticked tables")


def load(page, chain):
    more(page, "Moving over")
    press(page, chain)
    press(page, "Load this chain…")
    sees(page, YESTERDAY)
    press(page, "Confirm load")
    expect(page.locator("#plan-state")).to_contain_text("Succeeded")


def load_orders(page):
    load(page, ORDERS)
    picture(page, "load")
    assert hive("select * from bookshop.dwt_book") == ["Emma", "50", "Ulysses", "30", "Walden", "15"]


def schedule(page):
    press(page, "Runs")
    press(page, "main")
    page.get_by_label("Load by the clock").check()
    press(page, "Save")
    expect(page.get_by_role("heading", name="Next scheduled runs", exact=True)).to_be_visible()


@contextlib.contextmanager
def bot(port):
    """Stands in for a chat bot. Yields the messages that it has received."""
    received = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            received.append(self.rfile.read(int(self.headers["Content-Length"])))
            self.send_response(200)
            self.end_headers()
            self.wfile.write(b'{"errcode": 0}')

    with HTTPServer(("127.0.0.1", port), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield received
        server.shutdown()


def add_channel(page, port):
    more(page, "Alert channels")
    press(page, "DingTalk")
    fill(page, Name="On-call", Address=f"http://127.0.0.1:{port}/robot/send")
    press(page, "Save")
    with bot(port) as received:
        press(page, "Send test")
        sees(page, "The test was sent.")
    assert len(received) == 1


def move_the_rest(page):
    more(page, "Moving over")
    press(page, VISITS)
    press(page, "Run with Tierline")
    load(page, VISITS)
    assert hive(f"select * from bookshop.ads_top_page where dt = '{YESTERDAY}'") == ["home", "2", YESTERDAY]
    more(page, "Moving over")
    expect(page.get_by_role("navigation", name="Run by")).to_contain_text(re.compile(r"Tierline\s+5"))


def move_back(page):
    more(page, "Moving over")
    press(page, ORDERS)
    page.get_by_text("Leave it to another scheduler…").click()
    press(page, "Make it external")
    sees(page, "Tierline loads nothing of this chain yet.")
    subprocess.run([EXAMPLE / "etl/orders.sh", str(TODAY)], check=True)
    assert hive("select * from bookshop.dwt_book") == ["Emma", "50", "Ulysses", "90", "Walden", "15"]


@contextlib.contextmanager
def browser_page():
    with sync_playwright() as playwright:
        chromium = next(filter(None, map(shutil.which, CHROMIUMS)))
        page = playwright.chromium.launch(executable_path=chromium).new_page(
            viewport={"width": 1100, "height": 720}
        )
        page.set_default_timeout(60_000)
        expect.set_options(timeout=PATIENCE)
        yield page


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tierline", help="the installed command")
    parser.add_argument("--port", type=int, default=8200, help="Tierline's; the bot takes the next")
    parser.add_argument("--hive-port", type=int, default=10640)
    options = parser.parse_args()
    with contextlib.ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        stack.enter_context(hive_server(options.hive_port, folder / "hive"))
        os.environ.update(
            PATH=os.pathsep.join([str(HERE), str(Path(sys.executable).parent), os.environ["PATH"]]),
            HIVE_PORT=str(options.hive_port),
            TZ=ZONE,
            TIERLINE_TIME_ZONE=ZONE,
            TIERLINE_HOME=str(folder / "home"),
        )
        subprocess.run([EXAMPLE / "prepare.sh"], check=True)
        serve = [options.tierline, "serve", "--port", options.port]
        server = stack.enter_context(listening(serve, options.port, 600, stdout=subprocess.PIPE, text=True))
        link = next(line for line in server.stdout if "?token=" in line).split()[-1]
        page = stack.enter_context(browser_page())
        make_admin(page, link)
        connect(page, options.hive_port)
        import_etl(page, folder)
        trace(page)
        compare(page)
        take_over(page)
        load_orders(page)
        schedule(page)
        add_channel(page, options.port + 1)
        move_the_rest(page)
        move_back(page)


if __name__ == "__main__":
    main()
