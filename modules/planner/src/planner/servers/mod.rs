//! Servers: which go, which come, and what changes in place.

pub(super) mod pool;
mod provide;
pub(super) mod rebuild;
mod retire;

pub(super) use provide::{note_outdated, provide, warn_of_untouched};
pub(super) use retire::{retire, retire_unwanted};
