---
# Generated from the Rust types by `make generate`; do not edit.
DOCUMENTATION:
  module: cluster_secrets
  short_description: Read the cluster's secrets from the state volume, and generate those that it lacks
  description:
    - 'It runs on control, and fails unless the state volume is mounted: a missing volume never looks like a first
      run. A value that is given overrides the stored one, and is not stored.'
    - The result holds the secrets, so give the task C(no_log). No message holds one.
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
    state_volume_id:
      description:
        - The state volume's id.
      type: str
      required: true
    hosts:
      description:
        - The hosts that need a host key.
      type: list
      elements: dict
      required: true
      suboptions:
        host:
          description:
            - Its name in the inventory.
          type: str
          required: true
        login:
          description:
            - Login nodes share one key.
          type: bool
          default: false
        principals:
          description:
            - The names and addresses that its certificate is for.
          type: list
          elements: str
          required: true
        own_key:
          description:
            - An existing machine keeps its host key, and its certificate is for that public key.
          type: str
    munge_key:
      description:
        - The munge key, in base64.
      type: str
    database_password:
      description:
        - The password of Slurm's account in the database.
      type: str
    host_keys:
      description:
        - Private host keys in OpenSSH's format, by host; C(login) stands for every login node.
      type: dict
      default: {}
    guest_count:
      description:
        - How many guest accounts there are.
      type: int
      default: 0
    guest_passphrase:
      description:
        - One passphrase for all guests.
      type: str
    rotate:
      description:
        - 'A secret to generate anew: C(munge_key), C(database_password), C(proxy_password), C(logs_password), C(host_authority),
          C(host_key:HOST) or a guest''s name.'
      type: str
    show:
      description:
        - A secret to return as C(shown), named in the same way.
      type: str
    end_jobs:
      description:
        - Change the munge key although jobs run.
      type: bool
      default: false
    joining:
      description:
        - Return the munge key that the controller runs with, for a node that joins it between runs.
      type: bool
      default: false
    leaves_nodes_out:
      description:
        - Whether the run misses some nodes. A new munge key is then refused.
      type: bool
      default: false
EXAMPLES: |
  - name: Read the secrets
    muster.hpc.cluster_secrets:
      state_dir: "{{ muster_cluster.state_dir }}"
      state_volume_id: "{{ muster_cluster.state_volume_id }}"
      hosts: "{{ muster_cluster.host_keys }}"
    run_once: true
    delegate_to: "{{ muster_cluster.control }}"
    no_log: true
    register: secrets_store
RETURN:
  munge_key:
    description:
      - In base64.
    type: str
    returned: success
  database_password:
    description:
      - For Slurm's account in the database.
    type: str
    returned: success
  host_authority:
    description:
      - The public key that signs the host certificates.
    type: str
    returned: success
  private_keys:
    description:
      - Each host's private key.
    type: dict
    returned: success
  public_keys:
    description:
      - Each host's public key.
    type: dict
    returned: success
  certificates:
    description:
      - Each host's certificate.
    type: dict
    returned: success
  proxy_password:
    description:
      - With which Zenith's proxy signs in to the portal.
    type: str
    returned: success
  logs_password:
    description:
      - With which the nodes send their logs to control.
    type: str
    returned: success
  guests:
    description:
      - Each with its C(name), C(uid), C(password) hash and C(admission).
    type: list
    elements: dict
    returned: success
  handout:
    description:
      - The guests' names and passphrases, as CSV.
    type: str
    returned: success
  shown:
    description:
      - The secret that C(show) names.
    type: str
    returned: success
