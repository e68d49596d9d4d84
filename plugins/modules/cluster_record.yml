---
# Generated from the Rust types by `make generate`; do not edit.
DOCUMENTATION:
  module: cluster_record
  short_description: Read the record of the runs that changed the cluster, and add to it
  description:
    - It runs on control, and keeps the newest 200 runs in C(muster/applied.json) on the state volume. Nothing is
      read or written unless that volume is mounted. Adding a run is not reported as a change.
  author: The Muster authors (!UNKNOWN)
  attributes:
    check_mode:
      description: Reports what would change.
      support: full
    diff_mode:
      description: Shows what changes.
      support: full
  options:
    state_dir:
      description:
        - Where the state volume is mounted.
      type: str
      required: true
    add:
      description:
        - A run to add.
      type: dict
      suboptions:
        generation:
          description:
            - The generation that it gave the nodes.
          type: int
          required: true
        at:
          description:
            - When it ran, in seconds since 1970.
          type: int
          required: true
        by:
          description:
            - Who ran it.
          type: str
          required: true
        commit:
          description:
            - The git commit of their checkout.
          type: str
        has_edits:
          description:
            - Whether the checkout differed from that commit.
          type: bool
          default: false
        hooks:
          description:
            - The hooks that it ran.
          type: list
          elements: str
          default: []
        succeeded:
          description:
            - Whether it ended well.
          type: bool
          default: false
        summary:
          description:
            - What it changed.
          type: str
          default: ''
EXAMPLES: |
  - name: See who last changed the cluster
    muster.hpc.cluster_record:
      state_dir: /var/lib/state
    register: applied
RETURN:
  last:
    description:
      - The newest run, with the keys of C(add); null when there is none.
    type: dict
    returned: success
  now:
    description:
      - The time on control, in seconds since 1970.
    type: int
    returned: success
  lease:
    description:
      - What the holder of the lease has written in it; null when nobody holds it.
    type: str
    returned: success
