#!/usr/bin/python
# Generated from the Rust types by `make generate`; do not edit.
# The module is native code. This file lets ansible-doc list it and ansible-lint check its arguments.
from __future__ import annotations

from ansible.module_utils.basic import AnsibleModule

ARGUMENT_SPEC: dict[str, object] = {
    "state_dir": {"type": "str", "required": True},
    "state_volume_id": {"type": "str", "required": True},
    "hosts": {
        "type": "list",
        "elements": "dict",
        "required": True,
        "options": {
            "host": {"type": "str", "required": True},
            "login": {"type": "bool", "default": False},
            "principals": {"type": "list", "elements": "str", "required": True},
            "own_key": {"type": "str", "no_log": False},
        },
    },
    "munge_key": {"type": "str", "no_log": True},
    "database_password": {"type": "str", "no_log": True},
    "host_keys": {"type": "dict", "default": {}, "no_log": True},
    "guest_count": {"type": "int", "default": 0},
    "guest_passphrase": {"type": "str", "no_log": True},
    "rotate": {"type": "str"},
    "show": {"type": "str"},
    "end_jobs": {"type": "bool", "default": False},
    "joining": {"type": "bool", "default": False},
    "leaves_nodes_out": {"type": "bool", "default": False},
}


def main() -> None:
    module = AnsibleModule(argument_spec=ARGUMENT_SPEC, supports_check_mode=True)
    module.fail_json(msg="muster.hpc.cluster_secrets runs only through its action plugin.")


if __name__ == "__main__":
    main()
