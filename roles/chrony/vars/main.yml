---
_chrony_by_family:
  debian:
    unit: chrony
    config: /etc/chrony/chrony.conf
    usual_sources: ["pool 2.debian.pool.ntp.org iburst", "sourcedir /run/chrony-dhcp"]
_chrony_here: "{{ _chrony_by_family[muster_facts.family] }}"
