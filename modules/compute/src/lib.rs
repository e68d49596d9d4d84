//! The compute APIs of AWS, Google Cloud and Azure, as far as pools, rolling rebuilds and images need them.
//!
//! OpenTofu makes whatever lasts. A client makes no choices, and keeps these rules:
//!
//! - a method returns when its effect is there, and tries again by itself after a throttled or lost request;
//! - a request that is sent twice never makes two servers;
//! - a server carries its tags from the moment it exists, and its root disk goes with it;
//! - a method that is cut off leaves something that `servers` reports, and that `delete` or `rebuild` finishes;
//! - deleting what is gone succeeds;
//! - only control asks a metadata service, unless the shell's own variables name one.

pub mod aws;
pub mod azure;
pub mod failure;
pub mod gcp;
mod interface;
pub mod signing;

pub use interface::*;
