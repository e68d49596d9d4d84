---
# Generated from the Rust types by `make generate`; do not edit.
DOCUMENTATION:
  module: node_takeover
  short_description: Mark an existing machine as a cluster's
  description:
    - It refuses a machine on which the cluster would hide files or end jobs. What the cluster will take over there
      is reported as harmful changes, and a copy of the settings that it replaces is kept for C(node_release).
  author: The Muster authors (!UNKNOWN)
  attributes:
    check_mode:
      description: Reports what would change.
      support: full
    diff_mode:
      description: Shows what changes.
      support: full
  options:
    cluster:
      description:
        - The cluster's name and id, in words.
      type: str
      required: true
    host:
      description:
        - The machine's name in the inventory.
      type: str
      required: true
    fqdn:
      description:
        - Its full name in the cluster.
      type: str
      required: true
    address:
      description:
        - Where the other nodes reach it.
      type: str
      required: true
    control:
      description:
        - The host that has the cluster's state. It cannot change later.
      type: str
      required: true
    file_server:
      description:
        - The host that has the shared folders. It cannot change later.
      type: str
      required: true
    homes:
      description:
        - Where it is to have the homes.
      type: str
      required: true
    shares:
      description:
        - The folders on which a share is to be mounted.
      type: list
      elements: str
      default: []
    volumes:
      description:
        - Where it is to keep data.
      type: list
      elements: dict
      default: []
      suboptions:
        mount_point:
          description:
            - Its folder.
          type: str
          required: true
        device:
          description:
            - Its disk, which is formatted if it is blank. Without one it is a plain folder.
          type: str
    users:
      description:
        - The names of the cluster's users.
      type: list
      elements: str
      default: []
    machines:
      description:
        - For control, all of the cluster's existing machines. It warns of one that leaves this list and is not
          in the next.
      type: list
      elements: str
      default: []
    released:
      description:
        - Those that are being released.
      type: list
      elements: str
      default: []
    has_database:
      description:
        - It is to run Slurm's database.
      type: bool
      default: false
    serves_files:
      description:
        - It is to serve NFS.
      type: bool
      default: false
    limits_logins:
      description:
        - Users are to log in only with a job, or not at all.
      type: bool
      default: false
    takes_passwords:
      description:
        - Users may go on logging in with a password.
      type: bool
      default: false
EXAMPLES: |
  - name: See what a cluster would take over
    muster.hpc.node_takeover:
      cluster: hpc (id hpc)
      host: node1
      fqdn: node1.example.org
      address: 192.0.2.11
      control: head
      file_server: head
      homes: /cluster/home
    check_mode: true
RETURN: {}
