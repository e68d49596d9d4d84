"""site.yml shows what it will do, does only that, and asks before it does harm."""

from __future__ import annotations

import re
import shutil
import subprocess
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pytest
import yaml
from cluster.test_asking import answer, outcome

from harness.checkout import AUTHOR
from harness.cluster import ROOT, Cluster, Run
from harness.site_runs import changing_nothing, edits_undone, fingerprint, history, play, site_in_terminal, touched

HOSTS = ["control-0", "cpu-0", "cpu-1", "login-0"]
JAILS = "/etc/fail2ban/jail.d/muster.local"
ADMIN_KEYS = "/var/lib/muster/.ssh/authorized_keys"
VOLUMES = {"project_volume_size": 1, "scratch_volume_size": 1}
BOB = {"name": "bob", "uid": 2002}
VERB = (
    r"add (?:system account|to Slurm account|admin key)|(?:add|update|remove|lock) (?:group|user)"
    r"|remove (?:from Slurm account|admin key)|switch off|let back in user|\w+"
)


def new_key(folder: Path, name: str) -> str:
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-C", name, "-f", folder / name], check=True)
    return (folder / f"{name}.pub").read_text().strip()


@pytest.fixture(scope="module")
def built(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Cluster]:
    """It has one of each thing that a run can harm."""
    with Cluster(tmp_path_factory.mktemp("environments"), basic_users_guest_count=2, **VOLUMES) as cluster:
        cluster.join("fail2ban", "login")
        cluster.vars["cluster_ssh_keys"].append(new_key(cluster.folder, "colleague"))
        cluster.vars["basic_users_users"].append(BOB | {"sudo": "bob ALL=(ALL) NOPASSWD:ALL"})
        yield cluster.up()


@pytest.fixture
def cluster(built: Cluster) -> Iterator[Cluster]:
    """Each test starts from the same inventory, applied."""
    with edits_undone(built):
        yield built
    built.site()


def unasked(cluster: Cluster, *options: str, ok: bool = True, **variables: Any) -> Run:
    """A run that has nobody to confirm its plan."""
    return cluster.site(*options, ok=ok, cluster_auto_approve=False, **variables)


def changes_in(phrases: str) -> set[str]:
    """Each with one subject, where a plan has `write a, b; restart c`."""
    found = set()
    for phrase in phrases.split("; "):
        verb, subjects = re.fullmatch(rf"({VERB}) (.*)", phrase).groups()
        found |= {f"{verb} {subject}" for subject in subjects.split(", ")}
    return found


def planned(cluster: Cluster, run: Run, marks: str = "~-") -> set[tuple[str, str]]:
    """The hosts and their changes, from the plan's lines with one of these marks."""
    plan = re.sub(r":\n    [~-] ", ": ", run.plan)
    plan = re.sub(r"\n    [~-] ", "; ", plan)
    found = set()
    for hosts, phrases in re.findall(rf"^  [{marks}] (?!cluster:)(\S+): (.*)", plan, re.M):
        for host in cluster.on("control-0", f"scontrol show hostnames '{hosts}'").split():
            found |= {(host, change) for change in changes_in(phrases)}
    return found


def service_with(path: str, content: str) -> list[dict[str, Any]]:
    return [{"name": Path(path).stem, "files": [{"path": path, "content": content}]}]


def test_a_run_with_no_change_fits_on_a_screen_and_touches_nothing(built: Cluster) -> None:
    with changing_nothing(built):
        run = unasked(built)
    assert not run.changed and "No changes: 4 of 4 nodes are as the inventory says." in run.plan
    assert len(run.output.splitlines()) < 25, run.output
    assert "no hosts matched" not in run.output and "warning" not in run.output.lower()


def test_sizes_and_durations_take_units(built: Cluster) -> None:
    plan = unasked(built, "--check", "--diff", mariadb_buffer_pool_size="8G", fail2ban_ban_time="2h").plan
    assert re.search(r"^\+bantime = 7200$", plan, re.M)
    assert re.search(r"^\+innodb_buffer_pool_size = 8192M$", plan, re.M)
    assert "bantime = 3600" in built.on("login-0", f"cat {JAILS}")
    assert not unasked(built, "--check", fail2ban_ban_time="1h").changed


