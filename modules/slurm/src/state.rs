//! The states of Slurm's nodes and jobs, and the changes that `scontrol` makes to a node's.

use std::fmt;

use crate::hostlist;

/// An enum of Slurm's words. `Other` keeps a word that Muster does not act on, since each release adds some.
macro_rules! words {
    ($(#[$doc:meta])* $name:ident { $($variant:ident = $word:literal,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Debug, PartialEq, Eq)]
        pub enum $name {
            $($variant,)*
            Other(String),
        }

        impl From<&str> for $name {
            fn from(word: &str) -> Self {
                match word {
                    $($word => Self::$variant,)*
                    other => Self::Other(other.to_owned()),
                }
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str(match self {
                    $(Self::$variant => $word,)*
                    Self::Other(word) => word,
                })
            }
        }
    };
}

words! {
    /// One part of a node's state, as in `idle+drain`: its base state, or a flag on that.
    NodeFlag {
        Idle = "idle",
        Down = "down",
        Unknown = "unknown",
        Completing = "completing",
        Drain = "drain",
        InvalidRegistration = "invalid_reg",
        NotResponding = "not_responding",
        PowerDown = "power_down",
        PoweringDown = "powering_down",
        PoweredDown = "powered_down",
        PowerUp = "power_up",
        PoweringUp = "powering_up",
        RebootRequested = "reboot_requested",
    }
}

words! {
    /// A job's state, as `squeue` prints it in full.
    JobState {
        Pending = "PENDING",
        Configuring = "CONFIGURING",
        Running = "RUNNING",
        Resizing = "RESIZING",
        Signaling = "SIGNALING",
        Stopped = "STOPPED",
        Suspended = "SUSPENDED",
        Completing = "COMPLETING",
    }
}

/// What `scontrol update State=` takes for a node.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NodeChange {
    Drain,
    Undrain,
    Down,
    Resume,
    /// Unlike `Resume`, it is taken for a node that is neither down nor drained.
    Idle,
    PowerUp,
    /// Once its jobs have ended.
    PowerDownAsap,
    /// Its jobs are cancelled.
    PowerDownForce,
}

impl fmt::Display for NodeChange {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Drain => "DRAIN",
            Self::Undrain => "UNDRAIN",
            Self::Down => "DOWN",
            Self::Resume => "RESUME",
            Self::Idle => "IDLE",
            Self::PowerUp => "POWER_UP",
            Self::PowerDownAsap => "POWER_DOWN_ASAP",
            Self::PowerDownForce => "POWER_DOWN_FORCE",
        })
    }
}

impl NodeChange {
    /// The whole command line. Slurm needs a reason to drain a node or to set it down.
    pub fn command(
        self,
        nodes: impl IntoIterator<Item = impl AsRef<str>>,
        reason: Option<&str>,
    ) -> Vec<String> {
        let mut command = vec![
            "scontrol".to_owned(),
            "update".to_owned(),
            format!("NodeName={}", hostlist::fold(nodes)),
            format!("State={self}"),
        ];
        command.extend(reason.map(|reason| format!("Reason={reason}")));
        command
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_change_names_its_nodes_as_one_list_and_its_reason_as_one_argument() {
        assert_eq!(
            NodeChange::Drain.command(["cpu-0", "cpu-1"], Some("bad fan")),
            [
                "scontrol",
                "update",
                "NodeName=cpu-[0-1]",
                "State=DRAIN",
                "Reason=bad fan"
            ]
        );
        assert_eq!(
            NodeChange::Resume.command(["cpu-0"], None),
            ["scontrol", "update", "NodeName=cpu-0", "State=RESUME"]
        );
    }
}
