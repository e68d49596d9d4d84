//! How the deploy host reaches a server: one set of options for Ansible, for Muster and for people.
//!
//! Only login nodes admit ssh from outside the cluster, so the way to any other is through one of
//! them, and the way to that one is through the bastion when there is one.

use std::net::IpAddr;

use muster_inventory::vars::Bastion;
use sha2::{Digest, Sha256};

use crate::observed::{Owned, Server};

/// No host can have this name.
const BASTION_ALIAS: &str = "muster.bastion";
const JUMP_OPTIONS: [&str; 2] = ["ControlPath=none", "ConnectTimeout=15"];

/// What the deploy host brings to a connection.
#[derive(Clone)]
pub struct Access {
    pub known_hosts: String,
    pub private_key: Option<String>,
    pub bastion: Option<Bastion>,
}

/// The address to give ssh.
pub fn address(server: &Server, owned: &Owned) -> IpAddr {
    let public = owned
        .public_address(server)
        .filter(|_| !owned.all.is_seen_from_control);
    (public.filter(|_| owned.jump_to(server).is_none())).unwrap_or(server.address)
}

/// As lines of `ssh_config`, which are also what `-o` takes.
pub fn options(server: &Server, owned: &Owned, access: &Access) -> Vec<String> {
    let mut options = pinned(&server.host, access);
    if let Some(key) = &access.private_key {
        options.extend([
            format!("IdentityFile={}", path(key)),
            "IdentitiesOnly=yes".into(),
        ]);
    }
    let target = address(server, owned);
    let deploy_address = owned.network.and_then(|network| network.deploy_address);
    match (deploy_address, owned.jump_to(server), &access.bastion) {
        // With the bridge gone, ssh then fails at once and does not follow the default route.
        (Some(address), ..) => {
            options.extend([format!("BindAddress={address}"), "ProxyCommand=none".into()]);
        }
        (
            _,
            Some(Server {
                login: Some(login), ..
            }),
            _,
        ) => {
            let words = login.forwarding_to(&format!("[{target}]:22"));
            options.extend(words.map(|it| proxy_command(it.iter().map(String::as_str))));
        }
        (_, Some(jump), _) => {
            let mut own = self::options(jump, owned, access);
            own.push(format!("User={}", jump.disk.admin_user));
            options.push(through(&address(jump, owned).to_string(), own, target));
        }
        (_, _, Some(bastion)) => {
            let own = bastion_options(bastion, access);
            options.push(through(&bastion.host, own, target));
        }
        _ => {}
    }
    options
}

/// The words of an ssh that shares no connection and asks nothing, the host last.
pub fn command(server: &Server, owned: &Owned, access: &Access) -> Vec<String> {
    let own = [
        "BatchMode=yes",
        "ConnectTimeout=10",
        "ControlPath=none",
        "LogLevel=ERROR",
    ]
    .map(String::from);
    let options = options(server, owned, access).into_iter().chain(own);
    let host = [
        "-l".into(),
        server.disk.admin_user.clone(),
        address(server, owned).to_string(),
    ];
    ["ssh".into()]
        .into_iter()
        .chain(options.flat_map(|option| ["-o".into(), option]))
        .chain(host)
        .collect()
}

fn pinned(alias: &str, access: &Access) -> Vec<String> {
    vec![
        format!("HostKeyAlias={alias}"),
        format!("UserKnownHostsFile={}", path(&access.known_hosts)),
        "GlobalKnownHostsFile=/dev/null".into(),
        "StrictHostKeyChecking=yes".into(),
        "CheckHostIP=no".into(),
        "UpdateHostKeys=no".into(),
        "ServerAliveInterval=15".into(),
    ]
}

/// Without a key in the inventory, the bastion must be among the user's own known hosts.
fn bastion_options(bastion: &Bastion, access: &Access) -> Vec<String> {
    let mut options = match bastion.host_key {
        Some(_) => pinned(BASTION_ALIAS, access),
        None => vec!["StrictHostKeyChecking=yes".into()],
    };
    options.extend(bastion.user.iter().map(|user| format!("User={user}")));
    options.extend(bastion.port.iter().map(|port| format!("Port={port}")));
    let key = access.private_key.iter();
    options.extend(key.map(|key| format!("IdentityFile={}", path(key))));
    options
}

/// `ProxyJump` would pass none of the options on.
fn through(host: &str, options: Vec<String>, target: IpAddr) -> String {
    let target = format!("[{target}]:22");
    let options = options.iter().map(String::as_str).chain(JUMP_OPTIONS);
    let words = ["ssh"]
        .into_iter()
        .chain(options.flat_map(|option| ["-o", option]))
        .chain(["-W", &target, host]);
    proxy_command(words)
}

fn proxy_command<'a>(words: impl IntoIterator<Item = &'a str>) -> String {
    format!("ProxyCommand={}", join(words).replace('%', "%%"))
}

/// Quoting fails only on a NUL, which no path holds.
pub fn join<'a>(words: impl IntoIterator<Item = &'a str>) -> String {
    shlex::try_join(words).unwrap_or_default()
}

/// Ansible would share one connection between all servers of one address, whatever their cluster.
pub fn control_path(server: &Server, owned: &Owned) -> String {
    let way = owned.jump_to(server).map(|jump| &jump.host_keys);
    let identity = (&server.id, address(server, owned), &server.host_keys, way);
    let digest = format!("{:x}", Sha256::digest(format!("{identity:?}")));
    format!("%(directory)s/{digest:.12}-%%r")
}

pub fn known_hosts<'a>(servers: impl IntoIterator<Item = &'a Server>, access: &Access) -> String {
    let lines = |server: &'a Server| {
        let keys = server.host_keys.all();
        keys.map(|key| format!("{} {key}\n", server.host))
    };
    let bastion = access.bastion.as_ref().and_then(Bastion::pinned_key);
    let bastion = bastion.map(|key| format!("{BASTION_ALIAS} {key}\n"));
    servers.into_iter().flat_map(lines).chain(bastion).collect()
}

/// For `ssh -F`.
pub fn config(owned: &Owned, access: &Access) -> String {
    let block = |server: &&Server| {
        format!(
            "Host {}\n  HostName={}\n  User={}\n  {}\n",
            server.host,
            address(server, owned),
            server.disk.admin_user,
            options(server, owned, access).join("\n  ")
        )
    };
    let own = owned.servers.values().filter(|it| !it.is_existing());
    own.map(block).collect()
}

/// ssh splits a value at spaces and expands `%`.
pub fn path(path: &str) -> String {
    format!(
        "\"{}\"",
        path.replace('\\', "\\\\")
            .replace('"', "\\\"")
            .replace('%', "%%")
    )
}
