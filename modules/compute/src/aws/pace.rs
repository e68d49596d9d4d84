//! Keeps to EC2's request rates, so that hundreds of launches queue here and do not run out of retries there.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

/// For each action, when its bucket of requests will be full again.
#[derive(Default)]
pub struct Pace(BTreeMap<&'static str, Instant>);

impl Pace {
    /// Takes a turn, and says how long it is until then.
    pub fn turn(&mut self, action: &'static str, now: Instant) -> Duration {
        let (at_once, each_second) = match action {
            "RunInstances" | "StartInstances" => (5, 2),
            _ if action.starts_with("Describe") => (50, 10),
            _ => (50, 5),
        };
        let gap = Duration::from_secs(1) / each_second;
        let full = self.0.entry(action).or_insert(now);
        *full = now.max(*full) + gap;
        full.saturating_duration_since(now + gap * at_once)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn five_launches_go_at_once_and_then_two_a_second() {
        let (mut pace, now) = (Pace::default(), Instant::now());
        let waits = Vec::from_iter((0..8).map(|_| pace.turn("RunInstances", now).as_millis()));
        assert_eq!(waits, [0, 0, 0, 0, 0, 500, 1000, 1500]);
        assert!(pace.turn("TerminateInstances", now).is_zero());
        assert!(
            pace.turn("RunInstances", now + Duration::from_secs(2))
                .is_zero()
        );
    }
}
