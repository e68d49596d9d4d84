---
# Generated from the Rust types by `make generate`; do not edit.
DOCUMENTATION:
  module: basic_users
  short_description: Converge all local users and groups, with their homes, ssh keys and sudo rules
  description:
    - A replaced key, a dropped sudo rule and a dropped membership are removed. Keys that a user added and files
      that a user edited stay. Faults and clashes are reported together, before any change.
  author: The Muster authors (!UNKNOWN)
  attributes:
    check_mode:
      description: Reports what would change.
      support: full
    diff_mode:
      description: Shows what changes.
      support: full
  options:
    users:
      description:
        - The users; at most 50,000.
      type: list
      elements: dict
      default: []
      suboptions:
        name:
          description:
            - The login name.
          type: str
          required: true
          aliases:
            - user
        uid:
          description:
            - The uid, needed unless the user is absent. It cannot be changed later.
          type: int
        state:
          description:
            - C(absent) removes the account, ends the user's logins and keeps the home. The default is C(present).
          type: str
          choices:
            - present
            - absent
        comment:
          description:
            - The user's full name.
          type: str
        group:
          description:
            - The primary group, by name or gid. The default is a group of the user's name, with the uid as its
              gid.
          type: str
        groups:
          description:
            - The other groups, by name or gid.
          type: list
          elements: str
        append:
          description:
            - Keep the memberships that someone else made, although C(groups) is set.
          type: bool
        home:
          description:
            - The home. The default is C(/home/NAME). One outside the shares is made on each host. Service accounts
              may share one.
          type: str
        create_home:
          description:
            - Make the home when it is missing. The default is true.
          type: bool
          aliases:
            - createhome
        move_home:
          description:
            - Move the old home when C(home) changes, within one file system.
          type: bool
        skeleton:
          description:
            - The folder that a new home is a copy of. The default is C(/etc/skel).
          type: str
        shell:
          description:
            - The login shell. The default is C(/bin/bash).
          type: str
        public_key:
          description:
            - 'The keys that may log in: one or a list, each as a line of C(authorized_keys).'
          type: list
          elements: str
        sudo:
          description:
            - Lines for sudoers, checked by visudo.
          type: str
        password:
          description:
            - A password hash, as in C(/etc/shadow).
          type: str
        update_password:
          description:
            - C(on_create) sets C(password) only on a new account. The default is C(always).
          type: str
          choices:
            - always
            - on_create
        quota:
          description:
            - The room in C(/home) for the user's files, in place of C(home_quota). 0 is no limit. Only the role
              sets it.
            - Give a whole number of GB, or a size such as C(8G) that comes to one.
          type: raw
        password_lock:
          description:
            - Refuse the password. Keys still work.
          type: bool
        password_expire_min:
          description:
            - The fewest days between two changes of password.
          type: int
        password_expire_max:
          description:
            - The most days between two changes of password.
          type: int
        expires:
          description:
            - When the account expires, in seconds since 1970. A negative number means never.
          type: float
        generate_ssh_key:
          description:
            - Give the user a key for ssh between the nodes. An existing key is never replaced.
          type: bool
        ssh_key_type:
          description:
            - The type of that key. The default is C(ed25519).
          type: str
          choices:
            - ed25519
            - ecdsa
            - rsa
        ssh_key_bits:
          description:
            - The size of that key, for C(rsa) and C(ecdsa).
          type: int
        ssh_key_file:
          description:
            - Where that key is, inside the home. The default is C(.ssh/id_TYPE).
          type: str
        ssh_key_comment:
          description:
            - The comment of that key. The default is the user's name.
          type: str
        ssh_key_passphrase:
          description:
            - The passphrase of that key.
          type: str
        system:
          description:
            - When it is set, to either value, the uid may be below C(uid_min).
          type: bool
        non_unique:
          description:
            - Allow the uid of another ordinary user.
          type: bool
        local:
          description:
            - Let this account hide a directory user of the same name.
          type: bool
        seuser:
          description:
            - The SELinux user, where SELinux is enabled.
          type: str
        remove:
          description:
            - With C(absent), delete the home too.
          type: bool
        force:
          description:
            - With C(absent), end the user's Slurm jobs too. Otherwise the account stays, locked, where one runs.
          type: bool
        authorization:
          description:
            - Has no effect on Linux.
          type: str
        hidden:
          description:
            - Has no effect on Linux.
          type: bool
        login_class:
          description:
            - Has no effect on Linux.
          type: str
        profile:
          description:
            - Has no effect on Linux.
          type: str
        role:
          description:
            - Has no effect on Linux.
          type: str
    guests:
      description:
        - Numbered accounts, as C(cluster_secrets) returns them. They are in the group C(guests), and C(user_defaults)
          does not apply to them.
      type: list
      elements: dict
      default: []
      suboptions:
        name:
          description:
            - The login name.
          type: str
          required: true
        uid:
          description:
            - The uid.
          type: int
          required: true
        password:
          description:
            - A password hash.
          type: str
          required: true
        admission:
          description:
            - Tells this guest from earlier ones of the name. When it has a new value, the home is set aside and
              a new one is made.
          type: str
          default: ''
    guest_files:
      description:
        - Files of C(/etc/skel), as the SHA-256 of each by its path there. A guest gets each version once, beside
          a file that they have edited.
      type: dict
    groups:
      description:
        - The groups; at most 50,000.
      type: list
      elements: dict
      default: []
      suboptions:
        name:
          description:
            - The group's name.
          type: str
          required: true
        gid:
          description:
            - The gid. The default is derived from the name, so it is the same on every host. It cannot be changed
              later.
          type: int
        gid_min:
          description:
            - The lowest gid to derive; needs C(gid_max).
          type: int
        gid_max:
          description:
            - The highest gid to derive; needs C(gid_min).
          type: int
        state:
          description:
            - Whether the group exists. The default is C(present).
          type: str
          choices:
            - present
            - absent
        project:
          description:
            - Give the group a folder in C(/project). The role also gives it a Slurm account.
          type: bool
          default: false
        quota:
          description:
            - The room in a project's folder. Only the role sets it.
            - Give a whole number of GB, or a size such as C(8G) that comes to one.
          type: raw
        non_unique:
          description:
            - Allow the gid of another ordinary group.
          type: bool
          default: false
        local:
          description:
            - Let this group hide a directory group of the same name.
          type: bool
          default: false
        force:
          description:
            - With C(absent), remove the group although it is the primary group of a user outside the list.
          type: bool
          default: false
        system:
          description:
            - Has no effect, since a gid is never taken from what one host has free.
          type: bool
    manage_homes:
      description:
        - Make the homes in C(/home) and on the other shares, with their ssh keys; set it only on their server.
          Any host makes the homes on its own disks.
      type: bool
      default: true
    homes:
      description:
        - The shared folder in which users have their homes by default.
      type: str
      default: /home
    homes_path:
      description:
        - Where this host keeps the homes that the others see there.
      type: str
      default: /home
    shares:
      description:
        - This host's other mount points that all hosts share. A network file system counts without being listed.
      type: list
      elements: str
      default: []
    server_shares:
      description:
        - Those of C(shares) that the homes' server mounts. The default is all.
      type: list
      elements: str
    user_defaults:
      description:
        - Values for the keys that a user leaves out.
      type: dict
      suboptions:
        state:
          description:
            - C(absent) removes the account, ends the user's logins and keeps the home. The default is C(present).
          type: str
          choices:
            - present
            - absent
        comment:
          description:
            - The user's full name.
          type: str
        group:
          description:
            - The primary group, by name or gid. The default is a group of the user's name, with the uid as its
              gid.
          type: str
        groups:
          description:
            - The other groups, by name or gid.
          type: list
          elements: str
        append:
          description:
            - Keep the memberships that someone else made, although C(groups) is set.
          type: bool
        home:
          description:
            - The home. The default is C(/home/NAME). One outside the shares is made on each host. Service accounts
              may share one.
          type: str
        create_home:
          description:
            - Make the home when it is missing. The default is true.
          type: bool
          aliases:
            - createhome
        move_home:
          description:
            - Move the old home when C(home) changes, within one file system.
          type: bool
        skeleton:
          description:
            - The folder that a new home is a copy of. The default is C(/etc/skel).
          type: str
        shell:
          description:
            - The login shell. The default is C(/bin/bash).
          type: str
        public_key:
          description:
            - 'The keys that may log in: one or a list, each as a line of C(authorized_keys).'
          type: list
          elements: str
        sudo:
          description:
            - Lines for sudoers, checked by visudo.
          type: str
        password:
          description:
            - A password hash, as in C(/etc/shadow).
          type: str
        update_password:
          description:
            - C(on_create) sets C(password) only on a new account. The default is C(always).
          type: str
          choices:
            - always
            - on_create
        quota:
          description:
            - The room in C(/home) for the user's files, in place of C(home_quota). 0 is no limit. Only the role
              sets it.
            - Give a whole number of GB, or a size such as C(8G) that comes to one.
          type: raw
        password_lock:
          description:
            - Refuse the password. Keys still work.
          type: bool
        password_expire_min:
          description:
            - The fewest days between two changes of password.
          type: int
        password_expire_max:
          description:
            - The most days between two changes of password.
          type: int
        expires:
          description:
            - When the account expires, in seconds since 1970. A negative number means never.
          type: float
        generate_ssh_key:
          description:
            - Give the user a key for ssh between the nodes. An existing key is never replaced.
          type: bool
        ssh_key_type:
          description:
            - The type of that key. The default is C(ed25519).
          type: str
          choices:
            - ed25519
            - ecdsa
            - rsa
        ssh_key_bits:
          description:
            - The size of that key, for C(rsa) and C(ecdsa).
          type: int
        ssh_key_file:
          description:
            - Where that key is, inside the home. The default is C(.ssh/id_TYPE).
          type: str
        ssh_key_comment:
          description:
            - The comment of that key. The default is the user's name.
          type: str
        ssh_key_passphrase:
          description:
            - The passphrase of that key.
          type: str
        system:
          description:
            - When it is set, to either value, the uid may be below C(uid_min).
          type: bool
        non_unique:
          description:
            - Allow the uid of another ordinary user.
          type: bool
        local:
          description:
            - Let this account hide a directory user of the same name.
          type: bool
        seuser:
          description:
            - The SELinux user, where SELinux is enabled.
          type: str
        remove:
          description:
            - With C(absent), delete the home too.
          type: bool
        force:
          description:
            - With C(absent), end the user's Slurm jobs too. Otherwise the account stays, locked, where one runs.
          type: bool
        authorization:
          description:
            - Has no effect on Linux.
          type: str
        hidden:
          description:
            - Has no effect on Linux.
          type: bool
        login_class:
          description:
            - Has no effect on Linux.
          type: str
        profile:
          description:
            - Has no effect on Linux.
          type: str
        role:
          description:
            - Has no effect on Linux.
          type: str
    default_shell:
      description:
        - The shell of users who set none themselves. It wins over C(user_defaults).
      type: str
    generate_ssh_key:
      description:
        - Give each user a key for ssh between the nodes, unless the user or C(user_defaults) says otherwise.
      type: bool
      default: true
    uid_min:
      description:
        - The lowest uid of a user without the C(system) key.
      type: int
      default: 1000
    override_directory:
      description:
        - Let a local user or group hide one of the same name in a directory such as LDAP.
      type: bool
      default: false
    exclusive:
      description:
        - The list is the whole truth. A user who was in an earlier exclusive list and is not in this one is locked.
      type: bool
      default: false
EXAMPLES: |
  - name: Admit two users and remove a third
    muster.hpc.basic_users:
      groups:
        - {name: chemistry, gid: 3000}
      users:
        - name: alice
          uid: 2001
          groups: [chemistry]
          public_key: "{{ lookup('file', 'keys/alice.pub') }}"
          sudo: alice ALL=(ALL) NOPASSWD:ALL
        - {name: bob, uid: 2002, shell: /bin/zsh}
        - {name: carol, uid: 2003, state: absent}
RETURN:
  locked:
    description:
      - The users who are locked because an exclusive list no longer has them.
    type: list
    elements: str
    returned: success
  unserved:
    description:
      - The users whose ssh keys could not be set because of the state of their home. A warning gives each reason.
    type: list
    elements: str
    returned: success
  projects:
    description:
      - The groups that are projects.
    type: list
    elements: str
    returned: success
