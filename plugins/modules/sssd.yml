---
# Generated from the Rust types by `make generate`; do not edit.
DOCUMENTATION:
  module: sssd
  short_description: Let the users of a site's LDAP directories in
  description:
    - Every connection to them is encrypted, and the server's certificate is checked.
  author: The Muster authors (!UNKNOWN)
  attributes:
    check_mode:
      description: Reports what would change.
      support: full
    diff_mode:
      description: Shows what changes.
      support: full
  options:
    domains:
      description:
        - The directories.
      type: list
      elements: dict
      default: []
      suboptions:
        name:
          description:
            - A name for it.
          type: str
          required: true
        uris:
          description:
            - Its servers, each C(ldaps://HOST), or C(ldap://HOST) with StartTLS.
          type: list
          elements: str
          required: true
        search_base:
          description:
            - Such as C(dc=example,dc=org).
          type: str
          required: true
        access_filter:
          description:
            - The LDAP filter that a user must match to log in. C((objectClass=*\)) admits everybody.
          type: str
        bind_dn:
          description:
            - 'The account that searches. Default: none.'
          type: str
        bind_password:
          description:
            - Its password.
          type: str
        ca_certificate:
          description:
            - 'The authority of the servers'' certificates, in PEM. Default: the system''s.'
          type: str
        options:
          description:
            - More settings of its section in C(sssd.conf), which replace Muster's.
          type: dict
          default: {}
    cluster_directory:
      description:
        - Where the cluster's own directory is. Its users come before those of C(domains).
      type: str
    packages:
      description:
        - The packages that give sssd's LDAP provider, and its NSS and PAM modules.
      type: list
      elements: str
      default: []
    mode:
      description:
        - The mode of C(sssd.conf), on which versions of sssd insist differently.
      type: raw
      required: true
    shell:
      description:
        - 'The shell of every directory user on this node. Default: each one''s own.'
      type: str
EXAMPLES: |
  - name: Admit the members of one group
    muster.hpc.sssd:
      packages: [sssd-ldap, libnss-sss, libpam-sss]
      mode: "0640"
      domains:
        - name: campus
          uris: ["ldaps://ldap.example.org"]
          search_base: dc=example,dc=org
          access_filter: (memberOf=cn=hpc,ou=groups,dc=example,dc=org)
RETURN: {}
