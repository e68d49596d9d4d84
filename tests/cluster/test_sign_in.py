"""The cluster's own directory, single sign-on and the second factor. The tests go in order."""

import base64
import json
import re
import subprocess
import time

import pytest
from cryptography.hazmat.primitives.hashes import SHA1
from cryptography.hazmat.primitives.twofactor.totp import TOTP

from harness import downloads, packages
from harness.browser import PHONE, Visitor, chromium
from harness.cluster import ROOT, Cluster, wait_for

pytestmark = pytest.mark.slow
PASSWORD, NEW_PASSWORD = "seven purple kites", "eight örange kites"
SETTINGS = {
    "directory_signup": "invite",
    "directory_admins": ["boss"],
    "basic_users_groups": [{"name": "chemistry", "project": True}],
    "basic_users_guest_count": 1,
    "project_volume_size": 1,
    "backup_passphrase": "a passphrase for the backup",
}
PROVIDER = """
cat >provider.mjs
openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -subj /CN=Provider \
  -addext subjectAltName=IP:$1 -keyout key.pem -out certificate.pem
systemd-run --quiet --unit=provider --same-dir node provider.mjs https://$1 $2
until (: <>/dev/tcp/$1/443) 2>/dev/null; do systemctl is-active --quiet provider; sleep 0.2; done
cat certificate.pem
"""


def offer_software(cluster):
    packages.offer_alone(cluster, "control-0", ["slapd", "ldap-utils", "sssd-tools"])
    downloads.offer_wheels(cluster, "control-0", "authlib~=1.10", "joserfc")


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with Cluster(tmp_path_factory.mktemp("environments"), compute=["cpu-0"], **SETTINGS) as cluster:
        cluster.join("portal", "login")
        cluster.join("directory", "control")
        cluster.provision()
        offer_software(cluster)
        cluster.site()
        cluster.url, cluster.apps = f"https://{cluster.server('login-0')['address']}/", {}
        yield cluster


@pytest.fixture(scope="module")
def visit(cluster):
    with chromium() as browser:
        yield lambda **options: Visitor(browser, cluster.url, **options)


@pytest.fixture(scope="module")
def boss(cluster, visit):
    join(visit(), cluster.on("control-0", "muster directory invite boss")).is_told("Your account is ready", "main")
    return signed_in(visit(), "boss")


def fill(visitor, **fields):
    for name, value in fields.items():
        visitor.page.fill(f"#{name}", value)
    visitor.page.click("main [type=submit]")
    return visitor


def join(visitor, link, **given):
    visitor.page.goto(link)
    usual = {"full_name": "Zoë <b>Ng", "email": "z@example.test", "password": PASSWORD, "again": PASSWORD}
    return fill(visitor, **usual | given)


def signed_in(visitor, name, password=PASSWORD):
    visitor.sign_in(name, password).page.wait_for_selector("#partition")
    return visitor


def is_signed_in(visitor):
    return "/hub/login" not in visitor.page.request.get(f"{visitor.url}hub/home").url


def act(boss, name, label, *projects):
    boss.page.goto(f"{boss.url}hub/people")
    row = boss.page.locator(f"#person-{name}")
    for box in row.locator("[type=checkbox]").all():
        box.set_checked(box.get_attribute("value") in projects)
    row.get_by_text(label, exact=True).click()
    return boss.page.inner_text("[role=status]")


def printed(cluster, name, script):
    return cluster.ssh(f"{name}@login-0", script).stdout.split()


