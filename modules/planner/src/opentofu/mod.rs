//! The clouds that OpenTofu drives: what it is given, and what its state and plans mean.
//!
//! ```text
//! State -> Observed --+
//!             Spec ---+-> review() -> Request -> OpenTofu's plan -> Plan
//! ```

mod changes;
mod clouds;
mod fields;
mod input;
mod names;
mod observe;
mod parts;
mod record;
mod request;
mod rules;
mod state;

pub use changes::{Translated, Unmount, record_changes, site_plan, translate};
pub use clouds::{AWS, AZURE, Cloud, GCP, Part};
pub use input::{FirstBoot, FirstBoots, site_input};
pub use observe::observe;
pub use record::{check_site_state, check_state};
pub use request::Request;
pub use state::{Planned, State};
