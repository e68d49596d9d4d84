//! A plan: changes for people and guards to read, each holding the steps that the executor runs.
//! It holds no secret and no user data.

mod changes;
mod interruption;
pub(crate) mod names;
mod networking_op;
mod op;
mod reach;
mod reference;
mod scope;
mod share_op;

pub use changes::*;
pub use interruption::{Interruption, Jobs};
pub use networking_op::{NetworkingOp, PortRef, PortSettings};
pub use op::{NewServer, Op, VolumeZone};
pub use reach::{QuotaUse, Reach};
pub use reference::Ref;
pub use scope::Scope;
pub use share_op::ShareOp;
