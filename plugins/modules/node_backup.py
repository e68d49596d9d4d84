#!/usr/bin/python
# Generated from the Rust types by `make generate`; do not edit.
# The module is native code. This file lets ansible-doc list it and ansible-lint check its arguments.
from __future__ import annotations

from ansible.module_utils.basic import AnsibleModule

ARGUMENT_SPEC: dict[str, object] = {
    "settings": {
        "type": "dict",
        "required": True,
        "options": {
            "cluster_name": {"type": "str", "required": True},
            "state_dir": {"type": "str", "required": True},
            "volumes": {"type": "dict", "default": {}},
            "repository": {"type": "str", "required": True},
            "passphrase": {"type": "str", "required": True, "no_log": True},
            "schedule": {"type": "str", "required": True},
            "keep": {
                "type": "dict",
                "default": {"last": 3, "daily": 7, "weekly": 4, "monthly": 6},
                "options": {
                    "last": {"type": "int", "default": 3},
                    "daily": {"type": "int", "default": 7},
                    "weekly": {"type": "int", "default": 4},
                    "monthly": {"type": "int", "default": 6},
                },
            },
            "access_key": {"type": "str", "no_log": True},
            "secret_key": {"type": "str", "no_log": True},
            "ssh_key": {"type": "str", "no_log": True},
            "host_key": {"type": "str", "no_log": False},
        },
    },
    "action": {
        "type": "str",
        "default": "configure",
        "choices": ["configure", "list", "restore_everything", "restore_state", "restore_folder"],
    },
    "snapshot": {"type": "str"},
    "folder": {"type": "str"},
}


def main() -> None:
    module = AnsibleModule(argument_spec=ARGUMENT_SPEC, supports_check_mode=True)
    module.fail_json(msg="muster.hpc.node_backup runs only through its action plugin.")


if __name__ == "__main__":
    main()
