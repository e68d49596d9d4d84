---
- name: Prepare the site's network and the distribution
  muster.hpc.host_converge:
    image: prepare

- name: Run the environment's hooks/image_pre.yml
  ansible.builtin.include_tasks: "{{ image_hook }}"
  loop: "{{ query('muster.hpc.hook', 'image_pre', optional=true) }}"
  loop_control:
    loop_var: image_hook

- name: Install each service's packages
  muster.hpc.host_converge:
    image: install
    uses_nfs: "{{ muster_uses_nfs }}"

- name: Run the environment's hooks/image_post.yml
  ansible.builtin.include_tasks: "{{ image_hook }}"
  loop: "{{ query('muster.hpc.hook', 'image_post', optional=true) }}"
  loop_control:
    loop_var: image_hook

- name: Remove the site's settings, and the node's identity and secrets
  muster.hpc.host_converge:
    image: seal
