//! What runs on the nodes. Nothing here does any I/O.
//!
//! ```text
//! variables -> Settings --+
//! nodes -> Facts ---------+-> compile() -> a Manifest for each node -> Plan -> guard()
//! control -> Secrets -----+
//! ```

pub mod base;
pub mod catalog;
mod checks;
pub mod compile;
pub mod context;
pub mod distributions;
pub mod lasting;
pub mod manifest;
pub mod optional;
pub mod placement;
pub mod plan;
mod ports;
pub mod reference;
pub mod selection;
pub mod service;
pub mod settings;
mod template;
pub mod validate;
