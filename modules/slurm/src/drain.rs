//! The state of Slurm's nodes, and the reasons that mark a drain as Muster's and not an admin's.

use std::collections::BTreeMap;

use anyhow::{Result, bail};

use crate::state::NodeFlag::{self, *};

/// The node returns to service once it is configured again.
pub const NODE_IS_CHANGING: &str = "muster: this node is changing";
/// The node returns to service once control is configured again.
pub const CONTROL_IS_CHANGING: &str = "muster: control is changing";

/// Control rebuilds the node once its jobs have ended.
pub const AWAITS_REBUILD: &str = "muster: waits to be rebuilt";
/// After the cause. The node returns to service once it is configured again.
pub const REBUILD_FAILED: &str = "muster: rebuild failed";
/// After the cause. Control tries again by itself.
pub const LAUNCH_FAILED: &str = "muster: launch failed";

/// The node returns to service once it has caught up from control.
pub const MISSED_A_RUN: &str = "muster: it has missed a run";
/// After the cause. Its server has stopped or vanished.
pub const LOST: &str = "muster: lost";
/// After the cause. Control is rebooting, rebuilding or replacing the node.
pub const REPAIRING: &str = "muster: repairing";
/// After the cause. Control tries its next step, if it has one.
pub const REPAIR_FAILED: &str = "muster: repair failed";

/// After the cause. The node's own check ends the drain.
pub const UNHEALTHY: &str = "muster: health";

const LONGEST_CAUSE: usize = 240;

/// How the reasons of Slurm's own drains start, with NHC's. Each is about one machine.
const SLURMS_DRAINS: [&str; 12] = [
    "Prolog error",
    "Epilog error",
    "Prolog/Epilog failure",
    "Job env setup error",
    "batch job complete failure",
    "Kill task failed",
    "Job step not running",
    "Duplicate jobid",
    "SlurmdSpoolDir is full",
    "Bad core count",
    "switch_g_job_postfini failed",
    "NHC: ",
];
/// Slurm's drains of a node that registered with less than `slurm.conf` says.
const SHORTFALLS: [&str; 7] = [
    "Low RealMemory",
    "Low CPUs",
    "Low socket*core*thread count",
    "Low TmpDisk",
    "CoreSpec differ",
    "gres/",
    "Could not unpack gres data",
];
/// Slurm's reasons for setting a node down.
const SLURMS_DOWNS: [&str; 4] = [
    "Not responding",
    "Node unexpectedly rebooted",
    "ResumeTimeout reached",
    "reboot timed out",
];

/// Lists every node for [`parse`].
pub const SINFO: [&str; 5] = [
    "sinfo",
    "--all",
    "--Node",
    "--noheader",
    "--Format=NodeList:0|,StateComplete:0|,Reason:0",
];

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct NodeState {
    flags: Vec<NodeFlag>,
    pub reason: String,
}

impl NodeState {
    pub fn has(&self, flag: NodeFlag) -> bool {
        self.flags.contains(&flag)
    }

    pub fn has_registered(&self) -> bool {
        let signs = [Unknown, Down, NotResponding, InvalidRegistration];
        !signs.into_iter().any(|flag| self.has(flag))
    }

    pub fn is_drained_by_muster(&self) -> bool {
        let reasons = [
            NODE_IS_CHANGING,
            CONTROL_IS_CHANGING,
            REBUILD_FAILED,
            REPAIR_FAILED,
            LOST,
        ];
        reasons.iter().any(|reason| self.reason.contains(reason))
    }

    /// The reason without Muster's mark, and without what Slurm has added after that.
    pub fn cause(&self) -> &str {
        self.reason.split(" [muster: ").next().unwrap_or_default()
    }

    /// Slurm adds its later reasons to the first, so an admin's is still there.
    fn reason_is_among(&self, lists: &[&[&str]]) -> bool {
        let is_listed = |part: &str| lists.concat().iter().any(|it| part.starts_with(it));
        self.reason.split(" : ").all(is_listed)
    }

    fn has_slurms_reason(&self) -> bool {
        self.reason_is_among(&[&SLURMS_DRAINS, &SHORTFALLS, &SLURMS_DOWNS])
    }

    /// For a fault of its machine, so the drain ends with that machine.
    pub fn is_drained_by_slurm(&self) -> bool {
        self.has(Drain) && self.has_slurms_reason()
    }

    /// Slurm keeps it out for what no longer holds once its slurmd runs: it was away, or had too little.
    pub fn awaits_resume(&self) -> bool {
        let was_away = self.has(Down) && !self.has(Drain) && self.reason_is_among(&[&SLURMS_DOWNS]);
        let fell_short = self.has(Drain) && self.reason_is_among(&[&SHORTFALLS]);
        (was_away || fell_short) && !self.has(InvalidRegistration) && !self.has(NotResponding)
    }

