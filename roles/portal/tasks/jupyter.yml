---
- name: Install Jupyter and the desktop
  muster.hpc.node_service:
    name: portal_jupyter
    packages: "{{ _portal_here.jupyter }}"
    python:
      path: "{{ _portal_folder }}"
      interpreter: "{{ muster_facts.python }}"
      requirements: "{{ [_portal_requirements, portal_kernel_packages] | flatten }}"
    files:
      - path: "{{ _portal_folder }}/etc/jupyter/labconfig/default_setting_overrides.json"
        content: "{{ lookup('ansible.builtin.file', 'server/lab.json', rstrip=false) | string }}"
      - path: "{{ _portal_folder }}/etc/jupyter/jupyter_server_config.py"
        content: "{{ lookup('ansible.builtin.file', 'server/jupyter_server_config.py', rstrip=false) }}"
      # The usual kernel imports a user's operator.py in place of Python's. With -P, notebooks could import no file of theirs.
      - path: "{{ _portal_folder }}/share/jupyter/kernels/python3/kernel.json"
        content: "{{ lookup('ansible.builtin.file', 'server/kernel.json', rstrip=false) | string }}"
      # Jobs have this folder first in their PATH.
      - path: "{{ _portal_folder }}/bin/vncserver"
        content: "#!{{ _portal_folder }}/bin/python -I\n{{ lookup('ansible.builtin.file', 'vncserver.py') }}\n"
        mode: "0755"
