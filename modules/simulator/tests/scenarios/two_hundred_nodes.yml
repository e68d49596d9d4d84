- title: A new cluster of 200 compute nodes
  set:
    all:
      vars:
        cluster_name: hpc
        cluster_ssh_keys: ["ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIEvGOYxw+6xUE/R3K4Se3F4Mm78dmuzpKeN2dvRLJGLn admin"]
        node_image_name: debian-13
        node_flavor_name: medium
    control: {hosts: {control-0: {}}}
    login: {hosts: {login-0: {}}, vars: {node_flavor_name: small, node_image_name: rocky-10}}
    compute:
      children: {cpu: {hosts: {"cpu-[0:199]": {}}}}
      vars: {node_flavor_name: large, node_volumes: [{label: scratch, size: 50}]}
- title: The same inventory again
- title: Half of the nodes are renamed
  unset: ["compute/children/cpu/hosts/cpu-[0:199]"]
  set: {compute: {children: {cpu: {hosts: {"cpu-[0:99]": {}, "fat-[0:49]": {}, "thin-[0:49]": {}}}}}}
