"""What Muster needs from Ansible and no public interface gives. Every use of a private one belongs here."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ansible.vars import manager
from ansible.vars.clean import clean_facts

LISTS_OF_HOSTS = ("ansible_play_hosts", "ansible_play_hosts_all", "ansible_play_batch")


def inventory_of(hostvars: Any) -> Any:
    """The run's InventoryManager."""
    return hostvars._inventory


def loader_of(hostvars: Any) -> Any:
    """The run's DataLoader, which opens its vaults."""
    return hostvars._loader


def vault_passwords(hostvars: Any) -> list[bytes]:
    return [secret.bytes for _name, secret in loader_of(hostvars)._vault.secrets or ()]


def inventory_variables(hostvars: Any, hosts: list[str]) -> dict[str, dict[str, Any]]:
    """Each host's variables, not rendered, without the facts and results that tasks have added."""
    inventory = inventory_of(hostvars)
    fresh = manager.VariableManager(loader=loader_of(hostvars), inventory=inventory)
    return {name: fresh.get_vars(host=inventory.hosts[name], include_hostvars=False) for name in hosts}


def sources_of(hostvars: Any) -> list[str]:
    return list(inventory_of(hostvars)._sources)


def parsed_sources(hostvars: Any) -> list[str]:
    return [source for source in inventory_of(hostvars)._inventory.processed_sources if source]


def task_variables(task: Any, task_vars: Mapping[str, Any], host: str) -> dict[str, Any]:
    """What the task would have on another host, not rendered: the play's variables and the role's parameters too."""
    hostvars = task_vars["hostvars"]
    # Otherwise the lists of the play's hosts are made again for each host.
    lists = {name: task_vars[name] for name in LISTS_OF_HOSTS if name in task_vars}
    found = hostvars._variable_manager.get_vars(
        play=task.get_play(), host=inventory_of(hostvars).get_host(host), task=task, _hosts=[host], _hosts_all=[host]
    )
    return {**found, **lists, "hostvars": hostvars}


def set_for_this_task(hostvars: Any, host: str, variables: dict[str, Any]) -> None:
    """As `set_fact` would. A task runs in a fork, so no other sees them."""
    hostvars._variable_manager.set_nonpersistent_facts(host, variables)


def leave_out_of_later_plays(hostvars: Any, limit: str | None, group: str) -> None:
    """Nothing public does this: a condition on a play would skip its `run_once` tasks for all hosts."""
    inventory_of(hostvars).subset(f"{limit or 'all,localhost'},!{group}")


def compile_each_template_once(templar: Any) -> None:
    """Ansible compiles a template at each use, which is most of its cost. Before 2.19 it goes on doing so."""
    engine = getattr(templar, "_engine", None)
    if engine is None:
        return
    compile_anew, compiled = engine._compile_template, {}

    def compile_once(template: str, options: Any) -> Any:
        # By identity, since equal texts differ in the file and line that an error names. It keeps them alive.
        key = (id(template), options.escape_backslashes, options.overrides)
        if key not in compiled:
            compiled[key] = (template, compile_anew(template, options))
        return compiled[key][1]

    engine._compile_template = compile_once


def skip_cleaning_of_no_facts() -> None:
    """Ansible lists all connection plugins whenever it reads a host's variables. A task runs in a fork."""
    vars(manager)["clean_facts"] = lambda facts: clean_facts(facts) if facts else {}
