- title: Rename gpu-1 to gpu-2
  check: true
  unset: [compute/children/gpu/hosts/gpu-1]
  set: {compute: {children: {gpu: {hosts: {gpu-2: {}}}}}}
- title: The same, as the warning advises
  unset: [compute/children/gpu/hosts/gpu-1]
  set:
    compute: {children: {gpu: {hosts: {gpu-2: {node_volumes: [{label: scratch, existing: hpc-gpu-1-scratch}]}}}}}
- set: {control: {vars: {node_interfaces: [{fixed_ip: {ip_address: 10.20.0.100}}]}}}
- title: Rename control, whose address is fixed
  unset: [control/hosts/control-0]
  set: {control: {hosts: {head: {}}}}
