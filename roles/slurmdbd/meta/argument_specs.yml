---
argument_specs:
  main:
    short_description: Slurm's accounting daemon
    description: It runs on control, beside its database.
    options: {}
