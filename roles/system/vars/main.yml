---
_system_by_family:
  debian:
    repositories: []
    streams: []
  el9:
    repositories: [crb]
    streams: []
  el8:
    repositories: [powertools]
    streams: ["mariadb:10.11"]
_system_state_like:
  mariadb: /var/lib/mysql
  logs: /var/log
  monitoring/grafana: /var/lib/grafana
_system_state_folders: "{{ _system_state_like | map('regex_replace', '^', muster_cluster.state_dir | default('') ~ '/') }}"
_system_serves_the_web: "{{ 'portal' in muster_node.services or 'openondemand' in muster_node.services }}"
