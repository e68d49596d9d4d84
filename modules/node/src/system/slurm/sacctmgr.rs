//! slurmdbd, through `sacctmgr`.

use std::fs;

use anyhow::Result;
use muster_protocol::Program;
use muster_requests::keys::Settings;
use tempfile::NamedTempFile;

use super::user_index;

#[derive(Default)]
pub struct Sacctmgr {
    /// Without one, it has the node's own.
    config: Option<NamedTempFile>,
}

/// The columns that name a thing, and those of its settings that have a value.
pub type Row<const N: usize> = ([String; N], Settings);

impl Sacctmgr {
    /// With enough of `slurm.conf` to reach slurmdbd, since the accounts must be there before slurmctld asks for them.
    pub fn on_control(cluster: &str) -> Result<Self> {
        let config = NamedTempFile::new()?;
        let storage = "AccountingStorageType=accounting_storage/slurmdbd";
        fs::write(
            &config,
            format!("ClusterName={cluster}\nSlurmctldHost=localhost\n{storage}\n"),
        )?;
        Ok(Self {
            config: Some(config),
        })
    }

    pub fn run(&self, words: impl IntoIterator<Item = impl AsRef<str>>) -> Result<String> {
        let program = match &self.config {
            Some(config) => user_index::program("sacctmgr").env("SLURM_CONF", config.path()),
            None => Program::new("sacctmgr"),
        };
        let words = words.into_iter().map(|it| it.as_ref().to_owned());
        program
            .args(["--immediate", "--noheader", "--parsable2"])
            .args(words)
            .run()
    }

    pub fn show<const N: usize>(
        &self,
        what: &[&str],
        columns: [&str; N],
    ) -> Result<Vec<[String; N]>> {
        let rows = self.show_settings(what, columns, &[])?;
        Ok(rows.into_iter().map(|(names, _)| names).collect())
    }

    /// Only the last key's value may hold a `|`.
    pub fn show_settings<const N: usize>(
        &self,
        what: &[&str],
        columns: [&str; N],
        keys: &[&str],
    ) -> Result<Vec<Row<N>>> {
        let format = format!("Format={}", [&columns[..], keys].concat().join(","));
        let listing = self.run([&["show"], what, &[&format]].concat())?;
        let rows = listing.lines().map(|line| {
            let mut fields = line.splitn(N + keys.len(), '|');
            let names = std::array::from_fn(|_| fields.next().unwrap_or_default().to_owned());
            let values = keys
                .iter()
                .zip(fields)
                .filter(|(_, value)| !value.is_empty());
            (
                names,
                values
                    .map(|(key, value)| ((*key).to_owned(), value.to_owned()))
                    .collect(),
            )
        });
        Ok(rows.collect())
    }
}
