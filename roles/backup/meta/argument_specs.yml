---
# Generated from the Rust types by `make generate`; do not edit.
argument_specs:
  main:
    short_description: Scheduled backups of the cluster's state and its shared volumes, through restic
    description:
      - Any host in the group C(backup) switches it on, and these are read from control's variables.
    options:
      backup_repository:
        description:
          - 'Where they go: a folder on a share, C(sftp:USER@HOST:/FOLDER) or C(s3:https://HOST/BUCKET).'
        type: str
      backup_passphrase:
        description:
          - It encrypts them, and without it they are lost. Keep it in a vault.
        type: raw
      backup_schedule:
        description:
          - When they are made, as systemd's C(OnCalendar) takes it, in quotes.
        type: str
        default: 02:00
      backup_keep:
        description:
          - Which of them stay.
        type: raw
      backup_volumes:
        description:
          - Those of C(home), C(project) and C(scratch) that are saved, if the cluster has them.
        type: list
        elements: str
        default:
          - home
          - project
      backup_access_key:
        description:
          - For S3, the access key.
        type: raw
      backup_secret_key:
        description:
          - For S3, its secret.
        type: raw
      backup_ssh_key:
        description:
          - For SFTP, the text of the private key with which control logs in.
        type: raw
      backup_host_key:
        description:
          - For SFTP, the server's public host key.
        type: str
