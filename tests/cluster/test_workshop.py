"""A teacher hands a class a web address and passphrases. The tests go in order."""

import base64
from concurrent.futures import ThreadPoolExecutor

import pytest
from playwright.sync_api import expect

from harness.browser import Visitor, chromium
from harness.cluster import ROOT, Cluster, wait_for


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    settings = {"basic_users_guest_count": 9, "basic_users_home_files": "course", "fail2ban_max_failures": 6}
    with Cluster(tmp_path_factory.mktemp("environments"), portal_proxy_user="alice", **settings) as cluster:
        (cluster.source / "common.yml").write_text((ROOT / "environments/common/inventory/groups.yml").read_text())
        (cluster.folder / "course").mkdir()
        (cluster.folder / "course/lesson.txt").write_text("Lesson one\n")
        cluster.vars["basic_users_userdefaults"] = {"groups": ["adm"]}
        yield cluster.up()


@pytest.fixture(scope="module")
def visit(cluster):
    with chromium() as browser:
        yield lambda **options: Visitor(browser, f"https://{cluster.server('login-0')['address']}/", **options)


@pytest.fixture(scope="module")
def neighbour(cluster, visit):
    return visit().sign_in("guest002", cluster.guests()["guest002"])


@pytest.fixture(scope="module")
def guest(cluster, visit):
    return visit().sign_in("Guest001", cluster.guests()["guest001"])


def queue(cluster):
    return cluster.on("control-0", "squeue --noheader --states=running --format='%u %j %C %m %l'")


@pytest.mark.leads_up
def test_guests_have_their_own_passphrases_and_the_course_files(cluster):
    before = cluster.guests()
    assert len(set(before.values())) == 9 and (cluster.folder / ".muster/guests.csv").stat().st_mode & 0o077 == 0
    cluster.vars["basic_users_guest_count"] = 12
    run = cluster.site("--diff", "-v")
    assert before.items() < cluster.guests().items() and before["guest001"] not in run.output
    assert "The portal is at https://10." in run.words
    said = cluster.ssh_with_password("guest012", cluster.guests()["guest012"], "cat lesson.txt; groups").stdout
    assert said == "Lesson one\nguest012 guests\n"


@pytest.mark.slow
def test_the_handout_has_a_slip_for_each_guest(cluster):
    handout = cluster.folder / ".muster/guests.html"
    assert handout.stat().st_mode & 0o077 == 0
    with chromium() as browser:
        visitor = Visitor(browser, handout.as_uri())
        visitor.page.goto(visitor.url)
        url = f"https://{cluster.server('login-0')['address']}"
        slips = [it.locator("dd").all_inner_texts() for it in visitor.page.locator("section").all()]
        assert slips == [[url, *it] for it in cluster.guests().items()]
        visitor.photograph("handout")


@pytest.mark.slow
def test_course_files_are_given_out_again_and_overwrite_nobodys_work(cluster):
    def files(name):
        return cluster.on("control-0", f"cd /home/{name}; grep -r . lesson* day* 2>/dev/null || true").splitlines()

    work = "echo mine >guest008/lesson.txt; ln -sf /home/alice/victim guest009/lesson.txt; ln -s /root guest010/day2"
    cluster.on("control-0", f"cd /home; echo safe >alice/victim; {work}")
    course = cluster.folder / "course"
    (course / "lesson.txt").write_text("Mended\n")
    (course / "day2").mkdir()
    (course / "day2/data").write_text("1\n")
    (course / ".git").mkdir()
    (course / ".git/HEAD").write_text("solutions\n")
    assert "the course files of guest001, guest002" in cluster.site("--check", "--tags=basic_users").words
    assert files("guest007") == ["lesson.txt:Lesson one"]
    assert "guest010 lacks some of the course's files" in cluster.site("--tags=basic_users").words
    assert files("guest007") == ["lesson.txt:Mended", "day2/data:1"]
    assert files("guest008") == ["lesson.new.txt:Mended", "lesson.txt:mine", "day2/data:1"]
    assert files("guest009")[:2] == ["lesson.new.txt:Mended", "lesson.txt:safe"]
    assert files("alice") == ["lesson.txt:Lesson one"]

    cluster.on("control-0", "cd /home; test ! -e /root/data; rm guest010/day2 guest007/day2/data")
    (course / "lesson.txt").write_text("Third\n")
    cluster.site("--tags=basic_users")
    assert files("guest007") == ["lesson.txt:Third"]
    assert files("guest008")[:2] == ["lesson.new.txt:Third", "lesson.txt:mine"]
    assert cluster.on("control-0", "stat --format=%U /home/guest010/day2/data") == "guest010"
    assert not cluster.site("--tags=basic_users").changed

    (course / "day2/data").unlink()
    cluster.site("--tags=basic_users")
    assert cluster.on("control-0", "find /etc/skel /home/guest007 -name data -o -name .git") == ""
    assert "day2/data:1" in files("guest008")


