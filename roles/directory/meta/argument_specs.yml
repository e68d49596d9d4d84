---
# Generated from the Rust types by `make generate`; do not edit.
argument_specs:
  main:
    short_description: The cluster's own users, who sign up in the portal
    description:
      - Any host in the group C(directory) switches it on. An LDAP server then runs on control, and all of Slurm's
        nodes use it.
    options:
      directory_signup:
        description:
          - 'Who can join: with C(closed) nobody, with C(invite) whoever has a link, and with C(approve) also whoever
            an admin approves.'
        type: str
        default: closed
      directory_admins:
        description:
          - The users who invite, approve and lock people in the portal, and put them into projects.
        type: list
        elements: str
        default: []
