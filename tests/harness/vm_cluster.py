"""Two virtual machines as a cloud's cluster.

No provider knows them, so this stands in for the deploy host: it has their manifests compiled, and applies those.
"""

import json
import subprocess

from harness.sandbox import NODE, ROOT, request
from harness.vm import ADMIN, Machine, Volume

HOME_EXPORT = "/exports/home"
STATE_DIR = "/var/lib/state"
NODE_ON_A_MACHINE = "/root/muster-node"
COMPILE = ["cargo", "run", "--quiet", "--locked", "--package=muster-services", "--example=manifest"]
VARIABLES = {"basic_users_users": [{"name": "alice", "uid": 2001}]}


class Cluster:
    def __init__(self, lab):
        self.lab = lab
        state, home, scratch, data = (Volume() for _ in range(4))
        self.control = Machine(lab, "control-0", 2, ram_mib=1536, volumes=[state, home])
        self.compute = Machine(lab, "cpu-0", 3, ram_mib=1024, volumes=[scratch, data])
        self.machines = [self.control, self.compute]
        # By mount point: the machine, the volume and its file system.
        self.volumes = {
            STATE_DIR: (self.control, state, "xfs"),
            HOME_EXPORT: (self.control, home, "xfs"),
            "/scratch": (self.compute, scratch, "xfs"),
            "/data": (self.compute, data, "ext4"),
        }
        self._provenance = "empty"

    def configure(self, tags=("all",), machines=None):
        """Applies the manifests in the order of a real run. Returns the changes and the warnings, by host."""
        machines = machines or self.machines
        reports = {machine.name: [] for machine in machines}

        def apply(phases):
            for phase in phases:
                # Control comes first.
                for machine in machines:
                    if entries := phase.get(machine.name):
                        for outcome in _call(machine, "node_converge", entries=entries)["entries"]:
                            assert not outcome["failure"], f"{machine.name}: {outcome}"
                            reports[machine.name] += outcome["changes"] + outcome["warnings"]

        for machine in self.machines:
            machine.run(f"install /dev/stdin {NODE_ON_A_MACHINE}", stdin=NODE.read_bytes())
        facts = {
            it.name: _call(it, "node_facts", first_boot=True, versions_of=["slurm-client"]) for it in self.machines
        }
        apply(self._compile(tags, facts, None)["until_volumes"])
        self._provenance = "formatted"
        values = self._cluster_values()
        state = {"state_dir": STATE_DIR, "state_volume_id": values["state_volume_id"]}
        secrets = _call(self.control, "cluster_secrets", hosts=values["host_keys"], **state)
        apply(self._compile(tags, facts, secrets)["after_volumes"])
        assert _call(self.control, "slurm_nodes", hosts=list(reports), timeout=600)["not_ready"] == {}
        return reports

    def _compile(self, tags, facts, secrets):
        site = {
            "cluster": self._cluster_values(),
            "nodes": {it.name: self._node_values(it) for it in self.machines},
            "variables": {it.name: VARIABLES for it in self.machines},
            "facts": facts,
            "secrets": secrets,
            "tags": tags,
            # The lab knows the host keys that the machines boot with.
            "skipped_tags": ["sshd"],
        }
        done = subprocess.run(COMPILE, cwd=ROOT, input=json.dumps(site), capture_output=True, text=True, check=False)
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    def _node_values(self, machine):
        is_control = machine is self.control
        if is_control:
            home = {"source": HOME_EXPORT, "type": "none", "options": ["bind", "nodev", "nosuid"]}
        else:
            source = f"{self.control.address}:{HOME_EXPORT}"
            home = {"source": source, "type": "nfs", "options": ["hard", "nodev", "nosuid", "_netdev"]}
        return {
            "name": machine.name,
            "fqdn": machine.fqdn,
            "control": is_control,
            "login": is_control,
            "compute": not is_control,
            "slurm": True,
            "pool": False,
            "by_control": False,
            "address": machine.address,
            "jobs_only": not is_control,
            "client_only": False,
            "ram_mib": machine.ram_mib,
            "admin_user": ADMIN,
            "admin_home": f"/var/lib/{ADMIN}",
            "volumes": [
                {
                    "id": it.id,
                    "label": path.split("/")[-1],
                    "mount_point": path,
                    "filesystem": kind,
                    "mount_options": [],
                    "provenance": self._provenance,
                }
                for path, (owner, it, kind) in sorted(self.volumes.items())
                if owner is machine
            ],
            "shares": [{"path": "/home", "volume_id": None, **home}],
            "services": [],
            "gpus": 0,
            "mig": [],
        }

    def _cluster_values(self):
        control, compute = self.control, self.compute
        return {
            "name": "slow",
            "domain": "slow.invalid",
            "present": True,
            "control": control.name,
            "control_address": control.address,
            "state_dir": STATE_DIR,
            "state_volume_id": self.volumes[STATE_DIR][1].id,
            "state_volume_size": self.volumes[STATE_DIR][1].size_gb,
            "has_empty_volumes": self._provenance == "empty",
            "end_jobs": False,
            "control_acts": False,
            "on_control": False,
            "services": [],
            "pool_idle_time": 600,
            "admin_keys": [self.lab.public_key],
            "etc_hosts": json.dumps([{"address": it.address, "names": [it.fqdn, it.name]} for it in self.machines]),
            "addresses": ",".join(it.address for it in self.machines),
            "targets": [
                {"host": it.name, "address": it.address, "pool": False, "compute": it is compute}
                for it in self.machines
            ],
            "environment_folder": "/srv/slow",
            "reach": {it.name: {"problem": None, "wait": 0, "first_boot": False} for it in self.machines},
            "file_server": control.name,
            "home_server": control.name,
            "shared_volumes": ["home"],
            "volume_exports": [],
            "clients": [compute.address],
            "exports": [HOME_EXPORT],
            "host_keys": [
                {"host": it.name, "login": it is control, "principals": [it.fqdn, it.name, it.address]}
                for it in self.machines
            ],
            "slurm_nodes": [
                {"name": compute.name, "address": compute.address, "vcpus": compute.vcpus, "ram_mib": compute.ram_mib}
                | {"features": [], "pool": False, "gpus": 0, "mig": {}}
            ],
            "partitions": [{"name": "cpu", "nodes": [compute.name], "default": True, "maxtime": "60-0", "params": {}}],
            "host_lists": {"all": f"{control.name},{compute.name}"},
            "outside_limit": [],
        }


def _call(machine, module, **args):
    done = machine.run(f"{NODE_ON_A_MACHINE} -", stdin=request(module, **args), check=False)
    assert done.returncode == 0, f"{machine.name}: {module}: {done.stdout.decode()}{done.stderr.decode()}"
    return json.loads(done.stdout)
