"""The action behind every module that runs on the deploy host.

The binary makes the decisions. It asks here, a line of JSON at a time, for what only Ansible's process can do.
"""

from __future__ import annotations

import gc
import json
import os
import platform
import shlex
import subprocess
import tempfile
from pathlib import Path
from typing import IO, Any, cast

from ansible.constants import COLOR_CHANGED, COLOR_DIFF_ADD, COLOR_DIFF_REMOVE, COLOR_ERROR, DEFAULT_LOCAL_TMP
from ansible.errors import AnsibleActionFail, AnsiblePromptInterrupt, AnsiblePromptNoninteractive
from ansible.plugins.action import ActionBase
from ansible.utils.display import Display

from ansible_collections.muster.hpc.plugins.plugin_utils import cache, failures, hooks, internals
from ansible_collections.muster.hpc.plugins.plugin_utils.binaries import (
    builds_of,
    encode,
    request_of,
    unusual_collections_folder,
)
from ansible_collections.muster.hpc.plugins.plugin_utils.bundle import BundleContents
from ansible_collections.muster.hpc.plugins.plugin_utils.environment import Environment
from ansible_collections.muster.hpc.plugins.plugin_utils.gather import gather
from ansible_collections.muster.hpc.plugins.plugin_utils.routes import logins, routes
from ansible_collections.muster.hpc.plugins.plugin_utils.variables import HostsVariables

Result = dict[str, Any]
display = Display()


