//! Waits for servers. However many wait, they share one listing.

use std::rc::Rc;
use std::time::{Duration, Instant};

use super::Ec2;
use super::api::Query;
use super::replies::{Instance, Instances, Phase};
use crate::failure::{Class, Failure};

const SHORTEST_PAUSE: Duration = Duration::from_secs(1);
/// A server that so many listings in a row lack is asked for by its id, since a terminated one can lose its tags.
const MISSES: u32 = 5;
/// Bare metal takes up to twenty minutes to start or to stop.
const PATIENCE: Duration = Duration::from_secs(30 * 60);

pub struct Look {
    began: Instant,
    next: Instant,
    /// A failure is shared too, or each who waits would sit through the retries in turn.
    seen: Result<Rc<[Instance]>, (Class, String)>,
}

impl Ec2 {
    /// The cluster's, with those that were terminated in the last hour or so.
    pub(super) async fn instances(&self) -> Result<Vec<Instance>, Failure> {
        let query = Query::new("DescribeInstances").only("tag:muster_id", &self.cluster_id);
        Ok(self.api.list::<Instances>(query).await?)
    }

    /// A filter, unlike a list of ids, is not refused for one that EC2 does not know yet.
    pub(super) async fn instance(&self, id: &str) -> Result<Option<Instance>, Failure> {
        let query = Query::new("DescribeInstances").only("instance-id", id);
        Ok(self.api.list::<Instances>(query).await?.pop())
    }

    /// A listing that began after this call did.
    pub(super) async fn next_look(&self) -> Result<Rc<[Instance]>, Failure> {
        let asked = Instant::now();
        let mut last = self.last_look.lock().await;
        let look = match &*last {
            Some(look) if look.began > asked => look,
            before => {
                let due = before.as_ref().map_or(asked, |it| it.next);
                tokio::time::sleep_until(due.into()).await;
                let began = Instant::now();
                let seen = self.instances().await;
                // A large cluster's listing is megabytes.
                let pause = began.elapsed().clamp(SHORTEST_PAUSE, SHORTEST_PAUSE * 10);
                last.insert(Look {
                    began,
                    next: Instant::now() + pause,
                    seen: seen.map(Rc::from).map_err(|it| (it.class, it.message)),
                })
            }
        };
        let seen = look.seen.clone();
        seen.map_err(|(class, message)| Failure::new(class, message))
    }

    /// `verdict` is given `None` when EC2 knows of no such server, which is also so of a very new one.
    pub(super) async fn wait_until(
        &self,
        id: &str,
        goal: &str,
        mut verdict: impl FnMut(Option<&Instance>) -> Option<Result<(), Failure>>,
    ) -> Result<(), Failure> {
        let (began, mut misses) = (Instant::now(), 0);
        while began.elapsed() < PATIENCE {
            let look = self.next_look().await?;
            let outcome = match look.iter().find(|it| it.instance_id == id) {
                Some(instance) => verdict(Some(instance)),
                None if misses < MISSES => {
                    misses += 1;
                    continue;
                }
                None => verdict(self.instance(id).await?.as_ref()),
            };
            misses = 0;
            if let Some(outcome) = outcome {
                return outcome;
            }
        }
        let minutes = PATIENCE.as_secs() / 60;
        let message = format!("{id} is not {goal} after {minutes} minutes");
        Err(Failure::new(Class::Unsure, message))
    }
}

/// Why a server that was asked to run does not.
pub fn failure_to_start(instance: &Instance) -> Failure {
    let reason = &instance.state_reason;
    let (class, advice) = match &*reason.code {
        "Server.InsufficientInstanceCapacity"
        | "Server.SpotInstanceTermination"
        | "Server.SpotInstanceShutdown" => (Class::NoRoom, ""),
        "Client.InternalError" | "Client.InvalidKMSKey.InvalidState" => (
            Class::Final,
            "; if the image or the account has a KMS key of its own, let control's role use that key",
        ),
        _ => (Class::Final, ""),
    };
    let end = match instance.phase() {
        Phase::Terminated => "terminated",
        _ => "stopped",
    };
    let (id, words) = (&instance.instance_id, &reason.message);
    Failure::new(
        class,
        format!("{id} was {end} as it started: {words}{advice}"),
    )
}