def test_a_bad_value_stops_a_run_that_has_other_changes(built: Cluster) -> None:
    with edits_undone(built), changing_nothing(built):
        built.join("monitoring", "control")
        built.vars["basic_users_users"].append({"name": "carol", "uid": 2003})
        words = built.site(ok=False, monitoring_retention_days="ninety").words
    assert "monitoring_retention_days on control-0: expected a whole number of days" in words


def test_check_changes_nothing_and_shows_once_what_the_run_then_does(cluster: Cluster) -> None:
    cluster.vars["basic_users_users"].append({"name": "carol", "uid": 2003, "groups": ["chemistry"]})
    cluster.vars["basic_users_groups"] = [{"name": "chemistry", "gid": 3000, "project": True}]
    cluster.vars |= {"fail2ban_max_failures": 7, "slurm_config": {"MaxJobCount": 5000}}
    cluster.inventory["compute"]["vars"] = {"site_services": service_with("/etc/licence", "server = one\n")}
    before = fingerprint(cluster)
    accounts = cluster.on("control-0", "sacctmgr --parsable2 show associations")

    check = unasked(cluster, "--check", "--diff")
    assert check.changed and touched(before, fingerprint(cluster)) == set()
    assert cluster.on("control-0", "sacctmgr --parsable2 show associations") == accounts
    assert re.search(r"~ cpu-\[0-1\]:\s+(~ )?write /etc/licence", check.plan), check.plan
    once = ["add user carol", "+server = one", "+maxretry = 7", "+MaxJobCount=5000"]
    assert {text: check.output.count(text) for text in once} == dict.fromkeys(once, 1), check.output
    assert re.search(r"add to Slurm account .*carol", check.plan) and "  ? " not in check.plan, check.plan
    assert len(check.output.splitlines()) < 120, check.output

    run = unasked(cluster, "--diff")
    assert run.plan == check.plan
    listed = planned(cluster, check)
    hosts, summary = history(cluster)[0]["summary"].split(": ", 1)
    assert hosts == "control-0,cpu-[0-1],login-0" and changes_in(summary) == {change for _, change in listed}
    # The nodes' own state says the same as the record.
    really = touched(before, fingerprint(cluster))
    for verb, prefix in (("write ", ""), ("restart ", "unit:")):
        foretold = {(host, prefix + it.removeprefix(verb)) for host, it in listed if it.startswith(verb)}
        assert {it for it in foretold if it in before or it[1].startswith("/etc/")} <= really
    names = {
        name for _, name in really if not re.search(r"^/etc/(passwd|g?shadow|group|muster/)|^/var/lib/state/", name)
    }
    assert {name for name in names if name.removeprefix("unit:") not in check.plan} == set()
    assert "chemistry|carol" in cluster.on("control-0", "sacctmgr --parsable2 show associations format=Account,User")
    assert not unasked(cluster, "--check").changed

    cluster.vars["basic_users_users"][-1] = {"name": "carol", "uid": 2003, "state": "absent"}
    cluster.site()


def test_the_plan_names_a_new_admin_key_and_refuses_a_unit_that_does_not_exist(built: Cluster) -> None:
    with edits_undone(built), changing_nothing(built):
        built.vars["cluster_ssh_keys"].append(new_key(built.folder, "newcomer"))
        assert re.search("add admin key .*newcomer", unasked(built, "--check").plan)
        built.compute["cpu-1"] = {"site_services": [{"name": "licence", "units": [{"name": "flexlm"}]}]}
        words = unasked(built, "--check", "--tags=site_services", ok=False).words
    assert re.search(r"cpu-1: .*flexlm failed: the node has no such unit", words)


def test_a_site_may_not_have_a_file_of_musters_whatever_the_tags(built: Cluster) -> None:
    with edits_undone(built), changing_nothing(built):
        built.vars["site_services"] = service_with("/etc/slurm/slurm.conf", "")
        words = built.site("--tags=site_services", ok=False).words
    assert "/etc/slurm/slurm.conf is a file of the role slurm" in words


def test_a_unit_runs_with_its_own_file_again_when_the_entry_that_replaced_it_goes(cluster: Cluster) -> None:
    path, pid = "/etc/default/ssh", "systemctl show --value --property=MainPID ssh"
    original = cluster.on("cpu-1", f"cat {path}")
    (service,) = service_with(path, "SSHD_OPTS=-4\n")
    cluster.compute["cpu-1"] = {"site_services": [service | {"units": [{"name": "ssh", "state": "unchanged"}]}]}
    unasked(cluster)
    assert " -4" in cluster.on("cpu-1", f"tr '\\0' ' ' </proc/$({pid})/cmdline")
    cluster.compute["cpu-1"] = {}
    assert f"restore {path}" in cluster.site().plan
    assert cluster.on("cpu-1", f"cat {path}") == original
    assert " -4" not in cluster.on("cpu-1", f"tr '\\0' ' ' </proc/$({pid})/cmdline")


