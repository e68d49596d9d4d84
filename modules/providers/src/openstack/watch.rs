//! Waiting for servers and volumes. However many steps wait, the cloud gets one request a round.

use std::cell::Cell;
use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use tokio::sync::Mutex;
use tokio::time::sleep;

use super::client::api::Api;
use super::resources::Resource;

/// Bare metal, and large images, take this long.
const LIMIT: Duration = Duration::from_secs(3600);
const SHORTEST_ROUND: Duration = Duration::from_secs(1);
const LONGEST_ROUND: Duration = Duration::from_secs(10);

pub struct Watch<R> {
    waiting: Cell<usize>,
    last: Mutex<Option<Listing<R>>>,
}

struct Listing<R> {
    asked: Instant,
    took: Duration,
    items: Vec<R>,
}

impl<R> Default for Watch<R> {
    fn default() -> Self {
        Self {
            waiting: Cell::new(0),
            last: Mutex::new(None),
        }
    }
}

impl<R: Resource> Watch<R> {
    /// Returns the resource as it is when `is_over` holds, or `None` when it is gone.
    pub async fn until(
        &self,
        api: &Api,
        id: &str,
        is_over: impl Fn(&R) -> bool,
    ) -> Result<Option<R>> {
        self.waiting.set(self.waiting.get() + 1);
        let outcome = self.wait(api, id, is_over).await;
        self.waiting.set(self.waiting.get() - 1);
        outcome
    }

    async fn wait(&self, api: &Api, id: &str, is_over: impl Fn(&R) -> bool) -> Result<Option<R>> {
        let started = Instant::now();
        while started.elapsed() < LIMIT {
            let round = (started.elapsed() / 10).clamp(SHORTEST_ROUND, LONGEST_ROUND);
            let listed = match self.waiting.get() {
                1 => {
                    sleep(round).await;
                    None
                }
                _ => self.listed(api, id, round).await?,
            };
            // A listing may leave out what exists.
            let found = match listed {
                None => api.show_one(id).await?,
                listed => listed,
            };
            if found.as_ref().is_none_or(&is_over) {
                return Ok(found);
            }
        }
        bail!(
            "the cloud has not finished with the {} {id} after {} minutes",
            R::KEY,
            LIMIT.as_secs() / 60
        )
    }

    /// From a listing that began after this call did.
    async fn listed(&self, api: &Api, id: &str, round: Duration) -> Result<Option<R>> {
        let called = Instant::now();
        let mut last = self.last.lock().await;
        if last.as_ref().is_none_or(|it| it.asked < called) {
            // A cloud that is slow to list is asked less often.
            let breather = last.as_ref().map(|it| it.took * 3).unwrap_or_default();
            sleep(round.max(breather).min(LONGEST_ROUND)).await;
            let asked = Instant::now();
            let items = api.list_of("").await?;
            *last = Some(Listing {
                asked,
                took: asked.elapsed(),
                items,
            });
        }
        Ok(last
            .iter()
            .flat_map(|it| &it.items)
            .find(|it| it.id() == id)
            .cloned())
    }
}
