"""Homes and ssh keys, also when their users have done their worst to them."""

import json

import pytest

from harness.accounts import ALICE, BOB, public_key
from harness.sandbox import NODE, WORK, request

OLD, NEW, OWN = public_key("old"), public_key("new"), public_key("own")
CLUSTER_KEY = "/home/alice/.ssh/id_ed25519"


def test_a_home_is_a_private_copy_of_the_skeleton_made_once(host):
    host.sh("cd /etc/skel; ln -s .profile link; touch tool; chmod 755 tool")
    host.settle(ALICE, generate_ssh_key=False)
    listing = host.sh(r"cd /home; find . -mindepth 1 -printf '%P %u:%g %m\n' | LC_ALL=C sort")
    assert listing.replace(" alice:alice", "").split("\n") == [
        "alice 700",
        "alice/.config 700",
        "alice/.config/tool 600",
        "alice/.profile 600",
        "alice/link 777",
        "alice/tool 700",
    ]
    host.as_user("alice", "cd /home/alice; echo mine >.profile; rm tool; chmod 750 .")
    assert not host.converge(ALICE, generate_ssh_key=False)["changed"]
    assert host.read("/home/alice/.profile") == b"mine\n"


def test_homes_are_left_alone_on_request(host):
    host.settle({**ALICE, "public_key": OLD}, manage_homes=False)
    assert "warnings" not in host.settle({**BOB, "create_home": False})
    assert host.settle({**BOB, "create_home": False, "public_key": OLD})["unserved"] == ["bob"]
    assert host.sh("ls -A /home") == ""


def test_homes_are_made_at_the_servers_own_path(host):
    assert "homes_path" in host.refusal(ALICE, homes_path="/run/exports")
    host.sh("mkdir /run/exports")
    host.settle(ALICE, homes_path="/run/exports")
    assert host.entry("passwd", "alice")[5] == "/home/alice"
    assert host.sh("ls -A /home; find /run/exports -name authorized_keys") == "/run/exports/alice/.ssh/authorized_keys"


def test_a_strict_umask_does_not_shut_a_user_out(host):
    user = {**ALICE, "home": "/home/lab/alice"}
    host.run("sh", "-c", f"umask 077; {NODE} -", stdin=request("basic_users", users=[user]))
    assert host.as_user("alice", "ls /home/lab/alice/.ssh/id_ed25519").stdout


def test_a_home_that_cannot_be_made_fails_the_run_after_the_others_are_served(host):
    host.sh("mkdir /run/share; mount -t tmpfs -o ro share /run/share")
    result = host.module("basic_users", users=[{**ALICE, "home": "/run/share/alice"}, {**BOB, "public_key": NEW}])
    assert result["failed"] and "/run/share/alice" in result["msg"]
    assert NEW in host.authorized_keys("bob")


def test_a_home_moves_on_request(host):
    host.converge(ALICE)
    key = host.read(CLUSTER_KEY)
    assert "another file system" in host.refusal({**ALICE, "home": "/var/alice", "move_home": True})
    host.settle({**ALICE, "home": "/home/lab/alice", "move_home": True})
    assert host.read("/home/lab/alice/.ssh/id_ed25519") == key
    assert host.sh("ls /home") == "lab"


def test_listed_keys_and_the_cluster_key_log_in_and_a_replaced_key_does_not(host):
    host.start_sshd()
    first, second, third = map(host.new_key, ["first", "second", "third"])
    host.settle({**ALICE, "public_key": first})
    assert host.admits("alice", f"{WORK}/first")
    host.settle({**ALICE, "public_key": [second, f'from="127.0.0.1" {third}']})
    assert not host.admits("alice", f"{WORK}/first")
    assert all(host.admits("alice", key) for key in [f"{WORK}/second", f"{WORK}/third", CLUSTER_KEY])


def test_a_rebuilt_server_removes_a_key_that_was_replaced_meanwhile_and_keeps_the_users_own(host):
    host.sh("mkdir /run/fresh; cp -a /etc/{passwd,shadow,group,gshadow} /run/fresh")
    host.converge({**ALICE, "public_key": OLD})
    host.as_user("alice", f"printf '%s' '# mine\n{OWN}' >>/home/alice/.ssh/authorized_keys")
    cluster_key = host.read(CLUSTER_KEY)
    host.sh("rm -r /etc/muster; cp -a /run/fresh/* /etc")
    assert "belongs to uid 2001" in host.refusal({**ALICE, "uid": 2005})
    result = host.settle({**ALICE, "public_key": NEW})
    keys = host.authorized_keys("alice")
    assert OLD not in keys and NEW in keys and f"# mine\n{OWN}\n" in keys
    assert host.read(CLUSTER_KEY) == cluster_key
    assert OWN not in json.dumps(result)


def test_keys_as_people_save_them_give_the_same_file(host):
    saved = f"\ufeff{OLD}  \r\n\r\n# Zoë\r\n {NEW}\r\n{OLD}"
    host.settle({**ALICE, "public_key": [OLD, NEW]}, {**BOB, "public_key": saved}, generate_ssh_key=False)
    assert host.authorized_keys("bob") == host.authorized_keys("alice")


