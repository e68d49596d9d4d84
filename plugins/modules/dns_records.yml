---
# Generated from the Rust types by `make generate`; do not edit.
DOCUMENTATION:
  module: dns_records
  short_description: 'Keep the cluster''s DNS records in step: A, AAAA and SSHFP for the public and the login nodes,
    the cluster''s name, and the portal''s names'
  description:
    - 'It changes only records that it made, which it lists in the TXT set C(_muster.CLUSTER.TLD) or in OpenTofu''s
      state. With C(cluster_state: absent) it removes them.'
  author: The Muster authors (!UNKNOWN)
  attributes:
    check_mode:
      description: Reports what would change.
      support: full
    diff_mode:
      description: Shows what changes.
      support: full
  options:
    provider:
      description:
        - What keeps the zone. C(route53) and C(google) are for a cluster on their own cloud, and use its credentials.
      type: str
      default: zone_file
      choices:
        - zone_file
        - rfc2136
        - designate
        - cloudflare
        - route53
        - google
    zone:
      description:
        - 'The zone that holds the names. Default: C(cluster_tld), and for a zone file the cluster''s own domain.'
      type: str
    ttl:
      description:
        - In seconds.
      type: int
      default: 300
    portal_names:
      description:
        - More names for the portal's node.
      type: list
      elements: str
      default: []
    zone_file:
      description:
        - 'For C(zone_file). A relative path starts at the environment. Default: C(dns/ZONE.zone).'
      type: str
    name_servers:
      description:
        - For C(zone_file), the servers that will serve it, the primary first.
      type: list
      elements: str
      default: []
    server:
      description:
        - For C(rfc2136), the primary server.
      type: str
    port:
      description:
        - 'Its port. Default: 53.'
      type: int
    key_name:
      description:
        - The name of its TSIG key.
      type: str
    key_secret:
      description:
        - The key, in base64.
      type: str
    key_algorithm:
      description:
        - 'Default: C(hmac-sha256).'
      type: str
    cloud:
      description:
        - 'For C(designate), an entry of C(clouds.yaml). Default: the cluster''s.'
      type: str
    cloudflare_token:
      description:
        - For C(cloudflare), an API token that may edit the zone's DNS.
      type: str
    cloudflare_url:
      description:
        - 'The API''s address. Default: Cloudflare''s own.'
      type: str
    track:
      description:
        - Record with the cluster's volumes where the records are, and remove those that are recorded as being elsewhere.
          Only one task of a playbook may set it.
      type: bool
      default: false
    previous:
      description:
        - With C(track), where the records were when the run began, in case it has deleted those volumes.
      type: dict
    forget_previous:
      description:
        - With C(track), leave the records that are elsewhere as they are, and forget them.
      type: bool
      default: false
    state:
      description:
        - With C(track), C(absent) removes the records from wherever they are, and needs only the secrets for that.
      type: str
      choices:
        - present
        - absent
EXAMPLES: |
  - name: Keep the records in BIND
    muster.hpc.dns_records:
      provider: rfc2136
      server: ns1.example.org
      key_name: muster
      key_secret: "{{ vault_tsig_key }}"
    run_once: true
    delegate_to: localhost
RETURN:
  records:
    description:
      - Each as C(NAME TYPE VALUE).
    type: list
    elements: str
    returned: success
