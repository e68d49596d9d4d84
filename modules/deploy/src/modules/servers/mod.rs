//! Making and changing servers, volumes and images.

mod host_keys;
mod image_builder;
mod provision;
mod reboot;
mod rebuild;
mod rebuild_via_slurm;
mod release;
mod volumes;

pub use host_keys::ClusterHostKeys;
pub use image_builder::ImageBuilder;
pub use provision::ClusterProvision;
pub use reboot::ClusterReboot;
pub use rebuild::Rebuild;
pub use rebuild_via_slurm::RebuildViaSlurm;
pub use release::ClusterRelease;
pub use volumes::ClusterVolumes;
