---
# In a file of its own, since a `meta` task takes no condition from a registered result on every host.
- name: Refresh the inventory
  ansible.builtin.meta: refresh_inventory
