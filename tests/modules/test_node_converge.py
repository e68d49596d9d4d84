"""A manifest in one call: its plan, its harms, its failures and its generation. Units are tested on a node."""

import json

import pytest

from harness.accounts import ALICE, BOB, HASH, public_key
from harness.sandbox import NODE, request

SHARE = {"path": "/var/share", "source": "tmpfs", "type": "tmpfs"}


def entry(module, service="demo", **args):
    return {"service": service, "module": module, "args": args}


def files(*listed, **args):
    return entry("node_service", name="demo", files=listed, **args)


def users(*listed, **args):
    return entry("basic_users", "users", users=listed, exclusive=True, **args)


def admin_keys(*keys):
    return {"path": "/etc/admins", "content": "".join(f"{key}\n" for key in keys), "holds_admin_keys": True}


def run(host, *entries, **args):
    return host.module("node_converge", entries=entries, **args)


def changes(result):
    return sorted(f"{it['verb']} {it['subject']}" for outcome in result["entries"] for it in outcome["changes"])


def kinds(result):
    return [it["failure"] and it["failure"]["kind"] for it in result["entries"]]


def settle(host, *entries, **args):
    """The changes of a real run, which check mode has foretold, and after which it finds none."""
    before = host.snapshot()
    plan = run(host, *entries, check=True)
    assert not plan.get("failed"), plan["msg"]
    assert host.snapshot() == before
    done = run(host, *entries, **args)
    assert not done.get("failed"), done["msg"]
    assert changes(done) == changes(plan) and done["changed"] == bool(changes(done))
    assert not run(host, *entries, check=True)["changed"]
    return changes(done)


def test_the_plan_is_what_a_real_run_does(host):
    names = entry("etc_hosts", hosts=[{"address": "10.0.0.1", "names": ["cpu-0"]}])
    alice = {**ALICE, "groups": ["lab"], "sudo": "alice ALL=(ALL) ALL"}
    hers = files(
        {"path": "/etc/demo/a", "content": "a\n", "owner": "alice", "group": "lab"},
        directories=[{"path": "/etc/demo", "owner": "alice"}],
        lines=[{"path": "/etc/hosts", "line": "# more"}],
    )
    assert settle(host, names, users(alice, BOB, groups=[{"name": "lab"}]), hers) == [
        "add_group lab",
        "add_user alice",
        "add_user bob",
        "create /etc/demo",
        "create /home/alice",
        "create /home/bob",
        "update /etc/hosts",
        "update the ssh keys of alice",
        "update the ssh keys of bob",
        "write /etc/demo/a",
        "write /etc/hosts",
        "write the sudo rules of alice",
    ]


def test_taking_from_a_user_needs_no_permission(host):
    settle(host, users({**ALICE, "sudo": "alice ALL=(ALL) ALL", "public_key": public_key("laptop")}, BOB))
    assert settle(host, users({**ALICE, "shell": "/bin/sh"}), permitted=[]) == [
        "lock_user bob",
        "remove the sudo rules of alice",
        "update the ssh keys of alice",
        "update_user alice",
    ]
    assert settle(host, users({**ALICE, "state": "absent"}), permitted=[]) == ["remove_user alice"]


@pytest.mark.parametrize(
    ("first", "second", "harm"),
    [
        ([users(ALICE, BOB), users(ALICE)], users({**ALICE, "comment": "A"}, BOB), "readmit bob"),
        ([users(BOB), users({**BOB, "state": "absent"})], users(BOB), "readmit bob"),
        ([users({**BOB, "expires": 86400})], users(BOB), "readmit bob"),
        ([users({**BOB, "password": HASH, "password_lock": True})], users({**BOB, "password": HASH}), "readmit bob"),
        (
            [files(admin_keys(public_key("ann at home"), public_key("ben")))],
            files({"path": "/etc/first", "content": ""}, admin_keys(f"no-pty {public_key('ben')} again")),
            "remove_admin_key ann at home",
        ),
        ([files(mounts=[SHARE])], files(accounts=["early"]), "unmount /var/share"),
        ([files(mounts=[SHARE])], files(mounts=[{**SHARE, "source": "other"}]), "unmount /var/share"),
        (
            [entry("node_shares", own=[SHARE])],
            entry("node_shares"),
            "unmount /var/share",
        ),
        (
            [files({"path": "/etc/a", "content": ""}, optional=True)],
            entry("node_retire"),
            "switch_off demo",
        ),
    ],
)
def test_a_harm_is_planned_and_needs_permission_before_anything_is_written(host, first, second, harm):
    for step in first:
        settle(host, step)
    assert harm in changes(run(host, second, check=True))
    before = host.snapshot()
    refused = run(host, second, permitted=[{"verb": "stop", "subject": "other"}])
    assert refused["failed"] and not refused["changed"] and kinds(refused) == ["unconfirmed"]
    assert host.snapshot() == before

    done = run(host, second, permitted=[dict(zip(["verb", "subject"], harm.split(" ", 1)))])
    assert not done.get("failed") and harm in changes(done)
    assert not run(host, second, permitted=[])["changed"]


