"""`revcomp explore` as its user meets it: real JupyterLab on loopback, in headless Chromium."""

import json
import os
import secrets
import shutil
import socket
import subprocess
import sys
import time

import pytest

playwright = pytest.importorskip("playwright.sync_api")
CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
pytestmark = pytest.mark.skipif(CHROMIUM is None, reason="needs chromium on PATH")

PATIENCE_S = 300  # numba may have to compile first
QUIET_BROWSER = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-gpu",
    "--disable-quic",
    "--disable-sync",
    "--no-first-run",
]
QUIET_LAB = {
    "ServerApp": {"ip": "127.0.0.1", "port_retries": 0, "jpserver_extensions": {"jupyter_lsp": False}},
    "LabApp": {
        "news_url": None,
        "check_for_updates_class": "jupyterlab.NeverCheckForUpdate",
        "extension_manager": "readonly",
    },
}
QUIET_PAGE = {"disabledExtensions": {"@jupyterlab/apputils-extension:announcements": True}, "buildCheck": False}


@pytest.fixture
def address(tmp_path):
    """Where a server that was started in an empty folder, with none of the user's settings, says to go."""
    token, home, log = secrets.token_hex(16), tmp_path / ".jupyter", tmp_path / "server.log"
    (home / "labconfig").mkdir(parents=True)
    (home / "labconfig" / "page_config.json").write_text(json.dumps(QUIET_PAGE))
    (home / "jupyter_server_config.json").write_text(json.dumps(QUIET_LAB))
    folders = dict.fromkeys(("JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR", "JUPYTER_RUNTIME_DIR", "IPYTHONDIR"), str(home))
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    command = [sys.executable, "-m", "revcomp", "explore", "--no-browser", "--port", str(port)]
    command += ["--allow-root"] * (hasattr(os, "geteuid") and os.geteuid() == 0)
    with log.open("wb") as output:
        environment = os.environ | folders | {"JUPYTER_TOKEN": token}
        server = subprocess.Popen(command, env=environment, stdin=subprocess.DEVNULL, stdout=output, stderr=output)
    try:
        url, deadline = f"http://127.0.0.1:{port}/lab/tree/explore.ipynb", time.monotonic() + PATIENCE_S
        while url not in log.read_text("utf-8"):
            assert server.poll() is None and time.monotonic() < deadline, log.read_text("utf-8")
            time.sleep(0.1)
        yield f"{url}?token={token}"
    finally:
        server.terminate()
        server.wait(PATIENCE_S)


@pytest.fixture
def page():
    with playwright.sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=CHROMIUM, args=QUIET_BROWSER)
        page = browser.new_page(viewport={"width": 1500, "height": 1000})
        page.set_default_timeout(PATIENCE_S * 1000)
        yield page
        browser.close()


def expect(locator):
    playwright.expect.set_options(timeout=PATIENCE_S * 1000)
    return playwright.expect(locator)


def run_all(page, address):
    page.goto(address)
    page.get_by_text("| Idle").wait_for()
    page.get_by_role("menuitem", name="Run", exact=True).click()
    page.locator("#jp-mainmenu-run").get_by_text("Run All Cells", exact=True).click()
    page.locator(".revcomp-panel:has-text('Sweep browser'), .jp-RenderedText:has-text('Traceback')").first.wait_for(
        state="attached"
    )
    assert page.locator(".jp-RenderedText").all_text_contents() == []  # no warning and no traceback


def panel_of(page, title):
    panel = page.locator(".revcomp-panel", has=page.locator("h4", has_text=title))
    panel.evaluate("element => element.scrollIntoView({block: 'center'})")
    return panel


def drag(page, panel, label, share):
    """Take the slider's handle with the mouse to this share of its track."""
    slider = panel.locator(".widget-slider", has_text=label)
    slider.locator(".noUi-handle").hover()
    track = slider.locator(".noUi-base").bounding_box()
    page.mouse.down()
    page.mouse.move(track["x"] + share * track["width"], track["y"])
    page.mouse.up()


def test_a_slider_of_each_panel_changes_its_figure(address, page):
    run_all(page, address)
    moves = {
        "Stationary field": ("DDR (dB)", 1, "-p ddr_db 40 "),
        "Room": ("RSNR (dB)", 0, "-p rsnr_db -10 "),
        "ML-BENCH": ("Microphones", 0, "-p n_mics 2 "),
        "Sweep browser": ("n_mics", 0.67, "revcomp reproduce 11_explore"),
    }
    for title, (label, share, command) in moves.items():
        panel = panel_of(page, title)
        figure = panel.locator("img.revcomp-figure")
        source, pixels = figure.get_attribute("src"), figure.screenshot()
        drag(page, panel, label, share)
        expect(figure).not_to_have_attribute("src", source)
        expect(panel.locator("code")).to_contain_text(command)
        expect(panel.locator(".revcomp-status")).to_have_text("")
        assert figure.screenshot() != pixels, title
    assert page.locator(".jp-RenderedImage").count() == 0  # the still pictures do not show beside the panels

    field = panel_of(page, "Stationary field")
    field.get_by_text("EVD", exact=True).click()
    drag(page, field, "Smoothing β", 0)
    expect(field.get_by_role("alert")).to_contain_text("EVD has no log error")
    expect(field.locator("img.revcomp-figure")).to_be_visible()

    room = panel_of(page, "Room")
    expect(room.locator("audio").nth(1)).to_have_js_property("readyState", 4)  # decoded, and ready to play
    drag(page, room, "T60 (s)", 0)
    expect(room.locator("code")).to_contain_text("-p t60 0.15 ")
    expect(room.get_by_role("alert")).to_have_count(0)
    labels = page.locator(".revcomp-controls .widget-label")
    assert labels.evaluate_all("all => all.filter(e => e.scrollWidth > e.clientWidth).map(e => e.textContent)") == []
