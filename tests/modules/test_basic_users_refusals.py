"""Bad lists and clashes. `refusal` shows each time that nothing was changed."""

import pytest

from harness.accounts import ALICE, BOB, HASH, public_key


def test_all_faults_are_reported_together(host):
    faults = [
        ({"comment": "a:b"}, "`comment` holds a colon"),
        ({"comment": "a\nroot"}, "`comment` holds a colon, newline"),
        ({"shell": "/bin/sh\n"}, "`shell` holds a colon, newline"),
        ({"shell": "bash"}, "`shell` must be an absolute path"),
        ({"home": "/home/a:b"}, "`home` holds a colon"),
        ({"home": "/home/../etc/x"}, "`home` must be an absolute path without `..`"),
        ({"home": "/home/u0"}, "home /home/u0 is also that of users[0] (u0)"),
        ({"password": HASH + ":0"}, "`password` holds a colon"),
        ({"password": "hunter2"}, "`password` is not a hash"),
        ({"groups": ["adm\n"]}, "`groups` holds a colon, newline"),
        ({"groups": ["nowhere"]}, '`groups` names "nowhere", which is not a local group'),
        ({"group": "nowhere"}, '`group` names "nowhere"'),
        ({"groups": ["muster"]}, '`groups` names "muster", which is Muster\'s admin group'),
        ({"public_key": [public_key("a"), public_key("b")[:40]]}, "`public_key[1]` is not an OpenSSH public key"),
        ({"public_key": [public_key(str(n)) for n in range(101)]}, "`public_key` may hold at most 100"),
        ({"ssh_key_file": "../bob/key"}, "`ssh_key_file` must be a file inside the home"),
        ({"ssh_key_comment": "a\nb"}, "`ssh_key_comment` holds a newline"),
        ({"ssh_key_type": "rsa", "ssh_key_bits": 512}, "`ssh_key_bits` must be from 1024"),
        ({"skeleton": "/nowhere"}, "cannot read the `skeleton`"),
        ({"sudo": "u ALL=(ALL) ALL\nnot a rule"}, "visudo refuses `sudo`: line 2"),
        ({"uid": None}, "`uid` is needed"),
        ({"uid": 999}, "`uid` is below 1000"),
        ({"uid": 0, "system": True, "non_unique": True}, "`uid` is root's"),
        ({"uid": 4294967295}, "`uid` must be below"),
        ({"uid": 3000}, "uid 3000 is also that of users[0] (u0)"),
    ]
    users = [{"name": f"u{n}", "uid": 3000 + n, **keys} for n, (keys, _) in enumerate(faults)]
    message = host.refusal(*users, ALICE)
    for n, (_, expected) in enumerate(faults):
        assert f"users[{n}] (u{n}): {expected}" in message
    assert "alice" not in message


def test_bad_names_are_refused(host):
    names = ["a:b", "a\nb", "a\n", "a b", "-a", "../a", "123", "a" * 33, "a,b", "a\0b"]
    users = [{"name": name, "uid": 3000 + n} for n, name in enumerate(names)]
    message = host.refusal(*users, groups=[{"name": name} for name in names[:2]])
    assert f"users[4] and {len(names) + 2 - 5} more: `name` must be" in message


def test_an_unknown_key_names_the_nearest(host):
    assert "users[0].pubic_key: unknown key; the nearest valid one is `public_key`" in host.refusal(
        {**ALICE, "pubic_key": "x"}
    )


def test_a_rule_cannot_run_on_into_the_next_users(host):
    message = host.refusal({**ALICE, "sudo": "alice ALL=(ALL) ALL \\"}, {**BOB, "sudo": "bob ALL=(ALL) ALL"})
    assert "users[0] (alice): visudo refuses" in message


def test_too_long_a_list_is_refused(host):
    assert "50000 entries" in host.refusal(groups=[{"name": f"g{n}"} for n in range(50_001)])


