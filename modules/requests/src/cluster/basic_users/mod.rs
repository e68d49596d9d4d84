//! What the `basic_users` module takes, and the checked list that it works from.

mod args;
pub mod authorized_keys;
mod entry;
pub mod overlaps;
pub mod roster;
mod user;

use muster_protocol::faults::Faults;

pub use args::*;
pub use roster::GUESTS;

/// Of names, ids, keys, homes and the list's length. A clash with a host's own accounts shows only on that host.
pub fn check(args: &Args, faults: &mut Faults) {
    roster::Roster::new(args.clone(), faults).check_project_names(faults);
}
