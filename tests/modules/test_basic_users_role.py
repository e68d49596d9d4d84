"""The `basic_users` role, through ansible-playbook."""

import re

import pytest

from harness.accounts import ALICE, BOB, HASH, public_key
from harness.sandbox import OVER_SSH

PLAY = [{"hosts": "node", "gather_facts": False, "become": True, "roles": ["muster.hpc.basic_users"]}]
NOLOGIN = "/usr/sbin/nologin"


def inventory(*groups, **variables):
    """The sandbox is `node`. Unless it is in `control`, another host is, and the play leaves that one out."""
    members = {"control": {"hosts": {"other": None}}, **{group: {"hosts": {"node": None}} for group in groups}}
    return {"all": {"vars": {"ansible_connection": "local", **variables}}, **members}


def test_one_round_trip_converges_and_a_vanished_user_is_reported(host):
    host.start_sshd()
    variables = {
        **OVER_SSH,
        "ansible_connection": "ssh",
        "basic_users_groups": [{"name": "lab"}],
        "basic_users_userdefaults": {"groups": ["lab"]},
        "basic_users_homedir_client": "ignored",
    }
    alice = {**ALICE, "public_key": public_key("a"), "password": HASH, "shell": "/bin/sh"}
    status, output = host.playbook(PLAY, inventory("control", basic_users_users=[alice, BOB], **variables), "--diff")
    assert status == 0 and "+alice:(new hash)" in output and HASH not in output, output
    assert [host.entry("passwd", name)[6] for name in ["alice", "bob"]] == ["/bin/sh", NOLOGIN]
    assert host.groups_of("bob") == {"bob", "lab"}
    assert public_key("a") in host.authorized_keys("alice")

    status, output = host.playbook(PLAY, inventory("control", basic_users_users=[alice], **variables), "-vvv")
    assert status == 0 and re.search(r"WARNING.*Locked.*bob", output) and HASH not in output, output
    assert output.count("SSH: EXEC") == 1
    assert host.entry("shadow", "bob")[7] == "1"


@pytest.mark.parametrize(
    ("groups", "variables", "shell", "homes"),
    [
        (["compute"], {}, "/bin/bash", ""),
        (["control", "login"], {}, "/bin/bash", "alice"),
        (["storage"], {"basic_users_homedir_server": "node"}, "/bin/bash", "alice"),
        (["control"], {"muster_node": {"control": True, "login": False, "compute": False}}, NOLOGIN, "alice"),
    ],
)
def test_shell_and_homes_follow_the_hosts_part(host, groups, variables, shell, homes):
    status, output = host.playbook(PLAY, inventory(*groups, basic_users_users=[ALICE], **variables))
    assert status == 0, output
    assert (host.entry("passwd", "alice")[6], host.sh("ls -A /home")) == (shell, homes)


def test_check_mode_with_the_other_variables(host):
    variables = {
        "basic_users_users": [{"name": "alice", "uid": 700}],
        "basic_users_uid_min": "700",
        "basic_users_generate_ssh_key": "no",
        "basic_users_override_sssd": True,
        "basic_users_homedir_server_path": "/var/tmp",
    }
    status, output = host.playbook(PLAY, inventory("control", **variables), "--check", "--diff")
    assert status == 0 and "+alice:x:700:" in output and "/var/tmp/alice" in output, output
    assert "id_ed25519" not in output
    assert host.entry("passwd", "alice") is None


def test_a_home_server_that_is_no_host_is_an_error(host):
    status, output = host.playbook(
        PLAY, inventory("compute", basic_users_users=[ALICE], basic_users_homedir_server="x")
    )
    assert status != 0 and 'basic_users_homedir_server on node: it is "x", which is no host' in output, output
    assert host.entry("passwd", "alice") is None
