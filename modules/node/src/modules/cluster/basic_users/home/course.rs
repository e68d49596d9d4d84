//! Gives guests the course's new and changed files, and never overwrites their work.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::fs;
use std::io::{self, Read};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use muster_requests::basic_users::digest;
use serde::{Deserialize, Serialize};

use super::DEFAULT_SKELETON;
use super::folder::{Folder, Owner};
use crate::system::files::stored::Stored;

const RECORD: &str = ".course-files.json";
const LARGEST_RECORD: u64 = 64 << 20;

/// What a home was last given.
#[derive(Default, Serialize, Deserialize)]
struct Given {
    files: BTreeMap<PathBuf, String>,
}

fn record() -> Stored<'static> {
    Stored::private(Path::new(RECORD), "delete it")
}

/// Returns whether the home lacked any of `files`, which are digests by path.
pub fn hand_out(
    files: &BTreeMap<PathBuf, String>,
    owner: Owner,
    home: &Folder,
    check_mode: bool,
) -> Result<bool> {
    let mut given = match owner.does(|| home.open_file(RECORD.as_ref()))? {
        Some(file) => record().parse(io::read_to_string(file.take(LARGEST_RECORD))?.as_bytes())?,
        None => Given::default(),
    };
    let due =
        Vec::from_iter((files.iter()).filter(|(path, new)| given.files.get(*path) != Some(new)));
    if check_mode || due.is_empty() {
        return Ok(!due.is_empty());
    }
    for (path, new) in due {
        let source = Path::new(DEFAULT_SKELETON).join(path);
        let bytes = fs::read(&source).with_context(|| format!("cannot read {source:?}"))?;
        let mode = 0o600 | (source.metadata()?.mode() & 0o100);
        let old = given.files.insert(path.clone(), new.clone());
        owner.does(|| {
            let folder = home.make(path.parent().unwrap_or(Path::new("")))?;
            for name in names_for(path) {
                match folder.open_file(&name) {
                    Ok(None) => return folder.write(&name, &bytes, mode),
                    Ok(Some(found)) => match digest(found)? {
                        found if found == *new => break,
                        found if Some(&found) == old.as_ref() => {
                            return folder.write(&name, &bytes, mode);
                        }
                        _ => {}
                    },
                    // The guest has put a link or a folder there.
                    Err(_) => {}
                }
            }
            Ok(())
        })?;
    }
    let text = record().text(&given)?;
    owner.does(|| home.write(RECORD.as_ref(), text.as_bytes(), 0o600))?;
    Ok(true)
}

/// `lesson.txt`, `lesson.new.txt`, `lesson.new2.txt` and so on.
fn names_for(path: &Path) -> impl Iterator<Item = OsString> {
    let beside = (1..100).map(move |number| {
        let mut name = path.file_stem().unwrap_or_default().to_owned();
        name.push(".new");
        if number > 1 {
            name.push(number.to_string());
        }
        if let Some(extension) = path.extension() {
            name.extend([OsStr::new("."), extension]);
        }
        name
    });
    path.file_name()
        .map(OsStr::to_owned)
        .into_iter()
        .chain(beside)
}
