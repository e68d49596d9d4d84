"""What a portal's user is told when a notebook runs out of memory."""

import pytest

from harness.browser import Visitor, chromium
from harness.guest_cloud import HOST, PATIENCE, part

PORT = 8080


@pytest.fixture
def index(cloud):
    """A Python package index beside the mirror."""
    serve = ["python3", "-m", "http.server", f"--bind={HOST}", f"--directory={part('wheels')}", str(PORT)]
    with cloud.serving(serve):
        yield f"http://mirror.cloud.test:{PORT}/"


def test_a_notebook_over_its_memory_loses_its_kernel_says_why_and_keeps_its_job(cloud, cluster, index):
    cluster.vars |= {"basic_users_guest_count": 1, "site_network_python_index": index}
    cluster.join("portal", "login")
    cluster.join("site_network", "control", "login")
    cluster.provision()
    cluster.site()

    with chromium(lambda address: cloud.connect(*address, timeout=None)) as browser:
        visitor = Visitor(browser, f"https://{cluster.public_address()}/", PATIENCE)
        page = visitor.page
        visitor.sign_in("guest001", cluster.guests()["guest001"])
        page.wait_for_selector("#partition")
        visitor.start("notebook", memory=0.5)
        page.click(".jp-LauncherCard[data-category=Notebook]")
        page.wait_for_selector("text=| Idle")
        page.click(".jp-Notebook .cm-content")
        page.keyboard.type("too_much = b'x' * 2**30")
        page.keyboard.press("Shift+Enter")
        visitor.is_told("appears to have died", ".jp-Dialog")
        page.click(".jp-Dialog .jp-mod-accept")
        page.click(".jp-Notebook .jp-Cell:last-child .cm-content")
        page.keyboard.type("6 * 7")
        page.keyboard.press("Shift+Enter")
        visitor.is_told("used all of its 0.5 GB of memory", ".jp-Notebook")
        assert cluster.on("control-0", "squeue --noheader --format='%u %T'") == "guest001 RUNNING"
        visitor.stop()

    # The later tests have no index, and the portal must also go again.
    for key in ("portal", "site_network"):
        del cluster.inventory[key]
    for key in ("basic_users_guest_count", "site_network_python_index"):
        del cluster.vars[key]
    cluster.up()
    assert cluster.ssh("login-0", "systemctl is-active caddy").stdout == "inactive\n"
