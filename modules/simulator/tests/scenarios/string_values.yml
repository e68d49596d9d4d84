# The values of typed_values.yml, as an INI inventory or `-e key=value` gives them.
- title: A host, a larger volume and two replacements
  check: true
  set:
    all:
      vars: {cluster_auto_approve: "yes", home_volume_size: "200", cluster_replace: "cpu-0, cpu-1", cluster_delete_volumes: "", cluster_id: ""}
    login:
      hosts: {login-1: {node_volumes: '[{"label": "data", "size": "6"}]', node_config_drive: "False", node_root_volume: '{"size": 40}'}}
