"""Renders the services' variables for the deploy binary, which judges them."""

from __future__ import annotations

import contextlib
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import ansible.template
from ansible.errors import AnsibleError

from ansible_collections.muster.hpc.plugins.plugin_utils import cache, internals
from ansible_collections.muster.hpc.plugins.plugin_utils.binaries import encode
from ansible_collections.muster.hpc.plugins.plugin_utils.rendering import Renderer

Variables = dict[str, Any]

OF_THE_RUN = ("muster_cluster", "muster_facts", "secrets_store")
OF_THE_SERVER = (
    *("ansible_host", "ansible_user", "instance_id", "muster_node"),
    *("node_addresses", "node_fqdn", "node_public_address"),
)
# Unlike a variable that is undefined, it fails under `default` too. Before 2.19, all text is trusted.
NOT_YET = getattr(ansible.template, "trust_as_template", str)(
    "{{ muster_unset | mandatory('it needs what only site.yml knows, once it has reached the node') }}"
)


class HostsVariables:
    """What is set here lasts for one task, which runs in a fork."""

    def __init__(self, templar: Any, task: Any, task_vars: Mapping[str, Any]) -> None:
        self.renderer, self._task, self._task_vars = Renderer(templar), task, task_vars
        self._without_cache_dir: set[str] = set()
        self._hostvars = task_vars["hostvars"]
        self._hosts = internals.inventory_of(self._hostvars).hosts

    def of(self, host: str) -> Variables:
        return internals.task_variables(self._task, self._task_vars, host)

    def may_have_cache_dir(self, host: str) -> bool:
        """It is far cheaper than `of`, which is most of the cost of a pool node that is off."""
        return host not in self._without_cache_dir

    def in_inventory(self, host: str) -> Variables:
        """Without the task's own, which are for the deploy host."""
        return {**self._hostvars.raw_get(host), "hostvars": self._hostvars}

    def publish(self, nodes: Mapping[str, Variables]) -> None:
        """As the generated inventory file does for the next run."""
        for name, values in nodes.items():
            own = self._hosts[name].vars
            cache.remove_from(own)
            own.update(cache.as_text(cache.additions(own, values)))

    @contextlib.contextmanager
    def unpublished(self) -> Iterator[None]:
        removed = {name: cache.remove_from(host.vars) for name, host in self._hosts.items()}
        yield
        for name, values in removed.items():
            self._hosts[name].vars.update(values)

    def add(self, hosts: Iterable[str], shared: Variables, facts: Variables) -> None:
        known = cache.as_text({name: value for name, value in shared.items() if value is not None})
        for host in hosts:
            own = {"muster_facts": cache.as_text(facts[host])} if host in facts else {}
            internals.set_for_this_task(self._hostvars, host, {**dict.fromkeys(OF_THE_RUN, NOT_YET), **known, **own})

    def rendered(self, names: Mapping[str, Iterable[str]], is_early: bool) -> Variables:
        """Each distinct value once, and for each host the places of its own."""
        if is_early:
            for own in (self._hosts[host].vars for host in names):
                own.update(cache.additions(own, dict.fromkeys(OF_THE_RUN + OF_THE_SERVER, NOT_YET)))
        values: list[Any] = []
        places: dict[bytes | int, int] = {}
        hosts: dict[str, Variables] = {}
        for host, wanted in names.items():
            scope = {**self.of(host), **dict.fromkeys(OF_THE_RUN if is_early else (), NOT_YET)}
            if "muster_cache_dir" not in scope:
                self._without_cache_dir.add(host)
            found = hosts[host] = {"values": {}, "unreadable": {}}
            for name in filter(scope.__contains__, wanted):
                try:
                    value = self.renderer.render(scope[name], scope)
                    # A vaulted value fails only when it is read.
                    key = id(value) if self.renderer.is_plain(scope[name]) else encode(value)
                except AnsibleError as error:
                    found["unreadable"][name] = str(error)
                    continue
                if key not in places:
                    places[key] = len(values)
                    values.append(value)
                found["values"][name] = places[key]
        return {"values": values, "hosts": hosts}
