"""The action behind every module that runs on the deploy host.

The binary makes the decisions. It asks here, a line of JSON at a time, for what only Ansible's process can do.
"""

from __future__ import annotations

import json
import os
import platform
import shlex
import subprocess
import tempfile
from typing import IO, Any, cast

from ansible.constants import COLOR_CHANGED, COLOR_DIFF_ADD, COLOR_DIFF_REMOVE
from ansible.errors import AnsibleActionFail, AnsiblePromptInterrupt, AnsiblePromptNoninteractive
from ansible.plugins.action import ActionBase
from ansible.utils.display import Display

from ansible_collections.muster.hpc.plugins.plugin_utils import cache
from ansible_collections.muster.hpc.plugins.plugin_utils.binaries import (
    builds_of,
    encode,
    request_of,
    unusual_collections_folder,
)
from ansible_collections.muster.hpc.plugins.plugin_utils.bundle import BundleContents
from ansible_collections.muster.hpc.plugins.plugin_utils.environment import Environment
from ansible_collections.muster.hpc.plugins.plugin_utils.gather import gather

Result = dict[str, Any]
display = Display()


class ActionModule(ActionBase):
    BYPASS_HOST_LOOP = True

    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> Result:
        super().run(tmp, task_vars)
        self._vars = task_vars or {}
        self._environment = Environment(self._vars["hostvars"]._inventory._sources)
        try:
            result = self._converse()
        finally:
            self._loader.cleanup_all_tmp_files()
        if "nodes" in result:
            result["hosts_to_add"] = [] if self._environment.reads_generated_file() else self._hosts(result["nodes"])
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
            display.vvv(said)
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

    def _on_bundle_contents(self, hosts: list[str], collections: list[str], **left_out: Any) -> Result:
        contents = BundleContents(self._templar, self._vars["hostvars"], **left_out)
        return contents.of(self._environment, hosts, collections)

    def _on_collections_folder(self) -> Result:
        return {"folder": unusual_collections_folder()}

    def _on_show(self, text: str) -> None:
        colours = {"+": COLOR_DIFF_ADD, "-": COLOR_DIFF_REMOVE, "~": COLOR_CHANGED}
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
        inventory = self._vars["hostvars"]._inventory
        return [
            {"name": name, "groups": cache.groups_of(values), **cache.additions(inventory.hosts[name].vars, values)}
            for name, values in nodes.items()
        ]
