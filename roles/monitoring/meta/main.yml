---
# Generated from the Rust types by `make generate`; do not edit.
galaxy_info:
  author: The Muster authors
  description: Prometheus, Alertmanager and Grafana on control, and an exporter on every node
  license: Apache-2.0
  min_ansible_version: '2.15'
