//! The clouds that OpenTofu drives: what it is given, and what its state and plans mean.
//!
//! ```text
//! State -> Observed --+
//!             Spec ---+-> review() -> Request -> OpenTofu's plan -> Plan
//! ```

mod clouds;
mod delegation;
mod disks;
mod duties;
mod input;
mod names;
mod observe;
mod record;
mod request;
mod rules;
mod snapshot;
mod state;
pub mod tags;
mod templates;
mod translate;

pub use clouds::{AWS, AZURE, Cloud, GCP, Part};
pub use duties::{Duties, Flavors};
pub use input::{FirstBoot, FirstBoots, ROOT_GB, site_input};
pub use names::prefix;
pub use observe::{has_disks_of_control, observe};
pub use record::{check_site_state, check_state};
pub use request::Request;
pub use snapshot::Snapshot;
pub use state::{Planned, State};
pub use translate::resource::Unmount;
pub use translate::{Translated, record_changes, site_plan, translate};
