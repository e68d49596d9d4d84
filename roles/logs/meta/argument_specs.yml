---
# Generated from the Rust types by `make generate`; do not edit.
argument_specs:
  main:
    short_description: Every node's log on control
    description:
      - Any host in the group C(logs) switches it on for all. They go to C(logs/nodes.log) on the state volume,
        of which one older file is kept.
    options:
      logs_size:
        description:
          - The size at which the file is replaced. By default, a hundredth of C(state_volume_size).
          - Give a whole number of MiB, or a size such as C(8G) that comes to one.
        type: raw
