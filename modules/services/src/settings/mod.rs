//! From the hosts' variables to each service's typed settings.

pub mod appliance;
mod text;
mod variables;

pub use text::Line;
pub use variables::{HostVariables, Reading, Variables, names_of};

use schemars::JsonSchema;
use serde::Deserialize;

// For a part that has no variables of its own.
#[derive(Default, Deserialize, JsonSchema)]
pub struct NoSettings {}
