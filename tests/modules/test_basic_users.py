"""Accounts, groups and sudo rules: what the real `basic_users` module makes, and what it takes away."""

import json
import time

from harness.accounts import ALICE, BOB, HASH, OTHER_HASH, Host, public_key

RULE = "alice ALL=(ALL) NOPASSWD:ALL"
MEMORY = "/etc/muster/basic_users.json"


def test_a_user_is_made_and_no_other_line_changes(host):
    host.sh(r"printf 'old:x:1500:100:Ren\xe9:/:/bin/sh\n' >>/etc/passwd; echo 'old:*:20000::::::' >>/etc/shadow")
    files = {path: host.read(path) for path in ["/etc/passwd", "/etc/shadow", "/etc/group", "/etc/gshadow"]}
    access = host.sh(f"stat -c '%U:%G %a' {' '.join(files)}")
    assert host.settle({**ALICE, "comment": "Alice Ø, $(room) 1"})["changed"]
    assert host.entry("passwd", "alice") == [
        "alice",
        "x",
        "2001",
        "2001",
        "Alice Ø, $(room) 1",
        "/home/alice",
        "/bin/bash",
    ]
    assert host.entry("group", "alice") == ["alice", "x", "2001", ""]
    assert all(host.read(path).startswith(old) for path, old in files.items())
    assert host.sh(f"stat -c '%U:%G %a' {' '.join(files)}") == access
    host.sh("pwck -r")


def test_every_key_of_the_appliance_is_accepted(host):
    host.sh("mkdir /run/skeleton; echo hello >/run/skeleton/note")
    user = {
        **{"user": "alice", "uid": "2001", "state": "present", "comment": "Alice", "shell": "/bin/sh"},
        **{"group": "users", "groups": "adm, 5", "append": "yes", "non_unique": False, "system": False, "local": False},
        **{"home": "/home/staff/alice/", "createhome": True, "move_home": False, "skeleton": "/run/skeleton"},
        **{"password": HASH, "update_password": "always", "password_lock": True, "expires": 4102444800.5},
        **{"password_expire_min": 1, "password_expire_max": 90, "remove": False, "force": False, "seuser": "user_u"},
        **{"generate_ssh_key": True, "ssh_key_type": "ecdsa", "ssh_key_bits": 384, "ssh_key_comment": "my key"},
        **{"ssh_key_file": "/home/staff/alice/keys/cluster", "ssh_key_passphrase": "open sesame"},
        **{"authorization": "a", "hidden": True, "login_class": "b", "profile": "c", "role": "d"},
        **{"public_key": public_key("laptop"), "sudo": RULE},
    }
    group = {"name": "lab", "gid": 900, "state": "present", "system": True, "local": False, "non_unique": False}
    host.settle(user, groups=[group])
    assert host.entry("passwd", "alice")[2:] == ["2001", "100", "Alice", "/home/staff/alice", "/bin/sh"]
    assert host.groups_of("alice") == {"users", "adm", "tty"}
    assert host.entry("group", "alice") is None
    _, password, _, least, most, _, _, expiry, _ = host.entry("shadow", "alice")
    assert (password, least, most, expiry) == ("!" + HASH, "1", "90", "47482")
    assert host.sh("stat -c %U:%G /home/staff/alice/note") == "alice:users"
    key = "/home/staff/alice/keys/cluster"
    assert not host.succeeds(f"ssh-keygen -y -P '' -f {key}")
    public = host.sh(f"ssh-keygen -y -P 'open sesame' -f {key}")
    assert public.startswith("ecdsa-sha2-nistp384") and public.endswith("my key")
    assert public in host.authorized_keys("staff/alice")


def test_a_users_own_value_wins_over_the_hosts_shell_and_that_over_the_defaults(host):
    users = [{**ALICE, "shell": "/bin/dash", "comment": "Alice"}, BOB]
    defaults = {"shell": "/bin/sh", "comment": "Guest"}
    host.settle(*users, user_defaults=defaults)
    assert host.entry("passwd", "bob")[4:] == ["Guest", "/home/bob", "/bin/sh"]
    host.settle(*users, user_defaults=defaults, default_shell="/usr/sbin/nologin")
    assert host.entry("passwd", "alice")[4:] == ["Alice", "/home/alice", "/bin/dash"]
    assert host.entry("passwd", "bob")[6] == "/usr/sbin/nologin"


