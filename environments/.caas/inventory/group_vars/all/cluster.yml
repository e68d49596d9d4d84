---
# The operator's variables, under Muster's names. An empty value counts as unset.
cluster_ssh_keys: ["{{ cluster_deploy_ssh_public_key }}"]
cluster_network_name: "{{ cluster_network | default('') }}"
cluster_dns_nameservers: "{{ cluster_nameservers | default([]) }}"
node_image_id: "{{ cluster_image | default('') }}"
node_root_volume: "{{ _caas_root_volume if cluster_use_root_volumes | default(false) | bool else '' }}"
node_interfaces: "{{ [_caas_interface] + ([_caas_storage_interface] if cluster_storage_network | default('') else []) }}"
cluster_shares: >-
  {{ ([_caas_home_share] if _caas_has_home_share else []) + ([_caas_project_share] if _caas_has_project_share else []) }}

_caas_has_home_share: "{{ cluster_home_manila_share | default(false) | bool }}"
_caas_home_share:
  label: home
  size: "{{ home_volume_size | default(100) }}"
  protocol: "{{ cluster_home_manila_share_protocol | default('cephfs', true) }}"
  type: "{{ cluster_home_manila_share_type | default('') }}"
_caas_has_project_share: "{{ caas_project_share | default(false) | bool and cluster_project_manila_share | default(false) | bool }}"
_caas_project_share:
  label: project
  existing: "{{ cluster_project_manila_share_name | default('') }}"
_caas_root_volume:
  size: "{{ cluster_root_volume_size | default(20) }}"
  type: "{{ cluster_root_volume_type | default('') }}"
_caas_interface:
  binding: {vnic_type: "{{ cluster_vnic_type | default('') }}"}
_caas_storage_interface:
  network_name: "{{ cluster_storage_network }}"
  binding: {vnic_type: "{{ cluster_storage_vnic_type | default('') }}"}
