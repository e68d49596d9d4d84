"""Follows playbooks into their tasks, roles and templates, and notes the variables that they take from outside.

It errs towards noting too few: a run is refused for what it finds, and a stub catches the rest on control.
"""

from __future__ import annotations

import glob
import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from ansible_collections.muster.hpc.plugins.plugin_utils.scanning.documents import (
    BLOCKS,
    TASK_IMPORTS,
    TASK_LISTS,
    Documents,
    Entry,
    arguments,
    entries,
    listed,
    mapping,
)
from ansible_collections.muster.hpc.plugins.plugin_utils.scanning.expressions import (
    UNKNOWN,
    Delimiters,
    delimiters_of,
    is_template,
    possible_texts,
    reads_of,
    texts_in,
)
from ansible_collections.muster.hpc.plugins.plugin_utils.scanning.host_patterns import hosts_matching
from ansible_collections.muster.hpc.plugins.plugin_utils.scanning.imports import files_meant

AFTER_THE_ACTION = ("changed_when", "failed_when", "until")
NOT_RENDERED_AT_ONCE = ("vars", "when", *AFTER_THE_ACTION, *BLOCKS)
LOOPS = ("loop", "with_items", "with_list", "with_first_found")


class Use(NamedTuple):
    name: str
    file: Path
    # The hosts whose variable it is; None when it is read through `hostvars`.
    hosts: frozenset[str] | None


class Definition(NamedTuple):
    """A variable that a hook sets. Its templates count only once it is read."""

    value: Any
    file: Path


Definitions = dict[str, Definition]


class Scope(NamedTuple):
    file: Path
    playbook_folder: Path
    hosts: frozenset[str]
    # Those that outrank the inventory, and the roles' defaults, which do not.
    variables: Definitions
    defaults: Definitions
    role: Path | None = None
    # The files and variables that are being followed, so that a cycle ends.
    trail: tuple[Path | str, ...] = ()

    def within(self, file: Path) -> Scope:
        return self._replace(file=file, trail=(*self.trail, file))

    def having(self, variables: Any) -> Scope:
        return self._replace(variables={**self.variables, **_defined(variables, self.file)})

    def values(self) -> Entry:
        folders = {"playbook_dir": str(self.playbook_folder), "role_path": str(self.role or UNKNOWN)}
        return {**folders, **{name: known.value for name, known in {**self.defaults, **self.variables}.items()}}


def uses_in(
    playbooks: list[Path], hosts: set[str], groups: Mapping[str, Sequence[str]], documents: Documents
) -> set[Use]:
    """What the playbooks read when they run in this order, limited to `hosts`."""
    scan = _Scan(groups, documents)
    for playbook in playbooks:
        scan.playbook(Scope(playbook, playbook.parent, frozenset(hosts), {}, {}, trail=(playbook,)), [])
    return scan.uses


def _defined(variables: Any, file: Path) -> Definitions:
    return {name: Definition(value, file) for name, value in mapping(variables).items()}


