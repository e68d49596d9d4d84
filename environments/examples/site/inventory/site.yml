---
# What the site's clusters share. Give this inventory after environments/common, and a cluster's own after it.
all:
  vars:
    # Put your own public keys here.
    site_admin_key: "{{ lookup('ansible.builtin.file', '~/.ssh/id_ed25519.pub') }}"
    cluster_ssh_keys: ["{{ site_admin_key }}"]
    basic_users_users:
      - {name: alice, uid: 2001, public_key: "{{ site_admin_key }}"}
    site_helpdesk: hpc-help@example.org
    # The site's own variables that hooks read on pool nodes. Control gets no others.
    cluster_hook_variables: [site_helpdesk]
control:
  hosts:
    control-0:
login:
  hosts:
    login-0:
compute:
  children:
    cpu:
