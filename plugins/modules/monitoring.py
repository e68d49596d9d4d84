#!/usr/bin/python
# Generated from the Rust types by `make generate`; do not edit.
# The module is native code. This file lets ansible-doc list it and ansible-lint check its arguments.
from __future__ import annotations

from ansible.module_utils.basic import AnsibleModule

ARGUMENT_SPEC: dict[str, object] = {
    "cluster_name": {"type": "str", "required": True},
    "state_dir": {"type": "str", "required": True},
    "targets": {
        "type": "list",
        "elements": "dict",
        "required": True,
        "options": {
            "host": {"type": "str", "required": True},
            "address": {"type": "str", "required": True},
            "pool": {"type": "bool", "default": False},
            "compute": {"type": "bool", "default": False},
        },
    },
    "software": {
        "type": "dict",
        "required": True,
        "options": {
            "packages": {"type": "list", "elements": "str", "required": True},
            "alertmanager": {"type": "str", "required": True},
            "database_socket": {"type": "str", "required": True},
        },
    },
    "grafana": {"type": "bool", "default": False},
    "clients": {"type": "list", "elements": "str", "default": []},
    "url": {"type": "str"},
    "retention_days": {"type": "int", "required": True},
    "alert_delay": {"type": "int", "required": True},
    "mail_to": {"type": "list", "elements": "str", "default": []},
    "mail": {
        "type": "dict",
        "options": {
            "relay": {"type": "str"},
            "port": {"type": "int", "required": True},
            "sender": {"type": "str"},
            "tls": {"type": "bool", "required": True},
            "user": {"type": "str"},
            "password": {"type": "str", "no_log": True},
        },
    },
    "slack_url": {"type": "str", "no_log": True},
    "webhook_url": {"type": "str", "no_log": True},
    "heartbeat_url": {"type": "str", "no_log": True},
}


def main() -> None:
    module = AnsibleModule(argument_spec=ARGUMENT_SPEC, supports_check_mode=True)
    module.fail_json(msg="muster.hpc.monitoring runs only through its action plugin.")


if __name__ == "__main__":
    main()