def test_a_password_opens_ssh_only_for_guests_and_only_on_login(cluster):
    assert cluster.ssh_with_password("guest001", cluster.guests()["guest001"], "true", "control-0").returncode
    cluster.on("login-0", "echo alice:a-good-password | chpasswd")
    assert "denied (publickey)" in cluster.ssh_with_password("alice", "a-good-password", "true").stderr


def test_one_guest_cannot_take_the_cluster(cluster):
    def submit(options):
        return cluster.ssh_with_password(
            "guest003", cluster.guests()["guest003"], f"sbatch {options} --wrap='sleep 99'"
        )

    assert "QOSMaxCpuPerUserLimit" in submit("--nodes=2 --exclusive --ntasks=4").stderr
    assert all(submit(options).returncode for options in ("--qos=normal", "--account=users"))
    assert [submit("--ntasks=2").returncode for _ in range(2)] == [0, 0]
    wait_for(lambda: "QOSMax" in cluster.on("control-0", "squeue --noheader --format=%r"))
    assert cluster.as_alice("srun --ntasks=2 echo room").split() == ["room"] * 2
    cluster.on("control-0", "scancel --user=guest003")


def test_a_wrong_password_and_the_admin_are_refused(cluster, visit):
    cluster.on("control-0", "echo muster:a-good-password | chpasswd")
    for name, password in [("guest001", "wrong"), ("muster", "a-good-password")]:
        visitor = visit().sign_in(name, password)
        expect(visitor.page.locator(".login_error")).to_contain_text("Invalid username or password", timeout=30_000)
    cluster.on("control-0", "passwd --lock muster")


def test_a_guest_runs_a_cell_in_a_notebook_that_is_their_job(cluster, guest):
    page = guest.page
    cluster.on("control-0", "cd /home/guest001; echo 'raise SystemExit(1)' >operator.py; echo 'six = 6' >mine.py")
    page.wait_for_selector("#partition")
    guest.start("notebook", cores=3)
    guest.is_told("more cores than", "[role=alert]")
    guest.start("notebook", cores=1, memory=0.75, hours=1.5)
    page.click(".jp-LauncherCard[data-category=Notebook]")
    assert queue(cluster) == "guest001 notebook 1 768M 1:30:00"
    page.wait_for_selector("text=| Idle")
    page.click(".jp-Notebook .cm-content")
    page.keyboard.type(
        "import mine, os\nprint(mine.six * 7, 'as', os.environ['USER'], 'on', os.environ['SLURMD_NODENAME'])"
    )
    page.keyboard.press("Shift+Enter")
    expect(page.locator(".jp-OutputArea-output")).to_contain_text("42 as guest001 on cpu-", timeout=60_000)
    guest.photograph("notebook")


def test_a_second_run_changes_nothing_and_a_new_login_node_loses_nothing(cluster, guest):
    def authority():
        return cluster.on("login-0", "sha256sum /var/lib/caddy/muster/pki/authorities/local/root.crt")

    run, before = cluster.site(), authority()
    assert not run.changed and "warning" not in run.output.lower(), run.output
    cluster.rebuild("--limit=login-0")
    cluster.on("control-0", "systemctl restart jupyterhub")
    assert authority() == before
    wait_for(lambda: guest.page.request.get(f"{guest.url}user/guest001/lab").url.endswith("/user/guest001/lab"))
    guest.stop()
    wait_for(lambda: queue(cluster) == "")


def test_a_terminal_is_a_job(cluster, guest):
    guest.start("terminal")
    guest.page.click(".xterm-screen")
    assert queue(cluster).startswith("guest001 terminal ")

    def has_answered():
        guest.page.keyboard.type("clear; squeue | tee typed\n")
        return "guest001" in cluster.on("control-0", "sleep 1; cat /home/guest001/typed || true")

    wait_for(has_answered)
    guest.stop()


