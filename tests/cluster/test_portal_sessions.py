"""What a person meets in the portal when things do not go well. Each test starts and ends with no session."""

import re
from urllib.parse import urljoin

import pytest
from playwright.sync_api import expect

from harness import downloads
from harness.browser import PHONE, Visitor, chromium
from harness.cluster import Cluster, wait_for

pytestmark = pytest.mark.slow
SETTINGS = {
    "basic_users_guest_count": 3,
    "basic_users_guest_limits": {"hours": 1, "cpus": 2},
    # Slurm then shows the hub's own account no job.
    "slurm_config": {"PrivateData": ["jobs"]},
    "slurmdbd_config": {"PrivateData": ["jobs"]},
}
HOME = "/home/guest001"


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with Cluster(tmp_path_factory.mktemp("environments"), compute=["cpu-0"], **SETTINGS) as cluster:
        cluster.join("portal", "login")
        cluster.join("software", "login", "compute")
        yield cluster.up()


@pytest.fixture(scope="module")
def visit(cluster):
    with chromium() as browser:
        yield lambda **options: Visitor(browser, f"https://{cluster.server('login-0')['address']}/", **options)


@pytest.fixture
def guest(cluster, visit):
    visitor = visit().sign_in("guest001", cluster.guests()["guest001"] + " ")
    visitor.page.wait_for_selector("#partition")
    yield visitor
    visitor.page.context.close()
    cluster.on("control-0", f"scancel --state=PENDING; scancel --state=RUNNING; rm -f {HOME}/{{.bash_profile,big}}")
    wait_for(lambda: not queue(cluster))


def queue(cluster):
    return cluster.on("control-0", "squeue --noheader --format='%u %T'")


def in_the_terminal(cluster, guest, command):
    """What it prints. The shell may not listen yet."""
    cluster.on("control-0", "rm -f /home/guest001/typed")
    guest.page.click(".xterm-screen")

    def printed():
        guest.page.keyboard.type(f"clear; ({command}) >typing 2>&1; mv typing typed\n")
        return cluster.on("control-0", f"timeout 8 sh -c 'until cat {HOME}/typed; do sleep 0.2; done' || true")

    return wait_for(printed)


def fill_the_cluster(cluster):
    job = cluster.start_job("--exclusive --time=30")
    return lambda: cluster.finish_job(job)


def test_the_form_shows_the_limits_and_keeps_the_choices_that_were_refused(cluster, guest):
    page = guest.page
    assert (page.input_value("#hours"), page.inner_text("#hours-most")) == ("1", "At most 1")
    guest.photograph("form")
    for fields, words in [
        ({"hours": 3}, "more hours than you may use"),
        ({"hours": 1, "cores": 99}, "more cores than"),
        ({"cores": 1, "memory": 9999}, "more memory than"),
    ]:
        guest.start("desktop", **fields)
        guest.is_told(words, "[role=alert]")
    assert page.is_checked("[value=desktop]") and page.input_value("#memory") == "9999"
    assert not re.search("HTTP|QOS", page.inner_text("main"))
    guest.start("terminal", memory=0.5)
    page.wait_for_selector(".xterm-screen")
    assert queue(cluster) == "guest001 RUNNING"


def test_a_wait_says_why_can_be_cancelled_and_outlasts_a_restart_of_the_hub(cluster, guest):
    make_room = fill_the_cluster(cluster)
    guest.start("terminal")
    guest.is_told("The cluster is full")
    guest.photograph("waiting")
    guest.press("Cancel")
    guest.is_told("You ended it")
    assert queue(cluster) == "alice RUNNING"

    guest.press("Start it again")
    guest.is_told("The cluster is full")
    job = cluster.on("control-0", "squeue --noheader --user=guest001 --format=%i; systemctl restart jupyterhub")
    make_room()
    assert in_the_terminal(cluster, guest, "echo $SLURM_JOB_ID") == job


def test_a_wait_that_the_hub_has_taken_up_again_can_be_cancelled(cluster, guest):
    fill_the_cluster(cluster)
    guest.start("terminal")
    guest.is_told("The cluster is full")
    cluster.on("control-0", "systemctl restart jupyterhub")
    guest.press("Cancel")
    guest.is_told("You ended it")
    assert queue(cluster) == "alice RUNNING"


def test_a_page_that_could_not_ask_the_hub_tries_again(cluster, guest):
    page = guest.page
    guest.start("terminal")
    page.wait_for_selector(".xterm-screen")
    terminal = page.url
    page.goto("about:blank")
    # Its proxy goes on, as it does for a while when the hub stops.
    cluster.on("control-0", "systemctl kill --kill-whom=main --signal=STOP jupyterhub; sleep 2")
    try:
        assert "tries again" in page.goto(terminal).text()
    finally:
        cluster.on("control-0", "systemctl kill --kill-whom=main --signal=CONT jupyterhub")
    page.wait_for_selector(".xterm-screen")

    # A sign-in that is cut off and sent again has a code that the hub no longer knows.
    page.goto("about:blank")
    page.context.clear_cookies(name="jupyterhub-user-guest001")
    address = terminal
    while "oauth_callback?" not in address:
        address = urljoin(address, page.request.get(address, max_redirects=0).headers["location"])
    assert "tries again" in page.goto(address.replace("code=", "code=spent")).text()
    page.wait_for_selector(".xterm-screen")


