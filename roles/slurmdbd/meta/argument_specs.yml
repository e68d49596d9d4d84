---
# Generated from the Rust types by `make generate`; do not edit.
argument_specs:
  main:
    short_description: Slurm's accounting daemon
    description:
      - It runs on control, beside its database.
    options: {}
