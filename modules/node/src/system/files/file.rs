//! Replacing a file in one step.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::fs::{self, File, OpenOptions, Permissions};
use std::io::{ErrorKind, Write};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt, PermissionsExt, fchown};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use tempfile::NamedTempFile;
use xattr::FileExt;

const SELINUX_LABEL: &str = "security.selinux";

thread_local!(static UNSYNCED_FOLDERS: RefCell<BTreeSet<PathBuf>> = RefCell::default());

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Access {
    pub uid: u32,
    pub gid: u32,
    pub mode: u32,
}

impl Access {
    /// Belongs to whoever runs the module.
    pub fn own(mode: u32) -> Self {
        Self {
            uid: rustix::process::geteuid().as_raw(),
            gid: rustix::process::getegid().as_raw(),
            mode,
        }
    }

    pub fn of(metadata: &fs::Metadata) -> Self {
        Self {
            uid: metadata.uid(),
            gid: metadata.gid(),
            mode: metadata.mode() & 0o7777,
        }
    }

    pub fn apply(self, file: &File) -> std::io::Result<()> {
        fchown(file, Some(self.uid), Some(self.gid))?;
        file.set_permissions(Permissions::from_mode(self.mode))
    }
}

/// A file as it is on disk.
#[derive(Clone, PartialEq, Eq)]
pub struct Contents {
    pub bytes: Vec<u8>,
    pub access: Access,
}

/// `None` only when the file is not there; one that cannot be read is an error.
pub fn read(path: &Path) -> Result<Option<Contents>> {
    let contents = fs::read(path).and_then(|bytes| {
        let access = Access::of(&fs::metadata(path)?);
        Ok(Contents { bytes, access })
    });
    match contents {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        other => other
            .map(Some)
            .with_context(|| format!("cannot read {}", path.display())),
    }
}

pub fn write(path: &Path, bytes: &[u8], access: Access) -> Result<()> {
    Staged::new(path, bytes, access)?.install()
}

/// New contents, complete on disk beside the file that they are to replace.
pub struct Staged {
    temporary: NamedTempFile,
    target: PathBuf,
    access: Access,
}

impl Staged {
    /// A symbolic link is followed, and the file keeps its SELinux label.
    pub fn new(path: &Path, bytes: &[u8], access: Access) -> Result<Self> {
        let target = fs::canonicalize(path).or_else(|_| std::path::absolute(path))?;
        let stage = || -> Result<NamedTempFile> {
            let folder = target.parent().context("it is not a file")?;
            // With a leading dot and a trailing tilde, no service reads it from its `.d` folder.
            let mut temporary = tempfile::Builder::new()
                .prefix(".muster-")
                .suffix("~")
                .tempfile_in(folder)?;
            temporary.write_all(bytes)?;
            access.apply(temporary.as_file())?;
            if let Ok(Some(label)) = xattr::get(&target, SELINUX_LABEL) {
                temporary.as_file().set_xattr(SELINUX_LABEL, &label)?;
            }
            temporary.as_file().sync_all()?;
            Ok(temporary)
        };
        let temporary = stage().with_context(|| format!("cannot write {}", path.display()))?;
        Ok(Self {
            temporary,
            target,
            access,
        })
    }

    /// Where a checker can read the new contents.
    pub fn path(&self) -> &Path {
        self.temporary.path()
    }

    pub fn install(self) -> Result<()> {
        self.install_unsynced()?;
        sync_folders()
    }

    /// Until [`sync_folders`], a power cut may bring back the old file, whole.
    pub fn install_unsynced(self) -> Result<()> {
        let installed = match self.temporary.persist(&self.target) {
            Ok(_) => {
                UNSYNCED_FOLDERS.with_borrow_mut(|all| all.insert(self.target.with_file_name("")));
                Ok(())
            }
            Err(refused) if refused.error.kind() == ErrorKind::ResourceBusy => {
                overwrite(&self.target, refused.file.path(), self.access)
            }
            Err(refused) => Err(refused.error),
        };
        installed.with_context(|| format!("cannot replace {}", self.target.display()))
    }
}

/// A bind-mounted file cannot be renamed over. It is cut only after the write, so it is never empty.
fn overwrite(target: &Path, staged: &Path, access: Access) -> std::io::Result<()> {
    let bytes = fs::read(staged)?;
    let mut file = OpenOptions::new().write(true).open(target)?;
    file.write_all(&bytes)?;
    file.set_len(bytes.len() as u64)?;
    access.apply(&file)?;
    file.sync_all()
}

pub fn sync_folders() -> Result<()> {
    for folder in UNSYNCED_FOLDERS.take() {
        match File::open(&folder).and_then(|it| it.sync_all()) {
            Err(error) if error.kind() == ErrorKind::NotFound => {}
            synced => synced.with_context(|| format!("cannot sync {}", folder.display()))?,
        }
    }
    Ok(())
}

/// Waits until no other process holds it. It is let go when the file is dropped.
pub fn lock(path: &str) -> Result<File> {
    let file = OpenOptions::new()
        .append(true)
        .create(true)
        .mode(0o600)
        .open(path)?;
    file.lock()?;
    Ok(file)
}
