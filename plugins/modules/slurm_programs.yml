---
# Generated from the Rust types by `make generate`; do not edit.
DOCUMENTATION:
  module: slurm_programs
  short_description: Look for the programs and SPANK plugins that Slurm's settings name
  description:
    - It fails when this node lacks one that jobs cannot run without, such as a C(Prolog). If that setting is in
      force, it drains the node until the next C(site.yml).
  author: The Muster authors (!UNKNOWN)
  attributes:
    check_mode:
      description: Reports what would change.
      support: full
    diff_mode:
      description: Shows what changes.
      support: full
  options:
    name:
      description:
        - The node's name in Slurm.
      type: str
      required: true
    config:
      description:
        - The site's settings of C(slurm.conf).
      type: dict
      default: {}
    plugstack:
      description:
        - The text of C(plugstack.conf).
      type: str
      default: ''
    control:
      description:
        - Whether this node runs slurmctld.
      type: bool
      default: false
    login:
      description:
        - Whether users run C(srun) here.
      type: bool
      default: false
    compute:
      description:
        - Whether this node runs slurmd.
      type: bool
      default: false
    has_hooks:
      description:
        - Whether the site has hooks. In check mode they have installed nothing, so what is missing is only a warning.
      type: bool
      default: false
EXAMPLES: |
  - name: Look for the prolog
    muster.hpc.slurm_programs:
      name: cpu-0
      config: {Prolog: /etc/slurm/prolog.sh}
      compute: true
RETURN:
  missing:
    description:
      - The settings whose programs cannot run here.
    type: list
    elements: str
    returned: success
