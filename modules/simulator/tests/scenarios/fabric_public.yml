- title: Fix the address of the login node, which has a public one
  set: {login: {vars: {node_interfaces: [{fixed_ip: {ip_address: 10.20.0.100}}]}}}
- title: An address that the project does not have
  set: {login: {hosts: {login-0: {node_floating_ip_address: 192.0.2.1}}}}
- title: One that it has, in place of the allocated one
  set: {login: {hosts: {login-0: {node_floating_ip_address: 198.18.0.5}}}}
- title: Rename the login node
  unset: [login/hosts/login-0]
  set: {login: {hosts: {login-1: {node_floating_ip_address: 198.18.0.5}}}}
