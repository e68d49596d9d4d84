---
# Generated from the Rust types by `make generate`; do not edit.
DOCUMENTATION:
  module: cluster_tests
  short_description: Have control run hpctests, and keep the report in the environment's hpctests/
  description:
    - Under C(--limit) only those hosts are tested. It fails when a job fails or a node is down.
  author: The Muster authors (!UNKNOWN)
  attributes:
    check_mode:
      description: Reports what would change.
      support: full
    diff_mode:
      description: Shows what changes.
      support: full
  options: {}
EXAMPLES: |
  - name: Test the idle nodes
    muster.hpc.cluster_tests:
    run_once: true
    delegate_to: localhost
RETURN:
  tested:
    description:
      - The nodes that were tested.
    type: list
    elements: str
    returned: success
  left_out:
    description:
      - The nodes that were not, each state as a sentence.
    type: list
    elements: str
    returned: success
  findings:
    description:
      - The nodes and links that are slower than their peers, each as a sentence.
    type: list
    elements: str
    returned: success
  transports:
    description:
      - What carried each partition's MPI messages, each as a sentence.
    type: list
    elements: str
    returned: success
