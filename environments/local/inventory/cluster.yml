---
# Four nodes on this machine. `make demo` makes the key pair in ../keys.
all:
  vars:
    cluster_name: demo
    cluster_provider: local
    cluster_ssh_private_key_file: keys/demo
    cluster_ssh_keys: ["{{ demo_public_key }}"]
    state_volume_size: 2
    home_volume_size: 2
    basic_users_users:
      - {name: alice, uid: 2001, public_key: "{{ demo_public_key }}"}
    demo_public_key: "{{ lookup('ansible.builtin.file', inventory_dir ~ '/../keys/demo.pub') }}"
control:
  hosts:
    control-0:
login:
  hosts:
    login-0:
compute:
  children:
    cpu:
      hosts:
        cpu-[0:1]:
