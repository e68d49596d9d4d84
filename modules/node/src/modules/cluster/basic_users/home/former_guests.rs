//! Sets a guest's home aside when the name goes to somebody else.
//!
//! Whose each home is, is recorded beside the homes, so that it outlives a rebuild of their server
//! and no guest can edit it.

use std::collections::BTreeMap;
use std::fs::{self, DirBuilder};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use muster_protocol::Task;
use muster_protocol::change::Verb;
use muster_protocol::faults::{Faults, some_of};
use muster_requests::basic_users::roster::User;
use serde::{Deserialize, Serialize};

use crate::system::files::file::{self, Access};
use crate::system::slurm::queue;

/// Only root may enter it, since the new guests have the former ones' uids.
const FOLDER: &str = ".former-guests";
const RECORD: &str = "admissions.json";
const FORMAT: u32 = 1;

#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct Record {
    format: u32,
    /// By name, the admission that the home was made for.
    #[serde(default)]
    homes: BTreeMap<String, String>,
}

pub struct FormerGuests<'a> {
    folder: PathBuf,
    found: Record,
    wanted: Record,
    /// The new guests, with the homes that their names still have.
    to_set_aside: Vec<(&'a User, PathBuf)>,
}

impl<'a> FormerGuests<'a> {
    pub fn read(homes_path: &Path) -> Result<Self> {
        let folder = homes_path.join(FOLDER);
        let path = folder.join(RECORD);
        let found = match file::read(&path)? {
            Some(found) => serde_json::from_slice(&found.bytes).with_context(|| {
                format!(
                    "{path:?} is damaged; restore it, or delete it to give every guest a new home"
                )
            })?,
            None => Record {
                format: FORMAT,
                homes: BTreeMap::new(),
            },
        };
        ensure!(
            found.format == FORMAT,
            "a newer Muster wrote {path:?}; upgrade this one"
        );
        Ok(Self {
            folder,
            wanted: found.clone(),
            found,
            to_set_aside: Vec::new(),
        })
    }

    /// Notes whose the name now is, and says whether it was somebody else's.
    pub fn changes_hands(&mut self, guest: &User) -> bool {
        let Some(admission) = &guest.admission else {
            return false;
        };
        let is_new = self.found.homes.get(&guest.name) != Some(admission);
        if is_new {
            let homes = &mut self.wanted.homes;
            homes.insert(guest.name.clone(), admission.clone());
        }
        is_new
    }

    pub fn plan_to_set_aside(&mut self, guest: &'a User, home: &Path) {
        self.to_set_aside.push((guest, home.to_owned()));
    }

    /// A former guest's job would lose its home, and could read the new guest's.
    pub fn check_jobs(&self, faults: &mut Faults) {
        if self.to_set_aside.is_empty() {
            return;
        }
        let queue = queue::by_uid();
        let jobs = self
            .to_set_aside
            .iter()
            .filter_map(|it| queue.get(&it.0.uid));
        let jobs = Vec::from_iter(jobs.flatten().map(String::as_str));
        if !jobs.is_empty() {
            let problem = format!(
                "the former guests of these names still have Slurm job {}; \
                 wait for that, or end it with `scancel`, and run again",
                some_of(&jobs)
            );
            faults.add("guests", problem);
        }
    }

    /// The record changes after the homes have moved and before new ones are made, so a kill loses nothing.
    pub fn apply(&self, task: &mut Task) -> Result<()> {
        if self.wanted == self.found {
            return Ok(());
        }
        task.record(Verb::Update.of("the record of the guests' homes"));
        if !task.check_mode {
            let made = DirBuilder::new()
                .recursive(true)
                .mode(0o700)
                .create(&self.folder);
            made.with_context(|| format!("cannot make {:?}", self.folder))?;
        }
        for (guest, home) in &self.to_set_aside {
            let mut places =
                (1..).map(|number| self.folder.join(format!("{}.{number}", guest.name)));
            let place = places.find(|it| it.symlink_metadata().is_err());
            let place = place.context("no name is free")?;
            task.record(Verb::Move.of(format_args!("{} to {}", home.display(), place.display())));
            if !task.check_mode {
                fs::rename(home, &place)
                    .with_context(|| format!("cannot move {home:?} to {place:?}"))?;
            }
        }
        if !self.to_set_aside.is_empty() {
            task.warn(format!(
                "New guests have the names {}. The former guests' homes are set aside in {}, \
                 where only root can read them; delete them when they are no longer needed.",
                some_of(self.to_set_aside.iter().map(|(guest, _)| &guest.name)),
                self.folder.display()
            ));
        }
        if !task.check_mode {
            let text = serde_json::to_string_pretty(&self.wanted)? + "\n";
            file::write(
                &self.folder.join(RECORD),
                text.as_bytes(),
                Access::own(0o600),
            )?;
        }
        Ok(())
    }
}
