---
# Generated from the Rust types by `make generate`; do not edit.
argument_specs:
  main:
    short_description: The key by which Slurm's daemons trust each other
    description:
      - The key is one of the cluster's secrets.
    options: {}