def stop_fail2ban(cluster: Cluster) -> None:
    del cluster.inventory["fail2ban"]


def drop_scratch(cluster: Cluster) -> None:
    del cluster.vars["scratch_volume_size"]


def drop_the_colleagues_key(cluster: Cluster) -> None:
    cluster.vars["cluster_ssh_keys"].pop()


def list_a_locked_user(cluster: Cluster) -> None:
    bob = cluster.vars["basic_users_users"].pop()
    cluster.site("--tags=basic_users")
    cluster.vars["basic_users_users"].append(bob)


def drop_the_guests(cluster: Cluster) -> None:
    cluster.vars["basic_users_guest_count"] = 0


# The edit, the plan's words, and a script that succeeds on login until the harm is done.
HARMS = [
    (stop_fail2ban, "switch off fail2ban", "systemctl is-active fail2ban"),
    (drop_scratch, "unmount /scratch", "mountpoint /scratch"),
    (drop_the_colleagues_key, "remove admin key .*colleague", f"grep colleague {ADMIN_KEYS}"),
    (list_a_locked_user, "let back in user bob", "! sudo sudo -l -U bob | grep NOPASSWD"),
    (drop_the_guests, "void the passphrase of guest001", r"sudo grep '^guest001:\$' /etc/shadow"),
]


@pytest.mark.parametrize(("edit", "words", "unharmed"), HARMS, ids=[edit.__name__ for edit, *_ in HARMS])
def test_a_harm_is_done_only_after_yes(cluster: Cluster, edit: Any, words: str, unharmed: str) -> None:
    edit(cluster)
    with changing_nothing(cluster):
        refused = unasked(cluster, ok=False)
    assert "nobody to confirm the plan" in refused.words and "cluster_auto_approve" in refused.words
    assert re.search(rf"^ +- .*{words}", refused.plan, re.M), refused.plan
    assert cluster.ssh("login-0", unharmed).returncode == 0

    terminal = site_in_terminal(cluster)
    terminal.expect_exact("Only 'yes' is accepted:")
    assert re.search(words, terminal.before)
    answer(terminal, "yes\r")
    status, printed = outcome(terminal)
    assert status == 0, printed
    assert cluster.ssh("login-0", unharmed).returncode != 0


def test_a_protected_cluster_is_harmed_only_by_typing_its_name(cluster: Cluster) -> None:
    cluster.vars |= {"cluster_protected": True, "fail2ban_max_failures": 9}
    assert cluster.site().changed
    drop_the_colleagues_key(cluster)
    assert "cluster_protected needs the cluster's name" in cluster.site(ok=False).words
    for typed, is_applied in (("yes", False), (cluster.name, True)):
        terminal = site_in_terminal(cluster, cluster_auto_approve=True)
        terminal.expect_exact("Type the cluster's name")
        answer(terminal, f"{typed}\r")
        assert (outcome(terminal)[0] == 0) == is_applied
        assert ("colleague" in cluster.on("cpu-0", f"cat {ADMIN_KEYS}")) != is_applied


def test_taking_away_a_users_sudo_key_or_account_never_asks(cluster: Cluster) -> None:
    alice, _ = cluster.vars["basic_users_users"]
    cluster.vars |= {"cluster_protected": True, "basic_users_users": [alice | {"public_key": []}, BOB]}
    assert "nothing harmful" in unasked(cluster).plan
    assert "NOPASSWD" not in cluster.on("login-0", "sudo -l -U bob || true")
    assert cluster.ssh("alice@login-0", "true").returncode != 0

    cluster.vars["basic_users_users"] = [alice]
    plan = unasked(cluster).plan
    assert "lock user bob" in plan and "nothing harmful" in plan


