---
- name: Nothing to do
  hosts: "!all"
  gather_facts: false
