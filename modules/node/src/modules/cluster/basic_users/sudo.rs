//! One sudoers file for each user who has rules.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use muster_protocol::change::Verb;
use muster_protocol::faults::Faults;
use muster_protocol::{Program, Task};
use muster_requests::basic_users::roster::{Roster, User};

use crate::system::files::file::{self, Access};

const FOLDER: &str = "/etc/sudoers.d";
const HEADER: &str = "# Written by muster.hpc.basic_users; edits are lost.\n";
const MODE: u32 = 0o440;

pub struct Edit {
    user: String,
    path: PathBuf,
    before: String,
    /// `None` removes the file.
    after: Option<String>,
}

/// `others` are the users who have no rules any more.
pub fn plan<'a>(
    roster: &'a Roster,
    others: impl Iterator<Item = &'a String>,
    faults: &mut Faults,
) -> Result<Vec<Edit>> {
    let wanted = roster.users.iter().map(|user| (&user.name, rules(user)));
    let mut changes = Vec::new();
    for (name, after) in wanted.chain(others.map(|name| (name, None))) {
        // sudo skips a file whose name holds a dot.
        let path = Path::new(FOLDER).join(format!("80-{}-user", name.replace('.', "%2E")));
        let found = file::read(&path)?;
        let is = found.as_ref().map(|file| (&file.bytes[..], file.access));
        if is
            != after
                .as_ref()
                .map(|text| (text.as_bytes(), Access::own(MODE)))
        {
            let before = found.map(|file| file.bytes).unwrap_or_default();
            changes.push(Edit {
                user: name.clone(),
                path,
                before: String::from_utf8_lossy(&before).into_owned(),
                after,
            });
        }
    }
    if changes.iter().any(|change| change.after.is_some()) {
        check(roster, faults)?;
    }
    Ok(changes)
}

fn rules(user: &User) -> Option<String> {
    let text = user.settings.sudo.as_ref()?;
    let text = text.trim_start_matches('\u{feff}').trim();
    let lines = text.lines().map(|line| line.trim_end().to_owned() + "\n");
    (!text.is_empty()).then(|| HEADER.to_owned() + &lines.collect::<String>())
}

/// One run of visudo sees all the rules, as sudo will. Only a failure is traced to its users.
fn check(roster: &Roster, faults: &mut Faults) -> Result<()> {
    let users = roster.users.iter();
    let files: Vec<_> = users
        .filter_map(|user| Some((user, rules(user)?)))
        .collect();
    let all: String = files.iter().map(|(_, text)| text.as_str()).collect();
    let together = complaint(&all)?;
    let mut traced = false;
    for (user, text) in &files {
        // A last backslash is an error in a file of its own, but joins the next one here.
        if (together.is_some() || text.ends_with("\\\n"))
            && let Some(complaint) = complaint(&text[HEADER.len()..])?
        {
            faults.add(&user.at, format!("visudo refuses `sudo`: {complaint}"));
            traced = true;
        }
    }
    if let Some(complaint) = together.filter(|_| !traced) {
        let problem = format!("visudo refuses the `sudo` rules taken together: {complaint}");
        faults.add("users", problem);
    }
    Ok(())
}

fn complaint(rules: &str) -> Result<Option<String>> {
    let visudo = Program::new("visudo").args(["-c", "-f", "-"]).input(rules);
    let output = visudo.output();
    let output = output.context("a user has `sudo` rules; install sudo on this host")?;
    let said = String::from_utf8_lossy(&output.stderr);
    let first_line = said.lines().next().unwrap_or("no reason given");
    Ok((!output.status.success()).then(|| first_line.replace("stdin:", "line ")))
}

pub fn apply(changes: &[Edit], task: &mut Task) -> Result<()> {
    for change in changes {
        let path = &change.path;
        let after = change.after.as_deref();
        let header = path.to_string_lossy();
        let verb = if after.is_some() {
            Verb::Write
        } else {
            Verb::Remove
        };
        task.record_text(
            verb.of(format_args!("the sudo rules of {}", change.user)),
            &change.before,
            after.unwrap_or_default(),
        );
        match after {
            _ if task.check_mode => {}
            Some(text) => file::write(path, text.as_bytes(), Access::own(MODE))?,
            None => fs::remove_file(path).with_context(|| format!("cannot remove {header}"))?,
        }
    }
    Ok(())
}
