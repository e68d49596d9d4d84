//! Changing the cluster's servers, volumes and networks.

mod apply;
mod site_resources;

pub use apply::{confirm, plan_and_apply};
pub use site_resources::SiteResources;
