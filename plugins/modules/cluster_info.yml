---
# Generated from the Rust types by `make generate`; do not edit.
DOCUMENTATION:
  module: cluster_info
  short_description: Show each node's state in the cloud and in Slurm, its addresses and its image
  description:
    - It changes nothing, and works while another run holds the cluster or control is away.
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
  - name: Show the nodes
    muster.hpc.cluster_info:
    run_once: true
    delegate_to: localhost
    register: info
RETURN:
  status:
    description:
      - 'By host: C(cloud_state), C(slurm_state), C(addresses), C(public_address), C(flavor), C(is_spot), C(image),
        C(wanted_image) and C(note).'
    type: dict
    returned: success
  rolling_rebuild:
    description:
      - How far the last rolling rebuild has come.
    type: str
    returned: success
  repairs:
    description:
      - 'Control''s last 200 steps of repair, oldest first: C(host), C(ended), C(step), C(cause), and any C(failure).'
    type: list
    elements: dict
    returned: success
  state_volume_problem:
    description:
      - Why the state volume is not fit for Slurm, and the way out.
    type: str
    returned: success
  credential_problem:
    description:
      - Why control cannot start, rebuild or delete nodes, and the way out.
    type: str
    returned: success
  cloud_problem:
    description:
      - Why the cloud was not asked which servers run.
    type: str
    returned: success
