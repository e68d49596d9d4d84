---
_portal_by_family:
  debian:
    proxy: [caddy]
    hub: [python3-venv, node-configurable-http-proxy]
    hub_requirements: []
    jupyter: [
      python3-venv, tigervnc-standalone-server, dbus-x11, xfce4-session, xfwm4, xfce4-panel, xfdesktop4, xfce4-settings,
      xfce4-terminal, thunar, adwaita-icon-theme, librsvg2-common, fonts-dejavu-core]
    pam: ["@include common-auth", "@include common-account"]
  el9: &el
    proxy: [caddy]
    hub: [python3.11, pam]
    hub_requirements: [configurable-http-proxy]
    jupyter: [
      python3.11, tigervnc-server, dbus-x11, xfce4-session, xfwm4, xfce4-panel, xfdesktop, xfce4-settings,
      xfce4-terminal, Thunar, adwaita-icon-theme, dejavu-sans-fonts]
    pam: [auth include password-auth, account include password-auth]
  el8: *el
_portal_here: "{{ _portal_by_family[muster_facts.family] }}"
_portal_folder: /opt/muster/jupyter
_portal_requirements: "{{ lookup('ansible.builtin.file', 'requirements.txt').split() }}"
_portal_state: "{{ muster_cluster.state_dir }}/portal"
_portal_storage: /var/lib/caddy/muster
_portal_settings:
  cluster_name: "{{ muster_cluster.name }}"
  address: "{{ muster_cluster.control_address }}"
  state_dir: "{{ muster_cluster.state_dir }}"
  admin_user: "{{ muster_node.admin_user }}"
  partitions: "{{ muster_cluster.partitions }}"
  has_gpus: "{{ muster_cluster.slurm_nodes | selectattr('gpus') | list | length > 0 }}"
  monitoring: "{{ _portal_monitoring if 'monitoring' in muster_cluster.services else none }}"
  proxy_user: "{{ portal_proxy_user | default('') | trim }}"
  proxy_password: "{{ secrets_store.proxy_password }}"
_portal_monitoring:
  admins: "{{ [monitoring_admins | default([])] | flatten | map('trim') | list }}"
