---
# Generated from the Rust types by `make generate`; do not edit.
argument_specs:
  main:
    short_description: Mail from Slurm to its users
    description:
      - Any host in the group C(mail) switches it on, and these are read from control's variables. Alerts go the
        same way.
    options:
      mail_relay:
        description:
          - The SMTP server.
        type: str
      mail_port:
        description:
          - Its port.
        type: int
        default: 587
      mail_sender:
        description:
          - The sender's address.
        type: str
      mail_tls:
        description:
          - Require StartTLS.
        type: bool
        default: true
      mail_user:
        description:
          - The account there.
        type: str
      mail_password:
        description:
          - Its password.
        type: raw
      mail_domain:
        description:
          - The domain of users who give C(sbatch) no address. By default the sender's.
        type: str
        default: ''