def test_an_invited_person_joins_once_and_gets_a_home_and_an_account(cluster, visit, boss):
    stranger = visit()
    stranger.page.goto(f"{cluster.url}hub/join")
    stranger.is_told("You need an invitation", "main")
    boss.page.goto(f"{cluster.url}hub/people")
    boss.press("Invite")
    link, ada = boss.page.inner_text("#link"), visit(**PHONE)
    for given, words in [
        *(({"name": name}, "is taken") for name in ("alice", "root", "chemistry", "guest002", "boss")),
        ({"name": "ada", "password": "short", "again": "short"}, "12 to 256 characters"),
        ({"name": "ada", "again": "another"}, "differ"),
    ]:
        join(ada, link, **given).is_told(words, "[role=alert]")
    assert ada.page.input_value("#full_name") == "Zoë <b>Ng" and ada.fits_its_screen()
    ada.photograph("join", full_page=True)
    for name, value in {"name": "Ada", "password": PASSWORD, "again": PASSWORD}.items():
        ada.page.fill(f"#{name}", value)
    ada.page.dblclick("main [type=submit]", delay=60)
    ada.is_told("Your username is ada", "main")
    signed_in(ada, "ada").start("terminal")
    ada.page.wait_for_selector(".xterm-screen")
    assert cluster.on("control-0", "squeue --noheader --format='%u %a'") == "ada users"
    assert cluster.on("cpu-0", "getent passwd ada") == "ada:*:70001:70001:Zoë <b>Ng:/home/ada:/bin/bash"
    ada.stop()
    stranger.page.goto(link)
    stranger.is_told("has been used", "main")
    assert "is taken" in cluster.on("control-0", "muster directory invite ada 2>&1 || true")
    link = cluster.on("control-0", "muster directory invite")
    boss.page.goto(f"{cluster.url}hub/people")
    boss.press("Withdraw")
    boss.is_told("no longer work", "main")
    stranger.page.goto(link)
    stranger.is_told("has been used", "main")
    assert ada.page.goto(f"{cluster.url}hub/people").status == 403
    assert boss.page.request.post(f"{cluster.url}hub/people", form={"verb": "lock", "name": "ada"}).status == 403


def test_people_change_their_own_keys_and_password(cluster, visit):
    ada, elsewhere, key = signed_in(visit(), "ada"), signed_in(visit(), "ada"), cluster.vars["cluster_ssh_keys"][0]
    ada.page.goto(f"{cluster.url}hub/account")
    fill(ada, keys=key, current="guessed").is_told("current password is wrong", "main")
    fill(ada, keys=cluster.key.read_text(), current=PASSWORD).is_told("That is a private key", "main")
    assert not printed(cluster, "ada", "id -un")
    fill(ada, keys=f" {key} \r\n\r\n", current=PASSWORD).is_told("Your keys are saved", "main")
    ada.photograph("account")
    assert wait_for(lambda: printed(cluster, "ada", "srun id -un"), 30) == ["ada"]
    fill(ada, password=NEW_PASSWORD, again=NEW_PASSWORD, current=PASSWORD).is_told("password is changed", "main")
    assert not is_signed_in(elsewhere)
    elsewhere.sign_in("ada", PASSWORD).page.wait_for_selector(".login_error")
    signed_in(ada, "ada", NEW_PASSWORD)


def test_the_network_gives_no_hash_checks_no_password_and_takes_no_change(cluster):
    uri = f"ldap://{cluster.server('control-0')['address']}"
    listed = cluster.on("control-0", f"ldapsearch -xLLL -H {uri} -b dc=muster")
    assert "uidNumber: 70000" in listed and not re.search("userPassword|example.test", listed)
    bind = f"ldapwhoami -x -D uid=boss,dc=muster -w '{PASSWORD}' 2>&1 -H"
    assert "Invalid credentials" in cluster.on("control-0", f"{bind} {uri} || true")
    local = "ldapi://%2Frun%2Fmuster-directory%2Fsocket"
    assert cluster.on("control-0", f"{bind} {local}") == "dn:uid=boss,dc=muster"
    assert "Can't contact" in cluster.on("control-0", f"runuser -u alice -- {bind} {local} || true")
    cluster.on("control-0", f"! ldapdelete -x -H {uri} uid=boss,dc=muster")


