//! From a `Spec` and what a cloud holds to a guarded plan. Nothing here does any I/O.
//!
//! ```text
//!     Spec ---+
//!             +-> plan(scope) -> Plan -> guard() -> render()
//! Observed ---+-> resolve() -> the values that roles read
//! ```

pub mod adoption;
pub mod catalog;
pub mod cloud_config;
pub mod control;
pub mod dns;
pub mod guard;
pub mod observed;
pub mod opentofu;
pub mod ownership;
pub mod plan;
pub mod planner;
pub mod render;
pub mod resolved;
pub mod share_access;
pub mod ssh;
pub mod status;
