#!/usr/bin/python
# Generated from the Rust types by `make generate`; do not edit.
# The module is native code. This file lets ansible-doc list it and ansible-lint check its arguments.
from __future__ import annotations

from ansible.module_utils.basic import AnsibleModule

ARGUMENT_SPEC: dict[str, object] = {
    "entries": {
        "type": "list",
        "elements": "dict",
        "default": [],
        "options": {
            "service": {"type": "str", "required": True},
            "module": {"type": "str", "required": True},
            "args": {"type": "dict", "default": {}},
            "wants_output": {"type": "bool", "default": False},
        },
    },
    "generation": {"type": "int"},
    "permitted": {
        "type": "list",
        "elements": "dict",
        "options": {
            "verb": {
                "type": "str",
                "required": True,
                "choices": [
                    "write",
                    "remove",
                    "restore",
                    "update",
                    "create",
                    "move",
                    "generate",
                    "install",
                    "upgrade",
                    "run",
                    "add_system_account",
                    "format",
                    "grow",
                    "mount",
                    "remount",
                    "enable",
                    "disable",
                    "start",
                    "restart",
                    "reload",
                    "add_admin_key",
                    "add_group",
                    "update_group",
                    "remove_group",
                    "add_user",
                    "update_user",
                    "lock_user",
                    "remove_user",
                    "end",
                    "create_in_slurm",
                    "update_in_slurm",
                    "add_to_slurm_account",
                    "remove_from_slurm_account",
                    "drain",
                    "resume",
                    "take_over",
                    "switch_on",
                    "switch_off",
                    "stop",
                    "unmount",
                    "remove_admin_key",
                    "readmit",
                    "void_secret",
                    "delete",
                ],
            },
            "subject": {"type": "str", "required": True},
        },
    },
    "more_follows": {"type": "bool", "default": False},
}


def main() -> None:
    module = AnsibleModule(argument_spec=ARGUMENT_SPEC, supports_check_mode=True)
    module.fail_json(msg="muster.hpc.node_converge runs only through its action plugin.")


if __name__ == "__main__":
    main()
