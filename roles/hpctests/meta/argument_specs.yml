---
# Generated from the Rust types by `make generate`; do not edit.
argument_specs:
  main:
    short_description: MPI ping-pong, a matrix of all links, HPL on each node, and fio on the shared file systems
    description:
      - C(adhoc/hpctests.yml) runs it, and the report is in the environment's C(hpctests/).
    options:
      hpctests_wake:
        description:
          - Also test the pool nodes that are off, which launches them.
        type: bool
        default: false
      hpctests_hpl_size:
        description:
          - The order of HPL's matrix. By default, one that takes seconds.
        type: int
