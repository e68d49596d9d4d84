//! What a machine has that the cluster will take over.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use anyhow::{Result, ensure};
use muster_protocol::Program;
use muster_requests::nfs_exports;
use muster_requests::node_takeover::Args;

use super::{MUNGE_KEY, SLURM, names_in};
use crate::modules::cluster::basic_users::memory::Memory;
use crate::system::host::takeover::{self, Account};

const DATABASES: &str = "/var/lib/mysql";
const SERVERS_OWN_DATABASES: [&str; 4] = ["lost+found", "mysql", "performance_schema", "sys"];

/// Each phrase follows "take over".
pub fn of_new_machine(args: &Args) -> Result<Vec<String>> {
    let has_jobs = names_in("/proc")
        .iter()
        .any(|it| fs::read(format!("/proc/{it}/comm")).is_ok_and(|name| name == b"slurmstepd\n"));
    ensure!(
        !has_jobs,
        "another Slurm has jobs here; drain it there, and run again when they have ended"
    );
    let has_slurm =
        Path::new(SLURM).join("slurm.conf").exists() || Path::new("/run/slurm/conf").exists();
    let takes_passwords = takeover::sshd_settings("passwordauthentication")? == ["yes"];
    let fqdn = Program::new("hostname")
        .arg("--fqdn")
        .run()
        .unwrap_or_default();
    let fqdn = fqdn.trim();
    let mut databases = names_in(DATABASES);
    databases.retain(|it| {
        args.has_database
            && Path::new(DATABASES).join(it).is_dir()
            && !SERVERS_OWN_DATABASES.contains(&&**it)
    });
    databases.sort();
    let exports = Program::new("exportfs").arg("-s").run().unwrap_or_default();
    let has_exports =
        args.serves_files && !exports.trim().is_empty() && !Path::new(nfs_exports::FILE).exists();
    let phrases = [
        (
            true,
            "the machine, with its clock and sshd's settings".into(),
        ),
        (
            has_slurm,
            "the Slurm that is there, whose queue and history are no longer used".into(),
        ),
        (
            Path::new(MUNGE_KEY).exists(),
            "munge, which gets another key".into(),
        ),
        (
            takes_passwords && !args.takes_passwords,
            "ssh, which no longer takes passwords (sshd_password_authentication)".into(),
        ),
        (
            args.limits_logins,
            "who may log in: beside this account and the group adm, only users with a job there"
                .into(),
        ),
        (
            fqdn.contains('.') && fqdn != args.fqdn,
            format!("the name {fqdn}, which becomes {} (node_fqdn)", args.fqdn),
        ),
        (
            !databases.is_empty(),
            format!(
                "MariaDB, which no longer serves {}",
                databases.join(" and ")
            ),
        ),
        (
            has_exports,
            "NFS, which then serves only version 4, and only the nodes (system_open_ports)".into(),
        ),
    ];
    Ok(phrases
        .into_iter()
        .filter_map(|(holds, phrase): (bool, String)| holds.then_some(phrase))
        .collect())
}

pub fn own_name(host: &str) -> Option<String> {
    let hosts = fs::read_to_string("/etc/hosts").ok()?;
    let mut lines = hosts
        .lines()
        .filter(|line| !line.trim_start().starts_with('#'));
    lines
        .find(|line| line.split_whitespace().any(|it| it == host))
        .map(String::from)
}

/// Those of the listed users that the machine has of its own.
pub fn accounts(users: &BTreeSet<String>) -> Result<BTreeMap<String, Account>> {
    let (passwd, made) = (fs::read("/etc/passwd")?, Memory::read()?.users);
    let passwd = String::from_utf8_lossy(&passwd);
    let accounts = passwd
        .lines()
        .filter_map(|line| match Vec::from_iter(line.split(':'))[..] {
            [name, .., home, shell] if users.contains(name) && !made.contains_key(name) => Some((
                name.to_owned(),
                Account {
                    home: home.into(),
                    shell: shell.into(),
                },
            )),
            _ => None,
        });
    Ok(accounts.collect())
}
