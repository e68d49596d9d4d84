---
- name: Install the packages
  muster.hpc.node_service:
    name: monitoring
    packages: >-
      {{ _monitoring_here.packages + [_monitoring_here.exporter_package, 'nftables', 'openssl'] + (['grafana'] if _monitoring_here.has_grafana else []) }}
