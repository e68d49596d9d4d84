---
argument_specs:
  main:
    short_description: The key by which Slurm's daemons trust each other
    description: The key comes from the C(secrets) role.
    options: {}
