//! What an existing machine remembers of the cluster that has taken it over.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use anyhow::{Result, ensure};
use muster_protocol::Program;
use muster_requests::node_takeover::HOMES_FILE;
use serde::{Deserialize, Serialize};

use crate::system::files::stored::Stored;

/// It has a copy of each setting that the cluster replaces, at its own path.
pub const ORIGINALS: &str = "/var/lib/muster-originals";

#[derive(Clone, Default, Deserialize, PartialEq, Serialize)]
pub struct Record {
    pub cluster: String,
    pub control: String,
    pub file_server: String,
    /// The line of `/etc/hosts` that gave the machine its own name.
    pub own_name: Option<String>,
    /// Its own accounts that the cluster lists too, as they were.
    pub accounts: BTreeMap<String, Account>,
    /// On control, those that the cluster has taken over and not given up.
    pub machines: BTreeSet<String>,
}

#[derive(Clone, Deserialize, PartialEq, Serialize)]
pub struct Account {
    pub home: String,
    pub shell: String,
}

pub fn file() -> Stored<'static> {
    Stored {
        path: Path::new("/etc/muster/machine.json"),
        format: 1,
        folder_mode: 0o755,
        mode: 0o644,
        way_out: "delete it, and run site.yml",
    }
}

fn read() -> Result<Option<Record>> {
    fs::read(file().path)
        .ok()
        .map(|bytes| file().parse(&bytes))
        .transpose()
}

/// It fails for a machine of another cluster.
pub fn record_of(cluster: &str) -> Result<Option<Record>> {
    let record = read()?;
    if let Some(Record {
        cluster: theirs, ..
    }) = &record
    {
        ensure!(
            theirs == cluster,
            "it belongs to the cluster {theirs}, and this is {cluster}. Set cluster_name and cluster_id back, or first release it from that one"
        );
    }
    Ok(record)
}

/// Where this node has the cluster's homes.
pub fn homes() -> String {
    fs::read_to_string(HOMES_FILE).unwrap_or("/home".into())
}

/// The values that sshd has in force for a keyword. Its versions differ in the case of keywords.
pub fn sshd_settings(keyword: &str) -> Result<Vec<String>> {
    let all = Program::new("/usr/sbin/sshd").arg("-T").run()?;
    let settings = all.lines().filter_map(|line| line.split_once(' '));
    let values = settings.filter(|(name, _)| name.eq_ignore_ascii_case(keyword));
    Ok(values.map(|(_, value)| value.to_owned()).collect())
}
