---
# Users in the shapes that a site with grid jobs has: a few people, and pools of accounts whose homes are on each node.
site_staff:
  - name: site.admin
    uid: 1005
    password: "{{ site_admin_password | password_hash('sha512', 65534 | random(seed=inventory_hostname) | string) }}"
    # Folded in the middle of the key. Nobody has its private half.
    public_key: >
      ssh-rsa AAAAB3NzaC1yc2EAAAADAQABAAABAQCt8OW8bvtMaY2379Dgi+3npF1Cav/x+kpAdaRdytqc6dfgAvTbUz
      hVOE5IgOJ8yQS3mFNQk5UzsQqJyob2pJB2W358VcIKotaN6j86HJcqDK/VHVaH/oW7Nj4Rcd8b0MwcCa9UViPPCt1a
      p2IKz2a4DfEzYHF5QG+hVsshD/mv+zS1hV27fPXNv5PWOB0PK4cPqAce618bX1ETfqhh4KbKHl+xWHWcp/BFiS9qdx
      6mMg1ZLIFufX/KDQlyls79/xJU66pdGMu34GCV0GGXf7eISz/AqDtbElElcrXk209QRRPL4RoSWqah2y/773LC1CMF
      QwQMp/JoIktbBbPJ2tuN admin@laptop
    shell: /bin/bash
    append: true
    groups: [adm, systemd-journal]
    sudo: site.admin ALL=(ALL) NOPASSWD:ALL
  - name: portal_user
    uid: 1007
site_admin_password: not-a-secret

site_pool_defaults:
  create_home: true
  generate_ssh_key: false

# Each manager has the uid that is its group's gid. They share one home, which holds all the others.
site_pools:
  - {name: optics_mgr, uid: 72000, group: optics, home: /local/pools, shell: /bin/bash}
  - {name: optics001, uid: 72001, group: optics, home: /local/pools/optics001, shell: /bin/bash}
  - {name: optics002, uid: 72002, group: optics, home: /local/pools/optics002, shell: /bin/bash}
  - {name: optics_run001, uid: 72101, group: optics_run, groups: [optics], home: /local/pools/optics_run001, shell: /bin/bash}
  - {name: survey001, uid: 70001, group: survey, home: /local/pools/survey001, shell: /bin/bash}
  - {name: survey_mgr, uid: 70000, group: survey, home: /local/pools, shell: /bin/bash}

basic_users_groups:
  - {name: optics, gid: 72000}
  - {name: optics_run, gid: 72100}
  - {name: survey, gid: 70000}
basic_users_users: "{{ site_staff + (site_pools | map('combine', site_pool_defaults) | list) }}"
