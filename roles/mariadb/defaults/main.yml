---
mariadb_buffer_pool_size: "{{ [muster_node.ram_mib // 8, 4096] | min }}"