def test_a_file_or_line_that_an_optional_service_drops_is_taken_away(host):
    kept, dropped = ({"path": f"/etc/{name}", "content": name} for name in ("kept", "dropped"))
    hosts = host.read("/etc/hosts")
    settle(host, files(kept, dropped, lines=[{"path": "/etc/hosts", "line": "# more"}], optional=True))
    settle(host, files(kept, optional=True))
    assert host.sh("find /etc -maxdepth 1 -name kept -o -name dropped") == "/etc/kept"
    assert host.read("/etc/hosts") == hosts


def test_a_key_without_a_comment_is_named_as_ssh_names_it(host):
    key = " ".join(host.new_key("admin").split()[:2])
    settle(host, files(admin_keys(key)))
    fingerprint = host.sh("ssh-keygen -lf /etc/admins").split()[1]
    assert f"remove_admin_key {fingerprint}" in changes(run(host, files(admin_keys()), check=True))


def test_a_guests_name_goes_to_a_new_guest_without_asking(host):
    guest = {"name": "guest001", "uid": 58001, "password": HASH}
    settle(host, users(guests=[{**guest, "admission": "first"}]))
    settle(host, users())
    assert "update_user guest001" in settle(host, users(guests=[{**guest, "admission": "second"}]), permitted=[])


def test_the_released_memory_of_users_opens_unchanged(host):
    record = {"uid": 2002, "exclusive": True, "memberships": [], "shadow_keys": [], "seuser": None, "lock": None}
    settle(host, users(BOB))
    host.write(
        "/etc/muster/basic_users.json", json.dumps({"format": 1, "users": {"bob": record}, "groups": {"bob": 2002}})
    )
    assert settle(host, users(BOB)) == []


def test_a_missing_package_makes_the_plan_partial_and_hides_no_harm(host):
    settle(host, files(mounts=[SHARE]))
    plan = run(host, files({"path": "/etc/a", "content": "", "owner": "its"}, packages=["not-here"]), check=True)
    assert changes(plan) == ["install not-here", "unmount /var/share"]
    assert plan["entries"][0]["is_partial"] and not plan.get("failed")


def test_check_mode_does_not_fail_for_a_directory_that_it_has_not_made(host):
    checked = {"path": "/etc/a", "content": "", "validate": ["ls", "/var/demo", "%s"]}
    service = files(checked, directories=[{"path": "/var/demo"}])
    assert run(host, service, check=True)["entries"][0]["is_partial"]
    assert settle(host, service) == ["create /var/demo", "write /etc/a"]


def test_the_mode_of_scratch_is_planned(host):
    host.sh("mkdir -p /run/root; mount -t tmpfs tmpfs /run/root; cd /run/root; mkdir usr etc proc dev var")
    host.sh(f"cd /run/root; for it in *; do mount --rbind /$it $it; done; cp -d /bin /sbin /lib* .; cp {NODE} node")
    shares = entry("node_shares", is_server=True, own=[{**SHARE, "path": "/scratch", "options": ["mode=755"]}])

    def in_a_root_of_its_own(check):
        asked = request("node_converge", check, entries=[shares])
        return changes(json.loads(host.run("chroot", "/run/root", "/node", "-", stdin=asked).stdout))

    in_a_root_of_its_own(check=False)
    host.sh("chmod 755 /run/root/scratch")
    assert in_a_root_of_its_own(check=True) == in_a_root_of_its_own(check=False) == ["update /scratch"]
    assert host.sh("stat --format=%a /run/root/scratch") == "1777"


def test_a_real_run_stops_at_a_failure_and_check_mode_goes_on(host):
    rejected = files({"path": "/etc/b", "content": "not sudoers\n", "validate": ["visudo", "-cf", "%s"]})
    entries = [
        files({"path": "/etc/a", "content": ""}),
        rejected,
        entry("etc_hosts", hots=[]),
        entry("node_converge"),
        files({"path": "/etc/c", "content": "", "owner": "nobody-known"}),
        files({"path": "/etc/d", "content": ""}),
    ]
    assert kinds(run(host, *entries, check=True)) == [None, "input", "input", "input", "other", None]
    done = run(host, *entries)
    assert done["failed"] and done["changed"] and done["msg"].startswith("demo: `visudo -cf %s` refuses")
    assert kinds(done) == [None, "input"] and not host.succeeds("test -e /etc/d")


