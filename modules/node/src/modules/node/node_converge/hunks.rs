//! A diff with no line numbers, so that the same edit of files that differ elsewhere reads the same.

use std::time::Duration;

use muster_protocol::Texts;
use muster_requests::node_converge::Diff;
use similar::TextDiff;

const MOST_BYTES: usize = 1 << 20;
/// After it, the diff is still right, but may be longer than it need be.
const PATIENCE: Duration = Duration::from_secs(2);

pub fn of(
    Texts {
        header,
        before,
        after,
    }: Texts,
) -> Diff {
    let text = if [&before, &after]
        .iter()
        .any(|it| it.contains(['\0', char::REPLACEMENT_CHARACTER]))
    {
        "(binary contents differ)\n".into()
    } else if before.len().max(after.len()) > MOST_BYTES {
        "(too large to show)\n".into()
    } else if before == after {
        "(differs only in what is not shown)\n".into()
    } else {
        hunks(&before, &after)
    };
    Diff { header, text }
}

fn hunks(before: &str, after: &str) -> String {
    let diff = TextDiff::configure()
        .timeout(PATIENCE)
        .diff_lines(before, after);
    let hunks = diff.grouped_ops(1).into_iter().map(|hunk| {
        let lines = hunk.iter().flat_map(|it| diff.iter_changes(it));
        // A line that lacks its line end is shown with one.
        String::from_iter(lines.map(|line| format!("{}{line}", line.tag())))
    });
    Vec::from_iter(hunks).join("@@\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn text(before: &str, after: &str) -> String {
        let (header, before, after) = (String::new(), before.into(), after.into());
        of(Texts {
            header,
            before,
            after,
        })
        .text
    }

    #[test]
    fn an_edit_reads_the_same_wherever_it_is() {
        assert_eq!(text("a\nb\nc\n", "a\nB\nc\n"), " a\n-b\n+B\n c\n");
        assert_eq!(
            text("x\ny\na\nb\nc\nz\n", "x\ny\na\nB\nc\nz\n"),
            " a\n-b\n+B\n c\n"
        );
    }

    #[test]
    fn edits_that_are_far_apart_are_separate_hunks() {
        assert_eq!(
            text("1\n2\n3\n4\n5\n6", "2\n3\n4\n5\n7"),
            "-1\n 2\n@@\n 5\n-6\n+7\n"
        );
    }

    #[test]
    fn what_cannot_be_shown_takes_one_line() {
        assert_eq!(text("", "\0\n\n"), "(binary contents differ)\n");
        assert_eq!(text(&"a\n".repeat(MOST_BYTES), ""), "(too large to show)\n");
    }
}