def test_two_desktops_share_a_node_whatever_the_homes_hold(cluster, guest, neighbour):
    cluster.on("control-0", "echo 'raise SystemExit(1)' >/home/guest002/socket.py")
    for visitor in (guest, neighbour):
        visitor.page.wait_for_selector("nav")
        visitor.start("desktop")
    for visitor in (guest, neighbour):
        expect(visitor.page.locator("#status")).to_have_text("Connected", timeout=90_000)
    host, other = cluster.on("control-0", "squeue --noheader --name=desktop --format=%N").split()
    assert host == other
    count = "for name in guest001 guest002; do pgrep --count --uid $name 'xfce4-panel|xfdesktop' || true; done"
    wait_for(lambda: cluster.on(host, count).split() == ["2", "2"])
    assert cluster.on(host, "ss --listening --tcp --processes --no-header | grep -i vnc || true") == ""


def opens(visitor, path, token=None):
    """Whether the visitor's cookies, or the token, get the page."""
    headers = {"Authorization": f"token {token}"} if token else {"Sec-Fetch-Mode": "navigate"}
    return visitor.page.request.get(visitor.url + path, headers=headers, max_redirects=0).status == 200


def test_cookies_are_secure_and_a_copy_is_dead_after_sign_out(cluster, visit, guest):
    assert {it["secure"] for it in guest.page.context.cookies()} == {True}
    copy, pages = visit(storage_state=guest.page.context.storage_state()), ("hub/home", "user/guest001/lab")
    assert all(opens(copy, page) for page in pages)
    guest.page.goto(f"{guest.url}hub/logout")
    wait_for(lambda: not opens(copy, pages[1]), 5)
    assert not opens(copy, pages[0])
    guest.sign_in("guest001", cluster.guests()["guest001"]).page.wait_for_selector("#status")


def test_a_new_passphrase_ends_that_guests_session_token_and_job_alone(cluster, visit, guest, neighbour):
    before, token, stranger = cluster.guests(), neighbour.new_token(), visit()
    assert opens(stranger, "user/guest002/api/contents", token)
    cluster.adhoc("secrets", secrets_rotate="guest002")
    assert [name for name, it in cluster.guests().items() if it != before[name]] == ["guest002"]
    assert [line.split()[0] for line in queue(cluster).splitlines()] == ["guest001"]
    assert not opens(neighbour, "hub/home") and opens(guest, "hub/home")
    assert not any(opens(stranger, page, token) for page in ("hub/api/user", "user/guest002/api/contents"))
    assert cluster.ssh_with_password("guest002", before["guest002"], "true").returncode
    assert cluster.ssh_with_password("guest002", cluster.guests()["guest002"], "true").returncode == 0
    assert opens(neighbour.sign_in("guest002", cluster.guests()["guest002"]), "hub/home")
    assert not opens(stranger, "hub/api/user", token)
    guest.stop()


def test_a_key_in_a_guests_home_does_not_stand_in_for_the_passphrase(cluster):
    add = f"echo {cluster.vars['cluster_ssh_keys'][0]} >>.ssh/authorized_keys"
    assert cluster.ssh_with_password("guest006", cluster.guests()["guest006"], add).returncode == 0
    assert "Permission denied" in cluster.ssh("guest006@login-0", "true").stderr


def test_a_locked_guest_loses_a_waiting_job_and_stays_out_when_the_name_is_used_again(cluster, visit):
    visitor, stranger = visit().sign_in("guest012", cluster.guests()["guest012"]), visit()
    visitor.page.wait_for_selector("#partition")
    token = visitor.new_token()
    assert opens(stranger, "hub/api/user", token)
    cluster.on("control-0", "scontrol update PartitionName=cpu State=DOWN")
    visitor.start("terminal")
    wait_for(lambda: cluster.on("control-0", "squeue --noheader --format=%u") == "guest012")
    visitor.page.goto("about:blank")
    cluster.site("--tags=basic_users", basic_users_guest_count=11)
    wait_for(lambda: not cluster.on("control-0", "squeue --noheader"), 5)
    assert "guest012" not in cluster.guests()
    cluster.on("control-0", "scontrol update PartitionName=cpu State=UP")
    cluster.site("--tags=basic_users")
    assert not opens(visitor, "hub/home") and not opens(stranger, "hub/api/user", token)


