---
- name: No hook
  hosts: "!all"
  gather_facts: false