def test_a_key_pair_that_the_user_made_is_kept_and_authorized(host):
    host.converge(ALICE)
    generated = host.sh(f"cat {CLUSTER_KEY}.pub")
    host.as_user(
        "alice", f"rm {CLUSTER_KEY}*; ssh-keygen -q -t ed25519 -N secret -f {CLUSTER_KEY}; rm {CLUSTER_KEY}.pub"
    )
    private = host.read(CLUSTER_KEY)
    host.settle(ALICE)
    public = host.sh(f"ssh-keygen -y -P secret -f {CLUSTER_KEY}").split()[1]
    assert host.read(CLUSTER_KEY) == private
    assert public in host.sh(f"cat {CLUSTER_KEY}.pub")
    assert public in host.authorized_keys("alice") and generated not in host.authorized_keys("alice")


def test_an_rsa_key(host):
    host.settle({**ALICE, "ssh_key_type": "rsa", "ssh_key_bits": 2048})
    assert host.sh("ssh-keygen -l -f /home/alice/.ssh/id_rsa").startswith("2048 ")
    assert host.sh("ssh-keygen -y -f /home/alice/.ssh/id_rsa") in host.authorized_keys("alice")


def test_modes_that_sshd_would_refuse_are_mended(host):
    host.converge(ALICE)
    paths = "/home/alice/.ssh /home/alice/.ssh/authorized_keys"
    host.sh(f"chmod go+w {paths}")
    assert host.settle(ALICE)["changed"]
    assert host.sh(f"stat -c %a {paths}").split() == ["700", "600"]


@pytest.mark.parametrize(
    "deed",
    [
        "rm -r .ssh; ln -s /var/elsewhere .ssh",
        "rm -r .ssh; ln -s .ssh .ssh",
        "rm -r .ssh; mkfifo .ssh",
        "chmod 0 .ssh",
        "chmod 0 .",
        "ln -sf /var/elsewhere/authorized_keys .ssh/authorized_keys",
        "ln -sf /var/elsewhere/missing .ssh/authorized_keys",
        "ln -sf /dev/zero .ssh/authorized_keys",
        "rm .ssh/authorized_keys; mkfifo .ssh/authorized_keys",
        "rm .ssh/authorized_keys; mkdir .ssh/authorized_keys",
        "truncate -s 100G .ssh/authorized_keys",
        "mkdir .ssh/.muster-draft~",
        "ln -sf /var/elsewhere/authorized_keys .ssh/id_ed25519.pub",
        "rm .ssh/id_ed25519; mkfifo .ssh/id_ed25519",
    ],
)
def test_a_hostile_home_is_reported_and_the_others_are_served(host, deed):
    host.converge({**ALICE, "public_key": OLD}, BOB)
    host.write("/var/elsewhere/authorized_keys", OWN)
    host.as_user("alice", f"cd /home/alice; {deed}")
    before = host.snapshot()
    result = host.converge({**ALICE, "public_key": NEW}, {**BOB, "public_key": NEW})
    assert result["unserved"] == ["alice"] and "/home/alice" in result["warnings"][0]
    assert NEW in host.authorized_keys("bob")
    assert all(line.startswith("home/") for line in set(before) ^ set(host.snapshot()))
    assert OWN not in json.dumps(result) and not host.succeeds(f"find /home -type f -size -9 | xargs grep -F '{OWN}'")


def test_a_broken_cluster_key_does_not_keep_a_replaced_key_valid(host):
    host.converge({**ALICE, "public_key": OLD})
    host.as_user("alice", f"rm {CLUSTER_KEY}.pub; echo rubbish >{CLUSTER_KEY}")
    assert host.converge({**ALICE, "public_key": NEW})["unserved"] == ["alice"]
    assert OLD not in host.authorized_keys("alice")


def test_a_home_is_read_with_its_users_privileges_only(host):
    host.converge(ALICE)
    host.sh(f"umask 007; echo '{OWN}' >/home/roots; ln -f /home/roots /home/alice/.ssh/authorized_keys")
    assert "Permission denied" in host.converge(ALICE)["warnings"][0]
    assert host.sh("cat /home/roots") == OWN


def test_a_skeleton_in_a_home_is_read_with_that_users_privileges(host):
    host.converge(ALICE)
    bob = {**BOB, "skeleton": "/home/alice/template"}
    host.sh("mkdir -m 700 /var/roots; touch /var/roots/secret")
    host.as_user("alice", "ln -s /var/roots /home/alice/template")
    assert "Permission denied" in host.refusal(bob)
    host.as_user("alice", "cd /home/alice; rm template; mkdir template; echo hello >template/note")
    host.settle(bob)
    assert host.read("/home/bob/note") == b"hello\n"


def test_removing_a_home_deletes_nothing_outside_it(host):
    host.converge(ALICE, BOB)
    host.sh("install -d -o alice /home/project; mkdir /home/bob/mount; mount -t tmpfs data /home/bob/mount")
    host.sh("touch /home/project/data /home/bob/mount/data")
    host.as_user("alice", "cd /home/alice; ln -s ../project link; mkdir -p a/b; chmod 500 a")
    result = host.converge(*({**user, "state": "absent", "remove": True} for user in [ALICE, BOB]))
    assert host.sh("ls /home").split() == ["bob", "project"]
    assert host.succeeds("ls /home/project/data /home/bob/mount/data")
    assert "another file system" in result["warnings"][0]
