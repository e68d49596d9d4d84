//! What the `node_manifest` module takes, and the manifest that a node keeps.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use sha2::{Digest, Sha256};

use crate::Request;
use crate::node_converge::Entry;

/// Keep the manifest that a run has applied, for the node's checks of itself.
///
/// `site.yml` calls it. It is the node's own record, and so is never reported as a change.
#[derive(Clone, Deserialize, Serialize, JsonSchema)]
pub struct Args {
    /// The manifest, or the part of it that the run was for, as JSON.
    pub manifest: String,
    /// The run's generation.
    pub generation: u64,
}

impl Request for Args {
    const MODULE: &str = "node_manifest";
}

/// It tells one [`Args::manifest`] from another.
pub fn digest(text: &str) -> String {
    format!("{:.32x}", Sha256::digest(text))
}

#[derive(Clone, Default, Deserialize, Serialize)]
pub struct Manifest {
    pub is_whole: bool,
    /// The parts of services that it has all steps of. Of others it may have some.
    pub parts: BTreeSet<String>,
    pub steps: Vec<Step>,
}

#[derive(Clone, Deserialize, Serialize)]
pub struct Step {
    pub part: String,
    /// Its phase, and its service's place in the catalog.
    pub rank: (usize, usize),
    pub entry: Entry,
}

impl Step {
    fn identity(&self) -> (&str, &str, Option<&Value>) {
        (&self.part, &self.entry.module, self.entry.args.get("name"))
    }
}

impl Manifest {
    /// What holds once a later run has applied `later`.
    pub fn then(mut self, later: Self) -> Self {
        if later.is_whole {
            return later;
        }
        self.steps.retain(|step| !later.parts.contains(&step.part));
        let earlier = self.steps.len();
        for step in later.steps {
            let mut old = self.steps[..earlier].iter_mut();
            match old.find(|it| it.identity() == step.identity()) {
                Some(old) => *old = step,
                None => self.steps.push(step),
            }
        }
        self.steps.sort_by_key(|step| step.rank);
        self.parts.extend(later.parts);
        self
    }

    pub fn into_entries(self) -> Vec<Entry> {
        self.steps.into_iter().map(|step| step.entry).collect()
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    /// Each step is its part, its name and its content.
    fn manifest(is_whole: bool, parts: &[&str], steps: &[[&str; 3]]) -> Manifest {
        let steps = steps.iter().map(|[part, name, content]| {
            let entry =
                json!({"service": part, "module": "m", "args": {"name": name, "content": content}});
            json!({"part": part, "rank": [0, part.as_bytes()[0]], "entry": entry})
        });
        let steps = Vec::from_iter(steps);
        serde_json::from_value(json!({"is_whole": is_whole, "parts": parts, "steps": steps}))
            .unwrap()
    }

    fn contents(manifest: Manifest) -> Vec<Value> {
        let entries = manifest.into_entries();
        entries
            .iter()
            .map(|it| it.args["content"].clone())
            .collect()
    }

    #[test]
    fn a_partial_run_replaces_only_what_it_applied() {
        let old = [
            ["a", "1", "a1"],
            ["a", "2", "a2"],
            ["c", "1", "c1"],
            ["c", "2", "c2"],
        ];
        let old = manifest(true, &[], &old);
        let by_tags = manifest(false, &["a", "b"], &[["b", "1", "B1"], ["a", "2", "A2"]]);
        let outside_limit = manifest(false, &[], &[["c", "1", "C1"]]);
        let merged = old.clone().then(by_tags).then(outside_limit);
        assert!(merged.is_whole);
        assert_eq!(contents(merged), ["A2", "B1", "C1", "c2"]);
        assert_eq!(
            contents(old.then(manifest(true, &[], &[["d", "1", "D"]]))),
            ["D"]
        );
    }
}
