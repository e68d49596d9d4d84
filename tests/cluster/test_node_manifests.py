"""What `node_converge` plans and does with a real systemd and a real Slurm."""

import base64
import json

import pytest

from harness.sandbox import NODE

PROGRAM = "/root/muster-node"
UNIT = "[Service]\nExecStart=sleep infinity\n[Install]\nWantedBy=multi-user.target\n"


class Node:
    def __init__(self, cluster):
        self.cluster = cluster
        self.sh(f"base64 -d >{PROGRAM}; chmod 755 {PROGRAM}", base64.b64encode(NODE.read_bytes()).decode())

    def sh(self, script, stdin=""):
        return self.cluster.on("control-0", script, stdin)

    def run(self, *entries, check=False, **args):
        request = {"_ansible_module_name": "node_converge", "_ansible_check_mode": check, "_ansible_verbosity": 3}
        text = json.dumps({**request, "entries": entries, **args})
        result = json.loads(self.sh(f"{PROGRAM} - 2>/run/programs || true", text))
        changes = [f"{it['verb']} {it['subject']}" for entry in result["entries"] for it in entry["changes"]]
        return {**result, "changes": sorted(changes)}

    def settle(self, *entries, **args):
        """The changes of a real run, which check mode has foretold, and after which it finds none."""
        plan, done = self.run(*entries, check=True), self.run(*entries, **args)
        self.programs = self.sh("cat /run/programs")
        assert not done.get("failed"), done["msg"]
        assert plan["changes"] == done["changes"]
        assert self.run(*entries, check=True)["changes"] == []
        return done["changes"]

    def states(self, *units):
        return self.sh(f"for unit in {' '.join(units)}; do systemctl is-active $unit || :; done").split()


@pytest.fixture(scope="module")
def node(single):
    return Node(single)


def entry(module, **args):
    return {"service": module, "module": module, "args": args}


def service(name, text=UNIT, state="started", **args):
    files = [{"path": f"/etc/systemd/system/{name}.service", "content": text}]
    return entry("node_service", name=name, files=files, units=[{"name": name, "state": state}], **args)


def test_systemd_is_reloaded_once_for_new_units_and_asked_once_when_nothing_changes(node):
    entries = [service("one"), service("two", f"{UNIT}Alias=second.service\n"), service("three", packages=["bash"])]
    assert {"start one", "start two", "start three"} < set(node.settle(*entries))
    assert node.programs.count("daemon-reload") == 1
    assert node.sh("systemctl daemon-reload; systemctl is-enabled one two three").split() == ["enabled"] * 3
    assert node.states("one", "two", "second", "three") == ["active"] * 4
    assert not node.run(*entries)["changed"]
    assert node.sh("grep -c ' running ' /run/programs") == "1"


def test_a_unit_restarts_with_its_new_files(node):
    node.settle(service("edited"))
    edited = service("edited", UNIT.replace("infinity", "100d"))
    assert node.settle(edited) == ["restart edited", "write /etc/systemd/system/edited.service"]
    drop_in = {"path": "/etc/systemd/system/edited.service.d/more.conf", "content": "[Service]\nEnvironment=NEW=1\n"}
    edited["args"]["files"].append(drop_in)
    node.settle(edited)
    running = node.sh("cd /proc/$(systemctl show --value --property=MainPID edited); cat cmdline environ")
    assert "100d" in running and "NEW=1" in running


def test_a_quiet_new_file_delays_only_the_start_of_its_own_unit(node):
    def quiet(unit):
        path = f"/etc/systemd/system/{unit}.service.d/quiet.conf"
        return {"path": path, "content": "[Service]\nEnvironment=QUIET=1\n", "notify": "nothing"}

    node.settle(service("loaded"))
    node.settle(entry("node_service", name="others", files=[quiet("ssh")]), service("unrelated"))
    assert node.programs.count("daemon-reload") == 1
    assert node.programs.index("restart -- unrelated") < node.programs.index("daemon-reload")
    node.run(entry("node_service", name="own", files=[quiet("loaded")]), service("loaded", state="restarted"))
    assert "QUIET=1" in node.sh("cat /proc/$(systemctl show --value --property=MainPID loaded)/environ")


def test_a_stop_needs_permission_and_a_retirement_needs_only_its_own(node):
    node.settle(service("stopped"), service("retired", optional=True))
    stopped = service("stopped", f"{UNIT}# edited\n", "stopped")
    refused = node.run(stopped, permitted=[])
    assert refused["entries"][0]["failure"]["kind"] == "unconfirmed" and not refused["changed"]
    assert "stop stopped" in node.settle(stopped, permitted=[{"verb": "stop", "subject": "stopped"}])

    others = node.sh("ls /etc/muster/services").replace(".json", "").replace("retired", "").split()
    node.settle(entry("node_retire", keep=others), permitted=[{"verb": "switch_off", "subject": "retired"}])
    assert node.states("stopped", "retired") == ["inactive"] * 2


def test_a_unit_that_one_entry_disables_is_enabled_by_the_next(node):
    node.settle(service("both"))
    assert not node.run(service("both", state="stopped"), service("both")).get("failed")
    assert node.sh("systemctl is-enabled both") == "enabled" and node.states("both") == ["active"]


@pytest.mark.parametrize("damage", ["touch /etc/systemd/system/late.service", "touch /run/muster/systemd-reload"])
def test_a_reload_that_systemd_has_missed_is_planned(node, damage):
    node.settle(service("late"))
    node.sh(damage)
    assert node.settle(service("late")) == ["reload systemd"]


def test_the_plan_has_the_slurm_accounts_of_users_who_are_yet_to_change(node):
    alice = node.cluster.vars["basic_users_users"][0]
    carol = {"name": "carol", "uid": 2003, "groups": ["lab"]}
    accounts = {"cluster_name": node.cluster.name, "accounts_file": "/run/accounts.json"}
    conf = {
        **accounts,
        "control_address": "10.0.0.2",
        "state_dir": "/run/none",
        "measurements_file": "/run/none/hardware.json",
        "nodes": [],
        "partitions": [],
        "end_jobs": True,
    }

    def entries(*users, projects=()):
        return [
            entry("basic_users", users=[alice, *users], groups=[{"name": "lab"}], exclusive=True),
            entry("slurm_accounts", **accounts, projects=projects),
            {**entry("slurm_conf", **conf), "wants_output": True},
        ]

    def enforces(*entries):
        return "AccountingStorageEnforce" in node.run(*entries, check=True)["entries"][2]["output"]["slurm_conf"]

    joined = entries(carol, projects=["lab"])
    assert enforces(*joined)
    assert [it for it in node.settle(*joined) if "slurm_account carol" in it] == ["add_to_slurm_account carol in lab"]
    assert not enforces(*entries())
    assert {"lock_user carol", "remove_from_slurm_account carol in lab"} < set(node.settle(*entries()))
    node.settle(*entries(carol))
    assert "remove_from_slurm_account carol in users" in node.settle(*entries({**carol, "state": "absent"}))


def test_a_guests_passphrase_is_voided_only_with_permission(node):
    def secrets(count, **args):
        volume = node.cluster.volume("state")["id"]
        return entry(
            "cluster_secrets", state_dir="/var/lib/state", state_volume_id=volume, hosts=[], guest_count=count, **args
        )

    node.settle(secrets(2), permitted=[])
    assert not node.run(secrets(2, rotate="guest001"), permitted=[]).get("failed")
    assert node.run(secrets(1), permitted=[])["entries"][0]["failure"]["kind"] == "unconfirmed"
    assert "void_secret the passphrase of guest002" in node.settle(secrets(1))
    node.settle(secrets(0))
