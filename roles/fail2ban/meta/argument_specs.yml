---
# Generated from the Rust types by `make generate`; do not edit.
argument_specs:
  main:
    short_description: Ban the addresses that keep failing to sign in
    description:
      - It runs on the hosts of the group C(fail2ban). It never bans the cluster, a deploy host, or an address from
        which somebody has signed in during the last twelve hours.
    options:
      fail2ban_ignore:
        description:
          - More addresses and subnets that are never banned.
        type: list
        elements: str
        default: []
      fail2ban_max_failures:
        description:
          - How many failures within ten minutes lead to a ban.
        type: int
        default: 50
      fail2ban_ban_time:
        description:
          - How long a ban lasts.
          - Give a whole number of seconds, or a time such as C(2h) that comes to one.
        type: raw
        default: 3600