class _Scan:
    def __init__(self, groups: Mapping[str, Sequence[str]], documents: Documents) -> None:
        self._groups, self._documents = groups, documents
        # What tasks have set so far, which outlives their play.
        self._facts: Definitions = {}
        self.uses: set[Use] = set()

    def playbook(self, scope: Scope, conditions: list[tuple[Any, Path]]) -> None:
        for entry in entries(self._documents.data(scope.file)):
            inner = scope.having(entry.get("vars"))
            if "import_playbook" in entry:
                for path in files_meant(entry["import_playbook"], inner.values(), scope.file, []):
                    if path not in scope.trail:
                        imported = inner.within(path)._replace(playbook_folder=path.parent)
                        self.playbook(imported, [*conditions, (entry.get("when"), scope.file)])
            elif hosts := scope.hosts & hosts_matching(entry.get("hosts"), self._groups):
                self._play(entry, inner._replace(hosts=hosts, defaults={}), conditions)

    def _play(self, play: Entry, scope: Scope, conditions: list[tuple[Any, Path]]) -> None:
        scope = scope.having({prompt.get("name"): None for prompt in entries(play.get("vars_prompt"))})
        scope.variables.update(self._variables_in(self._files(play.get("vars_files"), "vars", scope)))
        for condition, file in conditions:
            self._conditions(condition, scope._replace(file=file))
        self._tasks(play.get("pre_tasks"), scope)
        for role in listed(play.get("roles")):
            scope.variables.update(self._listed_role(role, scope))
        for tasks in TASK_LISTS[1:]:
            self._tasks(play.get(tasks), scope)
        # The play's name and hosts are rendered without any host's variables.
        apart = ("name", "hosts", "vars", "vars_prompt", "roles", *TASK_LISTS)
        self._value([value for key, value in play.items() if key not in apart], scope)

    def _tasks(self, tasks: Any, scope: Scope) -> None:
        for task in entries(tasks):
            self._task(task, scope)

    def _task(self, task: Entry, outer: Scope) -> None:
        scope = outer.having(task.get("vars"))
        if any(key == "loop" or key.startswith("with_") for key in task):
            control = mapping(task.get("loop_control"))
            items = next((task[key] for key in LOOPS if key in task), None)
            self._value(items, scope)
            scope = scope.having({control.get("loop_var", "item"): items, control.get("index_var"): None})
        self._conditions(task.get("when"), scope)
        self._value([value for key, value in task.items() if key not in NOT_RENDERED_AT_ONCE], scope)
        self._conditions(arguments(task, "assert").get("that"), scope)
        self._conditions(arguments(task, "debug").get("var"), scope)
        template = arguments(task, "template")
        self._templates(template.get("src"), scope, template)
        for block in BLOCKS:
            self._tasks(task.get(block), scope)
        for path in self._files(arguments(task, *TASK_IMPORTS).get("file"), "tasks", scope):
            self._tasks(self._documents.data(path), scope.within(path))
        if role := arguments(task, "import_role", "include_role"):
            exported = self._role(role.get("name", role.get("role")), role, scope)
            if "import_role" in task or role.get("public"):
                outer.variables.update(exported)
        self._note_facts(task, scope)
        after = [*(task.get(key) for key in AFTER_THE_ACTION), mapping(task.get("loop_control")).get("break_when")]
        self._conditions(after, scope)

    def _note_facts(self, task: Entry, scope: Scope) -> None:
        included = arguments(task, "include_vars")
        registered = task.get("register")
        names = [*arguments(task, "set_fact"), *mapping(registered), registered, included.get("name")]
        self._facts.update(_defined({name: None for name in names if isinstance(name, str)}, scope.file))
        if included and "name" not in included:
            files = f"{included['dir']}/{UNKNOWN}" if "dir" in included else included.get("file")
            self._facts.update(self._variables_in(self._files(files, "vars", scope)))

    def _listed_role(self, role: Any, scope: Scope) -> Definitions:
        """An entry of a play's `roles` or a role's `dependencies`, whose other keys are variables."""
        given = role if isinstance(role, dict) else {"role": role}
        parameters = {key: value for key, value in given.items() if key not in ("role", "name", "vars", "when", "tags")}
        scope = scope.having(given.get("vars")).having(parameters)
        exported = self._role(given.get("role", given.get("name")), {}, scope)
        self._conditions(given.get("when"), scope._replace(variables={**scope.variables, **exported}))
        return exported

    def _role(self, name: Any, options: Entry, scope: Scope) -> Definitions:
        """Returns the role's own `vars`."""
        places = [scope.playbook_folder / "roles", *([scope.role.parent] if scope.role else []), scope.playbook_folder]
        candidates = (place / text for text in possible_texts(name, scope.values()) for place in places)
        folder = next((Path(os.path.normpath(path)) for path in candidates if os.path.isdir(path)), None)
        if folder is None:
            # A collection's role may read whatever the hook has set for it.
            for variable in scope.variables:
                self._read(variable, scope)
            return {}

        def files(part: str) -> list[Path]:
            stem = folder / part / str(options.get(f"{part}_from", "main"))
            paths = [stem, *(Path(f"{stem}{suffix}") for suffix in (".yml", ".yaml")), *sorted(stem.glob("*"))]
            return [path for path in paths if path.is_file() and path not in scope.trail]

        own = self._variables_in(files("vars"))
        # Like Ansible's, they stay for the rest of the play.
        scope.defaults.update(self._variables_in(files("defaults")))
        inner = scope._replace(role=folder, variables={**own, **scope.variables})
        for path in files("meta"):
            for dependency in listed(mapping(self._documents.data(path)).get("dependencies")):
                inner.variables.update(self._listed_role(dependency, inner.within(path)))
        for path in (*files("tasks"), *files("handlers")):
            self._tasks(self._documents.data(path), inner.within(path))
        return own

    def _files(self, target: Any, kind: str, scope: Scope) -> Iterator[Path]:
        """The files that a task may mean, where Ansible looks for those of that kind."""
        places = [place for place in (scope.role, scope.file.parent, scope.playbook_folder) if place]
        for text in possible_texts(target, scope.values()):
            # Outside a role, a name that only a run can tell could match the files of the other hooks.
            if UNKNOWN in text and not scope.role and kind != "vars":
                continue
            paths = (os.path.normpath(place / below / text) for place in places for below in (kind, ""))
            for path in paths:
                matches = map(Path, sorted(glob.glob(glob.escape(path).replace(UNKNOWN, "*"))))
                if found := [match for match in matches if match.is_file()]:
                    yield from (match for match in found if match not in scope.trail)
                    break

    def _variables_in(self, files: Iterator[Path] | list[Path]) -> Definitions:
        return {name: known for file in files for name, known in _defined(self._documents.data(file), file).items()}

    def _templates(self, target: Any, scope: Scope, options: Entry) -> None:
        for path in self._files(target, "templates", scope):
            text = self._documents.text(path)
            self._template(text, scope.within(path), delimiters_of(text, options))

    def _conditions(self, conditions: Any, scope: Scope) -> None:
        for text in texts_in(conditions):
            self._template(text if is_template(text) else "{{ " + text + " }}", scope)

    def _value(self, value: Any, scope: Scope) -> None:
        for text in filter(is_template, texts_in(value)):
            self._template(text, scope)

    def _template(self, text: str, scope: Scope, delimiters: Delimiters = ()) -> None:
        reads = reads_of(text, delimiters)
        for name in reads.own:
            self._read(name, scope)
        self.uses.update(Use(name, scope.file, None) for name in reads.of_hosts if name not in self._facts)
        self._templates(sorted(reads.templates), scope, dict(delimiters))

    def _read(self, name: str, scope: Scope) -> None:
        known = self._facts.get(name) or scope.variables.get(name)
        if not known:
            self.uses.add(Use(name, scope.file, scope.hosts))
        if (known := known or scope.defaults.get(name)) and name not in scope.trail:
            self._value(known.value, scope._replace(file=known.file, trail=(*scope.trail, name)))
