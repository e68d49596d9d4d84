"""The variables of control's bundle: a value for each that is allowed, and a stub for every other."""

from __future__ import annotations

import contextlib
import fnmatch
import functools
import re
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from ansible.errors import AnsibleError

from ansible_collections.muster.hpc.plugins.plugin_utils import internals
from ansible_collections.muster.hpc.plugins.plugin_utils.binaries import encode
from ansible_collections.muster.hpc.plugins.plugin_utils.scanning.expressions import is_template, reads_of, texts_in

Variables = dict[str, Any]

# What every run of Ansible sets by itself.
OF_THE_RUN = re.compile(
    r"ansible_.*|discovered_interpreter_.*|environment|gather_subset|group_names|groups|hostvars|module_setup|omit"
    r"|inventory_(dir|file|hostname.*)|muster_(cached|cluster|node)|play_hosts|playbook_dir|role_names|vars"
)
# What is known of a node only once it runs.
OF_THE_NODE = r"ansible_\w+|muster_(node|cluster|facts)|instance_id|node_(addresses|public_address)|secrets_store"
TEMPLATE = "__muster_template"

NOT_ALLOWED = "Add it to cluster_hook_variables, and run site.yml."
WITHHELD = "It holds the password of the vault or the deploy key."
UNREADABLE = "It is in a vault that site.yml could not open."


class BundleVariables:
    def __init__(self, templar: Any, hostvars: Any, allowed: dict[str, list[str]]) -> None:
        self._templar, self._hostvars = templar, hostvars
        self._all = internals.inventory_variables(hostvars, list(allowed))
        self._given = {
            host: {name: raw for name, raw in variables.items() if not OF_THE_RUN.fullmatch(name)}
            for host, variables in self._all.items()
        }
        self._allows = {host: _matcher(patterns) for host, patterns in allowed.items()}
        # Both by the identity of the raw value, since most are the same for all hosts.
        self._templates: dict[int, str] = {}
        self._plain: dict[int, Any] = {}
        self._renderers: dict[str, Callable[[Any], Any]] = {}

    def is_stub(self, name: str, host: str) -> bool:
        return name in self._given[host] and not self._allows[host](name)

    def names(self, host: str) -> list[str]:
        return list(self._given[host])

    def of(self, host: str, admits: Callable[[str, bytes], bool]) -> Variables:
        """`admits` is asked of each allowed value."""
        return {
            name: _stub(name, NOT_ALLOWED) if self.is_stub(name, host) else self._value(name, host, admits)
            for name in self._given[host]
        }

    def read_on_control(self, name: str, host: str) -> Iterator[str]:
        """The variables that are read by those of its templates that only control can render."""
        raw = self._given[host].get(name)
        if raw is None or not self._templates_in(raw):
            return
        for text in filter(is_template, texts_in(raw)):
            reads = reads_of(str(text))
            names = (reads.own | reads.of_hosts) & self._given[host].keys()
            if names and self._rendered(text, host) == {TEMPLATE: text}:
                yield from names

    def _value(self, name: str, host: str, admits: Callable[[str, bytes], bool]) -> Any:
        raw = self._given[host][name]
        if id(raw) in self._plain:
            return self._plain[id(raw)]
        try:
            value = self._rendered(raw, host)
            if not admits(f"the variable {name}", encode(value)):
                return _stub(name, WITHHELD)
        except AnsibleError:
            return _stub(name, UNREADABLE)
        if not self._templates_in(raw):
            self._plain[id(raw)] = value
        return value

    def _templates_in(self, raw: Any) -> str:
        if id(raw) not in self._templates:
            self._templates[id(raw)] = "\n".join(filter(is_template, texts_in(raw)))
        return self._templates[id(raw)]

    def _rendered(self, raw: Any, host: str) -> Any:
        if host not in self._renderers:
            available = {**self._all[host], "hostvars": self._hostvars}
            templar = self._templar.copy_with_new_env(available_variables=available)
            templates = {name: text for name, value in self._given[host].items() if (text := self._templates_in(value))}
            mentions_the_node = _mention_of_the_node(templates)
            self._renderers[host] = lambda value: _rendered(value, templar, mentions_the_node)
        return self._renderers[host](raw)


def _matcher(patterns: list[str]) -> Callable[[str], object]:
    return re.compile("|".join(map(fnmatch.translate, patterns))).fullmatch


@functools.cache
def _stub(name: str, reason: str) -> Variables:
    """It fails with an error of its own, which `default` does not take for an undefined variable."""
    message = "Control does not have the variable {}. {}".format(re.sub(r"[^\w.-]", "?", name), reason)
    return {TEMPLATE: "{{ undef() | ansible.builtin.mandatory('" + message + "') }}"}


def _mention_of_the_node(templates: dict[str, str]) -> re.Pattern[str]:
    """Finds the names whose values depend on the node, directly or through others."""
    names = [OF_THE_NODE]
    while True:
        pattern = re.compile(rf"\b({'|'.join(names)})\b")
        found = [name for name, text in templates.items() if pattern.search(text)]
        if not found:
            return pattern
        names += map(re.escape, found)
        templates = {name: text for name, text in templates.items() if name not in found}


def _rendered(raw: Any, templar: Any, mentions_the_node: re.Pattern[str]) -> Any:
    """Lookups work only on the deploy host, and facts only on control; each template is rendered where it can be."""
    if isinstance(raw, Mapping):
        return {key: _rendered(item, templar, mentions_the_node) for key, item in raw.items()}
    if isinstance(raw, (list, tuple)):
        return [_rendered(item, templar, mentions_the_node) for item in raw]
    if not isinstance(raw, str) or not is_template(raw):
        return raw
    with contextlib.suppress(AnsibleError):
        value = templar.template(raw)
        encode(value)
        # Text that is marked unsafe comes back as it was, and stays text.
        if value == raw or not mentions_the_node.search(raw):
            return value
    return {TEMPLATE: raw}
