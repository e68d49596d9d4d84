"""A guest of the portal without a browser."""

import re
import ssl
import time
import urllib.request
from urllib.error import HTTPError
from urllib.parse import urlencode

# Forty servers may load on the same few cores.
PATIENCE = 600


class Guest:
    """Forty of Chromium would not fit. An error fails the test, unless its page reloads by itself."""

    def __init__(self, url):
        unchecked = urllib.request.HTTPSHandler(context=ssl._create_unverified_context())
        handlers = unchecked, urllib.request.HTTPCookieProcessor(), urllib.request.ProxyHandler({})
        self.url, self.browser = url, urllib.request.build_opener(*handlers)
        self.browser.addheaders.append(("Sec-Fetch-Mode", "navigate"))

    def open(self, path, **form):
        if form:
            form["_xsrf"] = re.search(r'name="_xsrf" value="(.*?)"', self.page)[1]
        try:
            with self.browser.open(self.url + path, urlencode(form).encode() or None) as reply:
                self.page = reply.read().decode()
                return reply.url
        except HTTPError as error:
            self.page = error.read().decode()
            reloads = "Refresh" in error.headers or 'http-equiv="refresh"' in self.page
            assert reloads and not form, f"{error} at {error.url}: {self.page}"
            return error.url

    def sign_in(self, name, passphrase):
        self.name = name
        self.open("hub/login")
        self.open("hub/login", username=name, password=passphrase)

    def start(self, name, passphrase):
        self.sign_in(name, passphrase)
        self.submit_form()

    def submit_form(self):
        self.open("hub/spawn")
        self.open("hub/spawn", kind="terminal", memory=0.1)

    def await_terminal(self, pause=2):
        """As the page of a session that starts does."""
        deadline = time.monotonic() + PATIENCE
        while "/terminals/" not in self.open(f"hub/spawn-pending/{self.name}") or "session-bar" not in self.page:
            assert "has ended" not in self.page and time.monotonic() < deadline, self.page
            time.sleep(pause)
