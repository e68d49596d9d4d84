---
# Generated from the Rust types by `make generate`; do not edit.
DOCUMENTATION:
  module: node_backup
  short_description: Set up control's scheduled backups, list them, or restore from one
  description:
    - The role C(backup) and C(adhoc/restore.yml) call it.
  author: The Muster authors (!UNKNOWN)
  attributes:
    check_mode:
      description: Reports what would change.
      support: full
    diff_mode:
      description: Shows what changes.
      support: full
  options:
    settings:
      description:
        - What is saved, where and when.
      type: dict
      required: true
      suboptions:
        cluster_name:
          description:
            - Its backups are kept under this name.
          type: str
          required: true
        state_dir:
          description:
            - Where the state volume is mounted.
          type: str
          required: true
        volumes:
          description:
            - By label, where each shared volume that is saved is mounted.
          type: dict
          default: {}
        repository:
          description:
            - A folder, C(sftp:...) or C(s3:...).
          type: str
          required: true
        passphrase:
          description:
            - It encrypts the repository.
          type: str
          required: true
        schedule:
          description:
            - As systemd's C(OnCalendar) takes it.
          type: str
          required: true
        keep:
          description:
            - Which backups stay.
          type: dict
          default:
            last: 3
            daily: 7
            weekly: 4
            monthly: 6
          suboptions:
            last:
              description:
                - The newest ones.
              type: int
              default: 3
            daily:
              description:
                - The last one of this many days.
              type: int
              default: 7
            weekly:
              description:
                - The last one of this many weeks.
              type: int
              default: 4
            monthly:
              description:
                - The last one of this many months.
              type: int
              default: 6
        access_key:
          description:
            - For S3.
          type: str
        secret_key:
          description:
            - For S3.
          type: str
        ssh_key:
          description:
            - For SFTP, control's private key.
          type: str
        host_key:
          description:
            - For SFTP, the server's public key.
          type: str
    action:
      description:
        - What to do.
      type: str
      default: configure
      choices:
        - configure
        - list
        - restore_everything
        - restore_state
        - restore_folder
    snapshot:
      description:
        - For a restore, the backup's id.
      type: str
    folder:
      description:
        - For C(restore_folder), the folder or file, as users see it.
      type: str
EXAMPLES: |
  - name: List the backups
    muster.hpc.node_backup:
      action: list
      settings:
        cluster_name: hpc
        state_dir: /var/lib/state
        repository: /mnt/backups
        passphrase: "{{ backup_passphrase }}"
        schedule: "02:00"
    register: backups
RETURN:
  snapshots:
    description:
      - For C(list), the cluster's backups, oldest first.
    type: list
    elements: dict
    returned: success
  notes:
    description:
      - For a restore, where things have been put.
    type: list
    elements: str
    returned: success
