# The running cluster that the scenarios on a cloud with ports start from.
- new_networking: true
  set:
    all:
      vars:
        cluster_name: hpc
        cluster_ssh_keys: ["ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIEvGOYxw+6xUE/R3K4Se3F4Mm78dmuzpKeN2dvRLJGLn admin"]
        node_image_name: debian-12
        node_flavor_name: medium
    control: {hosts: {control-0: {}}}
    login: {hosts: {login-0: {node_public: true}}}
    compute: {children: {cpu: {hosts: {"cpu-[0:3]": {}}}}}
