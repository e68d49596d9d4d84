---
- name: Boot a node to build on
  # With localhost it runs under a wrong -i too, and with all it sees --limit.
  hosts: localhost,all
  gather_facts: false
  strategy: ansible.builtin.linear
  run_once: true
  tasks:
    - name: Stop under a limit
      ansible.builtin.fail:
        msg: An image is built on a node of its own; run it without --limit.
      when: ansible_limit is defined

    - name: Plan, ask and apply
      muster.hpc.image_builder:
        state: "{{ 'absent' if build_image_discard | default(false) | bool else 'present' }}"
        name: "{{ build_image_name | default('') }}"
        base: "{{ build_image_base | default('') }}"
        flavor: "{{ build_image_flavor | default('') }}"
        keep: "{{ build_image_keep | default(false) }}"
      delegate_to: localhost
      become: true
      vars:
        ansible_connection: local
      register: muster_builder

    - name: Give the node its values
      ansible.builtin.add_host: "{{ muster_builder.host }}"
      changed_when: false
      when: muster_builder.host is truthy and not ansible_check_mode

- name: Prepare the node
  # Were it alone in the play, its failure would end the playbook before it is removed.
  hosts: &both "{{ 'localhost,image-builder' if 'image-builder' in groups.all else '!all' }}"
  gather_facts: false
  strategy: ansible.builtin.linear
  become: true
  tasks:
    - name: Wait for the node
      muster.hpc.node_facts:
        wait: 600
        first_boot: true
      vars:
        ansible_ssh_retries: 0
      register: muster_facts
      when: inventory_hostname == 'image-builder'

    - name: Packages and sealing
      ansible.builtin.import_role: {name: muster.hpc.image, rolespec_validate: false}
      when: inventory_hostname == 'image-builder'

- name: Save the image
  hosts: *both
  gather_facts: false
  strategy: ansible.builtin.linear
  run_once: true
  become: true
  vars:
    ansible_connection: local
  tasks:
    - name: Save it, and clean up
      block:
        - name: Stop, since the node has failed
          ansible.builtin.fail:
            msg: "No image was made: {{ lookup('muster.hpc.failure', 'image-builder') }}"
          when: "'image-builder' not in ansible_play_hosts"

        - name: Wait until the image is active
          muster.hpc.image_builder:
            state: saved
            name: "{{ muster_builder.name }}"
      always:
        - name: Remove the node
          muster.hpc.image_builder:
            state: absent
          # A node that was sealed cannot be logged in to.
          when: "'image-builder' in ansible_play_hosts or not build_image_keep | default(false) | bool"

    - name: Say what comes next
      ansible.builtin.debug:
        msg: "The image is ready. To use it, set {{ muster_builder.setting }}"
