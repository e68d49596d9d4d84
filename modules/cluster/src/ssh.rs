//! How the deploy host reaches a server: one set of options for Ansible, for Muster and for people.

use crate::observed::{Owned, Server};

/// Where the deploy host keeps what ssh reads.
pub struct SshFiles {
    pub known_hosts: String,
    pub private_key: Option<String>,
}

/// As lines of `ssh_config`, which are also what `-o` takes.
pub fn options(server: &Server, owned: &Owned, files: &SshFiles) -> Vec<String> {
    let mut options = vec![
        format!("HostKeyAlias={}", server.host),
        format!("UserKnownHostsFile={}", path(&files.known_hosts)),
        "GlobalKnownHostsFile=/dev/null".into(),
        "StrictHostKeyChecking=yes".into(),
        "CheckHostIP=no".into(),
        "UpdateHostKeys=no".into(),
        "ServerAliveInterval=15".into(),
    ];
    if let Some(key) = &files.private_key {
        options.extend([
            format!("IdentityFile={}", path(key)),
            "IdentitiesOnly=yes".into(),
        ]);
    }
    // With the bridge gone, ssh then fails at once and does not follow the default route.
    if let Some(address) = owned.network.and_then(|network| network.deploy_address) {
        options.extend([format!("BindAddress={address}"), "ProxyCommand=none".into()]);
    }
    options
}

pub fn known_hosts<'a>(servers: impl IntoIterator<Item = &'a Server>) -> String {
    let lines = |server: &'a Server| {
        server
            .host_keys
            .all()
            .map(|key| format!("{} {key}\n", server.host))
    };
    servers.into_iter().flat_map(lines).collect()
}

/// For `ssh -F`.
pub fn config(owned: &Owned, files: &SshFiles) -> String {
    let block = |server: &&Server| {
        let Server {
            host,
            address,
            disk,
            ..
        } = server;
        let options = options(server, owned, files).join("\n  ");
        format!(
            "Host {host}\n  HostName={address}\n  User={}\n  {options}\n",
            disk.admin_user
        )
    };
    owned.servers.values().map(block).collect()
}

/// ssh splits a value at spaces and expands `%`.
fn path(path: &str) -> String {
    format!(
        "\"{}\"",
        path.replace('\\', "\\\\")
            .replace('"', "\\\"")
            .replace('%', "%%")
    )
}
