//! The servers of AWS, Google Cloud and Azure that OpenTofu does not make: a pool's, and those that control rebuilds.

mod from_control;
mod reach;
mod servers;

pub(crate) use from_control::FromControl;
pub(crate) use servers::Servers;
