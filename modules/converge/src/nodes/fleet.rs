//! The nodes that a run has reached.

use std::collections::BTreeMap;
use std::time::{Duration, Instant, SystemTime};

use anyhow::{Context, Result, anyhow, bail};
use futures_util::future::join_all;
use futures_util::{StreamExt, stream};
use muster_planner::resolved::Reach;
use muster_requests::Request;
use muster_requests::node_converge::{self, Outcome, Report};
use muster_requests::node_facts::{self, Facts};
use muster_services::distributions::slurm_names;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tokio::sync::Semaphore;
use tokio::time::{sleep, timeout};

use super::session::{Builds, Route, Session, Unopened};
use crate::show::Show;

const PAUSE: Duration = Duration::from_millis(300);
const CLOUD_INIT_LIMIT: Duration = Duration::from_secs(900);
const VISIT_LIMIT: Duration = Duration::from_secs(120);
const FIRST_NEWS: Duration = Duration::from_secs(15);
const LATER_NEWS: Duration = Duration::from_secs(60);
/// Each request is held in memory, and may send its node to the package mirror.
const MOST_REQUESTS: usize = 200;
const WRONG_KEY: &str = "It, or a host on the way to it, does not answer with its recorded ssh host key, so it was not logged in to. \
     Check that no other machine has its address, and undo any change of /etc/ssh there through the cloud's console.";
const UNKNOWN_KEY: &str = "Its ssh host key is not known, or has changed, so it was not logged in to. Check the key on the \
     machine's console, and put it into the file of cluster_known_hosts, or else into your own known_hosts.";

/// What Ansible would tell a module beside its arguments.
#[derive(Clone, Copy, Default)]
pub struct Call {
    pub check_mode: bool,
    pub diff: bool,
}

impl Call {
    pub const REAL: Self = Self {
        check_mode: false,
        diff: false,
    };
    pub const CHECK: Self = Self {
        check_mode: true,
        diff: false,
    };

    pub fn request(self, module: &str, mut arguments: Value, verbosity: u64) -> Value {
        arguments["_ansible_module_name"] = module.into();
        arguments["_ansible_check_mode"] = self.check_mode.into();
        arguments["_ansible_diff"] = self.diff.into();
        arguments["_ansible_verbosity"] = verbosity.into();
        arguments
    }
}

pub struct Fleet {
    sessions: BTreeMap<String, Session>,
    pub routes: BTreeMap<String, Route>,
    pub facts: BTreeMap<String, Facts>,
    builds: Builds,
    verbosity: u64,
    show: Show,
}

impl Fleet {
    pub fn new(
        routes: BTreeMap<String, Route>,
        builds: Builds,
        verbosity: u64,
        show: Show,
    ) -> Self {
        // Each session holds three files open.
        let files = getrlimit(Resource::Nofile);
        setrlimit(
            Resource::Nofile,
            Rlimit {
                current: files.maximum,
                ..files
            },
        )
        .ok();
        Self {
            sessions: BTreeMap::new(),
            routes,
            facts: BTreeMap::new(),
            builds,
            verbosity,
            show,
        }
    }

    /// Waits for those that boot, and gets each one's facts. Returns why the others cannot be configured.
    pub async fn reach(
        &mut self,
        hosts: &[(&String, &Reach)],
        control: &str,
        at_once: usize,
        call: Call,
    ) -> BTreeMap<String, String> {
        let (dialling, this) = (&Semaphore::new(at_once), &*self);
        let attempts = hosts.iter().map(async |(host, reach)| {
            let request = this.facts_request(host, reach.first_boot, *host == control);
            (
                (*host).clone(),
                this.await_host(host, reach, &request, dialling, call).await,
            )
        });
        let mut failures = BTreeMap::new();
        for (host, outcome) in join_all(attempts).await {
            match outcome {
                Ok((session, facts)) => {
                    self.facts.insert(host.clone(), facts);
                    self.sessions.insert(host, session);
                }
                Err(error) => drop(failures.insert(host, format!("{error:#}"))),
            }
        }
        failures
    }

