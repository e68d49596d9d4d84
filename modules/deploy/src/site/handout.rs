//! The guests' names and passphrases, for a spreadsheet and for the printer. Their folder is ignored by git.

use std::fs::{self, DirBuilder};
use std::io::Write;
use std::path::PathBuf;

use anyhow::Result;
use minijinja::value::Serde;
use muster_converge::nodes::Run;
use muster_protocol::change::{Change, Verb};
use muster_services::optional::portal;
use serde_json::json;

/// A file that is not as it should be.
pub struct Handout {
    folder: PathBuf,
    name: &'static str,
    text: Option<String>,
}

impl Handout {
    pub fn of(run: &Run) -> Result<Vec<Self>> {
        let is_due = run.selection.has("basic_users") && run.targets.contains(run.control());
        let Some(secrets) = run.secrets.as_ref().filter(|_| is_due) else {
            return Ok(Vec::new());
        };
        let table = (!secrets.guests.is_empty()).then(|| secrets.handout.expose().to_owned());
        let slips = table.as_deref().map(|it| slips(it, run)).transpose()?;
        let folder = run.cluster.environment.own_folder();
        let files = [("guests.csv", table), ("guests.html", slips)].into_iter();
        let stale =
            files.filter(|(name, text)| fs::read_to_string(folder.join(name)).ok() != *text);
        Ok(Vec::from_iter(stale.map(|(name, text)| Self {
            folder: folder.clone(),
            name,
            text,
        })))
    }

    pub fn change(&self) -> Change {
        let verb = self.text.as_ref().map_or(Verb::Remove, |_| Verb::Write);
        verb.of(format_args!(".muster/{}", self.name))
    }

    pub fn write(&self) -> Result<()> {
        let path = self.folder.join(self.name);
        let Some(text) = &self.text else {
            return Ok(fs::remove_file(path)?);
        };
        DirBuilder::new().recursive(true).create(&self.folder)?;
        // Only its owner can read a temporary file.
        let mut staged = tempfile::NamedTempFile::new_in(&self.folder)?;
        staged.write_all(text.as_bytes())?;
        Ok(staged.persist(path).map(drop)?)
    }
}

fn slips(table: &str, run: &Run) -> Result<String> {
    let guests: Result<Vec<(String, String)>, _> = csv::Reader::from_reader(table.as_bytes())
        .deserialize()
        .collect();
    let values = json!({
        "cluster": run.values.name,
        "url": portal::url(&run.values, &run.variables),
        "is_trusted": portal::has_trusted_certificate(&run.values, &run.variables),
        "guests": guests?,
    });
    let template = include_str!("handout.html.j2");
    Ok(minijinja::Environment::new().render_named_str("guests.html", template, Serde(&values))?)
}
