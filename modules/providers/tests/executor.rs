//! The executor, with steps that only note when they run. Step `n` starts the server `cpu-n`.

use std::cell::RefCell;
use std::collections::BTreeSet;

use anyhow::{Result, ensure};
use muster_inventory::spec::Mark;
use muster_inventory::vars::Provider;
use muster_planner::observed::ServerId;
use muster_planner::plan::{Action, Change, Op, Plan, Reason, Step, StepId, Subject};
use muster_providers::executor::apply;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Event {
    Started(usize),
    Ended(usize),
}

/// Each entry lists the steps that one step comes after.
fn plan(steps: &[Vec<usize>]) -> Plan {
    let change = |(id, after): (usize, &Vec<usize>)| Change {
        subject: Subject::Server {
            host: format!("cpu-{id}"),
        },
        action: Action::Update,
        reason: Reason::Inventory,
        fields: Vec::new(),
        steps: vec![Step {
            id: StepId(id),
            after: after.iter().copied().map(StepId).collect(),
            op: Op::StartServer {
                server: ServerId(id.to_string()),
            },
        }],
    };
    Plan {
        cluster: Mark {
            cluster_id: "hpc".into(),
            cluster_name: "hpc".into(),
            environment: "production".into(),
        },
        provider: Provider::Local,
        location: String::new(),
        changes: steps.iter().enumerate().map(change).collect(),
        unchanged: 0,
        kept: Default::default(),
        outdated: Default::default(),
        warnings: Vec::new(),
        risks: Vec::new(),
        interruption: None,
        reach: None,
    }
}

#[derive(Default)]
struct Bench {
    failing: BTreeSet<usize>,
    /// The watcher goes away after this many lines.
    most_lines: Option<usize>,
    events: RefCell<Vec<Event>>,
    lines: RefCell<Vec<String>>,
}

impl Bench {
    async fn apply(&self, steps: &[Vec<usize>], parallelism: usize) -> Result<()> {
        let run = async |op: &Op| {
            let Op::StartServer { server } = op else {
                unreachable!()
            };
            let id: usize = server.0.parse()?;
            self.events.borrow_mut().push(Event::Started(id));
            // Steps take different times, so that they do not end in the order of their ids.
            for _ in 0..=(id * 7 + 4) % 5 {
                tokio::task::yield_now().await;
            }
            self.events.borrow_mut().push(Event::Ended(id));
            ensure!(!self.failing.contains(&id), "the quota is used up");
            Ok(())
        };
        let report = |line: &str| {
            let mut lines = self.lines.borrow_mut();
            ensure!(Some(lines.len()) != self.most_lines, "nobody is watching");
            lines.push(line.split(" after ").next().unwrap().to_owned());
            Ok(())
        };
        apply(&plan(steps), parallelism, run, report).await
    }

    fn started(&self) -> Vec<usize> {
        let events = self.events.borrow();
        let started = events.iter().filter_map(|event| match event {
            Event::Started(id) => Some(*id),
            Event::Ended(_) => None,
        });
        let mut started = Vec::from_iter(started);
        started.sort();
        started
    }

    fn most_at_once(&self) -> i32 {
        let events = self.events.borrow();
        let running = events.iter().scan(0, |running, event| {
            *running += if matches!(event, Event::Started(_)) {
                1
            } else {
                -1
            };
            Some(*running)
        });
        running.max().unwrap()
    }

    fn when(&self, event: Event) -> usize {
        self.events
            .borrow()
            .iter()
            .position(|it| *it == event)
            .unwrap()
    }
}

#[tokio::test]
async fn as_many_steps_run_at_once_as_the_bound_allows() {
    for (parallelism, at_once) in [(0, 1), (1, 1), (3, 3), (200, 20)] {
        let bench = Bench::default();
        bench.apply(&vec![vec![]; 20], parallelism).await.unwrap();
        assert_eq!(bench.most_at_once(), at_once);
        assert_eq!(bench.started(), Vec::from_iter(0..20));
    }
}

#[tokio::test]
async fn a_step_starts_only_when_all_before_it_have_ended() {
    let divisors = |id: usize| (2..id).filter(|it| id.is_multiple_of(*it)).collect();
    let steps = Vec::from_iter((0..60).map(divisors));
    for parallelism in [1, 4, 200] {
        let bench = Bench::default();
        bench.apply(&steps, parallelism).await.unwrap();
        assert_eq!(bench.started(), Vec::from_iter(0..60));
        for (id, after) in steps.iter().enumerate() {
            for &earlier in after {
                let (ended, started) = (Event::Ended(earlier), Event::Started(id));
                assert!(bench.when(ended) < bench.when(started), "{earlier}, {id}");
            }
        }
    }
}

#[tokio::test]
async fn a_failed_step_holds_back_only_its_dependants() {
    let bench = Bench {
        failing: [1].into(),
        ..Bench::default()
    };
    let steps = [vec![], vec![0], vec![0], vec![1, 2], vec![3], vec![2]];
    let error = bench.apply(&steps, 1).await.unwrap_err();
    assert_eq!(bench.started(), [0, 1, 2, 5]);
    assert_eq!(
        error.to_string(),
        "3 of 6 steps are done; the next run goes on from there.
  - server cpu-1 could not be started: the quota is used up
Not finished: servers cpu-[1,3-4]"
    );
}

#[tokio::test]
async fn the_same_failure_on_many_hosts_is_one_line() {
    let bench = Bench {
        failing: (50..200).collect(),
        ..Bench::default()
    };
    let error = bench.apply(&vec![vec![]; 200], 10).await.unwrap_err();
    assert_eq!(
        error.to_string(),
        "50 of 200 steps are done; the next run goes on from there.
  - servers cpu-[50-199] could not be started: the quota is used up
Not finished: servers cpu-[50-199]"
    );
}

#[tokio::test]
async fn a_step_that_can_never_start_is_no_success() {
    let error = Bench::default()
        .apply(&[vec![], vec![9]], 1)
        .await
        .unwrap_err();
    assert!(
        error.to_string().ends_with("Not finished: server cpu-1"),
        "{error}"
    );
}

#[tokio::test]
async fn each_step_is_reported_as_it_starts_and_ends() {
    let bench = Bench {
        failing: [1].into(),
        ..Bench::default()
    };
    bench.apply(&[vec![], vec![0]], 1).await.unwrap_err();
    assert_eq!(
        *bench.lines.borrow(),
        [
            "server cpu-0: starting...",
            "server cpu-0: started",
            "server cpu-1: starting...",
            "server cpu-1: failed"
        ]
    );
}

#[tokio::test]
async fn no_step_starts_once_nobody_is_watching() {
    let bench = Bench {
        most_lines: Some(2),
        ..Bench::default()
    };
    let error = bench.apply(&[vec![], vec![]], 1).await.unwrap_err();
    assert_eq!(error.to_string(), "nobody is watching");
    assert_eq!(bench.started(), [0]);
}

#[tokio::test(start_paused = true)]
async fn a_long_step_says_every_half_minute_that_it_goes_on() {
    let lines = RefCell::new(Vec::new());
    let run = async |_: &Op| {
        tokio::time::sleep(std::time::Duration::from_secs(70)).await;
        Ok(())
    };
    let report = |line: &str| {
        lines.borrow_mut().push(line.to_owned());
        Ok(())
    };
    apply(&plan(&[vec![]]), 1, run, report).await.unwrap();
    assert_eq!(
        lines.take()[1..],
        [
            "Still working on server cpu-0 (30 s)...",
            "Still working on server cpu-0 (60 s)...",
            "server cpu-0: started after 70.0 s"
        ]
    );
}
