---
# Generated from the Rust types by `make generate`; do not edit.
DOCUMENTATION:
  module: node_converge
  short_description: Run a list of the nodes' modules in one call, and report on each
  description:
    - Each entry runs as a task of its module would. A real run stops at the first failure, and check mode goes
      on. Each entry's secrets are masked in its messages and diffs, but not in its C(output).
  author: The Muster authors (!UNKNOWN)
  attributes:
    check_mode:
      description: Reports what would change.
      support: full
    diff_mode:
      description: Shows what changes.
      support: full
  options:
    entries:
      description:
        - What to run, in order.
      type: list
      elements: dict
      default: []
      suboptions:
        service:
          description:
            - The service that it is reported under.
          type: str
          required: true
        module:
          description:
            - The module's name, such as C(etc_hosts).
          type: str
          required: true
        args:
          description:
            - The module's arguments.
          type: dict
          default: {}
        wants_output:
          description:
            - Return what the module returns, which may hold secrets.
          type: bool
          default: false
    generation:
      description:
        - The number of this configuration. A real run refuses when the node has had a higher one, and otherwise
          stores it.
      type: int
    permitted:
      description:
        - 'The harmful changes that may be made. An entry that would make another fails before it writes anything.
          Default: all.'
      type: list
      elements: dict
      suboptions:
        verb:
          description:
            - What is done.
          type: str
          required: true
          choices:
            - write
            - remove
            - restore
            - update
            - create
            - move
            - generate
            - install
            - upgrade
            - run
            - add_system_account
            - format
            - grow
            - mount
            - remount
            - enable
            - disable
            - start
            - restart
            - reload
            - add_admin_key
            - add_group
            - update_group
            - remove_group
            - add_user
            - update_user
            - lock_user
            - remove_user
            - end
            - create_in_slurm
            - update_in_slurm
            - add_to_slurm_account
            - remove_from_slurm_account
            - drain
            - resume
            - take_over
            - switch_on
            - switch_off
            - stop
            - unmount
            - remove_admin_key
            - readmit
            - void_secret
            - delete
        subject:
          description:
            - What it is done to.
          type: str
          required: true
    more_follows:
      description:
        - Another call follows in the same session, so a reload of systemd that no start depends on is left to that
          one.
      type: bool
      default: false
EXAMPLES: |
  - name: Name a server and run a proxy, and do nothing harmful
    muster.hpc.node_converge:
      permitted: []
      entries:
        - service: etc_hosts
          module: etc_hosts
          args:
            hosts: [{address: 192.0.2.7, names: [licences]}]
        - service: squid
          module: node_service
          args: {name: squid, packages: [squid], units: [{name: squid}]}
    register: converged
RETURN:
  entries:
    description:
      - One for each entry that ran, with its C(service), C(module), C(changes), C(diffs), C(warnings), C(is_partial),
        C(failure) and C(output).
    type: list
    elements: dict
    returned: success
