---
- name: Record how the enrolment ends
  muster.hpc.node_service:
    name: freeipa
    optional: true
    files:
      - path: /usr/local/libexec/muster-leave-freeipa
        content: "{{ lookup('ansible.builtin.file', 'leave.sh', rstrip=false) }}"
        mode: "0755"
    on_retire: [/usr/local/libexec/muster-leave-freeipa]

- name: Look for an earlier enrolment
  ansible.builtin.stat:
    path: /etc/ipa/default.conf
  register: freeipa_enrolment

- name: Enrol the node
  when: not freeipa_enrolment.stat.exists
  block:
    - name: Gather the facts that the role needs
      ansible.builtin.setup:

    - name: Run the makers' role
      ansible.builtin.include_role:
        name: "{{ _freeipa_role }}"
      vars:
        ipaclient_domain: "{{ freeipa_domain | mandatory('The group freeipa needs freeipa_domain; set it') | trim }}"
        ipaclient_servers: "{{ [freeipa_servers | default([])] | flatten | map('trim') | list }}"
        ipaadmin_principal: "{{ freeipa_principal | mandatory('The group freeipa needs freeipa_principal; set it') | trim }}"
        ipaadmin_password: "{{ freeipa_password | mandatory('The group freeipa needs freeipa_password; set it') }}"
        ipaclient_hostname: "{{ muster_node.fqdn }}"
        # A rebuilt node has lost its keytab, and its host entry is still there.
        ipaclient_force_join: true
        # Time, sshd and homes are other roles' work.
        ipaclient_no_ntp: true
        ipaclient_no_sshd: true
        ipaclient_no_ssh: true
        ipaclient_mkhomedir: false
