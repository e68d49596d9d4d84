"""Collects what control's bundle is made of, for the deploy binary."""

from __future__ import annotations

import contextlib
import importlib
import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from ansible.errors import AnsibleActionFail, AnsibleError

from ansible_collections.muster.hpc.plugins.plugin_utils import cache, hooks, internals
from ansible_collections.muster.hpc.plugins.plugin_utils.binaries import COLLECTION, builds_of, encode
from ansible_collections.muster.hpc.plugins.plugin_utils.bundle_variables import BundleVariables, Variables
from ansible_collections.muster.hpc.plugins.plugin_utils.compiler import PROGRAMS
from ansible_collections.muster.hpc.plugins.plugin_utils.environment import Environment
from ansible_collections.muster.hpc.plugins.plugin_utils.scanning.documents import Documents
from ansible_collections.muster.hpc.plugins.plugin_utils.scanning.uses import uses_in

# By host, shell patterns of the variables that control may hold.
Allowed = dict[str, list[str]]
SHORTEST_TELLTALE = 8


class BundleContents:
    def __init__(self, templar: Any, hostvars: Any, deploy_key: str | None) -> None:
        self._templar, self._hostvars = templar, hostvars
        self._loader, self._inventory = internals.loader_of(hostvars), internals.inventory_of(hostvars)
        keys = [Path(deploy_key)] if deploy_key else Path.home().glob(".ssh/id_*")
        self._secrets = [_body_of(key) for key in keys if key.suffix != ".pub"]
        for password in internals.vault_passwords(hostvars):
            self._secrets.append([password if len(password) >= SHORTEST_TELLTALE else b'"%s"' % password])
        self._withheld: set[str] = set()

    def of(
        self, environment: Environment, allowed: Allowed, collections: list[str], runs_ansible: bool, control: str
    ) -> dict[str, Any]:
        own: dict[str, Variables] = {host: {} for host in allowed}
        layers, files, needs = {}, {}, {}
        if runs_ansible:
            variables = BundleVariables(self._templar, self._hostvars, allowed)
            own = {host: variables.of(host, self._admits) for host in allowed}
            layers = _places_of(environment.layers)
            files = dict(self._hook_files(environment, layers))
            needs = self._needs(environment, variables, list(allowed), control)
        first = next(iter(own.values()), {})
        common = {name: it for name, it in first.items() if all(_has(other, name, it) for other in own.values())}
        return {
            "groups": {
                name: {"hosts": [it.name for it in group.hosts], "children": [it.name for it in group.child_groups]}
                for name, group in self._inventory.groups.items()
                if name not in ("all", "ungrouped", *cache.GROUPS)
            },
            "common": common,
            "own": {host: {name: it for name, it in its.items() if name not in common} for host, its in own.items()},
            "collection": COLLECTION,
            "binaries": {program: builds_of(program) for program in PROGRAMS},
            "hooks": files,
            "layers": [str(place) for place in layers.values()],
            "other_collections": {name: _folder_of(name) for name in collections if runs_ansible},
            "withheld": sorted(self._withheld),
            "needs": needs,
        }

    def needs(self, environment: Environment, allowed: Allowed, control: str) -> dict[str, list[str]]:
        """The variables that Ansible on control would read and that are not allowed, each with what reads it."""
        variables = BundleVariables(self._templar, self._hostvars, allowed)
        return self._needs(environment, variables, list(allowed), control)

    def _needs(
        self, environment: Environment, variables: BundleVariables, hosts: list[str], control: str
    ) -> dict[str, list[str]]:
        configured = [host for host in hosts if host != control]
        # On control, the hosts that it configures are among the run's nodes, and not set apart as the pool.
        groups = {**self._inventory.get_groups_dict(), cache.NODES: hosts, cache.CONTROL: [control], cache.POOL: []}
        found = hooks.hooks_of(environment, self._loader)
        readers: dict[str, set[str]] = defaultdict(set)
        # Other makers' roles may read any variable that is allowed.
        read = {(name, host) for host in configured for name in variables.names(host)}
        read = {(name, host) for name, host in read if not variables.is_stub(name, host)}
        for use in uses_in(found["pre"] + found["post"], set(configured), groups, Documents(self._loader)):
            of_hosts = use.hosts or hosts
            read.update((use.name, host) for host in of_hosts)
            if any(variables.is_stub(use.name, host) for host in of_hosts):
                readers[use.name].add(hooks.name_of(use.file, environment))
        waiting = list(read)
        while waiting:
            name, host = waiting.pop()
            for other in variables.read_on_control(name, host):
                if variables.is_stub(other, host):
                    readers[other].add(f"the variable {name}")
                if (other, host) not in read:
                    read.add((other, host))
                    waiting.append((other, host))
        return {name: sorted(readers[name]) for name in sorted(readers)}

    def _hook_files(self, environment: Environment, layers: dict[Path, Path]) -> Iterator[tuple[str, str]]:
        """Each file's path in the bundle, and that of its text in clear."""
        running = hooks.hooks_of(environment, self._loader)
        for layer, place in layers.items():
            for path in _files_in(layer / "hooks"):
                with contextlib.suppress(AnsibleError):
                    in_clear = self._loader.get_real_file(str(path))
                    if self._admits(hooks.name_of(path, environment), Path(in_clear).read_bytes()):
                        yield str(place / path.relative_to(layer)), in_clear
            for name, paths in running.items():
                for hook in set(hooks.files_of(layer / "hooks", name)) - set(paths):
                    yield str(place / hooks.skip_mark_of(hook).relative_to(layer)), os.devnull

    def _admits(self, what: str, content: bytes) -> bool:
        texts = (content, b'"%s"' % content.strip())
        if any(parts and all(part in text for part in parts) for parts in self._secrets for text in texts):
            self._withheld.add(what)
            return False
        return True


def _places_of(layers: list[Path]) -> dict[Path, Path]:
    """The bundle's folder for each layer with hooks. They lie to each other as here, so relative paths keep working."""
    layers = [layer for layer in layers if any(_files_in(layer / "hooks"))]
    return {layer: "layers" / layer.relative_to(os.path.commonpath([it.parent for it in layers])) for layer in layers}


def _files_in(folder: Path) -> Iterator[Path]:
    for parent, _folders, names in os.walk(folder, followlinks=True):
        for path in (Path(parent, name) for name in names):
            if path.is_file() and not {".git", "__pycache__"} & set(path.relative_to(folder).parts):
                yield path


def _has(variables: Variables, name: str, value: Any) -> bool:
    return name in variables and (variables[name] is value or encode(variables[name]) == encode(value))


def _body_of(key: Path) -> list[bytes]:
    return [line.strip() for line in key.read_bytes().splitlines() if line.strip() and b"-----" not in line]


def _folder_of(collection: str) -> str:
    try:
        folders: Sequence[str] = importlib.import_module(f"ansible_collections.{collection}").__path__
    except ImportError:
        raise AnsibleActionFail(
            f"cluster_hook_collections: {collection} is not installed here; install it with ansible-galaxy"
        ) from None
    return folders[0]
