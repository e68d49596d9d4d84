---
_monitoring_by_family:
  debian:
    packages: [prometheus, prometheus-alertmanager]
    exporter_package: prometheus-node-exporter
    exporter: prometheus-node-exporter
    alertmanager: prometheus-alertmanager
    has_grafana: false
    database_socket: /run/mysqld/mysqld.sock
  el9: &el
    packages: [golang-github-prometheus, golang-github-prometheus-alertmanager]
    exporter_package: golang-github-prometheus-node-exporter
    exporter: prometheus-node-exporter
    alertmanager: prometheus-alertmanager
    has_grafana: true
    database_socket: /var/lib/mysql/mysql.sock
  el8: *el
_monitoring_here: "{{ _monitoring_by_family[muster_facts.family] | combine(monitoring_software) }}"
_monitoring_textfiles: /run/muster-metrics
_monitoring_names: >-
  {{ [hostvars[muster_cluster.portal.host].portal_names | default(muster_cluster.portal.names)] | flatten | map('trim') | list
     if muster_cluster.portal else [] }}
_monitoring_watcher:
  cluster_name: "{{ muster_cluster.name }}"
  file: "{{ _monitoring_textfiles }}/slurm.prom"
  interval: "{{ [[monitoring_alert_delay | int // 4, 2] | max, 30] | min }}"
  expiries: "{{ monitoring_expiries }}"
  portal_host: "{{ muster_cluster.portal.host | default('') }}"
  portal_names: "{{ _monitoring_names }}"
_monitoring_mail:
  relay: "{{ mail_relay | default('') }}"
  port: "{{ mail_port | default(587) }}"
  sender: "{{ mail_sender | default('') }}"
  tls: "{{ mail_tls | default(true) | bool }}"
  user: "{{ mail_user | default('') }}"
  password: "{{ mail_password | default('') }}"
