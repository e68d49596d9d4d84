//! Configuring nodes from the bundle.

pub(crate) mod failure;
mod manifests;
pub(crate) mod play;

pub use manifests::stage;
