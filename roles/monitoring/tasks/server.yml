---
- name: Watch Slurm
  muster.hpc.node_service:
    name: monitoring
    optional: true
    packages: [openssl]
    files:
      - {path: /etc/muster/watcher.json, content: "{{ _monitoring_watcher | to_json | string }}"}
      - {path: /etc/muster/jobs.sql, content: "{{ lookup('muster.hpc.template', 'jobs.sql.j2') }}"}
      - path: /usr/local/libexec/muster-metrics
        content: "#!{{ muster_facts.python }} -I\n{{ lookup('ansible.builtin.file', 'watcher.py') }}\n"
        mode: "0755"
      - path: /etc/systemd/system/muster-metrics.service
        content: "{{ lookup('ansible.builtin.file', 'muster-metrics.service', rstrip=false) }}"
    units:
      - name: muster-metrics

- name: Run Prometheus, Alertmanager and Grafana
  muster.hpc.monitoring:
    cluster_name: "{{ muster_cluster.name }}"
    state_dir: "{{ muster_cluster.state_dir }}"
    targets: "{{ muster_cluster.targets }}"
    software:
      packages: "{{ _monitoring_here.packages }}"
      alertmanager: "{{ _monitoring_here.alertmanager }}"
      database_socket: "{{ _monitoring_here.database_socket }}"
    grafana: "{{ monitoring_grafana | default(_monitoring_here.has_grafana) }}"
    clients: "{{ [muster_node.admin_user] + (['jupyterhub'] if 'portal_hub' in muster_node.services else []) }}"
    url: "{{ 'https://' ~ (_monitoring_names + [muster_cluster.portal.address])[0] if muster_cluster.portal else '' }}"
    retention_days: "{{ monitoring_retention_days }}"
    alert_delay: "{{ monitoring_alert_delay }}"
    mail_to: "{{ monitoring_mail_to }}"
    mail: "{{ _monitoring_mail }}"
    slack_url: "{{ monitoring_slack_url | default('') }}"
    webhook_url: "{{ monitoring_webhook_url | default('') }}"
    heartbeat_url: "{{ monitoring_heartbeat_url | default('') }}"
