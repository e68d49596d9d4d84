---
# Generated from the Rust types by `make generate`; do not edit.
argument_specs:
  main:
    short_description: Every node's name in /etc/hosts
    description:
      - Under C(--limit), the nodes outside the limit get the new table too.
    options:
      etc_hosts_extra_hosts:
        description:
          - More lines, in the syntax of a hosts file.
        type: str
        default: ''
