//! Work inside a home: with its owner's privileges, and never through a link.

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::{Read, Write};
use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use rustix::fs::{self, AtFlags, Dir, Mode, OFlags};
use rustix::io::Errno;
use rustix::process::{Gid, Uid};
use rustix::thread::{set_thread_groups, set_thread_res_gid, set_thread_res_uid};

const LARGEST_FILE: u64 = 1 << 20;
const DEEPEST: usize = 200;
const DRAFT: &str = ".muster-draft~";
/// Without NONBLOCK, opening a FIFO or a leased file would wait for the user.
const CAUTIOUS: OFlags = OFlags::NOFOLLOW
    .union(OFlags::NONBLOCK)
    .union(OFlags::NOCTTY)
    .union(OFlags::CLOEXEC);

#[derive(Clone, Copy)]
pub struct Owner {
    pub uid: u32,
    pub gid: u32,
}

impl Owner {
    /// Runs `work` in a thread with this user's privileges, which end with the thread. The real and
    /// saved uid stay root's, so that the user can neither signal nor trace it.
    pub fn does<T: Send>(self, work: impl FnOnce() -> Result<T> + Send) -> Result<T> {
        let as_user = || {
            set_thread_groups(&[])?;
            set_thread_res_gid(Gid::ROOT, Gid::from_raw(self.gid), Gid::ROOT)?;
            set_thread_res_uid(Uid::ROOT, Uid::from_raw(self.uid), Uid::ROOT)?;
            work()
        };
        let outcome = std::thread::scope(|scope| scope.spawn(as_user).join());
        outcome.unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    }
}

pub struct Folder {
    handle: OwnedFd,
    pub path: PathBuf,
}

impl Folder {
    /// The path up to a home is the administrator's, so it may hold links.
    pub fn open(path: &Path) -> Result<Self> {
        let flags = OFlags::DIRECTORY | OFlags::CLOEXEC;
        let handle = fs::open(path, flags, Mode::empty());
        Ok(Self {
            handle: handle.with_context(|| format!("cannot open {}", path.display()))?,
            path: path.to_owned(),
        })
    }

    pub fn to_file(&self) -> Result<File> {
        Ok(self.handle.try_clone()?.into())
    }

    pub fn give_to(&self, owner: Owner) -> Result<()> {
        let (uid, gid) = (Uid::from_raw(owner.uid), Gid::from_raw(owner.gid));
        fs::fchown(&self.handle, Some(uid), Some(gid))?;
        Ok(fs::fchmod(&self.handle, Mode::RWXU)?)
    }

    fn failure(&self, name: &OsStr, error: Errno) -> anyhow::Error {
        let path = self.path.join(name);
        match error {
            Errno::LOOP => anyhow!("{path:?} is a symbolic link"),
            Errno::NOTDIR => anyhow!("{path:?} is a symbolic link or not a folder"),
            _ => anyhow!("{path:?}: {error}"),
        }
    }

    fn open_entry(&self, name: &OsStr, flags: OFlags) -> Result<Option<OwnedFd>> {
        match fs::openat(&self.handle, name, flags | CAUTIOUS, Mode::empty()) {
            Ok(handle) => Ok(Some(handle)),
            Err(Errno::NOENT) => Ok(None),
            Err(error) => Err(self.failure(name, error)),
        }
    }

    /// The folder at a relative path; `None` when it is missing.
    pub fn find(&self, relative: &Path) -> Result<Option<Self>> {
        let (mut handle, path) = (self.handle.try_clone()?, self.path.clone());
        let mut folder = Self { handle, path };
        for name in relative {
            match folder.open_entry(name, OFlags::DIRECTORY)? {
                Some(inner) => handle = inner,
                None => return Ok(None),
            }
            let path = folder.path.join(name);
            folder = Self { handle, path };
        }
        Ok(Some(folder))
    }

    /// The folder at a relative path, made when it is missing.
    pub fn make(&self, relative: &Path) -> Result<Self> {
        if let Some(folder) = self.find(relative)? {
            return Ok(folder);
        }
        let parent = self.make(relative.parent().unwrap_or(Path::new("")))?;
        let name = relative.file_name().unwrap_or_default();
        fs::mkdirat(&parent.handle, name, Mode::RWXU).map_err(|e| parent.failure(name, e))?;
        let made = parent.find(Path::new(name))?;
        made.ok_or_else(|| parent.failure(name, Errno::NOENT))
    }