    /// Drained or set down by neither Muster nor Slurm.
    pub fn is_held_by_admin(&self) -> bool {
        let ours = self.reason.contains("muster: ") || self.reason == "POWER_DOWN_ASAP";
        (self.has(Drain) || self.has(Down)) && !ours && !self.has_slurms_reason()
    }

    /// Its slurmd runs, as far as Slurm knows.
    pub fn is_up(&self) -> bool {
        let is_changing = [PoweringUp, PowerDown, RebootRequested]
            .into_iter()
            .any(|flag| self.has(flag));
        self.has_registered() && !self.is_off() && !is_changing
    }

    /// A job could start on it now.
    pub fn is_free(&self) -> bool {
        self.is_up() && self.has(Idle) && !self.has(Drain)
    }

    /// Slurm wants a server for it. Draining it now would end the job that waits for it.
    pub fn is_launching(&self) -> bool {
        self.has(PoweringUp) && !self.has(Down)
    }

    /// Slurm wants no server for it.
    pub fn is_off(&self) -> bool {
        (self.has(PoweredDown) || self.has(PoweringDown)) && !self.has(PoweringUp)
    }

    /// No job has it, and none can get it.
    pub fn is_drained(&self) -> bool {
        (self.has(Down) || (self.has(Idle) && self.has(Drain))) && !self.has(Completing)
    }

    pub fn flags(&self) -> String {
        Vec::from_iter(self.flags.iter().map(NodeFlag::to_string)).join("+")
    }

    pub fn summary(&self) -> String {
        format!("{}, reason: {}", self.flags(), self.reason)
    }
}

/// The cause comes first, since `sinfo -R` shows twenty characters.
pub fn reason(cause: &str, mark: &str) -> String {
    let line = Vec::from_iter(cause.split_whitespace())
        .join(" ")
        .replace('"', "'");
    let line = match line.split_once(": ") {
        Some((who, what)) if who.contains(" answered ") => format!("{what} ({who})"),
        _ => line,
    };
    format!(
        "{} [{mark}]",
        String::from_iter(line.chars().take(LONGEST_CAUSE))
    )
}

/// Whether a drain with this reason would be taken for an admin's.
pub fn is_an_admins(reason: &str) -> bool {
    let (flags, reason) = (vec![Drain], reason.to_owned());
    NodeState { flags, reason }.is_held_by_admin()
}

pub fn parse(output: &str) -> Result<BTreeMap<String, NodeState>> {
    let lines = output
        .lines()
        .map(str::trim)
        .filter(|line| !line.is_empty());
    lines
        .map(|line| {
            let fields: Vec<_> = line.splitn(3, '|').collect();
            let [name, state, reason] = fields[..] else {
                bail!("sinfo printed a line that is not a node: {line}");
            };
            let flags = state
                .split('+')
                .map(|word| word.to_lowercase().as_str().into())
                .collect();
            let reason = reason.to_owned();
            Ok((name.to_owned(), NodeState { flags, reason }))
        })
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keeps_the_flags_that_it_does_not_know() {
        let state = &parse("a|MIXED+DRAIN+novel|none").unwrap()["a"];
        assert!(state.has(Drain) && !state.has(Idle));
        assert_eq!(state.flags(), "mixed+drain+novel");
    }

    #[test]
    fn tells_an_admins_drain_from_its_own() {
        let nodes = parse("a|idle+drain|bad fan | ticket 4\nb|mixed+drain|muster: this node is changing\nc|idle|none\n").unwrap();
        let by_admin: Vec<_> = nodes.values().map(NodeState::is_held_by_admin).collect();
        assert_eq!(by_admin, [true, false, false]);
        assert_eq!(nodes["a"].reason, "bad fan | ticket 4");
    }

    #[test]
    fn a_reason_is_one_line_that_starts_with_the_cause() {
        let reason = reason(
            "Nova answered 403 Forbidden: Quota\n exceeded for \"ram\"",
            "mark",
        );
        assert_eq!(
            reason,
            "Quota exceeded for 'ram' (Nova answered 403 Forbidden) [mark]"
        );
    }

    #[test]
    fn tells_slurms_drain_from_an_admins() {
        for (line, by_slurm) in [
            ("idle+drain|Prolog error", true),
            ("down+drain|Kill task failed : Not responding", true),
            (
                "idle+drain+invalid_reg|Low RealMemory (reported:1 < 100.00% of configured:2)",
                true,
            ),
            ("down+drain|bad fan : Not responding", false),
        ] {
            let state = &parse(&format!("a|{line}")).unwrap()["a"];
            assert_eq!(
                (state.is_drained_by_slurm(), state.is_held_by_admin()),
                (by_slurm, !by_slurm),
                "{line}"
            );
        }
    }
}
