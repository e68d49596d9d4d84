---
# Generated from the Rust types by `make generate`; do not edit.
DOCUMENTATION:
  module: node_service
  short_description: Make one service what it should be, in one call
  description:
    - 'In this order: packages, accounts, mounts, directories, files, units. Every file is checked before the first
      is installed. Units restart or reload only when a package or file changed, also when the run that changed
      it was cut off. If a unit that was running fails with the new files, the old files are put back.'
    - 'A file that not everyone may read counts as secret: neither it, nor what its checker or its service''s log
      says, is shown.'
  author: The Muster authors (!UNKNOWN)
  attributes:
    check_mode:
      description: Reports what would change.
      support: full
    diff_mode:
      description: Shows what changes.
      support: full
  options:
    name:
      description:
        - The service's name, of letters, digits, C(-) and C(_). It marks the service's lines in C(/etc/fstab).
      type: str
      required: true
    packages:
      description:
        - Packages to install when they are missing.
      type: list
      elements: str
      default: []
    repositories:
      description:
        - Repositories with pinned keys. One is added only for a package that no configured repository offers, and
          never under C(site_network_only_these). It then stays.
      type: list
      elements: dict
      suboptions:
        name:
          description:
            - Of letters, digits, C(-) and C(_). The repository's files on the node are named after it.
          type: str
          required: true
        packages:
          description:
            - The packages that it is added for. A name may start or end with C(*).
          type: list
          elements: str
          required: true
        urls:
          description:
            - Its URL, or several that belong together.
          type: list
          elements: str
          required: true
        suite:
          description:
            - For apt, the suite and its components, such as C(stable main). By default the repository is a flat
              one.
          type: str
        stream:
          description:
            - For dnf, the module stream that has the packages, as C(NAME:STREAM).
          type: str
        keys:
          description:
            - The keys that sign it.
          type: list
          elements: dict
          required: true
          suboptions:
            url:
              description:
                - Where the public key is downloaded from.
              type: str
              required: true
            fingerprint:
              description:
                - The 40 hexadecimal digits of the primary key. No other key of the download is trusted.
              type: str
              required: true
    kernel_headers:
      description:
        - First install the headers of the kernel that runs and of the next boot's, for a package that builds a
          driver.
      type: bool
    optional:
      description:
        - Record its files, lines and units, so that C(node_retire) can take them away.
      type: bool
      default: false
    asks_first:
      description:
        - With C(optional), switching it on is a harmful change on a node that has Slurm's settings already.
      type: bool
    on_retire:
      description:
        - With C(optional), a command that C(node_retire) runs once the units are stopped, before it removes the
          files.
      type: list
      elements: str
      default: []
    keep_originals:
      description:
        - With C(optional), keep what its files and lines replace, and put that back when they are dropped.
      type: bool
    spared:
      description:
        - With C(optional), what other services have. It is not taken away when this one drops it.
      type: dict
      suboptions:
        files:
          description:
            - Paths of files.
          type: list
          elements: str
          default: []
        lines:
          description:
            - Lines in other packages' files.
          type: list
          elements: dict
          default: []
          suboptions:
            path:
              description:
                - A file that exists.
              type: str
              required: true
            line:
              description:
                - The whole line.
              type: str
              required: true
            first:
              description:
                - Add it at the start of the file.
              type: bool
        units:
          description:
            - Names of units.
          type: list
          elements: str
          default: []
    python:
      description:
        - A Python environment, which is made after the packages.
      type: dict
      suboptions:
        path:
          description:
            - Its folder.
          type: str
          required: true
        interpreter:
          description:
            - The Python that makes it.
          type: str
          required: true
        requirements:
          description:
            - What pip installs, each such as C(numpy>=2). One that is no longer listed stays.
          type: list
          elements: str
          required: true
        user_packages:
          description:
            - Let users add packages with C(pip install), which go into their homes.
          type: bool
    npm:
      description:
        - A folder of Node.js packages, which is made after the packages.
      type: dict
      suboptions:
        path:
          description:
            - The folder. The packages' programs are in its C(node_modules/.bin).
          type: str
          required: true
        packages:
          description:
            - What npm installs, each such as C(configurable-http-proxy@5). Their install scripts are not run.
          type: list
          elements: str
          required: true
    conda:
      description:
        - A folder of conda packages, which is made after the Python environment.
      type: dict
      suboptions:
        path:
          description:
            - The folder. The packages' programs are in its C(bin).
          type: str
          required: true
        python:
          description:
            - A Python that has C(py-rattler), which installs them.
          type: str
          required: true
        channel:
          description:
            - The channel's name or URL.
          type: str
          required: true
        packages:
          description:
            - Each such as C(code-server>=4).
          type: list
          elements: str
          required: true
    accounts:
      description:
        - System accounts to make when they are missing.
      type: list
      elements: str
      default: []
    no_newer_than:
      description:
        - A package that must be of no later release than its peer. When it is, the task fails before any file is
          written.
      type: dict
      suboptions:
        package:
          description:
            - The package's name.
          type: str
          required: true
        version:
          description:
            - The peer's version of it. Its first two numbers are the release. Without it there is no limit.
          type: str
        peer:
          description:
            - The peer's name.
          type: str
          required: true
    succeeds:
      description:
        - A package that must be able to read what an earlier Slurm has stored. When it is not, the task fails in
          the same way.
      type: dict
      suboptions:
        package:
          description:
            - The package of Slurm's.
          type: str
          required: true
        last_version_file:
          description:
            - The file that has the version which last ran. Without it there is no limit.
          type: str
          required: true
    mounts:
      description:
        - 'All of the service''s mounts: one that an earlier call made, and is no longer listed, is removed.'
      type: list
      elements: dict
      default: []
      suboptions:
        path:
          description:
            - The mount point.
          type: str
          required: true
        source:
          description:
            - A share, folder or device.
          type: str
        volume_id:
          description:
            - The id of a cloud volume, in place of C(source).
          type: str
        type:
          description:
            - The type of file system.
          type: str
          default: auto
        options:
          description:
            - Options for C(mount).
          type: list
          elements: str
          default: []
    end_jobs:
      description:
        - End this node's jobs if a mount is to go or change. Otherwise that is refused while they run.
      type: bool
      default: false
    directories:
      description:
        - Directories to make.
      type: list
      elements: dict
      default: []
      suboptions:
        path:
          description:
            - An absolute path.
          type: str
          required: true
        owner:
          description:
            - 'When it changes, what the old owner has inside follows: a new image may number its accounts anew.'
          type: str
          default: root
        group:
          description:
            - 'Default: the owner''s own group.'
          type: str
        mode:
          description:
            - 'In octal. Default: C(0755).'
          type: raw
    files:
      description:
        - Files to write or remove. Missing folders above them are made.
      type: list
      elements: dict
      default: []
      suboptions:
        path:
          description:
            - An absolute path.
          type: str
          required: true
        state:
          description:
            - Whether it should exist.
          type: str
          default: present
          choices:
            - present
            - absent
        content:
          description:
            - Its text.
          type: str
        content_base64:
          description:
            - Its bytes, in place of C(content).
          type: str
        owner:
          description:
            - The owner's name.
          type: str
          default: root
        group:
          description:
            - 'Default: the owner''s own group.'
          type: str
        mode:
          description:
            - 'In octal. Default: C(0644).'
          type: raw
        validate:
          description:
            - A command that must accept the new file, as a list of words; C(%s) stands for the file.
          type: list
          elements: str
          default: []
        notify:
          description:
            - What a change of it does to the started units.
          type: str
          default: restart
          choices:
            - nothing
            - reload
            - restart
        holds_admin_keys:
          description:
            - It lists the ssh keys of the cluster's admins, so a key that leaves it is a harmful change.
          type: bool
          default: false
    lines:
      description:
        - Lines that other packages' files must have. One that is missing is added at the end.
      type: list
      elements: dict
      default: []
      suboptions:
        path:
          description:
            - A file that exists.
          type: str
          required: true
        line:
          description:
            - The whole line.
          type: str
          required: true
        first:
          description:
            - Add it at the start of the file.
          type: bool
    units:
      description:
        - systemd units, in the order in which they start. Those that are to stop do so first.
      type: list
      elements: dict
      default: []
      suboptions:
        name:
          description:
            - Such as C(munge) or C(logrotate.timer).
          type: str
          required: true
        state:
          description:
            - A started or restarted unit also starts at boot, and a stopped one does not. A stopped one need not
              exist. An unchanged one is neither started nor stopped, and follows the files only while it runs.
          type: str
          default: started
          choices:
            - started
            - restarted
            - stopped
            - unchanged
        port:
          description:
            - A TCP port of this host that the unit listens on once it is ready.
          type: int
        follows_files:
          description:
            - Whether it restarts or reloads when the service's files change.
          type: bool
          default: true
EXAMPLES: |
  - name: Run a proxy
    muster.hpc.node_service:
      name: squid
      packages: [squid]
      files:
        - path: /etc/squid/squid.conf
          content: "{{ lookup('muster.hpc.template', 'squid.conf.j2') }}"
          validate: [squid, -k, parse, -f, "%s"]
          notify: reload
      units:
        - {name: squid, port: 3128}
RETURN:
  versions:
    description:
      - The version of each of the packages.
    type: dict
    returned: success
