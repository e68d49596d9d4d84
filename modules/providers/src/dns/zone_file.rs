//! The records as a zone file that is all the cluster's.

use std::fs;
use std::io::ErrorKind;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::time::UNIX_EPOCH;

use anyhow::{Context, Result, ensure};
use muster_planner::dns::Records;
use muster_protocol::{Program, Task};

const CHECKER: &str = "named-checkzone";

pub struct ZoneFile<'a> {
    pub path: &'a Path,
    pub zone: &'a str,
    pub cluster_id: &'a str,
    /// The first is the primary.
    pub name_servers: &'a [String],
    pub ttl: u32,
}

impl ZoneFile<'_> {
    fn header(&self) -> String {
        format!(
            "; Written by Muster for the cluster {}; change it through the inventory.\n",
            self.cluster_id
        )
    }

    fn text(&self, records: &Records, serial: u64) -> String {
        let Self {
            zone,
            ttl,
            name_servers,
            ..
        } = self;
        let mut text = format!("{}$ORIGIN {zone}.\n$TTL {ttl}\n", self.header());
        text += &format!(
            "@ IN SOA {}. hostmaster {serial} 3600 600 1209600 {ttl}\n",
            name_servers[0]
        );
        text.extend(name_servers.iter().map(|it| format!("@ IN NS {it}.\n")));
        for ((name, kind), values) in records {
            text.extend(
                values
                    .iter()
                    .map(|value| format!("{name}. IN {kind} {value}\n")),
            );
        }
        text
    }

    pub fn converge(&self, records: &Records, task: &mut Task) -> Result<()> {
        let shown = self.path.display().to_string();
        let before = match fs::read_to_string(self.path) {
            Err(error) if error.kind() == ErrorKind::NotFound => String::new(),
            text => text.context(shown.clone())?,
        };
        let is_own = before.is_empty() || before.starts_with(&self.header());
        ensure!(
            is_own || records.is_empty(),
            "dns_zone_file: {shown} is not this cluster's, and stays as it is; name another file"
        );
        let serial = before.lines().find_map(|line| {
            line.strip_prefix("@ IN SOA ")?
                .split(' ')
                .nth(2)?
                .parse()
                .ok()
        });
        let text = |serial| {
            if records.is_empty() {
                String::new()
            } else {
                self.text(records, serial)
            }
        };
        if !is_own || text(serial.unwrap_or_default()) == before {
            return Ok(());
        }
        let after = text(
            UNIX_EPOCH
                .elapsed()?
                .as_secs()
                .max(serial.unwrap_or_default() + 1),
        );
        task.change_text(&shown, &before, &after);
        match () {
            _ if task.check_mode => Ok(()),
            _ if after.is_empty() => Ok(fs::remove_file(self.path)?),
            _ => self.write(&after),
        }
    }

    fn write(&self, text: &str) -> Result<()> {
        let folder = self.path.parent().context("it is not a file")?;
        fs::create_dir_all(folder)?;
        let staged = tempfile::NamedTempFile::new_in(folder)?;
        fs::write(&staged, text)?;
        fs::set_permissions(&staged, fs::Permissions::from_mode(0o644))?;
        if let Ok(checker) = which::which(CHECKER) {
            Program::new(checker)
                .args(["-i", "local", self.zone])
                .arg(staged.path())
                .run()?;
        }
        Ok(staged.persist(self.path).map(drop)?)
    }
}
