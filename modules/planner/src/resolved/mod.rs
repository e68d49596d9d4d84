//! The values that roles read, worked out once on the deploy host so that no role computes.

pub mod cloud_shares;
mod cluster;
mod hosts;
mod reach;
pub mod shares;
mod topology;
mod values;
mod volumes;

pub use cluster::cluster;
pub use hosts::hosts;
pub use reach::{Reach, missing_file_server};
pub use values::{
    CloudValues, ClusterValues, Connection, HostKeyRequest, HostVars, NodeValues, Portal, Target,
    VolumeValues,
};
pub use volumes::state_dir;