class ActionModule(ActionBase):
    BYPASS_HOST_LOOP = True

    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> Result:
        super().run(tmp, task_vars)
        self._vars = task_vars or {}
        internals.skip_cleaning_of_no_facts()
        # This process is a fork, in which collecting what it inherited would copy all of its memory.
        gc.freeze()
        gc.set_threshold(50_000)
        self._environment = Environment(internals.sources_of(self._vars["hostvars"]))
        self._hosts_variables = HostsVariables(self._templar, self._task, self._vars)
        try:
            result = self._converse()
        finally:
            self._loader.cleanup_all_tmp_files()
        if "nodes" in result:
            result["hosts_to_add"] = [] if self._environment.reads_generated_file() else self._hosts(result["nodes"])
        # Ansible copies a result several times, which for thousands of hosts takes longer than making it.
        for key in ("nodes", "plan") if self._vars.get("muster_is_brief") else ():
            result.pop(key, None)
        return result

    def _converse(self) -> Result:
        binary = builds_of("muster-deploy").get(platform.machine())
        if not binary or platform.system() != "Linux":
            here = f"{platform.system()} on {platform.machine()}"
            raise AnsibleActionFail(f"Muster has no binary for this deploy host ({here}); run Ansible on Linux.")
        environment: dict[str, Any] = {}
        self._compute_environment_string(environment)
        variables = {**os.environ, **{name: str(value) for name, value in environment.items()}}
        pipe = subprocess.PIPE
        with tempfile.TemporaryFile() as log:
            with subprocess.Popen([binary, "-"], stdin=pipe, stdout=pipe, stderr=log, env=variables) as process:
                result = self._serve(cast(IO[bytes], process.stdout), cast(IO[bytes], process.stdin))
            log.seek(0)
            said = log.read().decode(errors="replace")
        if result is None:
            raise AnsibleActionFail(f"muster-deploy ended without a result (exit status {process.returncode}). {said}")
        if said:
            display.v(said)
        return result

    def _serve(self, requests: IO[bytes], replies: IO[bytes]) -> Result | None:
        def send(line: bytes) -> None:
            replies.write(line + b"\n")
            replies.flush()

        send(request_of(self))
        for line in requests:
            message: Result = json.loads(line)
            if "request" not in message:
                return message
            reply = getattr(self, f"_on_{message['request']}")(**message["arguments"])
            if reply is not None:
                send(encode(reply))
        return None

    def _on_gather(self, **wanted: Any) -> Result:
        return gather(self._templar, self._vars, self._environment, **wanted)

    def _on_variables(self, hosts: list[str], names: list[str], is_early: bool) -> Result:
        return self._hosts_variables.rendered(dict.fromkeys(hosts, names), is_early)

    def _on_render_late(self, names: dict[str, list[str]], shared: Result, facts: Result) -> Result:
        self._hosts_variables.add({*names, *facts}, shared, facts)
        return self._hosts_variables.rendered(names, is_early=False)

    def _on_routes(self, nodes: Result) -> Result:
        self._hosts_variables.publish(nodes)
        return routes(self._hosts_variables, nodes)

    def _on_logins(self, hosts: list[str]) -> Result:
        with self._hosts_variables.unpublished():
            return logins(self._hosts_variables, hosts, self._play_context)

    def _on_run_folder(self) -> str:
        return str(DEFAULT_LOCAL_TMP)

    def _on_surroundings(self) -> Result:
        found, tags = hooks.hooks_of(self._environment, self._loader), list(self._vars["ansible_run_tags"])
        working = set(self._vars["ansible_play_hosts"])
        return {
            "environment": self._environment.folder,
            "folder": DEFAULT_LOCAL_TMP,
            # Each task runs in a fork of that process.
            "process": os.getppid(),
            "builds": builds_of("muster-node"),
            "hooks": hooks.names_of(self._environment, self._loader),
            "has_later_hooks": bool(found["pre"] or found["post"]),
            # A playbook that imports site.yml may give all of it a tag.
            "tags": ["all"] if set(self._task.tags) & set(tags) - {"always"} else tags,
            "skipped_tags": list(self._vars["ansible_skip_tags"]),
            "diff": bool(self._task.diff),
            "verbosity": display.verbosity,
            "hosts": sorted(working),
            "failed": {it: failures.noted(it) for it in self._vars["ansible_play_hosts_all"] if it not in working},
            "stopped_by": failures.noted(None) or failures.UNKNOWN,
        }

    def _on_files_in(self, folder: str) -> dict[str, str]:
        paths = (Path(parent, name) for parent, _dirs, names in os.walk(folder, followlinks=True) for name in names)
        return {str(path.relative_to(folder)): self._loader.get_real_file(str(path)) for path in paths}

    def _on_in_clear(self, path: str) -> list[str]:
        return [self._loader.get_real_file(path)]

    def _on_bundle_contents(self, deploy_key: str | None, **wanted: Any) -> Result:
        with self._hosts_variables.unpublished():
            return BundleContents(self._templar, self._vars["hostvars"], deploy_key).of(self._environment, **wanted)

    def _on_collections_folder(self) -> Result:
        return {"folder": unusual_collections_folder()}

    def _on_show(self, text: str) -> None:
        colours = {"+": COLOR_DIFF_ADD, "-": COLOR_DIFF_REMOVE, "~": COLOR_CHANGED, "!": COLOR_ERROR}
        for line in text.split("\n"):
            display.display(line, color=colours.get(line.lstrip()[:1]))

    def _on_show_privately(self, text: str) -> None:
        display.display(text, screen_only=True)

    def _on_ask(self, prompt: str, private: bool = False) -> Result:
        # ansible-runner supplies a terminal that nobody types on.
        if "AWX_ISOLATED_DATA_DIR" in os.environ:
            return {"Err": "this is ansible-runner"}
        try:
            return {"Ok": display.prompt_until(prompt, private=private).decode(errors="replace")}
        except AnsiblePromptNoninteractive:
            return {"Err": "there is no terminal"}
        except AnsiblePromptInterrupt:
            return {"Ok": ""}

    def _on_run_as_root(self, command: list[str]) -> Result:
        if self._connection.transport != "local":
            return {"Err": "this task must run on the deploy host; give it `delegate_to: localhost`"}
        try:
            reply = self._low_level_execute_command(shlex.join(command), sudoable=os.geteuid() != 0)
        except Exception as error:
            return {"Err": f"cannot become root: {error}"}
        if reply["rc"] == 0:
            return {"Ok": None}
        said = (reply["stderr"] or reply["stdout"]).strip()
        return {"Err": f"{said}\nThe local provider needs root; if sudo wants a password, run with -K."}

    def _hosts(self, nodes: Result) -> list[Result]:
        """The arguments of `add_host`, for an inventory that is a single file and so never reads the generated one."""
        inventory = internals.inventory_of(self._vars["hostvars"])
        return [
            {"name": name, "groups": cache.groups_of(values), **cache.additions(inventory.hosts[name].vars, values)}
            for name, values in nodes.items()
        ]
