---
# Generated from the Rust types by `make generate`; do not edit.
argument_specs:
  main:
    short_description: One time on all nodes
    description:
      - The nodes follow control, so that munge and NFS work even when control reaches no time server.
    options:
      chrony_servers:
        description:
          - The time servers that control follows. By default, the distribution's pool and those that DHCP names.
        type: list
        elements: str
        default: []