    async fn await_host(
        &self,
        host: &str,
        reach: &Reach,
        request: &node_facts::Args,
        dialling: &Semaphore,
        call: Call,
    ) -> Result<(Session, Facts)> {
        if let Some(problem) = &reach.problem {
            bail!("{problem}");
        }
        let route = self.routes.get(host).context("it has no address")?;
        let request = call.request(node_facts::Args::MODULE, json!(request), self.verbosity);
        let (mut started, mut news, mut open) = (None, FIRST_NEWS, None);
        loop {
            let session = match open.take() {
                Some(session) => Ok(session),
                None => {
                    let _turn = dialling.acquire().await?;
                    started.get_or_insert_with(Instant::now);
                    tracing::debug!("{host}: connecting");
                    Session::open(route, &self.builds).await
                }
            };
            let ssh_limit = Duration::from_secs(reach.wait);
            let (awaited, limit, failure) = match session {
                Ok(session) => match session.ask(&request).await {
                    Ok(answer) => {
                        let facts: Facts = self.output(host, answer)?;
                        if !facts.booting {
                            return Ok((session, facts));
                        }
                        open = Some(session);
                        let failure = "cloud-init is still running; check node_user_data, and /var/log/cloud-init-output.log on the node";
                        (
                            "cloud-init to finish".into(),
                            ssh_limit + CLOUD_INIT_LIMIT,
                            failure.into(),
                        )
                    }
                    // The site's user data may reboot it.
                    Err(error) => ("ssh".into(), ssh_limit, format!("{error:#}")),
                },
                Err(Unopened::Failed(error)) => return Err(error),
                Err(Unopened::NoAnswer(said))
                    if route.login.is_some() && said.contains("Host key verification failed") =>
                {
                    bail!(UNKNOWN_KEY)
                }
                // Only a first boot may show another key for a moment.
                Err(Unopened::NoAnswer(said))
                    if said.contains("Host key verification failed") && !reach.first_boot =>
                {
                    bail!(WRONG_KEY)
                }
                Err(Unopened::NoAnswer(said)) => (
                    format!(
                        "ssh, which says: {}",
                        said.lines().last().unwrap_or_default()
                    ),
                    if said.contains("too long") {
                        Duration::ZERO
                    } else {
                        ssh_limit
                    },
                    format!("It does not answer ssh: {said}"),
                ),
            };
            let waited = started.map(|it| it.elapsed()).unwrap_or_default();
            if waited > limit {
                bail!(failure);
            }
            if waited > news {
                (self.show)(&format!(
                    "{host}: waiting ({} of at most {} s) for {awaited}",
                    waited.as_secs(),
                    limit.as_secs()
                ))?;
                news = waited + LATER_NEWS;
            }
            sleep(PAUSE).await;
        }
    }

    /// One request to each host, on a connection of its own. It waits neither for a node that boots nor for one that hangs.
    /// Each answer has the time when it came.
    pub async fn visit<R: Request, T: DeserializeOwned>(
        &self,
        requests: Vec<(String, R)>,
        at_once: usize,
    ) -> BTreeMap<String, Result<(T, SystemTime)>> {
        let dialling = &Semaphore::new(at_once);
        let visit = async |host: &str, request: R| {
            let route = self.routes.get(host).context("it has no address")?;
            let turn = dialling.acquire().await?;
            let session = match timeout(VISIT_LIMIT, Session::open(route, &self.builds))
                .await
                .ok()
                .context("its login hangs")?
            {
                Ok(session) => session,
                Err(Unopened::Failed(error)) => return Err(error),
                Err(Unopened::NoAnswer(said)) if said.contains("Host key verification failed") => {
                    bail!("it does not answer with its recorded ssh host key")
                }
                Err(Unopened::NoAnswer(said)) => bail!(
                    "it does not answer ssh ({})",
                    said.lines().next().unwrap_or_default()
                ),
            };
            drop(turn);
            let request = Call::CHECK.request(R::MODULE, json!(request), self.verbosity);
            let answer = timeout(VISIT_LIMIT, session.ask(&request))
                .await
                .ok()
                .context("it takes a login, and then hangs")??;
            Ok((self.output(host, answer)?, SystemTime::now()))
        };
        let visits = stream::iter(requests).map(async |(host, request)| {
            let outcome = visit(&host, request).await;
            (host, outcome)
        });
        visits.buffer_unordered(MOST_REQUESTS).collect().await
    }

