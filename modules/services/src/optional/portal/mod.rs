//! The portal: Caddy on a login node, JupyterHub on control, and Jupyter on the compute nodes.

pub mod hub;
pub mod jupyter;
pub mod proxy;
mod shared;
pub mod subdomains;

pub use shared::has_trusted_certificate;
pub use shared::{MonitoringAdmins, Names, names, url};
