//! Single lines in files that are other packages'.

use anyhow::{Context, Result};
use muster_protocol::Task;

use crate::system::file;
use muster_requests::node_service::Line;

pub fn set(Line { path, line }: &Line, is_wanted: bool, task: &mut Task) -> Result<()> {
    let found = match file::read(path)? {
        None if !is_wanted => return Ok(()),
        found => found.with_context(|| format!("there is no {}", path.display()))?,
    };
    let before = String::from_utf8(found.bytes)?;
    if before.lines().any(|it| it == line) == is_wanted {
        return Ok(());
    }
    let others = before.lines().filter(|it| it != line);
    let after = String::from_iter(
        others
            .chain(is_wanted.then_some(&**line))
            .map(|it| format!("{it}\n")),
    );
    let (added, removed) = if is_wanted {
        (&**line, "")
    } else {
        ("", &**line)
    };
    task.change_text(&path.to_string_lossy(), removed, added);
    match task.check_mode {
        true => Ok(()),
        false => file::write(path, after.as_bytes(), found.access),
    }
}
