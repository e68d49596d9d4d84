---
# Generated from the Rust types by `make generate`; do not edit.
argument_specs:
  main:
    short_description: 'InfiniBand, RoCE and EFA: their drivers and libraries, and an Open MPI that uses them'
    description:
      - It runs on the hosts of the group C(rdma). A compute node there gets jobs only while a link is up.
    options: {}
