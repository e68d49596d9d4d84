---
# Generated from the Rust types by `make generate`; do not edit.
argument_specs:
  main:
    short_description: A site's resolvers, proxy, certificate authorities and package mirrors
    description:
      - It runs on the hosts of the group C(site_network), before anything is installed, and on the node that an
        image is built on. In an inventory without that group, any of these variables switches it on for all hosts.
    options:
      site_network_resolvers:
        description:
          - The addresses of DNS servers.
        type: list
        elements: str
        default: []
      site_network_search_domains:
        description:
          - Domains to search.
        type: list
        elements: str
        default: []
      site_network_proxy:
        description:
          - An HTTP proxy's URL, for apt, pip, the portal, control's agent and login shells. Every user can read
            it.
        type: raw
      site_network_no_proxy:
        description:
          - The hosts, domains and subnets that are reached without it.
        type: list
        elements: str
        default: []
      site_network_ca_certificates:
        description:
          - Certificate authorities to trust, each as text in PEM.
        type: list
        elements: str
        default: []
      site_network_repositories:
        description:
          - Package repositories, each a line of C(sources.list), or the text of a C(.sources) or C(.repo) file.
        type: list
        elements: str
        default: []
      site_network_only_these:
        description:
          - Use none of the image's own repositories, and add no maker's public one.
        type: bool
        default: false
      site_network_python_index:
        description:
          - The URL of a Python package index, in place of pip's own.
        type: raw
      site_network_npm_registry:
        description:
          - The URL of an npm registry, in place of npm's own. Only the portal on Rocky Linux and AlmaLinux needs
            one.
        type: raw