def test_ids_are_the_same_on_hosts_with_different_pasts(host):
    groups = [{"name": "lab"}, {"name": "taken", "gid": 2002}, {"name": "narrow", "gid_min": 5000, "gid_max": 5099}]
    lookup = "getent group alice bob lab taken narrow; id alice; id bob"
    host.settle(ALICE, BOB, groups=groups)
    with Host() as other:
        other.sh("groupadd first; groupadd second; useradd someone")
        other.converge(groups=[{"name": "earlier"}])
        other.settle(BOB, ALICE, groups=groups[::-1], manage_homes=False)
        assert other.sh(lookup) == host.sh(lookup)
    assert host.entry("group", "bob")[2] != "2002"
    assert 5000 <= int(host.entry("group", "narrow")[2]) <= 5099


def test_a_dropped_membership_goes_and_one_made_by_hand_stays(host):
    groups = [{"name": "lab"}, {"name": "adm"}]
    host.settle({**ALICE, "groups": ["lab", "adm"]}, {**BOB, "groups": ["lab", "alice"]}, groups=groups)
    host.sh("usermod -aG tty alice")
    host.settle({**ALICE, "groups": ["lab"], "append": True})
    assert host.groups_of("alice") == {"alice", "lab", "tty"}
    host.settle(ALICE)
    assert host.groups_of("alice") == {"alice", "tty"}
    host.settle({**ALICE, "groups": ""})
    assert host.groups_of("alice") == {"alice"}
    assert host.groups_of("bob") == {"bob", "lab", "alice"}
    assert host.entry("gshadow", "lab")[3] == "bob"
    host.settle(groups=[{"name": "lab", "state": "absent"}])
    assert host.entry("group", "lab") is None


def test_sudo_rules_work_and_go_when_they_are_dropped(host):
    user = {"name": "a.lice", "uid": 2001}
    may_sudo = "setpriv --reuid 2001 --regid 2001 --clear-groups sudo -n true"
    host.settle({**user, "sudo": "\ufeffDefaults:a.lice !lecture \r\na.lice ALL=(ALL) NOPASSWD:ALL\r\n"})
    assert host.succeeds(may_sudo)
    assert host.sh("visudo -cq; stat -c '%U %a' /etc/sudoers.d/*") == "root 440"
    host.settle(user)
    assert not host.succeeds(may_sudo)
    assert host.sh("ls -A /etc/sudoers.d") == ""


def test_passwords_follow_the_list_and_what_it_never_set_is_left(host):
    def password(name):
        return host.entry("shadow", name)[1]

    on_create = {**BOB, "password": HASH, "update_password": "on_create"}
    host.settle({**ALICE, "password": HASH, "expires": 0, "password_expire_max": 9}, on_create)
    assert (password("alice"), password("bob"), host.entry("shadow", "alice")[7]) == (HASH, HASH, "1")
    host.sh("usermod -e 2040-01-01 -p '$6$own$own' bob")
    host.settle({**ALICE, "password": OTHER_HASH}, {**on_create, "password_lock": True})
    assert (password("alice"), password("bob")) == (OTHER_HASH, "!$6$own$own")
    assert host.entry("shadow", "alice")[3:] == [""] * 6
    host.settle(ALICE, BOB)
    assert (password("alice"), password("bob"), host.entry("shadow", "bob")[7]) == ("*", "$6$own$own", "25567")


def test_unlocking_never_leaves_an_empty_password(host):
    host.sh("useradd -u 2001 alice")
    host.settle({**ALICE, "password_lock": False})
    assert host.entry("shadow", "alice")[1] == "*"


def test_damage_is_mended(host):
    users = [{**ALICE, "groups": ["adm"], "sudo": RULE, "password": HASH}, BOB]
    state = "getent passwd alice bob; id alice; id bob; getent shadow alice; stat -c %a /etc/sudoers.d/*"
    host.converge(*users, manage_homes=False)
    sound = host.sh(state)
    host.sh("""
        groupmod -g 2998 alice; usermod -u 2999 -s /bin/false -G tty -L alice; userdel bob
        chmod 666 /etc/sudoers.d/*
    """)
    assert host.settle(*users, manage_homes=False)["changed"]
    assert host.sh(state) == sound


