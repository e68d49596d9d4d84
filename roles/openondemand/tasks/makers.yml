---
- name: Gather the facts that the role needs
  ansible.builtin.setup:

- name: Install Open OnDemand
  ansible.builtin.include_role:
    # A name in a template is looked for only when the task runs.
    name: "{{ 'osc.ood' }}"
  vars:
    httpd_port: 443
    node_uri: /node
    servername: "{{ openondemand_given.servername }}"
    server_aliases: "{{ openondemand_given.server_aliases }}"
    ssl: "{{ openondemand_given.ssl }}"
    custom_vhost_directives: "{{ openondemand_given.custom_vhost_directives }}"
    httpd_auth: "{{ openondemand_given.httpd_auth }}"
    host_regex: "{{ openondemand_given.host_regex }}"
    clusters: "{{ openondemand_given.clusters }}"
