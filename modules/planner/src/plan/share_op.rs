//! The steps for a cloud's shares.

use std::collections::BTreeSet;

use muster_inventory::spec::NewShare;
use serde::{Deserialize, Serialize};

use crate::observed::ShareId;
use crate::observed::shares::Access;

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
#[serde(tag = "step", rename_all = "snake_case")]
pub enum ShareOp {
    Create {
        label: String,
        share: NewShare,
    },
    Extend {
        share: ShareId,
        size_gb: u32,
    },
    /// Afterwards the cluster owns these rules of the share, and no others.
    SetAccess {
        share: ShareId,
        rules: BTreeSet<Access>,
    },
    /// It becomes `SetAccess` when its turn comes, since earlier steps make the share or the addresses.
    AdmitNodes {
        label: String,
        only_adds: bool,
    },
    Delete {
        share: ShareId,
    },
}

impl ShareOp {
    /// A step under way, and the same when it is done.
    pub fn verbs(&self) -> (&'static str, &'static str) {
        match self {
            Self::Create { .. } => ("creating", "created"),
            Self::Extend { .. } => ("extending", "extended"),
            Self::SetAccess { .. } | Self::AdmitNodes { .. } => {
                ("setting its access rules", "given its access rules")
            }
            Self::Delete { .. } => ("deleting", "deleted"),
        }
    }
}
