//! How existing machines are reached, from Ansible's settings for each.

use std::collections::BTreeMap;
use std::fs;
use std::io::Write;
use std::net::{IpAddr, ToSocketAddrs};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use muster_converge::environment::Environment;
use muster_inventory::fault::Faults;
use muster_inventory::spec::{Spec, is_word};
use muster_planner::observed::login::{Login, Privilege, password_lines};
use muster_planner::ssh;
use muster_protocol::{Program, Secret};
use muster_providers::none::Machine;
use serde::Deserialize;
use serde_json::json;

use crate::dialogue;

const ADDRESS: &str = "node_interfaces: [{fixed_ip: {ip_address: ADDRESS}}]";

#[derive(Deserialize)]
struct Settings {
    connection: String,
    /// The host comes last.
    ssh: Vec<String>,
    user: Option<String>,
    extra_args: String,
    has_ssh_password: bool,
    become_method: String,
    become_user: String,
    become_password: Option<Secret>,
}

/// A variable, and what is wrong with it.
type Fault = (&'static str, String);

pub fn of_cluster(spec: &Spec, environment: &Environment) -> Result<BTreeMap<String, Machine>> {
    if spec.existing().next().is_none() {
        return Ok(BTreeMap::new());
    }
    let machines = reach(spec, environment, spec.existing().map(|it| &it.name))?;
    let (mut faults, mut owners) = (Faults::default(), BTreeMap::new());
    for (host, Machine { address, .. }) in &machines {
        let problem = match owners.insert(address, host) {
            Some(first) => format!(
                "{address} is already {first}'s. List each machine once, or give its own address as {ADDRESS}"
            ),
            None if address.is_loopback() && spec.nodes.len() > 1 => format!(
                "the other nodes cannot reach it at {address}; give its address as {ADDRESS}"
            ),
            None => continue,
        };
        faults.add_for(host, "ansible_host", problem);
    }
    faults.or(())?;
    Ok(machines)
}

/// For any of the inventory's hosts.
pub fn reach<'a>(
    spec: &Spec,
    environment: &Environment,
    hosts: impl Iterator<Item = &'a String>,
) -> Result<BTreeMap<String, Machine>> {
    let all: BTreeMap<String, Settings> =
        dialogue::question("logins", json!({"hosts": Vec::from_iter(hosts)}))?;
    let (mut faults, mut machines) = (Faults::default(), BTreeMap::new());
    let known_hosts = spec
        .vars
        .cluster_known_hosts
        .as_deref()
        .map(|it| environment.path(it));
    if let Some(problem) = known_hosts.as_deref().and_then(unusable) {
        faults.add("cluster_known_hosts", problem);
    }
    let (key, folder) = (
        environment.access(spec).private_key,
        dialogue::run_folder()?,
    );
    for (host, settings) in all {
        let password = (settings.become_password.as_ref())
            .map(|it| keep_password(&folder, &host, it))
            .transpose()?;
        let given = spec.nodes.get(&host).and_then(|node| node.address);
        match machine(
            settings,
            given,
            password,
            known_hosts.as_deref(),
            key.as_deref(),
        ) {
            Ok(machine) => drop(machines.insert(host, machine)),
            Err((variable, problem)) => faults.add_for(&host, variable, problem),
        }
    }
    Ok(faults.or(machines)?)
}

fn unusable(known_hosts: &Path) -> Option<String> {
    let shown = known_hosts.display();
    if !known_hosts.is_file() {
        return Some(format!(
            "there is no file {shown}; make it with ssh-keyscan, and check its keys"
        ));
    }
    let bytes = fs::read(known_hosts).ok()?;
    // ssh passes over the line that has the mark, which does no harm to a comment.
    encoding_rs::Encoding::for_bom(&bytes)
        .filter(|_| !bytes.starts_with("\u{feff}#".as_bytes()))?;
    Some(format!(
        "ssh would miss keys in {shown}; save it as UTF-8 without a byte order mark"
    ))
}

/// The folder is private, and goes with the run.
fn keep_password(folder: &Path, host: &str, password: &Secret) -> Result<PathBuf> {
    let path = folder.join(format!("muster-become-{}", host.replace('/', "_")));
    let mut file = fs::File::options()
        .write(true)
        .create(true)
        .truncate(true)
        .mode(0o600)
        .open(&path)?;
    let line = password.expose().lines().next().unwrap_or_default();
    file.write_all(password_lines(line).as_bytes())
        .context("cannot keep sudo's password for this run")?;
    Ok(path)
}

