---
_mail_settings:
  relay: "{{ mail_relay | mandatory('The group mail needs mail_relay; set it') | trim }}"
  port: "{{ mail_port | default(587) }}"
  sender: "{{ mail_sender | mandatory('The group mail needs mail_sender; set it') | trim }}"
  tls: "{{ mail_tls | default(true) | bool }}"
  user: "{{ mail_user | default('') | trim }}"
  password: "{{ mail_password | default('') }}"
  domain: "{{ mail_domain | default('') | trim }}"
