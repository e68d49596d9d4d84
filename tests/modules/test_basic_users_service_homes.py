"""Homes outside the shares, and homes that service accounts share or nest."""

import pytest
import yaml

from harness.accounts import ALICE, BOB, public_key
from harness.sandbox import ROOT, WORK

POOLS = "/var/pools"
SERVICE = {"generate_ssh_key": False}
FIRST = {"name": "first", "uid": 3001, "home": POOLS, **SERVICE}
SECOND = {"name": "second", "uid": 3002, "home": POOLS, "system": True}
INNER = {"name": "inner", "uid": 3003, "home": f"{POOLS}/inner"}


def can(host, name, script):
    return (
        host.run(
            "setpriv", "--reuid", name, "--regid", name, "--clear-groups", "sh", "-ec", script, check=False
        ).returncode
        == 0
    )


def test_every_host_makes_the_homes_that_are_on_its_own_disks(host):
    host.start_sshd()
    host.sh("ln -s /home /var/users")
    alice = {**ALICE, "home": "/var/local/alice", "public_key": host.new_key("key")}
    shared = [BOB, {**FIRST, "home": "/var/share/first"}, {**INNER, "home": "/var/users/inner"}]
    host.settle(alice, *shared, manage_homes=False, shares=["/var/share/"])
    assert host.admits("alice", f"{WORK}/key")
    assert host.sh("ls -A /home") == "" and not host.succeeds("test -e /var/share")
    host.settle({**alice, "state": "absent", "remove": True}, manage_homes=False)
    assert not host.succeeds("test -e /var/local/alice")


def test_a_home_on_a_share_that_the_server_lacks_is_refused_unless_it_is_there(host):
    alice, node = {**ALICE, "home": "/var/share/alice"}, {"manage_homes": False, "shares": ["/var/share"]}
    assert "give the server that share too" in host.refusal(alice, server_shares=[], **node)
    host.sh("install -d -o 2001 /var/share/alice")
    assert host.settle(alice, server_shares=[], **node)["unserved"] == ["alice"]


def test_service_accounts_write_in_their_common_home_and_cannot_touch_a_home_inside(host):
    assert host.converge(INNER, FIRST, SECOND, check=True)["changed"] and not host.succeeds(f"test -e {POOLS}")
    assert "warnings" not in host.settle(INNER, FIRST, SECOND, ALICE)
    assert can(host, "first", f"touch {POOLS}/a") and can(host, "second", f"touch {POOLS}/b; ls {POOLS}")
    assert can(host, "inner", f"touch {POOLS}/inner/c")
    for deed in [f"mv {POOLS}/inner {POOLS}/mine", f"ls {POOLS}/inner", f"chmod 700 {POOLS}"]:
        assert not can(host, "first", deed)
    assert not can(host, "alice", f"ls {POOLS}") and not can(host, "inner", f"touch {POOLS}/d")

    host.settle({**INNER, "create_home": False}, FIRST, {**SECOND, "home": "/var/second"})
    assert not can(host, "second", f"touch {POOLS}/e")
    assert can(host, "first", f"touch {POOLS}/e") and can(host, "inner", f"touch {POOLS}/inner/e")


def test_a_home_that_exists_becomes_common_and_keeps_its_files(host):
    host.converge(FIRST)
    host.as_user("first", f"echo kept >{POOLS}/file")
    host.settle(FIRST, SECOND)
    assert can(host, "second", f"grep kept {POOLS}/file") and can(host, "first", f"rm {POOLS}/file")
    assert host.sh(f"stat -c '%U %a' {POOLS}") == "root 1770"


def test_a_folder_of_the_system_is_not_opened_to_the_accounts_whose_home_it_is(host):
    host.settle({**FIRST, "home": "/var/lib"}, {**SECOND, "home": "/var/lib"})
    assert not can(host, "first", "touch /var/lib/mine")


@pytest.mark.parametrize("planted", ["mkdir lab", "ln -s /etc lab", "mkdir .muster-inner~"])
def test_no_home_is_made_by_way_of_what_another_account_put_there(host, planted):
    host.converge(FIRST, SECOND)
    host.as_user("first", f"cd {POOLS}; {planted}")
    home = f"{POOLS}/lab/inner" if "lab" in planted else INNER["home"]
    result = host.module("basic_users", users=[FIRST, SECOND, {**INNER, "home": home}])
    assert result["failed"] and "remove it" in result["msg"] and not host.succeeds(f"test -e {home}")


def test_a_home_that_holds_anothers_is_not_deleted(host):
    host.converge(FIRST, {**INNER, "create_home": False})
    host.as_user("first", f"mkdir {POOLS}/inner")
    host.converge({**FIRST, "state": "absent", "remove": True}, {**INNER, "create_home": False})
    assert host.succeeds(f"test -d {POOLS}/inner")


def test_people_do_not_share_a_home(host):
    for person in [{**SECOND, "public_key": public_key("a")}, {**SECOND, "system": None}]:
        assert "Service accounts may have such a home" in host.refusal(FIRST, person)


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        (lambda n: {"home": f"/home/alice/u{n}"}, "users[0] (alice): home /home/alice holds the home of users[1] (u0)"),
        (lambda _: {"home": "/home/alice"}, "home /home/alice is also that of users[0] (alice)"),
        (lambda _: {"groups": ["nowhere"]}, '`groups` names "nowhere"'),
        (lambda _: {"uid": 2001, "group": "adm"}, "uid 2001 is also that of users[0] (alice)"),
        (lambda _: {"shel": "/bin/sh"}, "the nearest valid one is `shell`"),
    ],
)
def test_one_cause_is_reported_once(host, keys, cause):
    message = host.refusal(ALICE, *({"name": f"u{n}", "uid": 3000 + n, **keys(n)} for n in range(450)))
    assert message.count(cause) == 1 and "and 445 more" in message and len(message.splitlines()) == 2, message


def test_one_cause_of_trouble_with_homes_is_reported_once(host):
    users = [{"name": f"u{n}", "uid": 3000 + n, "home": f"/run/full/u{n}"} for n in range(20)]
    host.sh("mkdir /run/full; mount -t tmpfs -o ro full /run/full")
    assert host.module("basic_users", users=users)["msg"].count("Read-only") == 1
    keyed = [{**user, "create_home": False, "public_key": public_key("a")} for user in users]
    assert len(host.converge(*keyed)["warnings"]) == 1


def test_a_sites_list_works_on_a_compute_node(host):
    variables = yaml.safe_load(
        (ROOT / "tests/cluster/inventories/site_users.yml").read_text().replace("/local/", "/var/")
    )
    play = [{"hosts": "node", "gather_facts": False, "roles": ["muster.hpc.basic_users"]}]
    groups = {"control": {"hosts": {"other": None}}, "compute": {"hosts": {"node": None}}}
    host.sh("getent group systemd-journal || groupadd --system systemd-journal")
    status, output = host.playbook(play, {"all": {"vars": {"ansible_connection": "local", **variables}}, **groups})
    assert status == 0 and "WARNING" not in output, output
    assert host.entry("shadow", "site.admin")[1].startswith("$6$") and host.sh("ls -A /home") == ""
    for name in ["optics_mgr", "survey_mgr", "optics_run001"]:
        host.sh(f"runuser -u {name} -- sh -c 'touch ~{name}/{name}.out'")
