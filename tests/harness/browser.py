"""Headless Chromium, as the portal's users have a browser."""

import contextlib
import os
import socket
import tempfile
import threading
from pathlib import Path

from playwright.sync_api import expect, sync_playwright

from harness.cluster import ENVIRONMENT

QUIET = ["--disable-background-networking", "--disable-component-update", "--no-proxy-server", "--disable-gpu"]
PHONE = {"viewport": {"width": 390, "height": 760}, "color_scheme": "dark"}


def _in_the_background(function, *arguments):
    def run():
        with contextlib.suppress(OSError):
            function(*arguments)

    threading.Thread(target=run, daemon=True).start()


def _copy(source, sink):
    try:
        while data := source.recv(65536):
            sink.sendall(data)
    finally:
        sink.shutdown(socket.SHUT_RDWR)


def _pass_on(inside, connect):
    with inside, connect(inside.getsockname()) as outside:
        _in_the_background(_copy, inside, outside)
        _copy(outside, inside)


def _serve(door, connect):
    _, (handle,), _, _ = socket.recv_fds(door.accept()[0], 1, 1)
    listener = socket.socket(fileno=handle)
    while True:
        _in_the_background(_pass_on, listener.accept()[0], connect)


@contextlib.contextmanager
def chromium(connect=socket.create_connection, names=None):
    """It reaches the port 443 of the clusters' nodes, through `connect`, and nothing else. `names` is its DNS."""
    rules = ",".join(f"MAP {pattern} {address}" for pattern, address in (names or {}).items())
    with (
        tempfile.TemporaryDirectory() as folder,
        socket.socket(socket.AF_UNIX) as door,
        sync_playwright() as playwright,
    ):
        door.bind(f"{folder}/door")
        door.listen()
        _in_the_background(_serve, door, connect)
        program = Path(__file__).with_name("isolated_chromium")
        yield playwright.chromium.launch(
            executable_path=program,
            args=[*QUIET, f"--host-resolver-rules={rules}"],
            env=ENVIRONMENT | {"DOOR": f"{folder}/door"},
        )


class Visitor:
    def __init__(self, browser, url, patience=90, **options):
        self.url, self.patience = url, patience * 1000
        usual = {"ignore_https_errors": True, "viewport": {"width": 1100, "height": 660}}
        context = browser.new_context(**usual | options)
        context.set_default_timeout(self.patience)
        self.page = context.new_page()

    def sign_in(self, name, password):
        self.page.goto(self.url)
        self.page.fill("#username_input", name)
        self.page.fill("#password_input", password)
        self.page.click("#login_submit")
        return self

    def start(self, kind, plain=False, **fields):
        self.page.goto(f"{self.url}hub/spawn")
        self.page.check(f"input[value={kind}]")
        # The release's form has no such box.
        for box in self.page.locator("[name=plain]").all():
            box.set_checked(plain)
        for name, value in fields.items():
            self.page.fill(f"#{name}", str(value))
        self.page.click("[type=submit]")

    def stop(self):
        self.page.goto(f"{self.url}hub/home", wait_until="networkidle")
        self.page.click("#stop")
        self.is_told("has ended")

    def is_told(self, words, where="#session"):
        expect(self.page.locator(where)).to_contain_text(words, timeout=self.patience, use_inner_text=True)

    def press(self, name):
        """A button, or a link that looks like one."""
        self.page.locator(".btn", has_text=name).click()

    def fits_its_screen(self):
        return self.page.evaluate("document.documentElement.scrollWidth <= innerWidth")

    def new_token(self):
        self.page.goto(f"{self.url}hub/token", wait_until="networkidle")
        self.page.click("#request-token-form [type=submit]")
        return self.page.wait_for_selector("#token-result").inner_text()

    def photograph(self, name, **options):
        """Into the folder `MUSTER_SCREENSHOTS`, when that is set."""
        if folder := os.environ.get("MUSTER_SCREENSHOTS"):
            self.page.screenshot(path=Path(folder) / f"{name}.png", **options)
