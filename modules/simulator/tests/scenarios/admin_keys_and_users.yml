- title: Another admin key, and a user
  set:
    all:
      vars:
        cluster_ssh_keys: ["ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIEvGOYxw+6xUE/R3K4Se3F4Mm78dmuzpKeN2dvRLJGLn another admin"]
        basic_users_users: [{name: alice, uid: 2001}]