def test_diffs_are_hunks_that_show_no_secret(host):
    host.write("/etc/a", "1\n2\n3\n4\n5\n")
    listed = [
        {"path": "/etc/a", "content": "1\n2\nthree\n4\n5\n"},
        {"path": "/etc/key", "content": "hunter2", "mode": "0600"},
    ]
    plan = run(host, files(*listed), entry("site_network", proxy="http://u:hunter2@proxy.invalid"), check=True)
    assert plan["entries"][0]["diffs"][0] == {"header": "/etc/a", "text": " 2\n-3\n+three\n 4\n"}
    assert "+http_proxy='********'" in json.dumps(plan) and "hunter2" not in json.dumps(plan)


def test_output_comes_only_when_it_is_wanted(host):
    asking = files(packages=["bash"])
    outputs = [it["output"] for it in run(host, asking, {**asking, "wants_output": True})["entries"]]
    assert outputs == [None, {"versions": {"bash": host.sh("dpkg-query -Wf '${Version}' bash")}}]


def facts(host, **args):
    host.sh("rm /etc/os-release; printf 'ID=debian\\nVERSION_ID=13\\n' >/etc/os-release")
    return host.module("node_facts", check=True, **args)


def test_an_older_generation_is_refused(host):
    def stored():
        return facts(host)["generation"]

    assert not run(host, generation=9, check=True)["changed"] and stored() == 0
    assert not run(host, generation=5)["changed"] and stored() == 5
    before = host.snapshot()
    refused = run(host, files({"path": "/etc/a", "content": ""}), generation=4)
    assert refused["failed"] and "generation 5" in refused["msg"] and refused["entries"] == []
    assert not run(host, generation=5).get("failed")
    assert host.snapshot() == before


def test_facts_give_versions_and_enrolment(host):
    found = facts(host, versions_of=["bash", "not-here"])
    assert list(found["versions"]) == ["bash"] and not found["is_enrolled"]
    host.write("/etc/ipa/default.conf", "")
    assert facts(host)["is_enrolled"]


def test_check_mode_shows_what_only_a_real_run_would_notice(host):
    optional = files(optional=True)
    settle(host, optional)
    host.sh("rm /etc/muster/services/demo.json")
    assert settle(host, optional) == ["write /etc/muster/services/demo.json"]

    host.sh("openssl req -x509 -newkey ed25519 -nodes -subj /CN=site -keyout /run/key -out /run/ca.pem")
    # The sandbox shares /usr with this machine.
    host.sh("mount -t tmpfs tmpfs /usr/local/share; mkdir /usr/local/share/ca-certificates")
    trust = entry("site_network", ca_certificates=[host.read("/run/ca.pem").decode()])
    settle(host, trust)
    host.sh("echo >/etc/ssl/certs/ca-certificates.crt")
    assert settle(host, trust) == ["update the trusted certificate authorities"]


def test_check_mode_finds_a_prolog_that_an_earlier_entry_would_write(host):
    config = {"Prolog": "/etc/prolog.d/*", "Epilog": "/etc/epilog", "TaskProlog": None}
    looking = entry("slurm_programs", name="cpu-0", compute=True, config=config)
    scripts = [{"path": path, "content": "#!/bin/sh\n", "mode": "0755"} for path in ["/etc/prolog.d/a", "/etc/epilog"]]
    assert kinds(run(host, looking, check=True)) == ["input"]
    assert settle(host, files(*scripts), looking) == ["write /etc/epilog", "write /etc/prolog.d/a"]


def test_a_session_serves_several_requests_and_logs_apart(host):
    first = request("node_converge", entries=[files({"path": "/etc/a", "content": "", "validate": ["cat", "-", "%s"]})])
    verbose = json.dumps({**json.loads(first), "_ansible_verbosity": 1}).encode()
    done = host.run(NODE, "--session", stdin=b"\n".join([verbose, b"nonsense", first, b""]))
    ready, *answers = done.stdout.decode().splitlines()
    assert ready == "muster-ready"
    assert [(it["changed"], "failed" in it) for it in map(json.loads, answers)] == [
        (True, False),
        (False, True),
        (False, False),
    ]
    assert b"write /etc/a" in done.stderr and done.stderr.count(b"node_service") == 1 and b"DEBUG" not in done.stderr
