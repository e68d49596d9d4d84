---
etc_hosts_extra_hosts: ""
