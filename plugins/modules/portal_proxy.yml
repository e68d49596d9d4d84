---
# Generated from the Rust types by `make generate`; do not edit.
DOCUMENTATION:
  module: portal_proxy
  short_description: Serve the portal over HTTPS, with Caddy
  description:
    - It always answers at the node's address too, with a certificate from Caddy's own authority.
  author: The Muster authors (!UNKNOWN)
  attributes:
    check_mode:
      description: Reports what would change.
      support: full
    diff_mode:
      description: Shows what changes.
      support: full
  options:
    packages:
      description:
        - The packages that give Caddy.
      type: list
      elements: str
      default: []
    address:
      description:
        - Where users reach this node.
      type: str
      required: true
    names:
      description:
        - The portal's DNS names.
      type: list
      elements: str
      default: []
    hub:
      description:
        - The hub's address and port.
      type: str
      required: true
    storage:
      description:
        - The folder of Caddy's certificates and its authority.
      type: str
      required: true
    acme_email:
      description:
        - Get the names' certificates by ACME, as the owner of this address, who so accepts the authority's terms.
      type: str
    acme_directory:
      description:
        - 'The ACME authority''s directory. Default: Let''s Encrypt''s.'
      type: str
    certificate:
      description:
        - A certificate for the names, with its chain, in PEM.
      type: str
    key:
      description:
        - Its key.
      type: str
    subdomains:
      description:
        - Serve every name directly below the first too. The other names, and the address, then lead to the first.
      type: bool
    more_certificates:
      description:
        - A folder with their certificate and key in one C(.pem) file. Caddy then gets none for them itself.
      type: str
EXAMPLES: |
  - name: Serve the portal
    muster.hpc.portal_proxy:
      packages: [caddy]
      address: 192.0.2.10
      names: [portal.hpc.example.org]
      hub: 10.0.0.2:8000
      storage: /var/lib/caddy/muster
      acme_email: admin@example.org
RETURN:
  url:
    description:
      - The address to give to users.
    type: str
    returned: success