def test_a_shell_file_that_exits_is_named_and_can_be_left_out(cluster, guest):
    cluster.on("control-0", f"echo 'echo \"activate: no environment <ml>\"; exit 1' >{HOME}/.bash_profile")
    guest.start("terminal")
    guest.is_told("One of your shell files")
    guest.is_told("no environment <ml>", "pre")
    guest.photograph("failed")
    guest.press("Start without my shell files")
    assert in_the_terminal(cluster, guest, "type -t module") == "function"


def test_a_shell_file_that_hangs_can_be_left_out(cluster, guest):
    cluster.on("control-0", f"echo 'sleep 3000' >{HOME}/.bash_profile")
    guest.start("terminal")
    guest.is_told("Your shell files, such as .bash_profile, are being read")
    guest.press("My shell files hang")
    guest.press("Start without my shell files")
    guest.page.wait_for_selector(".xterm-screen")


def test_a_shell_file_that_resets_the_path_stops_nothing(cluster, guest):
    cluster.on("control-0", f"echo 'set -eu; PATH=/nowhere' >{HOME}/.bash_profile")
    guest.start("notebook")
    guest.page.wait_for_selector(".jp-Launcher")


def test_jupyter_that_dies_while_it_loads_is_reported_with_its_log(cluster, guest):
    config = f"{HOME}/.jupyter/jupyter_server_config.py"
    cluster.on(
        "control-0",
        f"install -do guest001 {HOME}/.jupyter; cat >{config}",
        "import os\nos.write(2, b'ouch')\nos.abort()",
    )
    guest.start("notebook")
    guest.is_told("Jupyter stopped with an error")
    guest.is_told("ouch", "pre")
    guest.press("Start without my shell files")
    guest.page.wait_for_selector(".jp-Launcher")
    cluster.on("control-0", f"rm {config}")


def test_a_full_home_still_gives_a_terminal_to_clean_it_in(cluster, guest):
    cluster.on(
        "control-0",
        f"rm -f {HOME}/.portal.log; for size in 1M 4K; do dd if=/dev/zero bs=$size >>{HOME}/big || true; done",
    )
    guest.start("desktop")
    guest.is_told("Your home is full")
    guest.press("Open a terminal")
    guest.is_told("Your home is full", "#session-bar")
    guest.page.click(".xterm-screen")
    wait_for(
        lambda: guest.page.keyboard.type("rm -f big\n") or cluster.ssh("control-0", f"sudo ls {HOME}/big").returncode
    )
    guest.is_told("left", "#session-bar")


def test_the_terminal_has_python_and_pip_and_exit_ends_its_job(cluster, guest):
    guest.start("terminal")
    guest.is_told("1 h 0 min left", "#session-bar")
    wheel = (
        "import zipfile; z = zipfile.ZipFile('mine-1-py3-none-any.whl', 'w'); z.writestr('mine.py', 'print(42)');"
        "z.writestr('mine-1.dist-info/METADATA', 'Metadata-Version: 2.1\\nName: mine\\nVersion: 1\\n');"
        "z.writestr('mine-1.dist-info/WHEEL', 'Wheel-Version: 1.0\\nRoot-Is-Purelib: true\\nTag: py3-none-any\\n');"
        "z.writestr('mine-1.dist-info/RECORD', ''); z.close()"
    )
    cluster.on("control-0", f"cd {HOME}; python3 -", wheel)
    assert in_the_terminal(cluster, guest, "pip -q install --no-index *.whl; python -c 'import mine'") == "42"
    guest.photograph("terminal")
    guest.page.keyboard.type("exit\n")
    guest.is_told("You closed it")
    assert not queue(cluster)


def test_a_terminal_whose_job_is_cancelled_says_so(cluster, guest):
    guest.start("terminal")
    guest.page.wait_for_selector("#session-bar")
    cluster.on("control-0", "scancel --user=guest001")
    guest.is_told("cancelled with scancel")


def test_a_notebook_warns_of_its_end_and_keeps_its_page(cluster, guest):
    guest.start("notebook", hours=1 / 60)
    guest.is_told("Save your work", "#session-bar")
    bar = guest.page.locator("#session-bar")
    expect(bar).to_contain_text("This session has ended", timeout=150_000)
    assert "/lab" in guest.page.url
    guest.photograph("ended")
    guest.page.goto(f"{guest.url}user/guest001/lab")
    guest.is_told("Its time was up")
    guest.start("terminal", hours=1)


