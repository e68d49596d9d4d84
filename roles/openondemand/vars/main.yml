---
_openondemand_role: osc.ood
_openondemand_by_family:
  debian:
    packages: [apache2, libapache2-mod-authnz-external, pwauth]
    checker: /usr/sbin/pwauth
    unit: apache2
  el9: &el
    packages: [httpd, mod_authnz_external, pwauth]
    checker: /usr/bin/pwauth
    unit: httpd
  el8: *el
_openondemand_here: "{{ _openondemand_by_family[muster_facts.family] }}"
_openondemand_names: "{{ [portal_names | default(muster_cluster.portal.names), muster_cluster.portal.address] | flatten | map('trim') | list }}"
_openondemand_app: /var/www/ood/apps/sys/muster
_openondemand_cluster:
  v2:
    metadata: {title: "{{ muster_cluster.name }}"}
    login: {host: "{{ muster_node.name }}"}
    job: {adapter: slurm, bin: /usr/bin}
_openondemand_form:
  cluster: muster
  form: [kind, auto_queues, cores, bc_num_hours]
  attributes:
    kind:
      label: Start with
      widget: select
      options: [[Notebook, lab], [Terminal, terminals/1], [Desktop, desktop/]]
    cores: {label: Cores, widget: number_field, value: 1, min: 1}
