//! What the deploy host and control's agent share.

pub mod bundle;
pub mod memory;
pub mod protocol;
pub mod repairs;
