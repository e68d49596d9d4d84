use std::collections::HashSet;

use anyhow::Result;
use serde_json::{Map, Value, json};

use crate::change::Change;
use crate::failure::{Failure, FailureKind};
use crate::foreseen::Foreseen;
use crate::secret::mask;

/// One run of a module: what Ansible asked for, and what the module has to report.
#[derive(Default)]
pub struct Task {
    /// Report what would change, and change nothing.
    pub check_mode: bool,
    /// The harmful changes that may be made. `None` permits all.
    pub permitted: Option<HashSet<Change>>,
    pub foreseen: Foreseen,
    pub(crate) wants_diff: bool,
    pub(crate) secrets: Vec<String>,
    changed: bool,
    is_partial: bool,
    /// In order, and each once.
    changes: Vec<Change>,
    recorded: HashSet<Change>,
    warnings: Vec<String>,
    diffs: Vec<Texts>,
    failure: Option<String>,
}

/// What `--diff` compares.
pub struct Texts {
    pub header: String,
    pub before: String,
    pub after: String,
}

/// What a task has done. Its secrets are masked in all but the output.
pub struct Account {
    pub changes: Vec<Change>,
    pub diffs: Vec<Texts>,
    pub warnings: Vec<String>,
    pub is_partial: bool,
    pub output: Result<Value, Failure>,
}

impl Task {
    /// Records a change that was made or, in check mode, would be, and that no plan names.
    pub fn change(&mut self) {
        self.changed = true;
    }

    /// The same, with the texts that `--diff` shows.
    pub fn change_text(&mut self, header: &str, before: &str, after: &str) {
        self.change();
        self.diff(header, before, after);
    }

    /// Records a change that was made or, in check mode, would be.
    pub fn record(&mut self, change: Change) {
        self.change();
        if self.recorded.insert(change.clone()) {
            tracing::info!(
                check_mode = self.check_mode,
                "{}",
                mask(&change.to_string(), &self.secrets)
            );
            self.changes.push(change);
        }
    }

    /// The same, with the texts of its subject for `--diff`.
    pub fn record_text(&mut self, change: Change, before: &str, after: &str) {
        self.diff(&change.subject, before, after);
        self.record(change);
    }

    /// Gives `--diff` the texts of a change that is recorded apart.
    pub fn diff(&mut self, header: &str, before: &str, after: &str) {
        if self.wants_diff {
            self.diffs.push(Texts {
                header: header.to_owned(),
                before: before.to_owned(),
                after: after.to_owned(),
            });
        }
    }

    /// Announces a harmful change, before the module writes anything, and fails unless it is permitted.
    /// Check mode records it at once, since it may not see as far as the change itself.
    pub fn permit(&mut self, change: &Change) -> Result<()> {
        if self
            .permitted
            .as_ref()
            .is_some_and(|all| !all.contains(change))
        {
            return Err(anyhow::Error::new(Failure {
                message: format!(
                    "This would {change}, which was not confirmed; run again to see the new plan"
                ),
                kind: FailureKind::Unconfirmed,
            }));
        }
        if self.check_mode {
            self.record(change.clone());
        }
        Ok(())
    }

    pub fn wants_diff(&self) -> bool {
        self.wants_diff
    }

    pub fn into_warnings(self) -> Vec<String> {
        self.warnings
    }

    pub fn has_changed(&self) -> bool {
        self.changed
    }

    pub fn has_recorded(&self, change: &Change) -> bool {
        self.recorded.contains(change)
    }

    /// Says that check mode cannot see all that would change, because it has left out something that comes first.
    pub fn mark_partial(&mut self) {
        self.is_partial = true;
    }

    pub fn is_partial(&self) -> bool {
        self.is_partial
    }

    pub fn warn(&mut self, warning: impl Into<String>) {
        self.warnings.push(warning.into());
    }

    /// Fails the task, although the module returns its output.
    pub fn fail(&mut self, message: impl Into<String>) {
        self.failure = Some(message.into());
    }

    /// Runs `work` as a task of its own, under this one's terms.
    pub(crate) fn part(&mut self, work: impl FnOnce(&mut Self) -> Result<Value>) -> Account {
        let mut part = Self {
            check_mode: self.check_mode,
            wants_diff: self.wants_diff,
            permitted: self.permitted.take(),
            foreseen: std::mem::take(&mut self.foreseen),
            ..Self::default()
        };
        let output = work(&mut part);
        self.changed |= part.changed;
        self.permitted = part.permitted.take();
        self.foreseen = std::mem::take(&mut part.foreseen);
        part.into_account(output)
    }

    fn into_account(self, output: Result<Value>) -> Account {
        let mask = |text: &str| mask(text, &self.secrets);
        // A subject is a name or a path, which must match the plan's when it comes back among the permitted.
        Account {
            changes: self.changes,
            diffs: Vec::from_iter(self.diffs.iter().map(|diff| Texts {
                header: mask(&diff.header),
                before: mask(&diff.before),
                after: mask(&diff.after),
            })),
            warnings: self.warnings.iter().map(|it| mask(it)).collect(),
            is_partial: self.is_partial,
            output: output.map_err(Failure::from).map_err(|failure| Failure {
                message: mask(&failure.message),
                ..failure
            }),
        }
    }

    pub(crate) fn finish(mut self, output: Result<Value>) -> Value {
        let mut result = Map::new();
        result.insert("changed".into(), self.changed.into());
        let mut failure = self.failure.take().map(|it| mask(&it, &self.secrets));
        let shown = HashSet::<&str>::from_iter(self.diffs.iter().map(|diff| &*diff.header));
        let others = self
            .changes
            .iter()
            .filter(|it| !shown.contains(&*it.subject));
        let others = String::from_iter(others.map(|change| format!("{change}\n")));
        if !others.is_empty() {
            self.diff("changes", "", &others);
        }
        let account = self.into_account(output);
        match account.output {
            Ok(Value::Object(output)) => result.extend(output),
            Ok(_) => {}
            Err(error) => failure = Some(error.message),
        }
        if let Some(message) = failure {
            result.insert("failed".into(), true.into());
            result.insert("msg".into(), message.into());
        }
        if !account.warnings.is_empty() {
            result.insert("warnings".into(), account.warnings.into());
        }
        if !account.diffs.is_empty() {
            let diffs = account.diffs.iter().map(|diff| {
                json!({
                    "before_header": diff.header, "before": diff.before,
                    "after_header": diff.header, "after": diff.after,
                })
            });
            result.insert("diff".into(), diffs.collect());
        }
        Value::Object(result)
    }
}