@pytest.mark.parametrize(
    ("users", "groups", "expected"),
    [
        ([{"name": "old", "uid": 2001}], [], "the user old has uid 1500 here, not 2001"),
        ([{"name": "new", "uid": 1500}], [], "uid 1500 belongs to the user old"),
        ([{"name": "old", "uid": 2001, "state": "absent"}], [], "old has uid 1500 here"),
        ([ALICE, {**ALICE, "uid": 2002}], [], "name alice is also that of users[0]"),
        ([{"name": "muster", "uid": 59000}], [], "muster is Muster's admin user"),
        ([{"name": "muster", "state": "absent"}], [], "muster is Muster's admin user"),
        ([{"name": "new", "uid": 59000, "non_unique": True}], [], "uid 59000 is Muster's admin user's"),
        ([{**ALICE, "home": "/var/lib/muster"}], [], "belongs to uid 59000"),
        ([{"name": "daemon", "uid": 1, "system": True}], [], "daemon (1) is a system user"),
        ([{"name": "new", "uid": 1, "system": True, "non_unique": True}], [], "uid 1 belongs to the user daemon"),
        ([{"name": "root", "state": "absent"}], [], "root (0) is a system user"),
        ([{"name": "nobody", "uid": 65534}], [], "nobody (65534) is a system user"),
        ([{"name": "adm", "uid": 2001}], [], "own group: adm (4) is a system group"),
        ([], [{"name": "lab", "gid": 1500}], "gid 1500 belongs to the group old"),
        ([], [{"name": "old"}], "list the group with `gid: 1500`"),
        ([], [{"name": "adm", "gid": 3000}], "adm (4) is a system group"),
        ([], [{"name": "adm", "state": "absent"}], "adm (4) is a system group"),
        ([], [{"name": "old", "state": "absent"}], "is the primary group of a user outside the list"),
    ],
)
def test_a_clash(host, users, groups, expected):
    host.sh("useradd -u 1500 old")
    assert expected in host.refusal(*users, {"name": "innocent", "uid": 4000}, groups=groups)


def test_a_uid_cannot_be_edited(host):
    host.converge(ALICE)
    assert "remove it first with `state: absent`" in host.refusal({**ALICE, "uid": 2005})


def test_a_uid_does_not_pass_on_while_it_owns_a_former_home(host):
    host.converge(ALICE)
    host.converge({**ALICE, "state": "absent"})
    assert "uid 2001 still owns /home/alice" in host.refusal({**BOB, "uid": 2001})
    host.sh("mv /home/alice /home/bob")
    host.settle({**BOB, "uid": 2001})


def test_a_system_user_or_a_shared_uid_is_made_on_request(host):
    host.settle({"name": "service", "uid": 777, "system": True}, ALICE, {**BOB, "uid": 2001, "non_unique": True})
    assert host.sh("id -u service bob").split() == ["777", "2001"]


def test_clashes_with_a_directory(host):
    host.write("/var/lib/extrausers/passwd", "dora:x:7001:7000::/home/dora:/bin/sh\n")
    host.write("/var/lib/extrausers/group", "faculty:x:7000:\n")
    host.sh(r"sed -i -E 's/^(passwd|group): files/& [SUCCESS=return] compat extrausers/' /etc/nsswitch.conf")
    assert host.entry("passwd", "dora"), "this test needs the package libnss-extrausers"
    dora = {"name": "dora", "uid": 2004}
    assert "uid 7001 belongs to the user dora" in host.refusal({**ALICE, "uid": 7001}, override_directory=True)
    assert "the directory has a user dora with uid 7001" in host.refusal(dora)
    assert "gid 7000 belongs to the group faculty" in host.refusal(groups=[{"name": "lab", "gid": 7000}])
    assert host.converge(dora, check=True, override_directory=True)["changed"]
    host.settle({**dora, "local": True, "group": "faculty"})
    assert host.entry("passwd", "dora")[2:4] == ["2004", "7000"]
