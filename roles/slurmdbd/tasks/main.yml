---
- name: Run slurmdbd
  muster.hpc.node_service:
    name: slurmdbd
    packages: "{{ _slurmdbd_packages[muster_facts.family] }}"
    files:
      - path: /etc/slurm/slurmdbd.conf
        content: "{{ lookup('ansible.builtin.template', 'slurmdbd.conf.j2') }}"
        owner: slurm
        mode: "0600"
      - path: /etc/systemd/system/slurmdbd.service.d/muster.conf
        content: "[Service]\nRestart=on-failure\nRestartSec=5\n"
    units:
      - {name: slurmdbd, port: 6819}
