---
# Generated from the Rust types by `make generate`; do not edit.
DOCUMENTATION:
  module: cluster_nodes
  short_description: Note on control how a run has left the nodes, and keep the manifests of those that were away
  description:
    - C(site.yml) calls it. A compute node that has missed the run is drained until it has caught up.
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
      default: ''
    hosts:
      description:
        - All of the cluster's hosts. What control has of any other is deleted.
      type: list
      elements: str
      default: []
    reached:
      description:
        - By host, the facts of the nodes that the run has configured, and the digest of their manifests.
      type: dict
      default: {}
    settled:
      description:
        - Those of them that have had their whole manifest.
      type: list
      elements: str
      default: []
    away:
      description:
        - The hosts whose last facts are wanted.
      type: list
      elements: str
      default: []
    missed:
      description:
        - By host, what is to be applied when it returns.
      type: dict
      default: {}
EXAMPLES: |
  - name: Ask for the last facts of a node that is away
    muster.hpc.cluster_nodes:
      state_dir: /var/lib/state
      hosts: "{{ groups.all }}"
      away: [cpu-0]
    register: known
RETURN:
  facts:
    description:
      - The last facts of each host of C(away) that has been configured.
    type: dict
    returned: success
  behind:
    description:
      - The hosts for which control now keeps a manifest.
    type: list
    elements: str
    returned: success
