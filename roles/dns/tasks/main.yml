---
- name: Keep the DNS records in step
  muster.hpc.dns_records:
    provider: "{{ hostvars[_dns_host].dns_provider | default('') }}"
    zone: "{{ hostvars[_dns_host].dns_zone | default('') }}"
    ttl: "{{ hostvars[_dns_host].dns_ttl | default('') }}"
    zone_file: "{{ hostvars[_dns_host].dns_zone_file | default('') }}"
    name_servers: "{{ hostvars[_dns_host].dns_name_servers | default('') }}"
    server: "{{ hostvars[_dns_host].dns_server | default('') }}"
    port: "{{ hostvars[_dns_host].dns_port | default('') }}"
    key_name: "{{ hostvars[_dns_host].dns_key_name | default('') }}"
    key_secret: "{{ hostvars[_dns_host].dns_key_secret | default('') }}"
    key_algorithm: "{{ hostvars[_dns_host].dns_key_algorithm | default('') }}"
    cloud: "{{ hostvars[_dns_host].dns_cloud | default('') }}"
    cloudflare_token: "{{ hostvars[_dns_host].dns_cloudflare_token | default('') }}"
    cloudflare_url: "{{ hostvars[_dns_host].dns_cloudflare_url | default('') }}"
    portal_names: "{{ hostvars[muster_cluster.portal.host].portal_names | default(muster_cluster.portal.names) if muster_cluster.portal else [] }}"
    state: "{{ 'present' if groups.dns | default([]) else 'absent' }}"
    track: true
    previous: "{{ muster_cluster.dns_location | default('') }}"
    forget_previous: "{{ dns_forget_previous | default(false) }}"
  run_once: true
  delegate_to: localhost
  become: true
  vars:
    ansible_connection: local
