//! From an inventory's variables to a validated `Spec`. Nothing here does any I/O.

pub mod fault;
pub mod inventory;
pub mod spec;
pub mod vars;
