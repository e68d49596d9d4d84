//! Data volumes.

mod bindings;
pub(super) mod kept;
mod provide;

pub(super) use bindings::bind;
pub(super) use provide::{provide, release};