@pytest.mark.slow
def test_the_job_of_a_user_who_is_removed_while_the_hub_and_slurm_are_away_ends_when_they_return(cluster, visit):
    visitor = visit().sign_in("guest011", cluster.guests()["guest011"])
    visitor.page.wait_for_selector("#partition")
    visitor.start("terminal")
    visitor.page.wait_for_selector(".xterm-screen")
    cluster.on("control-0", "systemctl stop jupyterhub slurmctld; userdel guest011; systemctl start jupyterhub")
    assert not opens(visitor, "hub/home")
    cluster.on("control-0", "systemctl start slurmctld")
    wait_for(lambda: queue(cluster) == "")
    cluster.site("--tags=basic_users")
    assert not opens(visitor, "hub/home")


def test_only_the_proxys_password_signs_in_without_a_form(cluster, visit):
    shown = cluster.on("control-0", 'grep -oP \'(?<="proxy_password":")[^"]*\' /etc/jupyterhub/settings.json')
    for password, landing in [(shown, "/hub/spawn"), ("guessed", "/hub/login")]:
        header = {"Authorization": "Basic " + base64.b64encode(f"portal:{password}".encode()).decode()}
        visitor = visit(extra_http_headers=header)
        visitor.page.goto(visitor.url)
        assert landing in visitor.page.url


# From a spare address of the cluster's network, which no ignore list has.
STRANGER = r"""
ip address replace "$1/32" dev host0
export SSH_ASKPASS=/root/asker SSH_ASKPASS_REQUIRE=force ANSWER=$3
printf '#!/bin/sh\necho "$ANSWER"\n' >$SSH_ASKPASS && chmod +x $SSH_ASKPASS
ssh -b "$1" -o ConnectTimeout=3 -o NumberOfPasswordPrompts=1 -o PubkeyAuthentication=no \
  "$2@login-0" echo in 2>&1 || true
"""
TO_THE_PORTAL = r"""
ip address replace "$1/32" dev host0
python3 -c '
import http.client, ssl, sys
unchecked = ssl._create_unverified_context()
portal = http.client.HTTPSConnection(sys.argv[2], source_address=(sys.argv[1], 0), context=unchecked)
portal.request("POST", "/hub/login", "username=guest001&password=wrong")
print(portal.getresponse().status)' "$1" "$2" || true
"""


def test_a_stranger_is_banned_and_a_class_that_mistypes_is_not(cluster):
    def knock(address, name, password, times=1):
        with ThreadPoolExecutor(times) as pool:
            script = f"set -- {address} {name} {password}; {STRANGER}"
            return list(pool.map(lambda _: cluster.on("cpu-0", script), range(times)))[-1]

    def banned():
        return cluster.on("login-0", "fail2ban-client banned")

    login = cluster.server("login-0")["address"]
    stranger, robot, the_class = (f"{login.rsplit('.', 1)[0]}.{it}" for it in (201, 202, 203))
    passphrase = cluster.guests()["guest004"]
    assert knock(the_class, "guest004", passphrase) == "in"
    knock(the_class, "guest005", "mistyped", times=8)
    knock(stranger, "guest005", "guessed", times=8)
    for _ in range(6):
        cluster.on("cpu-0", f"set -- {robot} {login}; {TO_THE_PORTAL}")
    wait_for(lambda: stranger in banned() and robot in banned(), 30)
    assert the_class not in banned() and knock(the_class, "guest004", passphrase) == "in"
    assert "refused" in knock(stranger, "guest004", passphrase)

    unban = ["-i", cluster.source, "fail2ban", "--become", "-a", f"fail2ban-client unban {stranger}"]
    cluster.execute(["ansible", *unban])
    assert knock(stranger, "guest004", passphrase) == "in"
    ignored = cluster.on("login-0", "fail2ban-client get sshd ignoreip").split()
    assert {cluster.ssh("login-0", "echo $SSH_CLIENT").stdout.split()[0], login} < {*ignored}


def test_a_rebuilt_control_keeps_sessions_and_a_portal_that_is_switched_off_stops(cluster, guest):
    passphrases = cluster.guests()
    cluster.rebuild("--limit=control-0")
    guest.page.goto(f"{guest.url}hub/home")
    assert "guest001" in guest.page.inner_text("nav") and cluster.guests() == passphrases

    (cluster.source / "common.yml").unlink()
    cluster.vars["basic_users_guest_count"] = 0
    cluster.site()
    assert not list(cluster.folder.glob(".muster/guests.*"))
    assert "muster" not in cluster.on("control-0", "nft list tables")
    assert cluster.on("login-0", "systemctl is-active caddy fail2ban || true").split() == ["inactive"] * 2
    assert cluster.on("control-0", "pgrep --uid jupyterhub || ls /etc/sudoers.d | grep portal || true") == ""
    assert not cluster.site().changed
