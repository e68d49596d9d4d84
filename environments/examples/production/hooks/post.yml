---
# It runs after the site's hooks/post.yml, and does not import it.
- name: Mark production
  hosts: login
  gather_facts: false
  become: true
  tasks:
    - name: Show in the prompt that this is production
      ansible.builtin.copy:
        dest: /etc/profile.d/production.sh
        content: |
          [ -z "${PS1-}" ] || PS1="(production) $PS1"
        mode: "0644"