    pub fn open_file(&self, name: &OsStr) -> Result<Option<File>> {
        let Some(file) = self.open_entry(name, OFlags::RDONLY)?.map(File::from) else {
            return Ok(None);
        };
        let path = self.path.join(name);
        ensure!(file.metadata()?.is_file(), "{path:?} is not a regular file");
        Ok(Some(file))
    }

    pub fn read(&self, name: &OsStr) -> Result<Option<Vec<u8>>> {
        let Some(file) = self.open_file(name)? else {
            return Ok(None);
        };
        let path = self.path.join(name);
        let mut bytes = Vec::new();
        file.take(LARGEST_FILE + 1).read_to_end(&mut bytes)?;
        ensure!(bytes.len() as u64 <= LARGEST_FILE, "{path:?} is over 1 MiB");
        Ok(Some(bytes))
    }

    /// Makes a file that must not exist yet.
    pub fn create(&self, name: &OsStr, bytes: &[u8], mode: u32) -> Result<File> {
        let flags = OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL | CAUTIOUS;
        let handle = fs::openat(&self.handle, name, flags, Mode::from_raw_mode(mode));
        let mut file = File::from(handle.map_err(|error| self.failure(name, error))?);
        let written = file.write_all(bytes);
        written.with_context(|| format!("cannot write in {:?}", self.path))?;
        Ok(file)
    }

    /// In one step. Only a file that takes another's place is synced: a new one that a power cut
    /// leaves empty is written again by the next run.
    pub fn write(&self, name: &OsStr, bytes: &[u8], mode: u32) -> Result<()> {
        fs::unlinkat(&self.handle, DRAFT, AtFlags::empty()).ok();
        let draft = self.create(DRAFT.as_ref(), bytes, mode)?;
        if fs::statat(&self.handle, name, AtFlags::SYMLINK_NOFOLLOW).is_ok() {
            draft.sync_all()?;
        }
        self.rename(DRAFT.as_ref(), name)
    }

    pub fn rename(&self, from: &OsStr, to: &OsStr) -> Result<()> {
        fs::renameat(&self.handle, from, &self.handle, to).map_err(|e| self.failure(to, e))
    }

    pub fn link(&self, name: &OsStr, target: &Path) -> Result<()> {
        fs::symlinkat(target, &self.handle, name).map_err(|error| self.failure(name, error))
    }

    /// Takes write permission from the group and others, and says whether they had it.
    pub fn restrict(&self, name: &OsStr, check_mode: bool) -> Result<bool> {
        let Some(handle) = self.open_entry(name, OFlags::RDONLY)? else {
            return Ok(false);
        };
        let mode = fs::fstat(&handle)?.st_mode;
        let is_loose = mode & 0o022 != 0;
        if is_loose && !check_mode {
            let private = Mode::from_raw_mode(mode & 0o700);
            fs::fchmod(&handle, private).map_err(|error| self.failure(name, error))?;
        }
        Ok(is_loose)
    }

    pub fn empty(&self) -> Result<()> {
        let depth = self.path.iter().count();
        ensure!(depth < DEEPEST, "folders are nested over {DEEPEST} deep");
        // Package caches, for one, make their folders read-only.
        fs::fchmod(&self.handle, Mode::RWXU).ok();
        let names: Vec<OsString> = Dir::read_from(&self.handle)?
            .map(|entry| Ok(OsStr::from_bytes(entry?.file_name().to_bytes()).to_owned()))
            .collect::<Result<_>>()?;
        for name in names.iter().filter(|name| *name != "." && *name != "..") {
            let mut removed = fs::unlinkat(&self.handle, name, AtFlags::empty());
            if removed == Err(Errno::ISDIR) {
                let inner = self.make(Path::new(name))?;
                let is_mounted =
                    fs::fstat(&inner.handle)?.st_dev != fs::fstat(&self.handle)?.st_dev;
                ensure!(!is_mounted, "{:?} is another file system", inner.path);
                inner.empty()?;
                removed = fs::unlinkat(&self.handle, name, AtFlags::REMOVEDIR);
            }
            removed.map_err(|error| self.failure(name, error))?;
        }
        Ok(())
    }
}