def test_the_desktop_has_modules_outlasts_the_hub_and_its_log_out_ends_the_job(cluster, guest):
    page = guest.page
    guest.start("desktop")
    expect(page.locator("#status")).to_have_text("Connected", timeout=90_000)
    cluster.on("control-0", "systemctl restart jupyterhub")
    guest.is_told("left", "#session-bar")
    expect(page.locator("#status")).to_have_text("Connected", timeout=90_000)
    wait_for(lambda: cluster.on("cpu-0", "pgrep -xu guest001 xfce4-panel || true"))
    cluster.on("control-0", f"rm -f {HOME}/typed")

    def has_terminal():
        page.click("canvas", position={"x": 135, "y": 17})
        return cluster.on("cpu-0", "sleep 2; pgrep -xu guest001 xfce4-terminal || true")

    wait_for(has_terminal)

    def has_module():
        page.click("canvas", position={"x": 400, "y": 250})
        page.keyboard.type("type -t module >typed\n", delay=30)
        return cluster.on("control-0", f"sleep 1; cat {HOME}/typed || true") == "function"

    wait_for(has_module)
    guest.photograph("desktop")
    page.click("canvas", position={"x": 1082, "y": 17})
    # Xfce asks whether to log out, in the middle of the screen.
    wait_for(lambda: page.mouse.click(440, 360) or page.wait_for_timeout(1000) or "/hub/" in page.url)
    guest.is_told("You closed it")
    assert not queue(cluster)


def test_signing_out_offers_to_end_the_session(cluster, guest):
    guest.start("terminal")
    guest.page.wait_for_selector(".xterm-screen")
    guest.page.goto(f"{guest.url}hub/logout")
    guest.is_told("Your terminal is running", "main")
    assert guest.page.request.post(f"{guest.url}hub/logout", form={"proof": "1 guest001"}).status == 403
    assert "/hub/login" in guest.page.request.get(f"{guest.url}hub/home").url and queue(cluster)
    guest.press("End it")
    guest.is_told("Your session has ended", "main")
    wait_for(lambda: not queue(cluster))


def test_the_home_page_has_the_session_jobs_and_limits_also_on_a_phone_and_by_keyboard(cluster, guest, visit):
    job = cluster.on(
        "login-0", f"cd {HOME}; runuser -u guest001 -- sbatch -W --parsable -t 5 -J 'sweep <T>' --wrap 'sleep 2'"
    )
    guest.start("terminal")
    guest.page.wait_for_selector(".xterm-screen")
    phone = visit(storage_state=guest.page.context.storage_state(), **PHONE)
    for visitor, name in [(phone, "home-phone"), (guest, "home")]:
        visitor.page.goto(f"{guest.url}hub/home")
        visitor.is_told("Your terminal is running")
        visitor.is_told(f"{job} sweep <T> completed", "[aria-label='My newest jobs']")
        visitor.is_told("a session may have 2 cores", "main")
        assert visitor.fits_its_screen()
        visitor.photograph(name, full_page=True)
    other = visit().sign_in("guest002", cluster.guests()["guest002"])
    other.page.wait_for_selector("#partition")
    other.page.goto(f"{guest.url}hub/home")
    other.is_told("You have had no job", "main")
    wait_for(lambda: guest.page.keyboard.press("Tab") or guest.page.evaluate("document.activeElement.id") == "stop", 10)
    guest.page.keyboard.press("Enter")
    guest.is_told("You ended it")


def test_vs_code_edits_a_file_of_its_user_and_of_nobody_else(cluster, guest, visit):
    assert not guest.page.locator("[value=vscode]").count()
    downloads.offer_wheels(cluster, "cpu-0", "py-rattler~=0.30.0")
    channel = downloads.conda_channel(cluster, "cpu-0", "code-server")
    settings = {"portal_vscode": True, "portal_vscode_channel": channel}
    assert [cluster.site("--tags=portal", **settings).changed for _ in range(2)] == [True, False]
    cluster.on("control-0", f"install -o guest001 /dev/null {HOME}/notes.txt")
    guest.start("vscode")
    editor = guest.page.frame_locator("iframe")
    editor.get_by_text("Yes, I trust the authors").click()
    editor.get_by_role("treeitem", name="notes.txt").click()
    editor.locator(".editor-instance .view-lines").click(position={"x": 20, "y": 200})
    guest.page.keyboard.type("42")
    guest.page.keyboard.press("Control+s")
    wait_for(lambda: cluster.on("control-0", f"cat {HOME}/notes.txt") == "42")
    guest.is_told("left", "#session-bar")
    guest.photograph("vscode")
    assert "guest001 RUNNING" in queue(cluster) and cluster.on("cpu-0", "ss -Htlnp | grep node || true") == ""
    other = visit().sign_in("guest002", cluster.guests()["guest002"])
    other.page.wait_for_selector("#partition")
    assert other.page.goto(f"{guest.url}user/guest001/code-server/").status in (403, 404)
    guest.stop()
    cluster.site("--tags=portal")
    guest.start("terminal")
    guest.page.wait_for_selector(".xterm-screen")


def test_a_new_node_does_not_restart_the_hub_and_the_form_offers_it(cluster, guest):
    started = "systemctl show --property=InvocationID jupyterhub"
    before, offered = cluster.on("control-0", started), guest.page.inner_text("#partition")
    cluster.compute["cpu-1"] = {}
    cluster.up()
    guest.page.reload()
    assert cluster.on("control-0", started) == before and guest.page.inner_text("#partition") != offered
    assert not cluster.site().changed