def test_an_admin_approves_people_and_puts_them_into_projects(cluster, visit, boss):
    cluster.vars |= {"directory_signup": "approve", "monitoring_admins": ["watcher"]}
    cluster.site("--tags=directory")
    cleo, link = visit(), f"{cluster.url}hub/join"
    join(cleo, link, name="watcher").is_told("is taken", "main")
    for name in ("cleo", "spam"):
        join(cleo, link, name=name).is_told("waits for an admin", "main")
    cleo.sign_in("cleo", PASSWORD).page.wait_for_selector(".login_error")
    boss.page.goto(f"{cluster.url}hub/people")
    boss.is_told("Zoë <b>Ng", "#person-cleo")
    boss.photograph("people")
    assert "deleted" in act(boss, "spam", "Refuse") and "can now sign in" in act(boss, "cleo", "Approve")
    signed_in(cleo, "cleo")

    job = "srun sh -c 'touch /project/chemistry/ada; echo $SLURM_JOB_ACCOUNT; ls /project/chemistry'"
    act(boss, "ada", "Save projects", "chemistry")
    wait_for(lambda: printed(cluster, "ada", job) == ["chemistry", "ada"])
    run = cluster.site()
    assert not run.changed and "warning" not in run.output.lower(), run.output
    act(boss, "ada", "Save projects")
    wait_for(lambda: printed(cluster, "ada", job) == ["users"])


def test_a_lock_ends_the_session_and_a_link_sets_a_forgotten_password(cluster, visit, boss):
    cluster.on(
        "login-0",
        "runuser -u ada -- sh -c 'cd; mkdir .ssh; cat >.ssh/authorized_keys'",
        cluster.vars["cluster_ssh_keys"][0],
    )
    ada = signed_in(visit(), "ada", NEW_PASSWORD)
    ada.start("terminal")
    ada.page.wait_for_selector(".xterm-screen")
    act(boss, "ada", "Lock")
    assert not is_signed_in(ada) and not printed(cluster, "ada", "id -un")
    wait_for(lambda: not cluster.on("control-0", "squeue --noheader"), 15)
    visit().sign_in("ada", NEW_PASSWORD).page.wait_for_selector(".login_error")
    act(boss, "ada", "Unlock")
    act(boss, "ada", "New password")
    ada = visit()
    ada.page.goto(boss.page.inner_text("#link"))
    fill(ada, password=PASSWORD, again=PASSWORD).is_told("password is changed", "main")
    signed_in(ada, "ada")


def through_the_provider(visit, login):
    visitor = visit()
    visitor.page.goto(visitor.url)
    visitor.photograph("sign-in")
    visitor.press("Sign in with Example University")
    for name, value in {"login": login, "password": "any"}.items():
        visitor.page.fill(f"[name={name}]", value)
    visitor.page.click("text=Sign-in >> nth=-1")
    visitor.page.click("text=Continue")
    return visitor


def test_single_sign_on_opens_only_the_account_that_the_inventory_gives(cluster, visit):
    address, folder = cluster.server("cpu-0")["address"], downloads.node_modules(cluster, "cpu-0", "oidc-provider@8")
    source = (ROOT / "tests/cluster/oidc_provider.mjs").read_text()
    authority = cluster.on("cpu-0", f"cd {folder}; set -- {address} {cluster.url}\n{PROVIDER}", source)
    cluster.join("site_network", "control")
    cluster.vars["portal_oidc"] = {
        "issuer": f"https://{address}",
        "client_id": "portal",
        "client_secret": "the client's secret",
        "label": "Example University",
        "domain": "example.test",
        "users": {"cleo": "Cleopatra@elsewhere.test"},
    }
    assert "the client's secret" not in cluster.site("--diff", "-v").output
    doubter = visit()
    doubter.page.goto(f"{cluster.url}hub/sso")
    doubter.is_told("does not work just now", ".login_error")
    cluster.vars["site_network_ca_certificates"] = [authority]
    cluster.site()

    through_the_provider(visit, "1 Alice@example.test").is_told("alice", "nav")
    through_the_provider(visit, "2 cleopatra@elsewhere.test").is_told("cleo", "nav")
    for login, words in [
        ("3 alice@example.test", "belongs to somebody who had alice@example.test before you"),
        ("1 alice@example.test unverified", "has not verified"),
        *((f"4 {name}@example.test", "has no account") for name in ("cleo", "boss", "guest001", "nobody-here")),
        *((f"5 {name}@example.test", "may not use the portal") for name in ("root", "muster")),
    ]:
        refused = through_the_provider(visit, login)
        refused.is_told(words, ".login_error")
        assert not is_signed_in(refused)
    doubter.page.goto(f"{cluster.url}hub/sso/callback?code=1&state=2")
    doubter.is_told("began in another browser", ".login_error")
    cluster.on("control-0", "muster sso forget alice")
    through_the_provider(visit, "3 alice@example.test").is_told("alice", "nav")


