#!/usr/bin/python
# Generated from the Rust types by `make generate`; do not edit.
# The module is native code. This file lets ansible-doc list it and ansible-lint check its arguments.
from __future__ import annotations

from ansible.module_utils.basic import AnsibleModule

ARGUMENT_SPEC: dict[str, object] = {
    "domains": {
        "type": "list",
        "elements": "dict",
        "default": [],
        "options": {
            "name": {"type": "str", "required": True},
            "uris": {"type": "list", "elements": "str", "required": True},
            "search_base": {"type": "str", "required": True},
            "access_filter": {"type": "str"},
            "bind_dn": {"type": "str"},
            "bind_password": {"type": "str", "no_log": True},
            "ca_certificate": {"type": "str"},
            "options": {"type": "dict", "default": {}},
        },
    },
    "cluster_directory": {"type": "str"},
    "packages": {"type": "list", "elements": "str", "default": []},
    "mode": {"type": "raw", "required": True},
    "shell": {"type": "str"},
}


def main() -> None:
    module = AnsibleModule(argument_spec=ARGUMENT_SPEC, supports_check_mode=True)
    module.fail_json(msg="muster.hpc.sssd runs only through its action plugin.")


if __name__ == "__main__":
    main()
