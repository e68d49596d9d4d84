//! A service's files: what differs, checking it, installing it, and putting the old back.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use muster_protocol::change::{Change, Verb};
use muster_protocol::failure::Failure;
use muster_protocol::foreseen::Foreseen;
use muster_protocol::{Program, Task};
use muster_requests::basic_users::authorized_keys::Key;
use muster_requests::node_service::{FOR_EVERYONE, File, Notify, Presence};

use super::directories;
use crate::system::files::file::{self, Contents, Staged};
use crate::system::host::{owners, selinux};
use crate::system::systemd::{self, FileEdit};

pub struct Edit<'a> {
    pub file: &'a File,
    before: Option<Contents>,
    after: Option<Contents>,
}

impl<'a> Edit<'a> {
    /// `None` when the file is as it should be.
    pub fn of(file: &'a File, foreseen: &Foreseen) -> Result<Option<Self>> {
        let after = match file.bytes().map_err(anyhow::Error::msg)? {
            Some(bytes) => {
                let access = owners::foreseen_access(
                    &file.owner,
                    file.group.as_deref(),
                    file.mode(),
                    foreseen,
                )?;
                Some(Contents { bytes, access })
            }
            None => None,
        };
        Self::to(file, after)
    }

    /// To these contents, which for a file that its service drops are what was there before the service.
    pub fn to(file: &'a File, after: Option<Contents>) -> Result<Option<Self>> {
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
            Some(side) if before == after => directories::describe(side.access),
            Some(_) if is_secret => format!("({hidden})\n"),
            Some(side) => String::from_utf8_lossy(&side.bytes).into_owned(),
        };
        let verb = match (&self.after, self.file.state) {
            (None, _) => Verb::Remove,
            (Some(_), Presence::Absent) => Verb::Restore,
            (Some(_), Presence::Present) => Verb::Write,
        };
        task.record_text(
            verb.of(self.file.path.display()),
            &shown(&self.before, "secret"),
            &shown(&self.after, "a new secret"),
        );
    }

    /// Lets later steps of check mode see the file as it would be.
    pub fn foresee(&self, task: &mut Task) {
        let after = self.after.as_ref();
        let after = after.map(|it| (it.bytes.clone(), it.access.mode));
        foresee_one(&self.file.path, after, task);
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
        Err(Failure::input(format!(
            "`{checker}` refuses the new {path}, so no file was changed: {}",
            said.trim()
        )))
    }

    pub fn install(&self, staged: Option<Staged>) -> Result<()> {
        let edit = match (&self.before, self.file.notify) {
            (None, Notify::Nothing) => FileEdit::NewAndQuiet,
            (None, _) => FileEdit::New,
            (Some(_), _) => FileEdit::Changed,
        };
        systemd::note_edit(&self.file.path, edit)?;
        match staged {
            Some(staged) => staged
                .install_unsynced()
                .and_then(|()| selinux::relabel(&self.file.path)),
            None => remove(&self.file.path),
        }
    }

    pub fn undo(&self) -> Result<()> {
        systemd::note_edit(&self.file.path, FileEdit::Changed)?;
        match &self.before {
            Some(before) => file::write(&self.file.path, &before.bytes, before.access),
            None => remove(&self.file.path),
        }
    }
}

fn remove(path: &Path) -> Result<()> {
    fs::remove_file(path).with_context(|| format!("cannot remove {}", path.display()))
}

pub fn admin_key_changes(files: &[File]) -> Result<Vec<Change>> {
    let keys = |bytes: Option<Vec<u8>>| {
        Vec::from_iter(
            String::from_utf8_lossy(&bytes.unwrap_or_default())
                .lines()
                .filter_map(Key::parse),
        )
    };
    let mut changes = Vec::new();
    for file in files.iter().filter(|it| it.holds_admin_keys) {
        let before = keys(file::read(&file.path)?.map(|it| it.bytes));
        let after = keys(file.bytes().map_err(anyhow::Error::msg)?);
        for (verb, keys, others) in [
            (Verb::AddAdminKey, &after, &before),
            (Verb::RemoveAdminKey, &before, &after),
        ] {
            let own = keys
                .iter()
                .filter(|key| !others.iter().any(|it| it.is_same_key(key)));
            changes.extend(own.map(|key| verb.of(key.label())));
        }
    }
    Ok(changes)
}

/// For files that cannot be compared yet.
pub fn foresee(files: &[File], task: &mut Task) {
    for file in files {
        let bytes = file.bytes().unwrap_or_default();
        foresee_one(&file.path, bytes.map(|it| (it, file.mode())), task);
    }
}

fn foresee_one(path: &Path, contents: Option<(Vec<u8>, u32)>, task: &mut Task) {
    match contents {
        _ if !task.check_mode => {}
        Some((bytes, mode)) => task.foreseen.write(path, bytes, mode),
        None => task.foreseen.remove(path),
    }
}
