---
# It runs on staging and on production, before their own hooks/post.yml.
- name: Apply the site's conventions
  hosts: muster_nodes
  gather_facts: false
  become: true
  tasks:
    - name: Say where to get help
      ansible.builtin.copy:
        dest: /etc/motd
        content: "For help, write to {{ site_helpdesk }}.\n"
        mode: "0644"
