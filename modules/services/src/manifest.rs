//! A node's manifest: requests to the ordinary node modules, in order.

use std::collections::BTreeMap;

use muster_requests::Request;
use muster_requests::node_converge::Entry;
use muster_requests::node_service::{Directory, File, Mode, Notify, Unit};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::context::Lacks;

/// All nodes finish one phase before any starts the next.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize)]
pub enum Phase {
    /// Before `hooks/pre.yml`, which may install packages.
    Prepare,
    /// The secrets are on one of them.
    Volumes,
    /// After it, a new node's throwaway host key is retired.
    Access,
    /// Any host may then mount another's volumes.
    Exports,
    /// Control goes first, since the others use its clock, log and directory.
    System,
    Users,
    /// What Slurm's controller needs.
    Services,
    Controller,
    Daemons,
    /// What needs a working Slurm.
    Portal,
    /// After `hooks/post.yml`, which may install them.
    Programs,
    /// A node that control has launched takes jobs last of all.
    Admission,
}

#[derive(Clone)]
pub struct Step {
    pub phase: Phase,
    /// The part of the service that it is for.
    pub part: &'static str,
    /// It names other nodes or serves them, so `--limit` does not leave it out.
    pub ignores_limit: bool,
    /// Nor does `--tags`.
    pub ignores_tags: bool,
    pub entry: Entry,
}

impl Step {
    pub fn whatever_the_limit(&mut self) -> &mut Self {
        self.ignores_limit = true;
        self
    }

    pub fn whatever_the_tags(&mut self) -> &mut Self {
        self.ignores_tags = true;
        self
    }

    /// The deploy host reads what the module returns.
    pub fn with_output(&mut self) -> &mut Self {
        self.entry.wants_output = true;
        self
    }
}

#[derive(Default)]
pub struct Manifest {
    pub steps: Vec<Step>,
    /// The roles that cannot be compiled yet.
    pub lacking: BTreeMap<&'static str, Lacks>,
    /// What a makers' role is given, by the role of Muster's that runs it.
    pub role_variables: BTreeMap<&'static str, Value>,
    /// What only the node's values show to be wrong, as a variable and its problem.
    pub faults: Vec<(String, String)>,
    /// The role and the part that are being compiled.
    pub(crate) compiling: (&'static str, &'static str),
}

impl Manifest {
    pub fn add<R: Request>(&mut self, phase: Phase, request: R) -> &mut Step {
        let (role, part) = self.compiling;
        self.steps.push(Step {
            phase,
            part,
            ignores_limit: false,
            ignores_tags: false,
            entry: Entry::new(role, &request),
        });
        let last = self.steps.len() - 1;
        &mut self.steps[last]
    }
}

/// Root's, for everybody to read.
pub fn file(path: impl Into<String>, content: impl Into<String>) -> File {
    File::new(path.into(), content, 0o644)
}

pub fn program(path: impl Into<String>, content: impl Into<String>) -> File {
    File::new(path.into(), content, 0o755)
}

pub fn drop_in(unit: &str, content: impl Into<String>) -> File {
    let path = format!("/etc/systemd/system/{unit}.service.d/muster.conf");
    file(path, content)
}

pub fn directory(path: impl Into<String>, owner: &str, mode: u32) -> Directory {
    Directory {
        path: path.into().into(),
        owner: owner.to_owned(),
        group: None,
        mode: Some(Mode(mode)),
    }
}

pub fn listening(unit: &str, port: u16) -> Unit {
    Unit {
        port: Some(port),
        ..Unit::started(unit)
    }
}

pub trait FileOptions {
    fn owned_by(self, owner: &str) -> File;
    /// Its change restarts nothing.
    fn quietly(self) -> File;
    fn reloading(self) -> File;
    /// Otherwise it is removed.
    fn only_if(self, is_wanted: bool) -> File;
}

impl FileOptions for File {
    fn owned_by(self, owner: &str) -> File {
        let owner = owner.to_owned();
        File { owner, ..self }
    }

    fn quietly(self) -> File {
        let notify = Notify::Nothing;
        File { notify, ..self }
    }

    fn reloading(self) -> File {
        let notify = Notify::Reload;
        File { notify, ..self }
    }

    fn only_if(self, is_wanted: bool) -> File {
        match is_wanted {
            true => self,
            false => File {
                notify: self.notify,
                ..File::absent(self.path)
            },
        }
    }
}
