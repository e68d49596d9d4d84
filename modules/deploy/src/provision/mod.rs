//! Changing the cluster's servers, volumes and networks.

mod adoption;
mod apply;
mod runner;
mod site_resources;
mod slurm;

pub use apply::{confirm, plan_and_apply};
pub use site_resources::SiteResources;
pub use slurm::Slurm;