fn machine(
    settings: Settings,
    address: Option<IpAddr>,
    password: Option<PathBuf>,
    known_hosts: Option<&Path>,
    key: Option<&str>,
) -> Result<Machine, Fault> {
    let pins = Vec::from_iter(
        known_hosts
            .into_iter()
            .flat_map(|path| {
                [
                    format!("UserKnownHostsFile={}", ssh::path(&path.to_string_lossy())),
                    "GlobalKnownHostsFile=/dev/null".into(),
                ]
            })
            .chain(key.map(|it| format!("IdentityFile={}", ssh::path(it))))
            .flat_map(|it| ["-o".to_owned(), it]),
    );
    let (ssh, user, name) = match settings.connection.trim_start_matches("ansible.builtin.") {
        "local" => (
            vec!["sh".into(), "-c".into()],
            said_by("id", &["-un"])?,
            "localhost".into(),
        ),
        "ssh" | "smart" => over_ssh(&settings, &pins)?,
        other => {
            return Err((
                "ansible_connection",
                format!("Muster cannot use {other}; set it to ssh, or local"),
            ));
        }
    };
    if !is_word(&user, "-_.@") {
        return Err((
            "ansible_user",
            "use an account whose name has only letters, digits and -_.@".into(),
        ));
    }
    let privilege = match (
        settings
            .become_method
            .trim_start_matches("ansible.builtin."),
        &*settings.become_user,
    ) {
        _ if user == "root" => Privilege::Root,
        ("sudo", "root") => password.map_or(Privilege::Sudo, Privilege::SudoWithPassword),
        ("sudo", _) => return Err(("ansible_become_user", "Muster needs root; remove it".into())),
        (other, _) => {
            return Err((
                "ansible_become_method",
                format!("Muster cannot use {other}; use sudo, or log in as root"),
            ));
        }
    };
    let extra_args = (!pins.is_empty()).then(|| {
        format!(
            "{} {}",
            ssh::join(pins.iter().map(String::as_str)),
            settings.extra_args
        )
    });
    Ok(Machine {
        user,
        address: address.map_or_else(|| resolve(&name), Ok)?,
        login: Login {
            ssh,
            privilege,
            extra_args,
        },
    })
}

/// Returns the command, and the account and the host name that it comes to.
fn over_ssh(settings: &Settings, pins: &[String]) -> Result<(Vec<String>, String, String), Fault> {
    let [program, options @ .., host] = &settings.ssh[..] else {
        return Err(("ansible_ssh_executable", "it is empty; remove it".into()));
    };
    if settings.has_ssh_password {
        return Err((
            "ansible_password",
            "Muster logs in only with a key; install one with ssh-copy-id, and remove this".into(),
        ));
    }
    // ssh takes the first value that it is given, so the inventory cannot switch the check of the key off.
    let own = [
        "-T",
        "-oStrictHostKeyChecking=yes",
        "-oUpdateHostKeys=no",
        "-oBatchMode=yes",
        "-oServerAliveInterval=15",
    ]
    .map(String::from);
    let arguments = [&own[..], pins, options, &["--".into(), host.clone()]].concat();
    let (user, name) = match &settings.user {
        Some(user) if host.parse::<IpAddr>().is_ok() => (user.clone(), host.clone()),
        // `~/.ssh/config` may have either.
        _ => {
            let words = Vec::from_iter(
                ["-G"]
                    .into_iter()
                    .chain(arguments.iter().map(String::as_str)),
            );
            let config = said_by(program, &words)?;
            let value =
                |key| String::from_iter(config.lines().find_map(|line| line.strip_prefix(key)));
            (value("user "), value("hostname "))
        }
    };
    Ok(([vec![program.clone()], arguments].concat(), user, name))
}

fn said_by(program: &str, arguments: &[&str]) -> Result<String, Fault> {
    let said = Program::new(program).args(arguments).run();
    said.map(|it| it.trim().to_owned())
        .map_err(|error| ("ansible_host", format!("{error:#}")))
}

fn resolve(name: &str) -> Result<IpAddr, Fault> {
    let found = (name, 0)
        .to_socket_addrs()
        .into_iter()
        .flatten()
        .map(|it| it.ip());
    found.min().ok_or((
        "ansible_host",
        format!(
            "the deploy host knows no address for {name}; set it to one, or give one as {ADDRESS}"
        ),
    ))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn known_hosts_are_refused_only_where_ssh_would_miss_a_key() {
        let file = tempfile::NamedTempFile::new().unwrap();
        for (saved, is_refused) in [
            (&b"head\tssh-ed25519 AAAA \r\n"[..], false),
            (b"\xef\xbb\xbf# head:22\nhead ssh-ed25519 AAAA", false),
            (b"\xef\xbb\xbfhead ssh-ed25519 AAAA\n", true),
            (b"\xff\xfe#\0\n\0h\0", true),
        ] {
            fs::write(file.path(), saved).unwrap();
            assert_eq!(unusable(file.path()).is_some(), is_refused, "{saved:?}");
        }
    }
}
