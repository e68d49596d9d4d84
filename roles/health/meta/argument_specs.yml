---
# Generated from the Rust types by `make generate`; do not edit.
argument_specs:
  main:
    short_description: What a node must pass to get jobs
    description:
      - slurmd runs the checks on each compute node, and C(adhoc/doctor.yml) on every node.
    options:
      health_checks:
        description:
          - A site's own checks, beside Muster's. They may differ by group or host.
        type: raw
