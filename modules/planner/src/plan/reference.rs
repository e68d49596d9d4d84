//! How a step names a resource.

use serde::{Deserialize, Serialize};

/// A resource that exists, or the one that an earlier step of the plan creates.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Ref<Id, Key> {
    Existing(Id),
    Created(Key),
}
