//! Single lines in files that are other packages'.

use std::io::ErrorKind;

use anyhow::{Context, Result, bail};
use muster_protocol::Task;
use muster_protocol::change::Verb;
use muster_requests::node_service::Line;

use crate::system::files::file::{self, Access};

pub fn is_there(Line { path, line, .. }: &Line) -> Result<bool> {
    let bytes = file::read(path)?.map(|it| it.bytes).unwrap_or_default();
    Ok(String::from_utf8_lossy(&bytes).lines().any(|it| it == line))
}

pub fn set(Line { path, line, first }: &Line, is_wanted: bool, task: &mut Task) -> Result<()> {
    let before = match task.foreseen.read(path) {
        Err(error) if error.kind() == ErrorKind::NotFound && !is_wanted => return Ok(()),
        Err(error) if error.kind() == ErrorKind::NotFound => {
            bail!("there is no {}", path.display())
        }
        found => {
            String::from_utf8(found.with_context(|| format!("cannot read {}", path.display()))?)?
        }
    };
    if before.lines().any(|it| it == line) == is_wanted {
        return Ok(());
    }
    let (removed, added) = if is_wanted {
        ("", &**line)
    } else {
        (&**line, "")
    };
    task.record_text(Verb::Update.of(path.display()), removed, added);
    let mut lines = Vec::from_iter(before.lines().filter(|it| it != line));
    if is_wanted {
        lines.insert(if *first { 0 } else { lines.len() }, line);
    }
    let after = String::from_iter(lines.iter().map(|it| format!("{it}\n")));
    if task.check_mode {
        let mode = task.foreseen.get(path).flatten().map(|it| it.mode);
        let mode = mode.map_or_else(|| path.metadata().map(|it| Access::of(&it).mode), Ok)?;
        task.foreseen.write(path, after, mode);
        return Ok(());
    }
    file::write(path, after.as_bytes(), Access::of(&path.metadata()?))
}
