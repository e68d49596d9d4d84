//! A folder that stands in for Slurm's, for programs and controllers that must not use the files in force.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use anyhow::Result;
use muster_protocol::Program;
use tempfile::TempDir;

use super::written::FOLDER;

pub struct Stage {
    folder: PathBuf,
    _temporary: Option<TempDir>,
}

impl Stage {
    /// Fills a folder that exists. It gets no SPANK plugins, which control may lack.
    pub fn at(folder: &Path, files: &[(&str, &str)]) -> Result<Self> {
        for (name, text) in files {
            fs::write(folder.join(name), text)?;
        }
        fs::write(folder.join("plugstack.conf"), "")?;
        // A site's own, such as `topology.conf` and `job_submit.lua`.
        for entry in fs::read_dir(FOLDER).into_iter().flatten() {
            let entry = entry?;
            let link = folder.join(entry.file_name());
            if !link.exists() {
                symlink(entry.path(), link)?;
            }
        }
        Ok(Self {
            folder: folder.to_owned(),
            _temporary: None,
        })
    }

    pub fn temporary(files: &[(&str, &str)]) -> Result<Self> {
        let temporary = TempDir::new()?;
        let stage = Self::at(temporary.path(), files)?;
        Ok(Self {
            _temporary: Some(temporary),
            ..stage
        })
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    pub fn slurm_conf(&self) -> PathBuf {
        self.folder.join("slurm.conf")
    }

    pub fn program(&self, name: &str) -> Program {
        Program::new(name).env("SLURM_CONF", self.slurm_conf())
    }

    /// Makes its `slurm.conf` that of a second controller, whose state is in `state`. The `own` settings replace all
    /// lines of their names. `edit` gets each other line with its name in lower case, and may leave it out.
    pub fn isolate(
        &self,
        state: &Path,
        own: &[(&str, String)],
        edit: impl Fn(&str, &str) -> Option<String>,
    ) -> Result<()> {
        let places = [
            ("StateSaveLocation", state.display().to_string()),
            (
                "SlurmctldPidFile",
                self.folder.join("slurmctld.pid").display().to_string(),
            ),
        ];
        let own = [&places, own].concat();
        let whole = fs::read_to_string(self.slurm_conf())?;
        let kept = whole.lines().filter_map(|line| {
            let name = line.split_once('=')?.0.trim().to_lowercase();
            let is_replaced = own.iter().any(|(key, _)| key.eq_ignore_ascii_case(&name));
            edit(&name, line).filter(|_| !is_replaced)
        });
        let lines = own
            .iter()
            .map(|(key, value)| format!("{key}={value}"))
            .chain(kept);
        Ok(fs::write(
            self.slurm_conf(),
            String::from_iter(lines.map(|line| line + "\n")),
        )?)
    }
}
