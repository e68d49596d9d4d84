//! What the `basic_users` module takes, and the checked list that it works from.

mod args;
pub mod authorized_keys;
mod entry;
pub mod overlaps;
pub mod roster;
mod user;

use std::io;

use muster_protocol::faults::Faults;
use sha2::{Digest, Sha256};

pub use args::*;
pub use roster::GUESTS;

/// Of names, ids, keys, homes and the list's length. A clash with a host's own accounts shows only on that host.
pub fn check(args: &Args, faults: &mut Faults) {
    roster::Roster::new(args.clone(), faults).check_project_names(faults);
}

/// As `guest_files` has it.
pub fn digest(mut contents: impl io::Read) -> io::Result<String> {
    let mut digest = Sha256::new();
    io::copy(&mut contents, &mut digest)?;
    Ok(format!("{:x}", digest.finalize()))
}