def test_a_harm_that_appears_after_the_pre_hook_stops_the_run(cluster: Cluster) -> None:
    late_key = new_key(cluster.folder, "latecomer")
    cluster.hook("pre", play("cpu-1", {"lineinfile": {"path": ADMIN_KEYS, "line": late_key}}))
    run = cluster.site(ok=False, fail2ban_max_failures=8)
    assert "nothing harmful" in run.plan
    assert re.search(r"After hooks/pre.yml the run would also remove admin key .*latecomer.* on cpu-1", run.words)
    assert "latecomer" in cluster.on("cpu-1", f"cat {ADMIN_KEYS}")
    assert "maxretry = 50" in cluster.on("login-0", f"cat {JAILS}")


def test_a_plan_is_confirmed_before_the_pre_hook_runs(built: Cluster) -> None:
    with edits_undone(built), changing_nothing(built):
        built.hook("pre", play("cpu-0", {"copy": {"dest": "/etc/hooked", "content": ""}}))
        stop_fail2ban(built)
        assert "nobody to confirm the plan" in unasked(built, ok=False).words


def test_the_plan_names_a_hook_as_new_until_it_has_run(built: Cluster) -> None:
    with edits_undone(built):
        built.hook("post", play("login", {"debug": {"msg": "A new hook"}}))
        assert re.search(r"hooks/post.yml \(new\)$", unasked(built).plan, re.M)
        built.hook("first", play("localhost"))
        plan = unasked(built, "--check").plan
        assert re.search(r"hooks/first.yml \(new\), \S*hooks/post.yml$", plan, re.M), plan


def test_control_records_who_applied_what_and_a_stale_checkout_is_warned(cluster: Cluster) -> None:
    def git(*arguments: str) -> str:
        return cluster.execute(["git", "-C", str(cluster.folder), *arguments], environment=AUTHOR).output.strip()

    def commit(message: str) -> str:
        cluster.save()
        git("add", "inventory")
        git("commit", "--quiet", "--no-gpg-sign", f"--message={message}")
        return git("rev-parse", "HEAD")

    git("init", "--quiet")
    try:
        old = commit("The cluster")
        cluster.vars["fail2ban_max_failures"] = 5
        new = commit("Ban sooner")
        started = int(cluster.on("control-0", "date +%s"))
        cluster.execute(cluster.command("site.yml"), environment={"USER": "alice"})
        last = history(cluster)[0]
        assert (last["commit"], last["has_edits"], last["succeeded"]) == (new, False, True)
        assert last["by"].startswith("alice on ") and last["at"] >= started and JAILS in last["summary"]
        assert "Warning" not in unasked(cluster, "--check").plan

        (untracked := cluster.folder / "inventory/more.yml").write_text("all: {vars: {fail2ban_ban_time: 77}}")
        cluster.execute(cluster.command("site.yml"), environment={"USER": "alice"})
        untracked.unlink()
        last = history(cluster)[0]
        assert last["has_edits"]

        del cluster.vars["fail2ban_max_failures"]
        git("checkout", "--quiet", old)
        plan = unasked(cluster, "--check").plan
        assert re.search(rf"Warning: alice on \S+ last applied commit {new[:12]}, .* no ancestor", plan), plan
        assert history(cluster)[0] == last
    finally:
        shutil.rmtree(cluster.folder / ".git")


def test_site_services_differ_by_host_and_go_when_they_are_no_longer_listed(cluster: Cluster) -> None:
    unit = "[Service]\nExecStart=/bin/sleep infinity\n[Install]\nWantedBy=multi-user.target\n"
    files = [
        {"path": "/etc/systemd/system/beacon.service", "content": unit},
        {"path": "/etc/beacon.conf", "content": "name = {{ inventory_hostname }}\n"},
    ]
    units = [{"name": "beacon"}, {"name": "chrony", "state": "unchanged"}]
    beacon = {"name": "beacon", "packages": ["coreutils"], "files": files, "units": units}
    cluster.inventory["compute"]["vars"] = {"site_services": [beacon]}

    def states() -> list[str]:
        script = "echo $(systemctl is-active beacon; cat /etc/beacon.conf 2>/dev/null)"
        return [cluster.on(host, script) for host in ("login-0", "cpu-0", "cpu-1")]

    plan = unasked(cluster, "--diff").plan
    assert plan.count("+name = ") == 1 and "+name = <node>" in plan
    assert states() == ["inactive", "active name = cpu-0", "active name = cpu-1"]
    assert not unasked(cluster).changed

    # What moves to another entry stays, whether its old one does or not.
    moved = beacon | {"name": "moved"}
    for entries in ([moved, {"name": "beacon"}], [beacon]):
        cluster.inventory["compute"]["vars"] = {"site_services": entries}
        assert not re.search(r"(remove|stop|start) \S*beacon", cluster.site().plan)
        assert states() == ["inactive", "active name = cpu-0", "active name = cpu-1"]

    cluster.compute["cpu-1"] = {"site_services": []}
    assert "switch off" not in unasked(cluster, "--skip-tags", "site_services").plan
    assert "- cpu-1: switch off site-beacon" in unasked(cluster, ok=False).plan
    cluster.site()
    assert states() == ["inactive", "active name = cpu-0", "inactive"]
    assert cluster.on("cpu-1", "find /etc -name '*beacon*'") == ""
    assert cluster.on("cpu-1", "systemctl is-active chrony") == "active"


