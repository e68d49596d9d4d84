"""pyinfra, and Ansible with Mitogen, on the packages, folders, files, units and users that Muster gives each host.

They are spared what Muster's other modules check: the host table, mounts, keys, and Slurm's settings and accounts. They
need not find the cluster or render a file either. Each run must find no change.
"""

import base64
import json
from pathlib import Path
from typing import Any

from harness.cluster import ROOT, Cluster
from harness.manifests import Request, requests_by_host
from scaling.clusters import PARALLELISM

HERE = Path(__file__).parent
PYINFRA = ROOT / ".cache/pyinfra/bin/pyinfra"
MITOGEN = ROOT / ".cache/peers/ansible_mitogen/plugins/strategy"

Work = dict[str, list[Any]]


class Peers:
    def __init__(self, cluster: Cluster) -> None:
        self.cluster, self.folder = cluster, cluster.folder / "peers"
        self.folder.mkdir()
        requests = requests_by_host(cluster)
        hosts = ["control-0", cluster.login, *cluster.compute]
        self.work = {host: work_of(requests[host], self.folder / host) for host in hosts}
        self._write_pyinfras_inventory()
        self._write_ansibles_inventory()

    def summary(self, host: str) -> str:
        return ", ".join(f"{kind.replace('_', ' ')} {len(items)}" for kind, items in self.work[host].items())

    def pyinfra(self) -> None:
        # With --yes it looks at a host once, and not first for a plan. With --no-wait no host waits for another.
        options = ["--yes", "--no-wait", "--json", "--sudo", f"--parallel={PARALLELISM}"]
        output = self.cluster.execute([PYINFRA, *options, self.folder / "hosts.py", HERE / "pyinfra_deploy.py"]).output
        (report,) = (json.loads(line) for line in output.splitlines() if line.startswith('{"'))
        totals = report["results"]["totals"]
        assert totals["no_change"] == totals["hosts"] > len(self.work), output

    def mitogen(self) -> None:
        settings = {"ANSIBLE_STRATEGY_PLUGINS": str(MITOGEN), "ANSIBLE_STRATEGY": "mitogen_linear"}
        command = ["ansible-playbook", "--inventory", self.folder / "hosts.json", HERE / "ansible_play.yml"]
        run = self.cluster.execute(command, environment=settings)
        assert run.count("changed") == dict.fromkeys(self.work, 0), run.output

    def _write_pyinfras_inventory(self) -> None:
        """Its ssh library has no HostKeyAlias, so the host keys are listed by address."""
        addresses = {host: self.cluster.server(host)["address"] for host in self.work}
        keys = (line.split(" ", 1) for line in (self.cluster.folder / ".muster/known_hosts").read_text().splitlines())
        (known := self.folder / "known_hosts").write_text("".join(f"{addresses[host]} {key}\n" for host, key in keys))
        access = {
            "ssh_user": "muster",
            "ssh_key": str(self.cluster.key),
            "ssh_known_hosts_file": str(known),
            "ssh_strict_host_key_checking": "yes",
        }
        hosts = [(host, {"ssh_hostname": addresses[host], **access, "work": work}) for host, work in self.work.items()]
        (self.folder / "hosts.py").write_text(f"hosts = {hosts!r}\n")

    def _write_ansibles_inventory(self) -> None:
        access = {
            "ansible_ssh_args": f"-F {self.cluster.folder / '.muster/ssh_config'}",
            "ansible_pipelining": True,
            "ansible_python_interpreter": "/usr/bin/python3",
        }
        hosts = {host: {"work": work} for host, work in self.work.items()}
        (self.folder / "hosts.json").write_text(json.dumps({"all": {"vars": access, "hosts": hosts}}))


def work_of(requests: list[Request], sources: Path) -> Work:
    """A file's content is put in `sources`, as a site would keep it."""

    def listed(module: str, key: str) -> list[Any]:
        return [item for name, arguments in requests if name == module for item in arguments.get(key) or []]

    def permissions(item: dict[str, Any], mode: str) -> dict[str, Any]:
        given = {"path": item["path"], "owner": item.get("owner") or "root", "mode": item.get("mode") or mode}
        return given | ({"group": item["group"]} if item.get("group") else {})

    def with_source(file: dict[str, Any]) -> dict[str, Any]:
        (source := sources / file["path"].lstrip("/")).parent.mkdir(parents=True, exist_ok=True)
        encoded = file.get("content_base64")
        source.write_bytes(base64.b64decode(encoded) if encoded else file["content"].encode())
        return permissions(file, "0644") | {"source": str(source)}

    files, units = listed("node_service", "files"), listed("node_service", "units")
    folders = {it["path"]: permissions(it, "0755") for it in listed("node_service", "directories")}
    work = {
        "packages": sorted(set(listed("node_service", "packages"))),
        "folders": list(folders.values()),
        "files": [with_source(file) for file in files if file.get("state") != "absent"],
        "absent_files": [file["path"] for file in files if file.get("state") == "absent"],
        "units": [
            {"name": unit["name"], "runs": unit.get("state") != "stopped"}
            for unit in units
            if unit.get("state") != "unchanged"
        ],
        "users": [{"name": user["name"], "uid": user["uid"]} for user in listed("basic_users", "users")],
    }
    assert all(work.values()), f"some of what Muster checks was not recorded: {work}"
    return work
