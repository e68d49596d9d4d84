"""Forty guests sign in and start at the same moment, while their teacher runs site.yml."""

import re
import ssl
import time
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from urllib.error import HTTPError
from urllib.parse import urlencode

from harness.cluster import Cluster, wait_for

GUESTS = 40
# Forty servers load on the same few cores.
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

    def start(self, name, passphrase):
        self.name = name
        self.open("hub/login")
        self.open("hub/login", username=name, password=passphrase)
        self.open("hub/spawn", kind="terminal", memory=0.1)

    def await_terminal(self):
        """As the page of a session that starts does."""
        deadline = time.monotonic() + PATIENCE
        while "/terminals/" not in self.open(f"hub/spawn-pending/{self.name}") or "session-bar" not in self.page:
            assert "has ended" not in self.page and time.monotonic() < deadline, self.page
            time.sleep(2)


def test_forty_guests_start_at_once_and_a_run_strands_nobody(tmp_path):
    partition = {"name": "cpu", "params": {"OverSubscribe": f"FORCE:{GUESTS}"}}
    settings = {"basic_users_guest_count": GUESTS, "node_flavor_name": "large", "cluster_partitions": [partition]}
    with Cluster(tmp_path, compute=["cpu-0"], **settings) as cluster, ThreadPoolExecutor(GUESTS) as pool:
        cluster.join("portal", "login")
        cluster.join("fail2ban", "login")
        passphrases = cluster.up().guests()
        guests = [Guest(f"https://{cluster.server('login-0')['address']}/") for _ in passphrases]
        hub = "systemctl show --property=InvocationID jupyterhub"
        before = cluster.on("control-0", hub)
        list(pool.map(Guest.start, guests, passphrases, passphrases.values()))
        listing = "squeue --noheader --sort=u --format='%u %i'"
        jobs = wait_for(lambda: (it := cluster.on("control-0", listing)).split()[::2] == list(passphrases) and it)

        waiting = pool.map(Guest.await_terminal, guests)
        cluster.site(monitoring_admins=["guest001"])
        list(waiting)
        assert cluster.on("control-0", hub) != before
        list(pool.map(Guest.await_terminal, guests))
        assert cluster.on("control-0", "squeue --noheader --sort=u --states=running --format='%u %i'") == jobs

        cluster.on("control-0", "scancel --account=guests")
        wait_for(lambda: not cluster.on("control-0", "squeue --noheader"))
        shells = pool.map(lambda name: cluster.ssh_with_password(name, passphrases[name], "id -un").stdout, passphrases)
        assert list(map(str.strip, shells)) == list(passphrases)