def test_site_services_cannot_take_a_file_that_has_an_owner(built: Cluster) -> None:
    with changing_nothing(built):
        words = built.site(ok=False, site_services=service_with("/etc/chrony/chrony.conf", "")).words
        assert "/etc/chrony/chrony.conf is a file of the role chrony" in words, words
        twice = [{"name": name, "files": [{"path": "/etc/twice", "content": name}]} for name in "ab"]
        assert "site_services[0] has this file too" in built.site(ok=False, site_services=twice).words


def test_a_run_of_a_part_does_not_vouch_for_the_rest(built: Cluster) -> None:
    assert "The rest was not compared." in unasked(built, "--check", "--limit", "cpu-0").plan
    plan = unasked(built, "--check", "--tags", "basic_user").plan
    assert "Warning: No role is named basic_user," in plan and "The rest was not compared." in plan


def test_variables_and_hooks_read_the_facts_the_nodes_values_and_the_secrets(cluster: Cluster) -> None:
    names = ["muster_facts.family", "muster_node.address", "muster_cluster.control", "secrets_store.munge_key"]
    plain = " ".join(f"{{{{ {name} }}}}" for name in names)
    guarded = " ".join(f"{{{{ {name} | default('unknown') }}}}" for name in names)
    cluster.vars |= {"plain": plain, "guarded": guarded}
    cluster.compute["cpu-0"] = {"site_services": service_with("/etc/seen", "{{ plain }}")}
    cluster.compute["cpu-1"] = {"site_services": service_with("/etc/seen", "{{ guarded }}")}
    for hook in ("pre", "post"):
        cluster.hook(hook, play("compute", {"copy": {"dest": f"/root/seen-by-{hook}", "content": "{{ guarded }}"}}))
    unasked(cluster)
    munge_key = cluster.on("control-0", "base64 --wrap=0 /etc/munge/munge.key")
    for host in ("cpu-0", "cpu-1"):
        seen = cluster.on(host, "awk 1 /etc/seen /root/seen-by-pre /root/seen-by-post").splitlines()
        assert seen == [f"debian {cluster.server(host)['address']} control-0 {munge_key}"] * 3
    shutil.rmtree(cluster.folder / "hooks")
    assert not unasked(cluster).changed


def test_a_value_that_needs_the_facts_is_checked_once_they_exist(built: Cluster) -> None:
    with changing_nothing(built):
        words = built.site(ok=False, fail2ban_max_failures="{{ muster_facts.family }}").words
    assert "fail2ban_max_failures on login-0: expected a whole number" in words


def run_play(cluster: Cluster, hosts: str, *roles: dict[str, Any], ok: bool = True) -> Run:
    (path := cluster.folder / "own.yml").write_text(yaml.safe_dump([play(hosts)[0] | {"roles": list(roles)}]))
    return cluster.execute(cluster.command(path), ok)