    fn facts_request(&self, host: &str, first_boot: bool, is_control: bool) -> node_facts::Args {
        let slurm = slurm_names().into_iter().map(String::from);
        node_facts::Args {
            first_boot,
            existing: self.routes.get(host).is_some_and(|it| it.login.is_some()),
            versions_of: slurm.filter(|_| is_control).collect(),
            ..Default::default()
        }
    }

    /// Control's facts hold its version of Slurm and its generation, which a run may change.
    pub async fn refresh_control(&mut self, control: &str) -> Result<&Facts> {
        let facts = self
            .call(
                control,
                &self.facts_request(control, false, true),
                Call::CHECK,
            )
            .await?;
        self.facts.insert(control.to_owned(), facts);
        Ok(&self.facts[control])
    }

    pub async fn call<R: Request, T: DeserializeOwned>(
        &self,
        host: &str,
        request: &R,
        call: Call,
    ) -> Result<T> {
        self.call_module(host, R::MODULE, json!(request), call)
            .await
    }

    pub async fn call_module<T: DeserializeOwned>(
        &self,
        host: &str,
        module: &str,
        arguments: Value,
        call: Call,
    ) -> Result<T> {
        self.output(host, self.ask(host, module, arguments, call).await?)
    }

    /// One that fails is the last of a real run.
    pub async fn converge(
        &self,
        host: &str,
        request: &node_converge::Args,
        call: Call,
    ) -> Result<Vec<Outcome>> {
        outcomes_in(
            self.ask(host, node_converge::Args::MODULE, json!(request), call)
                .await?,
        )
    }

    /// A request is made only when its turn comes.
    pub async fn converge_each(
        &self,
        hosts: impl IntoIterator<Item = String>,
        request: impl Fn(&str) -> Option<node_converge::Args>,
        call: Call,
    ) -> BTreeMap<String, Result<Vec<Outcome>>> {
        let calls = stream::iter(hosts).map(async |host| {
            let outcomes = self.converge(&host, &request(&host)?, call).await;
            Some((host, outcomes))
        });
        calls
            .buffer_unordered(MOST_REQUESTS)
            .filter_map(async |it| it)
            .collect()
            .await
    }

    async fn ask(&self, host: &str, module: &str, arguments: Value, call: Call) -> Result<Value> {
        tracing::debug!(check_mode = call.check_mode, "{host}: {module}");
        let session = self.sessions.get(host).context("it was not reached")?;
        session
            .ask(&call.request(module, arguments, self.verbosity))
            .await
    }

    fn output<T: DeserializeOwned>(&self, host: &str, answer: Value) -> Result<T> {
        for warning in answer["warnings"]
            .as_array()
            .into_iter()
            .flatten()
            .filter_map(Value::as_str)
        {
            (self.show)(&format!("Warning: {host}: {warning}"))?;
        }
        output_of(answer)
    }
}

impl Drop for Fleet {
    fn drop(&mut self) {
        for (host, session) in self.sessions.iter().filter(|_| self.verbosity > 0) {
            session
                .log()
                .lines()
                .for_each(|line| tracing::info!("{host}: {line}"));
        }
    }
}

fn output_of<T: DeserializeOwned>(answer: Value) -> Result<T> {
    if answer["failed"] == true {
        bail!("{}", answer["msg"].as_str().unwrap_or("it failed"));
    }
    // Serde's own message could quote a secret.
    serde_json::from_value(answer).map_err(|_| anyhow!("its answer is unreadable"))
}

/// An entry's failure is part of the report, and any other is an error.
pub fn outcomes_in(mut answer: Value) -> Result<Vec<Outcome>> {
    if answer["entries"]
        .as_array()
        .is_some_and(|entries| !entries.is_empty())
    {
        answer["failed"] = false.into();
    }
    output_of::<Report>(answer).map(|report| report.entries)
}
