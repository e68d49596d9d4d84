//! A service's files: what differs, checking it, installing it, and putting the old back.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, bail};
use muster_protocol::{Program, Task};

use super::owners;
use crate::system::file::{self, Contents, Staged};
use crate::system::selinux;
use muster_requests::node_service::{FOR_EVERYONE, File};

pub struct Edit<'a> {
    pub file: &'a File,
    before: Option<Contents>,
    after: Option<Contents>,
}

impl<'a> Edit<'a> {
    /// `None` when the file is as it should be.
    pub fn of(file: &'a File) -> Result<Option<Self>> {
        let after = match file.bytes().map_err(anyhow::Error::msg)? {
            Some(bytes) => {
                let access = owners::access(&file.owner, file.group.as_deref(), file.mode())?;
                Some(Contents { bytes, access })
            }
            None => None,
        };
        let before = file::read(&file.path)?;
        Ok((before != after).then_some(Self {
            file,
            before,
            after,
        }))
    }

    pub fn report(&self, task: &mut Task) {
        let sides = [&self.before, &self.after];
        let mut present = sides.into_iter().flatten();
        let is_secret = present.any(|side| side.access.mode & FOR_EVERYONE == 0);
        let [before, after] = sides.map(|side| side.as_ref().map(|it| &it.bytes));
        let shown = |side: &Option<Contents>, hidden: &str| match side {
            None => String::new(),
            Some(side) if before == after => owners::describe(side.access),
            Some(_) if is_secret => format!("({hidden})\n"),
            Some(side) => String::from_utf8_lossy(&side.bytes).into_owned(),
        };
        task.change_text(
            &self.file.path.to_string_lossy(),
            &shown(&self.before, "secret"),
            &shown(&self.after, "a new secret"),
        );
    }

    /// Puts the new contents beside the file, and has them checked.
    pub fn stage(&self) -> Result<Option<Staged>> {
        let Some(after) = &self.after else {
            return Ok(None);
        };
        let path = &self.file.path;
        fs::create_dir_all(path.parent().unwrap_or(path))?;
        let staged = Staged::new(path, &after.bytes, after.access)?;
        self.validate(staged.path())?;
        Ok(Some(staged))
    }

    /// Has the new contents checked elsewhere, for check mode.
    pub fn rehearse(&self) -> Result<()> {
        let Some(after) = self
            .after
            .as_ref()
            .filter(|_| !self.file.validate.is_empty())
        else {
            return Ok(());
        };
        // Some checkers read the file's neighbours; a folder that is missing has none.
        let elsewhere = tempfile::tempdir()?;
        let path = match self.file.path.parent().is_some_and(Path::is_dir) {
            true => self.file.path.clone(),
            false => elsewhere
                .path()
                .join(self.file.path.file_name().unwrap_or_default()),
        };
        self.validate(Staged::new(&path, &after.bytes, after.access)?.path())
    }

    fn validate(&self, staged: &Path) -> Result<()> {
        let staged = staged.to_string_lossy();
        let mut words = (self.file.validate.iter()).map(|word| word.replace("%s", &staged));
        let Some(program) = words.next() else {
            return Ok(());
        };
        let verdict = Program::new(&program).args(words).output()?;
        if verdict.status.success() {
            return Ok(());
        }
        let path = self.file.path.to_string_lossy();
        let said = match self.file.is_secret() {
            true => "its words are not shown, since the file is secret".into(),
            false => String::from_utf8_lossy(&[verdict.stderr, verdict.stdout].concat())
                .replace(&*staged, &path),
        };
        let checker = self.file.validate.join(" ");
        bail!(
            "`{checker}` refuses the new {path}, so no file was changed: {}",
            said.trim()
        )
    }

    pub fn install(&self, staged: Option<Staged>) -> Result<()> {
        match staged {
            Some(staged) => staged
                .install()
                .and_then(|()| selinux::relabel(&self.file.path)),
            None => remove(&self.file.path),
        }
    }

    pub fn undo(&self) -> Result<()> {
        match &self.before {
            Some(before) => file::write(&self.file.path, &before.bytes, before.access),
            None => remove(&self.file.path),
        }
    }
}

fn remove(path: &Path) -> Result<()> {
    fs::remove_file(path).with_context(|| format!("cannot remove {}", path.display()))
}
