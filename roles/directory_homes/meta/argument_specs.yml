---
# Generated from the Rust types by `make generate`; do not edit.
argument_specs:
  main:
    short_description: Homes and Slurm accounts for a directory's users, at their first login
    description:
      - C(sssd), C(freeipa) and C(directory) switch it on. A login node cannot write to the root-squashed share,
        so it asks control, with munge as its proof.
    options: {}
