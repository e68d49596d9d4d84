//! What a module changes, in the words of a plan.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// It is the same on nodes that are alike, so that a plan can name it once.
#[derive(
    Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Deserialize, Serialize, JsonSchema,
)]
pub struct Change {
    /// What is done.
    pub verb: Verb,
    /// What it is done to.
    pub subject: String,
}

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Deserialize, Serialize, JsonSchema,
)]
#[serde(rename_all = "snake_case")]
pub enum Verb {
    Write,
    Remove,
    Restore,
    Update,
    Create,
    Move,
    Generate,
    Install,
    Upgrade,
    Run,
    AddSystemAccount,
    Format,
    Grow,
    Mount,
    Remount,
    Enable,
    Disable,
    Start,
    Restart,
    Reload,
    AddAdminKey,
    AddGroup,
    UpdateGroup,
    RemoveGroup,
    AddUser,
    UpdateUser,
    LockUser,
    RemoveUser,
    End,
    CreateInSlurm,
    UpdateInSlurm,
    AddToSlurmAccount,
    RemoveFromSlurmAccount,
    Drain,
    Resume,
    TakeOver,
    SwitchOn,
    SwitchOff,
    Stop,
    Unmount,
    RemoveAdminKey,
    Readmit,
    VoidSecret,
    Delete,
}

impl Verb {
    /// The change that does this to `subject`.
    pub fn of(self, subject: impl fmt::Display) -> Change {
        Change {
            verb: self,
            subject: subject.to_string(),
        }
    }

    /// Whether an admin is asked first.
    pub fn is_harmful(self) -> bool {
        matches!(
            self,
            Self::TakeOver
                | Self::SwitchOn
                | Self::SwitchOff
                | Self::Stop
                | Self::Unmount
                | Self::RemoveAdminKey
                | Self::Readmit
                | Self::VoidSecret
                | Self::Delete
        )
    }

    /// Whether check mode cannot judge later steps without it.
    pub fn is_foundation(self) -> bool {
        matches!(
            self,
            Self::Install | Self::AddSystemAccount | Self::Format | Self::Mount | Self::Start
        )
    }
}

impl fmt::Display for Verb {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Write => "write",
            Self::Remove => "remove",
            Self::Restore => "restore",
            Self::Update | Self::UpdateInSlurm => "update",
            Self::Create | Self::CreateInSlurm => "create",
            Self::Move => "move",
            Self::Generate => "generate",
            Self::Install => "install",
            Self::Upgrade => "upgrade",
            Self::Run => "run",
            Self::AddSystemAccount => "add system account",
            Self::Format => "format",
            Self::Grow => "grow",
            Self::Mount => "mount",
            Self::Remount => "remount",
            Self::Enable => "enable",
            Self::Disable => "disable",
            Self::Start => "start",
            Self::Restart => "restart",
            Self::Reload => "reload",
            Self::AddAdminKey => "add admin key",
            Self::AddGroup => "add group",
            Self::UpdateGroup => "update group",
            Self::RemoveGroup => "remove group",
            Self::AddUser => "add user",
            Self::UpdateUser => "update user",
            Self::LockUser => "lock user",
            Self::RemoveUser => "remove user",
            Self::End => "end",
            Self::AddToSlurmAccount => "add to Slurm account",
            Self::RemoveFromSlurmAccount => "remove from Slurm account",
            Self::Drain => "drain",
            Self::Resume => "resume",
            Self::TakeOver => "take over",
            Self::SwitchOn => "switch on",
            Self::SwitchOff => "switch off",
            Self::Stop => "stop",
            Self::Unmount => "unmount",
            Self::RemoveAdminKey => "remove admin key",
            Self::Readmit => "let back in user",
            Self::VoidSecret => "void",
            Self::Delete => "delete",
        })
    }
}

impl fmt::Display for Change {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.verb, self.subject)
    }
}