def test_a_bare_call_touches_only_the_users_that_it_is_given(host):
    host.converge({**ALICE, "groups": ["adm"], "sudo": RULE}, exclusive=True)
    state = "getent shadow alice; id alice; cat /etc/sudoers.d/*"
    before = host.sh(state)
    assert host.settle(BOB)["locked"] == []
    assert host.sh(state) == before
    # Bob was never in an exclusive list, so he cannot vanish from one.
    assert host.converge(exclusive=True)["locked"] == ["alice"]


def test_check_mode_writes_nothing_and_predicts_the_run(host):
    host.converge({**BOB, "sudo": RULE}, {"name": "carol", "uid": 2003}, exclusive=True)
    users = [{**ALICE, "groups": ["adm"], "sudo": RULE}, {**BOB, "state": "absent", "remove": True}]
    args = {"exclusive": True, "generate_ssh_key": False}
    host.sh("rm /etc/.pwd.lock /run/muster-*")
    before = host.snapshot()
    predicted = host.converge(*users, check=True, **args)
    assert host.snapshot() == before
    assert not host.succeeds("ls /etc/.pwd.lock || ls /run/muster-*")
    assert predicted["changed"]
    assert predicted == host.converge(*users, **args)
    assert not host.converge(*users, check=True, **args)["changed"]


def test_no_hash_or_private_key_reaches_a_result(host):
    host.sh(f"useradd -u 2002 -p '{OTHER_HASH}' bob")
    results = [
        host.converge({**ALICE, "password": HASH}, {**BOB, "password_lock": True}),
        host.converge({**ALICE, "state": "absent"}, {**BOB, "password": HASH}),
    ]
    private = host.sh("cat /home/alice/.ssh/id_ed25519")
    results.append(host.refusal({**ALICE, "public_key": private, "password": "hunter2!"}))
    said = json.dumps(results) + host.read(MEMORY).decode()
    assert "bob:!(hash):" in said and "bob:(new hash):" in said
    assert not any(secret in said for secret in [HASH[-20:], OTHER_HASH[-20:], "hunter2", *private.split("\n")[1:-1]])


def test_the_longest_list_is_quick_also_on_a_host_that_has_half_of_it(host):
    users = [{"name": f"u{n}", "uid": 100_000 + n, "groups": ["users"]} for n in range(50_000)]
    start = time.monotonic()
    host.converge(*users[:25_000], manage_homes=False)
    host.converge(*users, manage_homes=False)
    # Reading a file through for each user would take minutes.
    assert time.monotonic() - start < 40
    assert host.sh("id u49999") == "uid=149999(u49999) gid=149999(u49999) groups=149999(u49999),100(users)"


def test_the_memory_has_a_format_and_another_is_refused(host):
    host.converge(ALICE)
    assert json.loads(host.read(MEMORY))["format"] == 1
    host.write(MEMORY, '{"format": 2}')
    assert "has format 2" in host.refusal(ALICE)
    host.write(MEMORY, "{")
    assert f"{MEMORY} is damaged" in host.refusal(ALICE)


def test_caches_are_flushed_after_a_change_only(host):
    for program in ["nscd", "sss_cache"]:
        host.add_program(program, f'echo {program} "$@" $(id -u alice) >>/run/calls; exit 1')
    host.settle(ALICE)
    assert host.sh("cat /run/calls").split("\n") == ["nscd -i passwd 2001", "nscd -i group 2001", "sss_cache -UG 2001"]


def test_an_selinux_user_is_mapped_and_unmapped(host):
    host.add_program("selinuxenabled", "true")
    host.add_program("semanage", 'echo "$@" >>/run/calls')
    host.settle({**ALICE, "seuser": "staff_u"})
    host.settle(ALICE)
    assert host.sh("cat /run/calls").split("\n") == ["login -a -s staff_u alice", "login -d alice"]
