"""Writes the files that are derived from the Rust types; with --check, only names the stale ones."""

from __future__ import annotations

import json
import platform
import pprint
import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import reference
import yaml

ROOT = Path(__file__).resolve().parents[1]
BIN = ROOT / "bin" / platform.machine()
NOTICE = "Generated from the Rust types by `make generate`; do not edit."

# Which action plugin runs a binary's modules, and the modules that have their own.
ACTIONS = {"muster-node": "node", "muster-deploy": "deploy"}
OWN_ACTIONS = {
    "node_facts": "node_patiently",
    **dict.fromkeys(["cluster_converge", "cluster_outcome", "host_converge"], "deploy_for_host"),
}
# These have more tasks than the one that every service's role has.
HAVE_OWN_TASKS = ("freeipa", "hpctests", "openondemand", "secrets")

STUB = """#!/usr/bin/python
# {notice}
# The module is native code. This file lets ansible-doc list it and ansible-lint check its arguments.
from __future__ import annotations

from ansible.module_utils.basic import AnsibleModule

ARGUMENT_SPEC: dict[str, object] = {spec}


def main() -> None:
    module = AnsibleModule(argument_spec=ARGUMENT_SPEC, supports_check_mode=True)
    module.fail_json(msg="muster.hpc.{name} runs only through its action plugin.")


if __name__ == "__main__":
    main()
"""

Options = dict[str, dict[str, Any]]


class Dumper(yaml.SafeDumper):
    """Writes YAML as ansible-lint likes it."""

    def increase_indent(self, flow: bool = False, indentless: bool = False) -> None:
        super().increase_indent(flow, False)

    def represent_text(self, text: str) -> yaml.ScalarNode:
        return self.represent_scalar("tag:yaml.org,2002:str", text, style="|" if "\n" in text else None)


Dumper.add_representer(str, Dumper.represent_text)


def as_yaml(document: object) -> str:
    return f"---\n# {NOTICE}\n" + yaml.dump(document, Dumper=Dumper, sort_keys=False, width=110, allow_unicode=True)


def ask(program: str, question: str) -> Any:
    return json.loads(subprocess.run([BIN / program, question], check=True, capture_output=True).stdout)


def markup(paragraphs: list[str]) -> list[str]:
    return [re.sub(r"`([^`]*)`", lambda code: f"C({code[1].replace(')', chr(92) + ')')})", text) for text in paragraphs]


def documented(options: Options, nested: str = "suboptions") -> Options:
    def one(option: dict[str, Any]) -> dict[str, Any]:
        entry = {key: value for key, value in option.items() if key not in ("no_log", "suboptions")}
        entry["description"] = markup(option["description"])
        if "suboptions" in option:
            entry[nested] = documented(option["suboptions"], nested)
        return entry

    return {name: one(option) for name, option in options.items()}


def argument_spec(options: Options) -> Options:
    def one(name: str, option: dict[str, Any]) -> dict[str, Any]:
        entry = {key: value for key, value in option.items() if key not in ("description", "suboptions")}
        # The Rust type says what is secret, where ansible-test would guess from the name.
        if re.search("pass|key", name):
            entry.setdefault("no_log", False)
        if "suboptions" in option:
            entry["options"] = argument_spec(option["suboptions"])
        return entry

    return {name: one(name, option) for name, option in options.items()}


def module_files(module: dict[str, Any]) -> Iterator[tuple[str, str]]:
    name = module["module"]
    supported = {"check_mode": "Reports what would change.", "diff_mode": "Shows what changes."}
    documentation = {
        "module": name,
        "short_description": module["short_description"].replace("`", ""),
        "description": markup(module["description"]),
        # Ansible's way of saying that there is no GitHub account.
        "author": "The Muster authors (!UNKNOWN)",
        "attributes": {mode: {"description": text, "support": "full"} for mode, text in supported.items()},
        "options": documented(module["options"]),
    }
    sidecar = {"DOCUMENTATION": documentation, "EXAMPLES": module["examples"], "RETURN": documented(module["returns"])}
    spec = pprint.pformat(argument_spec(module["options"]), width=110, sort_dicts=False)
    yield f"plugins/modules/{name}.yml", as_yaml(sidecar)
    yield f"plugins/modules/{name}.py", formatted(STUB.format(notice=NOTICE, name=name, spec=spec))


def formatted(source: str) -> str:
    ruff = [sys.executable, "-m", "ruff", "format", "-"]
    return subprocess.run(ruff, input=source, cwd=ROOT, check=True, capture_output=True, text=True).stdout


def role_files(name: str, role: dict[str, Any]) -> Iterator[tuple[str, str]]:
    def option(described: dict[str, Any]) -> dict[str, Any]:
        entry = {key: described[key] for key in ("type", "elements", "default") if described.get(key) is not None}
        # Ansible's own check would quote a bad value, password and all. Muster's follows it.
        if {"no_log", "suboptions"} & set(described):
            entry = {"type": "raw"}
        return {"description": markup(described["description"]), **entry}

    summary, *description = role["description"]
    summary = summary.replace("`", "").rstrip(".")
    options = {variable: option(described) for variable, described in role["options"].items()}
    main = {"short_description": summary, "description": markup(description), "options": options}
    about = {"author": "The Muster authors", "description": summary, "license": "Apache-2.0"}
    yield f"roles/{name}/meta/argument_specs.yml", as_yaml({"argument_specs": {"main": main}})
    yield f"roles/{name}/meta/main.yml", as_yaml({"galaxy_info": {**about, "min_ansible_version": "2.15"}})
    if name not in HAVE_OWN_TASKS:
        converge = {"name": "muster.hpc.converge", "rolespec_validate": False}
        task = {"name": f"Converge {name}", "ansible.builtin.import_role": converge}
        yield f"roles/{name}/tasks/main.yml", as_yaml([{**task, "vars": {"converge_services": [name]}}])


def generated() -> Iterator[tuple[str, str]]:
    routing = {}
    for program, action in ACTIONS.items():
        for module in ask(program, "--describe"):
            name = module["module"]
            routing[name] = {"action_plugin": f"muster.hpc.{OWN_ACTIONS.get(name, action)}"}
            yield from module_files(module)
    yield "meta/runtime.yml", as_yaml({"requires_ansible": ">=2.15.0", "plugin_routing": {"modules": routing}})
    yield "docs/slurm-defaults.md", reference.slurm_page(ask("muster-node", "--describe-slurm"), NOTICE)
    inventory = ask("muster-deploy", "--describe-inventory")
    for name, role in inventory["roles"].items():
        yield from role_files(name, role)
    yield from reference.pages(inventory, NOTICE)
    yield "meta/inventory.schema.json", json.dumps(inventory["schema"], indent=1) + "\n"


def main() -> None:
    files = dict(generated())
    stale = [name for name, text in files.items() if not (ROOT / name).exists() or (ROOT / name).read_text() != text]
    if "--check" in sys.argv and stale:
        sys.exit(f"Run `make generate`; these are stale: {', '.join(stale)}")
    for name in stale:
        (ROOT / name).parent.mkdir(parents=True, exist_ok=True)
        (ROOT / name).write_text(files[name])


if __name__ == "__main__":
    main()
