//! Replaces several files so that killing the module leaves all of them old or all of them new.
//!
//! `pwck` rejects a passwd and a shadow that disagree, whichever is ahead, and Linux cannot rename
//! two files at once. So the renames are left to a child that outlives the module: it has its own
//! session, blocks every signal that can be blocked, and inherits the lock on the account files.

use std::ffi::CString;
use std::fs::File;
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use rustix::io::retry_on_intr;
use rustix::process::{Pid, WaitOptions, waitpid};

use crate::system::files::file::Staged;

pub fn install_together(replacements: Vec<(Staged, PathBuf)>) -> Result<()> {
    let c_path = |path: &Path| CString::new(path.as_os_str().as_bytes());
    let renames: Vec<_> = replacements
        .iter()
        .map(|(staged, target)| Ok((c_path(staged.path())?, c_path(target)?)))
        .collect::<Result<_>>()?;
    rename_in_child(&renames).context("cannot replace the account files")?;
    for (staged, target) in replacements {
        // What the child could not rename is a bind mount, or gives its error here.
        if staged.path().exists() {
            staged.install()?;
        }
        File::open(target.with_file_name("."))?.sync_all()?;
    }
    Ok(())
}

fn rename_in_child(renames: &[(CString, CString)]) -> io::Result<()> {
    // SAFETY: the child calls only async-signal-safe functions, on memory that was prepared before
    // the fork, and never returns.
    let child = unsafe {
        let child = libc::fork();
        if child == 0 {
            let mut signals = std::mem::zeroed();
            libc::sigfillset(&mut signals);
            libc::sigprocmask(libc::SIG_BLOCK, &signals, std::ptr::null_mut());
            libc::setsid();
            for (from, to) in renames {
                if libc::rename(from.as_ptr(), to.as_ptr()) != 0 {
                    break;
                }
            }
            libc::_exit(0);
        }
        child
    };
    if child < 0 {
        return Err(io::Error::last_os_error());
    }
    retry_on_intr(|| waitpid(Pid::from_raw(child), WaitOptions::empty()))?;
    Ok(())
}
