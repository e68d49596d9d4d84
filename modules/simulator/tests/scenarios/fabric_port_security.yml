- title: An interface on a network without port security, with nobody to ask
  extra_vars: {cluster_auto_approve: true}
  set: {compute: {vars: {node_interfaces: [{}, {network_name: fast}]}}}
- title: The same, confirmed
  set: {compute: {vars: {node_interfaces: [{}, {network_name: fast}]}}}
- title: Later plans still say so, and do not stop
  extra_vars: {cluster_auto_approve: true}
- title: The inventory accepts it
  extra_vars: {cluster_auto_approve: true}
  set: {compute: {vars: {node_interfaces: [{}, {network_name: fast, port_security_enabled: false}]}}}
- title: The inventory asks for the groups
  extra_vars: {cluster_auto_approve: true}
  set: {compute: {vars: {node_interfaces: [{}, {network_name: fast, port_security_enabled: true}]}}}
- title: Ports that would lose their groups
  extra_vars: {cluster_auto_approve: true}
  set: {compute: {vars: {node_interfaces: [{}, {network_name: fast}]}}}
