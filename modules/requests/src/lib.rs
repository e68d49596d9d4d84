//! What the nodes' modules take and return, and the checks of it that need no node.
//!
//! The deploy host builds its requests from these types, and checks the inventory with the code that the nodes run.
//! Nothing here does any I/O.

mod care;
mod cluster;
mod node;
mod request;
mod services;
mod slurm;
pub mod text;

pub use care::*;
pub use cluster::*;
pub use node::*;
pub use request::Request;
pub use services::*;
pub use slurm::*;
