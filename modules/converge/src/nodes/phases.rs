//! Applying the manifests, a phase at a time.

use std::cell::Cell;
use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use anyhow::Result;
use muster_protocol::change::Verb;
use muster_requests::node_converge::{self, Entry, Outcome};
use muster_services::manifest::{Phase, Step};
use muster_services::plan::failure_of;
use muster_slurm::hostlist;

use super::fleet::Call;
use super::host_keys::{State, Wanted};
use super::run::Run;

/// A phase that takes longer says what it is doing.
const QUIET_FOR: Duration = Duration::from_secs(10);

pub type Outcomes = BTreeMap<String, Vec<Outcome>>;
type Answers = BTreeMap<String, Result<Vec<Outcome>>>;

impl Run<'_> {
    /// A node that fails is left out from then on. When control fails, so does the run.
    pub async fn apply(&mut self, phase: Phase) -> Result<Outcomes> {
        let (control, mut hosts) = (self.control().to_owned(), self.changing_in(phase));
        if phase == Phase::System && hosts.remove(&control) {
            self.apply_on(&[control].into(), |step| step.phase == phase)
                .await?;
        }
        self.apply_on(&hosts, |step| step.phase == phase).await
    }

    /// The portal's hub is slow to start, so meanwhile the new nodes begin to [`settle`](Self::settle).
    /// They take turns, since local nodes share their cores with the hub.
    pub async fn apply_portal(&mut self) -> Result<()> {
        let entries =
            |run: &Self, host: &str| run.entries(host, |step| step.phase == Phase::Portal);
        let (hosts, is_done) = (self.changing_in(Phase::Portal), Cell::new(false));
        let portal = async {
            let answers = self.send(&hosts, entries).await;
            is_done.set(true);
            answers
        };
        let meanwhile = async {
            let mut failures = Vec::new();
            let idle = self.unsettled().filter(|host| host != self.control());
            for host in idle.take_while(|_| !is_done.get()) {
                failures.extend(self.settle_on([host]).await);
            }
            failures
        };
        let (answers, failures) = tokio::join!(portal, meanwhile);
        self.progress.failures.extend(failures);
        self.take_answers(answers).map(drop)
    }

    pub fn changing(&self) -> BTreeSet<String> {
        self.working()
            .filter(|host| self.progress.changing.contains(*host))
            .cloned()
            .collect()
    }

    fn changing_in(&self, phase: Phase) -> BTreeSet<String> {
        let (mut hosts, settled) = (self.changing(), &self.progress.settled);
        hosts.retain(|host| settled.get(host).is_none_or(|own| !own.contains(&phase)));
        hosts
    }

    pub async fn apply_on(
        &mut self,
        hosts: &BTreeSet<String>,
        is_wanted: impl Fn(&Step) -> bool,
    ) -> Result<Outcomes> {
        let entries = |run: &Self, host: &str| run.entries(host, &is_wanted);
        self.apply_entries(hosts, entries).await
    }

    pub async fn apply_entries(
        &mut self,
        hosts: &BTreeSet<String>,
        entries: impl Fn(&Self, &str) -> Vec<Entry>,
    ) -> Result<Outcomes> {
        let answers = self.send(hosts, entries).await;
        self.take_answers(answers)
    }

    async fn send(
        &self,
        hosts: &BTreeSet<String>,
        entries: impl Fn(&Self, &str) -> Vec<Entry>,
    ) -> Answers {
        let request = |host: &str| {
            let entries = entries(self, host);
            // What a new node's image or user data has started is nobody's yet, but its state volume may be old.
            let is_free = self.progress.new.contains(host)
                && (self.progress.is_unattended
                    || entries.iter().all(|entry| entry.service != "secrets"));
            let permitted = self.progress.permitted.as_ref().filter(|_| !is_free);
            let request = node_converge::Args {
                more_follows: self.progress.new.contains(host),
                entries,
                generation: self.progress.generation,
                permitted: permitted.map(|all| all.get(host).cloned().unwrap_or_default()),
            };
            (!request.entries.is_empty()).then_some(request)
        };
        let news = async {
            loop {
                tokio::time::sleep(QUIET_FOR).await;
                let roles = hosts
                    .iter()
                    .take(3)
                    .flat_map(|host| entries(self, host))
                    .map(|entry| entry.service);
                let roles = Vec::from_iter(BTreeSet::from_iter(roles)).join(", ");
                (self.show)(&format!(
                    "Still configuring {}: {roles}...",
                    hostlist::fold(hosts)
                ))
                .ok();
                tokio::time::sleep(5 * QUIET_FOR).await;
            }
        };
        tokio::select! {
            answers = self.fleet.converge_each(hosts.clone(), request, Call::REAL) => answers,
            never = news => never,
        }
    }

    fn take_answers(&mut self, answers: Answers) -> Result<Outcomes> {
        let mut reported = Outcomes::new();
        for (host, answer) in answers {
            match answer {
                Ok(outcomes) => {
                    self.take_note(&host, &outcomes);
                    reported.insert(host, outcomes);
                }
                Err(error) => drop(self.progress.failures.insert(host, format!("{error:#}"))),
            }
        }
        self.need_control().map(|()| reported)
    }

    /// Ends a stage. A new node has put off its reloads of systemd until now, since each phase would cause one.
    pub async fn settle(&mut self) {
        let failures = self.settle_on(self.unsettled()).await;
        self.progress.failures.extend(failures);
    }

    fn unsettled(&self) -> impl Iterator<Item = String> {
        let new = self
            .working()
            .filter(|host| self.progress.new.contains(*host));
        new.cloned()
    }

    /// Returns why hosts have failed.
    async fn settle_on(&self, hosts: impl IntoIterator<Item = String>) -> Vec<(String, String)> {
        let nothing = |_: &str| Some(Default::default());
        let answers = self.fleet.converge_each(hosts, nothing, Call::REAL).await;
        let failure = |(host, answer): (_, Result<_>)| Some((host, format!("{:#}", answer.err()?)));
        answers.into_iter().filter_map(failure).collect()
    }

    fn take_note(&mut self, host: &str, outcomes: &[Outcome]) {
        self.note_warnings(host, outcomes);
        for outcome in outcomes {
            if !outcome.changes.is_empty() {
                self.progress
                    .applied
                    .entry(host.to_owned())
                    .or_default()
                    .extend(outcome.changes.clone());
            }
            if let Some(why) = failure_of(outcome) {
                self.progress.failures.insert(host.to_owned(), why);
            }
        }
    }

    pub fn note_warnings<'o>(
        &mut self,
        host: &str,
        outcomes: impl IntoIterator<Item = &'o Outcome>,
    ) {
        for warning in outcomes.into_iter().flat_map(|outcome| &outcome.warnings) {
            self.warnings
                .entry(warning.clone())
                .or_default()
                .insert(host.to_owned());
        }
    }

    /// A key is expected before it is installed, and the throwaway one is retired before any user is admitted.
    pub async fn apply_access(&mut self) -> Result<()> {
        self.record_host_keys(State::Expected).await?;
        self.apply(Phase::Access).await?;
        self.record_host_keys(State::Installed).await
    }

    async fn record_host_keys(&mut self, state: State) -> Result<()> {
        let Some(secrets) = self.secrets.as_ref().filter(|_| self.selection.has("sshd")) else {
            return Ok(());
        };
        let wanted = Wanted {
            hosts: &self.working_targets(),
            public_keys: &secrets.public_keys,
            state,
        };
        let updates = wanted.updates(self.cluster, &self.observed)?;
        let hosts = Vec::from_iter(updates.iter().map(|(server, _)| server.host.clone()));
        if !hosts.is_empty() {
            self.observed = wanted.record(self.cluster).await?;
        }
        for host in hosts {
            self.progress
                .applied
                .entry(host)
                .or_default()
                .push(Verb::Update.of("the record of its host key"));
        }
        Ok(())
    }
}
