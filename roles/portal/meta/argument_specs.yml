---
# Generated from the Rust types by `make generate`; do not edit.
argument_specs:
  main:
    short_description: JupyterHub behind Caddy, with notebooks, terminals and desktops as Slurm jobs
    description:
      - The first host of the group C(portal), a login node, serves it. The hub runs on control, and keeps its state
        on the state volume.
    options:
      portal_names:
        description:
          - The portal's DNS names. By default C(portal.CLUSTER.TLD), once C(cluster_tld) is set.
        type: list
        elements: str
      portal_kernel_packages:
        description:
          - What pip installs for the notebooks, such as C(numpy>=2).
        type: list
        elements: str
        default: []
      portal_vscode:
        description:
          - Offer VS Code too. Set it for all hosts. The compute nodes get C(code-server) from conda-forge.
        type: bool
        default: false
      portal_vscode_channel:
        description:
          - The URL of a mirror of conda-forge, for C(portal_vscode).
        type: raw
      portal_proxy_user:
        description:
          - The user as whom a request is signed in when it has the secret C(proxy_password), as those of Zenith's
            proxy have.
        type: str
        default: ''
      portal_oidc:
        description:
          - Single sign-on through an OpenID Connect provider, for accounts that exist.
        type: raw
      portal_acme_email:
        description:
          - Get certificates by ACME, as the owner of this mail address, who so accepts the authority's terms.
        type: str
      portal_acme_directory:
        description:
          - The ACME authority's directory. By default Let's Encrypt's.
        type: str
      portal_certificate:
        description:
          - A certificate for the names, with its chain, as text in PEM. With neither this nor ACME, Caddy's own
            authority signs one.
        type: str
      portal_key:
        description:
          - The certificate's key.
        type: raw
      portal_subdomains:
        description:
          - Give each user a subdomain of the portal's first name. By default true where the group C(dns) keeps
            the record, and ACME or C(portal_certificate) can give the wildcard.
        type: bool
