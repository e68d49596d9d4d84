---
# Once the group is empty, the credentials that remove the records come from a node that still has the settings.
_dns_candidates: "{{ groups.login | default([]) + groups.control }}"
_dns_host: >-
  {{ groups.dns[0] if groups.dns | default([]) else
     _dns_candidates | map('extract', hostvars) | selectattr('dns_provider', 'defined')
     | map(attribute='inventory_hostname') | first | default(groups.control[0]) }}
