- title: A host, a larger volume and two replacements
  check: true
  set:
    all:
      vars: {cluster_auto_approve: true, home_volume_size: 200, cluster_replace: [cpu-0, cpu-1], cluster_delete_volumes: []}
    login:
      hosts: {login-1: {node_volumes: [{label: data, size: 6}], node_config_drive: false, node_root_volume: {size: 40}}}