class App:
    """An authenticator app, whose clock may be half a minute fast."""

    def __init__(self, key, recovery_codes):
        self.totp, self.recovery_codes, self.used = TOTP(base64.b32decode(key), 6, SHA1(), 30), recovery_codes, 0

    def code(self):
        self.used = max(self.used + 1, int(time.time() // 30))
        time.sleep(max(0, (self.used - 1) * 30 - time.time()))
        return self.totp.generate(self.used * 30).decode()


def ssh_answering(cluster, name, *answers, host="login-0"):
    """Each answer is a function of the prompt. Returns whether it got in, and what it was told."""
    asked, told = cluster.folder / "asked", ""
    subprocess.run(["bash", "-c", f"rm -f {asked}.*; mkfifo {asked}.prompt {asked}.answer"], check=True)
    asked.write_text(f'#!/bin/sh\nprintf %s "$1" >{asked}.prompt; cat {asked}.answer\n')
    asked.chmod(0o755)
    options = ["-F", cluster.folder / ".muster/ssh_config", "-o", f"NumberOfPasswordPrompts={len(answers)}"]
    command = ["env", "LC_ALL=C.UTF-8", f"SSH_ASKPASS={asked}", "SSH_ASKPASS_REQUIRE=force", "ssh", *options]
    with subprocess.Popen([*command, f"{name}@{host}", "true"], stderr=subprocess.PIPE, text=True) as ssh:
        try:
            for answer in answers:
                prompt = subprocess.check_output(["timeout", "30", "cat", f"{asked}.prompt"], text=True)
                asked.with_suffix(".answer").write_text(answer(prompt))
                told += prompt
            told += ssh.communicate(timeout=60)[1]
        finally:
            ssh.kill()
    return ssh.returncode == 0, told


def gets_in_with(cluster, name, code):
    return ssh_answering(cluster, name, lambda _: code)[0]


def test_the_portal_enrols_a_user_and_then_takes_each_code_once(cluster, visit, boss):
    cluster.join("mfa", "login")
    assert "switch on mfa" in cluster.site(ok=False, cluster_auto_approve=False).plan
    cluster.site("--tags=mfa")
    ada = visit().sign_in("ada", PASSWORD)
    key, recovery = ada.page.inner_text("#key"), ada.page.inner_text("#recovery").split()
    app = cluster.apps["ada"] = App(key, recovery)
    ada.photograph("enrol", full_page=True)
    scanned = subprocess.check_output(
        ["zbarimg", "--quiet", "--raw", "--nodbus", "-"], input=ada.page.locator("#qr").screenshot()
    )
    assert scanned.decode() == f"otpauth://totp/{cluster.name}:ada?secret={key}\n"
    assert not is_signed_in(ada)
    fill(ada, code="000000").is_told("That code is wrong", "main")
    assert ada.page.inner_text("#key") == key
    fill(ada, code=(used := app.code())).page.wait_for_selector("#partition")

    again = visit().sign_in("ada", PASSWORD)
    fill(again, code=used).is_told("has been used", "main")
    assert key not in again.page.content()
    fill(again, code=recovery.pop()).page.wait_for_selector("#partition")
    password = json.dumps({"auth": {"username": "ada", "password": PASSWORD}})
    assert visit().page.request.post(f"{cluster.url}hub/api/users/ada/tokens", data=password).status == 403
    through_the_provider(visit, "3 alice@example.test").is_told("Set up one-time codes", "main")


def test_ssh_from_outside_asks_for_the_same_code_and_enrols_too(cluster):
    assert not printed(cluster, "ada", "id -un") and not gets_in_with(cluster, "ada", PASSWORD)
    assert gets_in_with(cluster, "ada", cluster.apps["ada"].code())

    def enrol(name, prompt):
        app = App(re.search(r"Key: (\w+)", prompt)[1], re.findall(r"\b\w{4}-\w{4}-\w{4}\b", prompt))
        return cluster.apps.setdefault(name, app).code()

    is_in, told = ssh_answering(
        cluster, "alice", lambda it: enrol("alice", it)[::-1] + "0", lambda it: enrol("alice", it)
    )
    assert is_in and "█▀" in told and "That code is wrong" in told, told
    passphrase = cluster.guests()["guest001"]
    assert ssh_answering(cluster, "guest001", lambda _: passphrase, lambda it: enrol("guest001", it))[0]
    assert cluster.ssh_with_password("guest001", passphrase, "true").returncode
    assert cluster.on("cpu-0", "runuser -u alice -- ssh -o BatchMode=yes login-0 id -un") == "alice"
    listed = cluster.on("control-0", "muster mfa")
    assert "ada has 7 recovery codes left" in listed and "alice has 8" in listed


def test_guessing_is_slowed_nobody_gets_in_unchecked_and_an_admin_resets_codes(cluster, boss):
    code = cluster.apps["alice"].recovery_codes.pop()
    cluster.on("control-0", "systemctl stop muster-mfa.socket")
    assert cluster.ssh_with_password("alice", code, "true", keys=True).returncode
    cluster.on("control-0", "systemctl start muster-mfa.socket")
    for guess in range(100000, 100005):
        assert not gets_in_with(cluster, "alice", str(guess))
    is_in, told = ssh_answering(cluster, "alice", lambda _: code)
    assert not is_in and "Too many codes were wrong" in told
    cluster.on("control-0", "muster mfa reset alice")
    assert "Scan this" in ssh_answering(cluster, "alice", lambda _: code)[1]
    assert "alice" not in cluster.on("control-0", "muster mfa") and not cluster.site().changed


def has_all_that_it_had(cluster, visit):
    app = cluster.apps["ada"]
    fill(visit().sign_in("ada", PASSWORD), code=app.recovery_codes.pop()).page.wait_for_selector("#partition")
    assert gets_in_with(cluster, "ada", app.code())
    assert cluster.on("login-0", "sss_ssh_authorizedkeys ada") == cluster.vars["cluster_ssh_keys"][0]
    through_the_provider(visit, "1 alice@example.test").is_told("before you", ".login_error")


def test_a_restart_a_rebuild_and_a_restore_lose_no_user_key_or_enrolment(cluster, visit):
    cluster.restart("control-0", "login-0")
    wait_for(lambda: cluster.ssh("control-0", "systemctl is-active jupyterhub").returncode == 0)
    has_all_that_it_had(cluster, visit)

    cluster.adhoc("backup")
    join(visit(), cluster.on("control-0", "muster directory invite"), name="late").is_told("is ready", "main")
    visit().sign_in("late", PASSWORD).page.wait_for_selector("#code")
    cluster.on("control-0", "muster mfa reset ada; muster directory lock ada; muster sso forget alice")
    cluster.adhoc("restore", backup_file=str(next(cluster.folder.glob("backups/*.age"))))
    has_all_that_it_had(cluster, visit)
    for link, name in [("", {"name": "next"}), ("late", {})]:
        join(visit(), cluster.on("control-0", f"muster directory invite {link}"), **name).is_told("is ready", "main")
    assert cluster.on("control-0", "id -u late; id -u next; stat -c %u /home/late").split() == [
        "70003",
        "70004",
        "70003",
    ]

    # The new disk has no slapd, and no way to it yet.
    cluster.rebuild("--limit=control-0,login-0", ok=False)
    offer_software(cluster)
    cluster.site()
    has_all_that_it_had(cluster, visit)


def test_all_of_it_can_be_switched_off(cluster, visit):
    del cluster.inventory["mfa"], cluster.inventory["directory"], cluster.vars["portal_oidc"]
    cluster.site()
    assert printed(cluster, "alice", "id -un") == ["alice"] and not printed(cluster, "ada", "id -un")
    guest = signed_in(visit(), "guest001", cluster.guests()["guest001"])
    assert [guest.page.goto(f"{cluster.url}hub/{page}").status for page in ("join", "sso")] == [404] * 2
    assert cluster.on("control-0", "ss -Htln '( sport = :389 or sport = :6831 )'") == ""
    assert "muster-mfa" not in cluster.on("login-0", "cat /etc/pam.d/sshd") and not cluster.site().changed
