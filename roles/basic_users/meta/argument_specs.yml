---
# Generated from the Rust types by `make generate`; do not edit.
argument_specs:
  main:
    short_description: Local users and groups, with their homes, ssh keys and sudo rules
    description:
      - Every host gets the same users and groups. A user who vanishes from the list is locked and reported.
    options:
      basic_users_users:
        description:
          - The users, as the C(users) of the module C(basic_users).
        type: raw
      basic_users_groups:
        description:
          - The groups, as its C(groups).
        type: raw
      basic_users_userdefaults:
        description:
          - Values for the keys that a user leaves out.
        type: raw
      basic_users_home_files:
        description:
          - A folder on the deploy host whose files every new home gets. Guests also get its later changes. A relative
            path starts at the environment.
        type: str
      basic_users_uid_min:
        description:
          - The lowest uid of a user without the C(system) key.
        type: int
        default: 1000
      basic_users_generate_ssh_key:
        description:
          - Give each user a key for ssh between the nodes.
        type: bool
        default: true
      basic_users_override_sssd:
        description:
          - Let a local user or group hide one of the same name in a directory.
        type: bool
        default: false
      basic_users_control_shell:
        description:
          - The shell, on a control host or file server that is not a login host, of users who set none themselves.
        type: str
        default: /usr/sbin/nologin
      basic_users_homedir_server:
        description:
          - The inventory name of the host that makes homes and keys. By default, the one that has the C(home) volume,
            or else control.
        type: str
      basic_users_homedir_server_path:
        description:
          - Where that host keeps the homes that the others see in C(/home).
        type: str
        default: /home
      basic_users_homedir_client:
        description:
          - Has no effect, since keys are made on the server too.
        type: str
      basic_users_guest_limits:
        description:
          - What one guest may use at once.
        type: raw
      basic_users_guest_count:
        description:
          - How many numbered accounts, C(guest001) and on, there are; at most 999. Their passphrases are in the
            environment's C(.muster/guests.csv).
        type: int
        default: 0
      basic_users_guest_passphrase:
        description:
          - One passphrase for all guests, in place of one generated for each.
        type: raw
