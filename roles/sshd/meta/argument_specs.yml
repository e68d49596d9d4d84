---
# Generated from the Rust types by `make generate`; do not edit.
argument_specs:
  main:
    short_description: Lasting host keys, admin keys, and who may log in
    description:
      - It replaces a new node's throwaway host key with its lasting one, and lets the nodes know each other by
        certificate.
      - The admin account's C(authorized_keys) holds C(cluster_ssh_keys) and nothing else.
    options:
      sshd_password_authentication:
        description:
          - Whether users may log in with a password.
        type: bool
        default: false
      sshd_jobs_only:
        description:
          - Whether users may log in only while they have a job on the node. By default, true on compute nodes.
        type: bool
      sshd_jobs_exempt_group:
        description:
          - A group whose members need no job, and may log in to control. The same holds for the admin account.
        type: str
        default: adm
