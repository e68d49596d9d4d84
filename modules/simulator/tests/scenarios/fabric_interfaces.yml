- title: A second interface, on a network with two subnets
  set: {compute: {vars: {node_interfaces: [{}, {network_name: storage}]}}}
- title: The same with a subnet, and a security group of its own
  set:
    all: {vars: {cluster_security_groups: [{name: nfs, rules: [{protocol: tcp, port: 2049, cidr: 172.16.0.0/24}]}]}}
    compute: {vars: {node_interfaces: [{}, {network_name: storage, fixed_ip: {subnet_name: storage-a}, security_groups: [nfs]}]}}
- title: Take both away again
  unset: [compute/vars, all/vars/cluster_security_groups]
- title: Another access network for control
  check: true
  set: {control: {vars: {node_interfaces: [{network_name: campus}]}}}
- title: One address twice, and the cluster's own network by name
  set:
    control: {vars: {node_interfaces: [{fixed_ip: {ip_address: 10.20.0.50}}, {fixed_ip: {ip_address: 10.20.0.50}}]}}
    login: {vars: {node_interfaces: [{network_name: hpc-net}]}}
