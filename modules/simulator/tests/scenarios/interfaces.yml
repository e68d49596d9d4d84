- title: Fix login's address
  set: {login: {vars: {node_interfaces: [{fixed_ip: {ip_address: 10.20.0.100}}]}}}
- title: An address that another host has, and one outside the subnet
  set:
    login: {vars: {node_interfaces: [{fixed_ip: {ip_address: 10.20.0.2}}]}}
    control: {vars: {node_interfaces: [{fixed_ip: {ip_address: 192.0.2.1}}]}}
- title: Another domain
  set: {login: {vars: {node_fqdn: login.example.org}}}