def test_a_role_alone_does_what_site_yml_does_and_only_on_its_hosts(cluster: Cluster) -> None:
    services = service_with("/etc/greeting", "Hello from {{ inventory_hostname }}")
    before = fingerprint(cluster)
    run = run_play(
        cluster,
        "compute:login",
        {"role": "muster.hpc.site_services", "site_services": services, "when": "inventory_hostname == 'cpu-1'"},
        {"role": "muster.hpc.fail2ban", "fail2ban_max_failures": 11, "when": "'login' in group_names"},
    )
    assert run.count("changed") == {"cpu-0": 0, "cpu-1": 1, "login-0": 1}
    # Control gives the lease, and keeps the record.
    others = {it for it in touched(before, fingerprint(cluster)) if it[0] in ("control-0", "cpu-0")}
    records = ["/etc/muster/generation", "/var/lib/state/muster/applied.json", "/var/lib/state/muster/nodes.json"]
    assert others <= {("control-0", it) for it in records}
    assert cluster.on("cpu-1", "cat /etc/greeting") == "Hello from cpu-1"
    assert "maxretry = 11" in cluster.on("login-0", f"cat {JAILS}")

    cluster.compute["cpu-1"] = {"site_services": services}
    assert "No changes" in unasked(cluster, fail2ban_max_failures=11).plan


@pytest.mark.slow
def test_a_role_alone_finds_nothing_to_do_after_site_yml(built: Cluster) -> None:
    roles = ["etc_hosts", "chrony", "nfs", "basic_users", "munge", "sshd", "slurm"]
    before = fingerprint(built)
    run = run_play(built, "muster_nodes", *({"role": f"muster.hpc.{role}"} for role in roles))
    assert run.count("changed") == dict.fromkeys(HOSTS, 0)
    # Each node notes which manifest it had last, and so does control.
    notes = {"/etc/muster/manifest.json", "/var/lib/state/muster/nodes.json"}
    assert {name for _, name in touched(before, fingerprint(built))} <= notes
    assert not built.site().changed


def test_a_role_alone_is_refused_while_its_group_is_empty(built: Cluster) -> None:
    with changing_nothing(built):
        run = run_play(built, "login", {"role": "muster.hpc.portal"}, ok=False)
    assert "The role portal runs where its group puts it" in run.words


def test_a_role_alone_asks_before_it_does_harm(built: Cluster) -> None:
    with edits_undone(built), changing_nothing(built):
        drop_scratch(built)
        run = run_play(built, "compute", {"role": "muster.hpc.nfs"}, ok=False)
    assert "- cpu-[0-1]: unmount /scratch" in run.plan and "nobody to confirm the plan" in run.words


@pytest.mark.slow
def test_nodes_whose_sudo_needs_a_terminal_or_whose_cache_runs_nothing_are_configured(cluster: Cluster) -> None:
    strict = ["control-0", "cpu-0"]
    cluster.on("cpu-1", "mount -t tmpfs -o noexec tmpfs /var/cache/muster")
    for host in strict:
        # The node's binary, too, has to come through the terminal.
        cluster.on(host, "rm /var/cache/muster/node-*; echo 'Defaults requiretty' >/etc/sudoers.d/strict")
    try:
        assert "must have a tty" in cluster.ssh("cpu-0", "sudo true").stderr
        cluster.vars["site_services"] = service_with("/etc/long", "x" * 10_000)
        unasked(cluster)
        assert [cluster.ssh(host, "wc -c </etc/long").stdout for host in HOSTS] == ["10000\n"] * 4
        assert not unasked(cluster).changed
    finally:
        for host in strict:
            ssh = ["ssh", "-F", str(cluster.folder / ".muster/ssh_config"), "-tt", host]
            cluster.execute([*ssh, "sudo rm /etc/sudoers.d/strict"])
        cluster.on("cpu-1", "umount /var/cache/muster")


@pytest.mark.slow
def test_with_common_a_limit_leaves_nothing_stale_and_forgetting_common_names_its_services(cluster: Cluster) -> None:
    common = cluster.source / "common.yml"
    del cluster.inventory["fail2ban"]
    common.write_text((ROOT / "environments/common/inventory/groups.yml").read_text())
    try:
        unasked(cluster)
        cluster.compute["cpu-2"] = {}
        cluster.provision()
        unasked(cluster, "--limit=cpu-2")
        address = cluster.server("cpu-2")["address"]
        assert f"{address}:" in cluster.on("control-0", "cat /etc/muster/monitoring/*.*")
        assert address in cluster.on("login-0", "fail2ban-client get sshd ignoreip").split()
        assert "No changes" in unasked(cluster).plan
    finally:
        common.unlink()

    with changing_nothing(cluster):
        refused = unasked(cluster, ok=False)
    stopped = {change for _, change in planned(cluster, refused, "-")}
    assert {f"switch off {name}" for name in ("portal", "fail2ban", "monitoring", "logs")} <= stopped
    del cluster.compute["cpu-2"]
    cluster.provision()
