---
# Generated from the Rust types by `make generate`; do not edit.
DOCUMENTATION:
  module: cluster_doctor
  short_description: Find what is wrong with the cluster, and say what mends it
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
  options:
    bundle:
      description:
        - A new C(.tar.gz) file for a bug report, with the findings, versions and Slurm's logs, and no secret. A
          relative path starts at the environment.
      type: str
EXAMPLES: |
  - name: Ask what is wrong
    muster.hpc.cluster_doctor:
    run_once: true
    delegate_to: localhost
    register: doctor
    failed_when: doctor.problem is truthy
RETURN:
  findings:
    description:
      - Each with its C(host), its C(weight) (C(fault) or C(note)), its C(cause), and the C(mend).
    type: list
    elements: dict
    returned: success
  problem:
    description:
      - Where something is wrong. It is unset when nothing is.
    type: str
    returned: success
