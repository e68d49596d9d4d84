---
- name: Run munge
  muster.hpc.node_service:
    name: munge
    packages: [munge]
    files:
      - {path: /etc/munge/munge.key, content_base64: "{{ secrets_store.munge_key }}", owner: munge, mode: "0400"}
    units:
      - name: munge
