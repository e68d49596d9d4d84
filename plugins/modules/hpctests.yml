---
# Generated from the Rust types by `make generate`; do not edit.
DOCUMENTATION:
  module: hpctests
  short_description: Measure the network between the idle nodes of each partition, HPL on each and the shared file
    systems, and write a report
  description:
    - It runs on control. Busy nodes are left out, so it never waits for people's jobs. It fails when that leaves
      no node.
  author: The Muster authors (!UNKNOWN)
  attributes:
    check_mode:
      description: Reports what would change.
      support: full
    diff_mode:
      description: Shows what changes.
      support: full
  options:
    cluster_name:
      description:
        - The cluster's name, for the report's title.
      type: str
      required: true
    user:
      description:
        - The account that submits the jobs. It needs no shared home.
      type: str
      required: true
    hosts:
      description:
        - 'The hosts to test. Default: all.'
      type: list
      elements: str
    wake:
      description:
        - Also test the pool nodes that are off, which launches them.
      type: bool
      default: false
    prelude:
      description:
        - Shell commands that come before each job's, such as C(module load openmpi).
      type: str
      default: ''
    hpl_program:
      description:
        - 'The program that runs HPL: C(hpcc), or a build of C(xhpl).'
      type: str
      required: true
    file_systems:
      description:
        - The mount points of the shared file systems, which fio measures from one node.
      type: list
      elements: str
      default: []
    hpl_size:
      description:
        - 'The order of HPL''s matrix. Default: one that takes seconds, and compares nodes without showing their
          peak.'
      type: int
EXAMPLES: |
  - name: Test the idle nodes
    muster.hpc.hpctests:
      cluster_name: hpc
      user: muster
      hpl_program: hpcc
    run_once: true
    delegate_to: "{{ muster_cluster.control }}"
    register: tests
RETURN:
  tested:
    description:
      - The nodes that were tested.
    type: list
    elements: str
    returned: success
  left_out:
    description:
      - The nodes that were not, by their state, each state as a sentence.
    type: list
    elements: str
    returned: success
  findings:
    description:
      - The nodes and links that are slower than their peers, each as a sentence.
    type: list
    elements: str
    returned: success
  failures:
    description:
      - The jobs that failed and the nodes that are down, each as a sentence.
    type: list
    elements: str
    returned: success
  transports:
    description:
      - What carried each partition's MPI messages, each as a sentence.
    type: list
    elements: str
    returned: success
  report:
    description:
      - A page of HTML that needs no other file.
    type: str
    returned: success
