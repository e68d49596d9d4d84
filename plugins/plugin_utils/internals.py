"""What Muster needs from Ansible and no public interface gives. Every use of a private one belongs here."""

from __future__ import annotations

from typing import Any

from ansible.vars.manager import VariableManager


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
    manager = VariableManager(loader=loader_of(hostvars), inventory=inventory)
    return {name: manager.get_vars(host=inventory.hosts[name], include_hostvars=False) for name in hosts}
