//! What a provider found. It holds other owners' resources too: their marks tell them apart.

mod adopted;
pub(crate) mod dns_location;
mod ids;
pub mod login;
pub mod networking;
mod owned;
mod resources;
pub mod shares;
mod snapshot;

pub use adopted::{Adopted, Adoption};
pub use ids::*;
pub use owned::Owned;
pub use resources::*;
pub use snapshot::{Observed, Topology};
