- title: Many faults at once
  set:
    all:
      vars:
        cluster_name: My_HPC
        cluster_state: gone
        cluster_max_removals: many
        cluster_cidr: 10.20.0.1/22
        cluster_ssh_keys: [~/.ssh/id_ed25519.pub]
        cluster_partitions: [{name: short, groups: [cpus], maxtime: 3600}]
        cluster_security_groups: [{name: web, rules: [{port: 443}]}]
    login:
      hosts: {login-1.example.org: {}}
      vars: {node_image_id: image-1, node_public: maybe}
    compute:
      children:
        cpu:
          vars:
            node_interfaces: [{fixed_ip: {ip_address: 10.20.0.300}}, {netwrok_name: storage}]
        gpu:
          vars:
            node_volumes: [{label: Scratch, size: 50, mount_point: /etc}, {label: data}]
- title: A near miss, beside another role's variable
  set: {compute: {vars: {node_flavour_name: large, node_exporter_port: 9100}}}
- title: A cluster variable that differs between hosts
  set: {compute: {children: {gpu: {vars: {cluster_name: gpus}}}}}
- title: A value that cannot be read is not also reported as missing or different
  set:
    all: {vars: {cluster_ssh_keys: "{{ admin_keys }}"}}
    login: {vars: {node_flavor_name: [small], node_image_name: "{{ image }}", cluster_name: "{{ name }}"}}
- title: A host to replace that is not in the inventory
  extra_vars: {cluster_replace: cpu0}
