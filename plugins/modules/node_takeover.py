#!/usr/bin/python
# Generated from the Rust types by `make generate`; do not edit.
# The module is native code. This file lets ansible-doc list it and ansible-lint check its arguments.
from __future__ import annotations

from ansible.module_utils.basic import AnsibleModule

ARGUMENT_SPEC: dict[str, object] = {
    "cluster": {"type": "str", "required": True},
    "host": {"type": "str", "required": True},
    "fqdn": {"type": "str", "required": True},
    "address": {"type": "str", "required": True},
    "control": {"type": "str", "required": True},
    "file_server": {"type": "str", "required": True},
    "homes": {"type": "str", "required": True},
    "shares": {"type": "list", "elements": "str", "default": []},
    "volumes": {
        "type": "list",
        "elements": "dict",
        "default": [],
        "options": {"mount_point": {"type": "str", "required": True}, "device": {"type": "str"}},
    },
    "users": {"type": "list", "elements": "str", "default": []},
    "machines": {"type": "list", "elements": "str", "default": []},
    "released": {"type": "list", "elements": "str", "default": []},
    "has_database": {"type": "bool", "default": False},
    "serves_files": {"type": "bool", "default": False},
    "limits_logins": {"type": "bool", "default": False},
    "takes_passwords": {"type": "bool", "default": False, "no_log": False},
}


def main() -> None:
    module = AnsibleModule(argument_spec=ARGUMENT_SPEC, supports_check_mode=True)
    module.fail_json(msg="muster.hpc.node_takeover runs only through its action plugin.")


if __name__ == "__main__":
    main()
