---
# Generated from the Rust types by `make generate`; do not edit.
DOCUMENTATION:
  module: node_diagnosis
  short_description: Find what is wrong on one node, and change nothing
  description:
    - C(adhoc/doctor.yml) calls it on every node. On control it also asks Slurm.
  author: The Muster authors (!UNKNOWN)
  attributes:
    check_mode:
      description: Reports what would change.
      support: full
    diff_mode:
      description: Shows what changes.
      support: full
  options:
    host:
      description:
        - The node's name in the inventory.
      type: str
      default: ''
    has_slurm:
      description:
        - Whether it runs any part of Slurm.
      type: bool
      default: false
    state_dir:
      description:
        - On control, where the state volume is mounted.
      type: str
    pool:
      description:
        - On control, the pool's hosts. They are not asked, so what they have reported stands for them.
      type: list
      elements: str
      default: []
    portal_names:
      description:
        - On the portal's node, the names whose certificates are looked at.
      type: list
      elements: str
      default: []
    wants_texts:
      description:
        - Also return the texts for a bug report.
      type: bool
      default: false
EXAMPLES: |
  - name: Ask a node what is wrong with it
    muster.hpc.node_diagnosis:
      host: "{{ inventory_hostname }}"
      has_slurm: true
    register: diagnosis
RETURN:
  findings:
    description:
      - Each with its C(host), C(weight), C(cause) and C(mend).
    type: list
    elements: dict
    returned: success
  now:
    description:
      - The node's clock as it answered, in seconds since 1970.
    type: int
    returned: success
  texts:
    description:
      - By file name. They hold no secret.
    type: dict
    returned: success
