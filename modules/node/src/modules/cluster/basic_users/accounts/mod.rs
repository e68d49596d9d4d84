//! The system's four account files.

mod commit;
pub mod locks;
mod table;

use std::path::Path;

use anyhow::{Context, Result};
use muster_protocol::Task;

use crate::system::files::file::{self, Access};
pub use table::Table;

pub const NAME: usize = 0;
pub const PASSWORD: usize = 1;
/// The uid in passwd, the gid in group.
pub const ID: usize = 2;
pub const PRIMARY_GID: usize = 3;
pub const HOME: usize = 5;
/// In gshadow.
pub const ADMINISTRATORS: usize = 2;
/// In group and gshadow.
pub const MEMBERS: usize = 3;
pub const LAST_CHANGE: usize = 2;
pub const MIN_DAYS: usize = 3;
pub const MAX_DAYS: usize = 4;
pub const EXPIRY: usize = 7;

const PASSWD: &str = "/etc/passwd";
const SHADOW: &str = "/etc/shadow";
const GROUP: &str = "/etc/group";
const GSHADOW: &str = "/etc/gshadow";

pub fn lock() -> Result<locks::AccountLocks> {
    locks::AccountLocks::take([PASSWD, SHADOW, GROUP, GSHADOW])
}

#[derive(Clone)]
pub struct Accounts {
    pub passwd: Table,
    pub shadow: Table,
    pub group: Table,
    pub gshadow: Option<Table>,
}

pub fn id_of(row: &[String]) -> Option<u32> {
    row[ID].parse().ok()
}

impl Accounts {
    pub fn read() -> Result<Self> {
        let optional = |path: &str, width| -> Result<_> {
            Ok(file::read(Path::new(path))?.map(|found| Table::parse(&found.bytes, width)))
        };
        let needed = |path, width| optional(path, width)?.context(format!("{path} is missing"));
        Ok(Self {
            passwd: needed(PASSWD, 7)?,
            shadow: needed(SHADOW, 9)?,
            group: needed(GROUP, 4)?,
            gshadow: optional(GSHADOW, 4)?,
        })
    }

    pub fn uid(&self, name: &str) -> Option<u32> {
        id_of(&self.passwd.get(name)?)
    }

    pub fn gid(&self, name: &str) -> Option<u32> {
        id_of(&self.group.get(name)?)
    }

    /// In the order of installing: a new user appears last, when all that it refers to is there.
    fn files(&self) -> impl Iterator<Item = (&'static str, &Table)> {
        let gshadow = self.gshadow.iter().map(|table| (GSHADOW, table));
        gshadow.chain([
            (GROUP, &self.group),
            (SHADOW, &self.shadow),
            (PASSWD, &self.passwd),
        ])
    }

    /// Writes the files that differ from `earlier`, and says whether any did.
    pub fn save(&self, earlier: &Self, task: &mut Task) -> Result<bool> {
        let mut replacements = Vec::new();
        for ((name, table), (_, old)) in self.files().zip(earlier.files()) {
            let changes = table.changes_since(old);
            if changes.is_empty() {
                continue;
            }
            let (before, after) = without_hashes(changes);
            task.diff(name, &before, &after);
            if task.check_mode {
                task.foreseen.write(
                    name,
                    table.to_bytes(),
                    Access::of(&std::fs::metadata(name)?).mode,
                );
            } else {
                let path = std::fs::canonicalize(name)?;
                let access = Access::of(&path.metadata()?);
                let staged = file::Staged::new(&path, &table.to_bytes(), access)?;
                replacements.push((staged, path));
            }
        }
        let any = !replacements.is_empty();
        if any {
            commit::install_together(replacements)?;
        }
        Ok(any)
    }
}

fn without_hashes(changes: Vec<(Vec<String>, Vec<String>)>) -> (String, String) {
    let show = |mut row: Vec<String>, mask: &str| {
        let Some(password) = row.get_mut(PASSWORD) else {
            return String::new();
        };
        let hash = password.trim_start_matches(['!', '*']);
        if !matches!(hash, "" | "x") {
            password.replace_range(password.len() - hash.len().., mask);
        }
        row.join(":") + "\n"
    };
    let hash = |row: &[String]| Some(row.get(PASSWORD)?.trim_start_matches('!').to_owned());
    let lines = changes.into_iter().map(|(before, after)| {
        let mask = match hash(&before) == hash(&after) {
            true => "(hash)",
            false => "(new hash)",
        };
        (show(before, "(hash)"), show(after, mask))
    });
    lines.unzip()
}
