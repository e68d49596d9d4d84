---
# Generated from the Rust types by `make generate`; do not edit.
argument_specs:
  main:
    short_description: The cluster's DNS records
    description:
      - Any host in the group C(dns) switches it on, and these are read from the first one's variables.
    options:
      dns_provider:
        description:
          - What keeps the zone. C(route53) and C(google) are for a cluster on their own cloud.
        type: str
        default: zone_file
      dns_zone:
        description:
          - The zone that holds the names. By default C(cluster_tld), and for a zone file the cluster's own domain.
        type: str
      dns_ttl:
        description:
          - How long resolvers keep a record.
          - Give a whole number of seconds, or a time such as C(2h) that comes to one.
        type: raw
        default: 300
      dns_zone_file:
        description:
          - A relative path starts at the environment. By default C(dns/ZONE.zone).
        type: str
      dns_name_servers:
        description:
          - For a zone file, the servers that will serve it, the primary first.
        type: list
        elements: str
        default: []
      dns_server:
        description:
          - For C(rfc2136), the primary server.
        type: str
      dns_port:
        description:
          - Its port. By default 53.
        type: int
      dns_key_name:
        description:
          - The name of its TSIG key.
        type: str
      dns_key_secret:
        description:
          - The key, in base64.
        type: raw
      dns_key_algorithm:
        description:
          - By default C(hmac-sha256).
        type: str
      dns_cloud:
        description:
          - For C(designate), an entry of C(clouds.yaml). By default the cluster's.
        type: str
      dns_cloudflare_token:
        description:
          - An API token that may edit the zone's DNS.
        type: raw
      dns_cloudflare_url:
        description:
          - The API's address. By default Cloudflare's own.
        type: str
      dns_forget_previous:
        description:
          - Leave the records at a provider or zone that the inventory no longer names, and forget them. Give it
            with C(-e).
        type: bool
        default: false
