---
node_flavor_name: "{{ control_flavor_name | default('') }}"
node_flavor_id: "{{ '' if node_flavor_name else control_flavor | default('') }}"
node_volumes: "{{ [] if _caas_has_home_share else [_caas_home_volume] }}"

_caas_home_volume:
  label: home
  type: "{{ home_volume_type_fast | default('') if use_home_volume_type_fast | default(false) | bool else '' }}"
