"""The manual's YAML and INI examples, each completed to an environment that Muster can judge."""

from __future__ import annotations

import base64
import json
import re
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from harness.sandbox import ROOT

BLOCK = re.compile(r"^( *)```(ya?ml|ini)\n(.*?)^\1```$", re.M | re.S)
SERVICES = {
    path.parts[-3]: set(yaml.safe_load(path.read_text())["argument_specs"]["main"].get("options") or ())
    for path in ROOT.glob("roles/*/meta/argument_specs.yml")
}
REFERENCE = (ROOT / "docs/inventory.md").read_text().split("\n## The cluster")[1]
VARIABLES = set(re.findall(r"^\| `(\w+)` ", REFERENCE, re.M)).union(*SERVICES.values())
# Muster checks a service's variables only while it is on. A variable in an example puts these hosts into its group.
SWITCHES = {
    **dict.fromkeys(["backup", "directory", "dns", "logs", "mail", "monitoring"], "control"),
    **dict.fromkeys(["fail2ban", "freeipa", "openondemand", "portal", "sssd"], "login"),
    **dict.fromkeys(["cvmfs", "nvidia", "software"], "compute"),
}
# What the text around a fragment takes for granted, by a word of the fragment.
TAKEN_FOR_GRANTED = {
    "cluster_endpoints": {"cluster_provider": "aws", "cluster_region": "eu-west-1"},
    "tf_backend": {"cluster_provider": "aws", "cluster_region": "eu-west-1"},
    "monitoring_mail_to": {"mail_relay": "smtp.example.org", "mail_sender": "hpc@example.org"},
}
# The secrets that must have a form of their own.
SECRETS = {
    "vault_openhpc_mungekey": base64.b64encode(bytes(range(64))).decode(),
    **{f"vault_{name}_url": "https://hooks.example.org/secret" for name in ("heartbeat", "slack", "webhook")},
}
SOME_SECRET = base64.b64encode(b"a secret of thirty-two letters..").decode()
# Muster names this host, which is in none of its groups, once the inventory has passed.
OUTSIDER = "outsider"


@dataclass(frozen=True)
class Example:
    place: str
    language: str
    text: str

    @property
    def document(self) -> Any:
        return yaml.safe_load(self.text)

    @property
    def kind(self) -> str:
        """Raises an error for a block that is of no known kind."""
        if self.language == "ini":
            if "[control]" in self.text:
                return "inventory"
            if re.search(r"^\[(Unit|defaults)\]$", self.text, re.M):
                return "another program's"
        elif isinstance(document := self.document, list):
            if all(isinstance(it, dict) and {"hosts", "ansible.builtin.import_playbook"} & set(it) for it in document):
                return "playbook"
        elif isinstance(document, dict):
            if "apiVersion" in document:
                return "another program's"
            if all(_is_group(name, it) for name, it in document.items()):
                self._check_names(_variables_in(document))
                return "inventory" if "control" in document and self._file is None else "groups"
            self._check_names(set(document))
            return "variables"
        raise ValueError(
            f"{self.place} is no inventory, file of variables or playbook. Teach harness/manual.py its kind."
        )

    @property
    def _file(self) -> str | None:
        """The file of variables that its first line names."""
        named = re.match(r"# \S*?((?:group|host)_vars/\S+)", self.text)
        return named[1] if named else None

    def _check_names(self, names: set[str]) -> None:
        """Muster itself lets an unknown variable pass, unless it is a near miss."""
        own = {it for it in names if it.startswith("ansible_") or len(re.findall(rf"\b{it}\b", self.text)) > 1}
        if unknown := names - VARIABLES - own:
            raise ValueError(f"{self.place} sets {sorted(unknown)}, which Muster does not read.")

    def write_environment(self, folder: Path, public_key: str) -> None:
        text = re.sub(r"ssh-ed25519 AAAA\.\.\.", public_key, self.text)
        secrets = {name: SECRETS.get(name, SOME_SECRET) for name in re.findall(r"\bvault_\w+", text)}
        around: dict[str, Any] = {"all": {"vars": secrets, "hosts": {OUTSIDER: None}}}
        if self.kind != "inventory":
            around = self._cluster_around(around, public_key)
        own = {"variables": "group_vars/all.yml"}.get(self.kind, f"example.{self.language}".removesuffix(".ini"))
        files = {"inventory/0-around.yml": json.dumps(around), f"inventory/{self._file or own}": text}
        for script in re.findall(r"\b(?:files|tofu)/[\w.-]+", text):
            files[script] = "function slurm_job_submit() end\n" if script.endswith(".lua") else "#!/bin/sh\n"
        for name, content in files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_text(content)

    def _cluster_around(self, around: dict[str, Any], public_key: str) -> dict[str, Any]:
        variables = {"node_image_name": "debian-13", "node_flavor_name": "m1.medium", "cluster_ssh_keys": [public_key]}
        variables["basic_users_users"] = [{"name": "alice", "uid": 2001}]
        for word, granted in TAKEN_FOR_GRANTED.items():
            variables |= granted if word in self.text else {}
        around["all"]["vars"] |= variables
        around |= {
            "control": {"hosts": {"control-0": None}},
            "login": {"hosts": {"login-0": None}},
            "compute": {"children": {"cpu": {"hosts": {"cpu-[0:1]": None}}, "gpu": {"hosts": {"gpu-[0:1]": None}}}},
        }
        if self._file == "host_vars/head.yml":
            around["all"]["vars"] = {"cluster_provider": "none"}
            around["control"] = {"hosts": {"head": None}}
        elif self._file and self._file.startswith("host_vars/") and "cpu-" not in self._file:
            around["additional"] = {"hosts": {Path(self._file).stem: None}}
        names = set(self.document) if self.kind == "variables" else _variables_in(self.document)
        for service, hosts in SWITCHES.items():
            if names & SERVICES[service] and service not in self.document:
                around[service] = {"children": {hosts: None}}
        return around


def _is_group(name: str, value: Any) -> bool:
    return name not in VARIABLES and isinstance(value, dict) and set(value) <= {"hosts", "children", "vars"}


def _variables_in(groups: dict[str, Any]) -> set[str]:
    names: set[str] = set()
    for group in filter(None, groups.values()):
        names.update(group.get("vars") or (), *filter(None, (group.get("hosts") or {}).values()))
        names |= _variables_in(group.get("children") or {})
    return names


def examples() -> Iterator[Example]:
    for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]:
        text = page.read_text()
        for block in BLOCK.finditer(text):
            line = text.count("\n", 0, block.start()) + 1
            yield Example(f"{page.relative_to(ROOT)}:{line}", block[2], textwrap.dedent(block[3]))
        # An inventory that a shell command writes.
        for written in re.finditer(r"^cat >\S*/inventory/hosts <<'END'\n(.*?)^END$", text, re.M | re.S):
            yield Example(f"{page.relative_to(ROOT)}, its `cat`", "ini", written[1])
