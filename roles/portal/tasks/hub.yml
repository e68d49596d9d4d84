---
- name: Run JupyterHub
  muster.hpc.node_service:
    name: portal_hub
    optional: true
    packages: "{{ _portal_here.hub }}"
    python:
      path: "{{ _portal_folder }}"
      interpreter: "{{ muster_facts.python }}"
      requirements: "{{ _portal_requirements + _portal_here.hub_requirements }}"
    accounts: [jupyterhub]
    directories:
      - {path: "{{ _portal_state }}/hub", owner: jupyterhub, mode: "0700"}
    files:
      - {path: /etc/jupyterhub/settings.json, content: "{{ _portal_settings | to_json | string }}", group: jupyterhub, mode: "0640"}
      - {path: /etc/jupyterhub/jupyterhub_config.py, content: "{{ lookup('ansible.builtin.file', 'hub/jupyterhub_config.py') }}\n"}
      - {path: /etc/jupyterhub/signing_in.py, content: "{{ lookup('ansible.builtin.file', 'hub/signing_in.py') }}\n"}
      - {path: /etc/jupyterhub/sessions.py, content: "{{ lookup('ansible.builtin.file', 'hub/sessions.py') }}\n"}
      - {path: /etc/jupyterhub/spawning.py, content: "{{ lookup('ansible.builtin.file', 'hub/spawning.py') }}\n"}
      - {path: /etc/jupyterhub/monitoring.py, content: "{{ lookup('ansible.builtin.file', 'hub/monitoring.py') }}\n"}
      - {path: /etc/jupyterhub/privileged.py, content: "{{ lookup('ansible.builtin.file', 'hub/privileged.py') }}\n"}
      - {path: /etc/jupyterhub/form.html, content: "{{ lookup('ansible.builtin.file', 'hub/form.html') }}\n"}
      - {path: /etc/jupyterhub/job.sh, content: "{{ lookup('ansible.builtin.file', 'hub/job.sh') }}\n"}
      - {path: /usr/local/libexec/muster-portal, content: "{{ lookup('ansible.builtin.file', 'hub/as_root.py') }}\n", mode: "0755"}
      - {path: /etc/pam.d/muster-portal, content: "{{ _portal_here.pam | join('\n') }}\n"}
      - path: /etc/sudoers.d/muster-portal
        content: |
          jupyterhub ALL=(root) NOPASSWD:/usr/local/libexec/muster-portal ""
        mode: "0440"
        validate: [visudo, -cf, "%s"]
      - path: /etc/systemd/system/jupyterhub.service
        content: "{{ lookup('muster.hpc.template', 'jupyterhub.service.j2') }}"
    units:
      - name: jupyterhub
