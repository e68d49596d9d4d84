//! The report: what is wrong first, and then the measurements.

use std::collections::BTreeSet;

use chrono::Utc;
use muster_slurm::hostlist;

use super::file_systems::{FileSystem, TESTS};
use super::findings::{LinkStandard, without_peers};
use super::measured::Group;
use super::plots::{self, escaped};

const STYLE: &str = "
body { font: 16px/1.5 system-ui, sans-serif; color: #1c2430; max-width: 960px; margin: 2em auto; padding: 0 1em }
.verdict { padding: .2em 1.2em; border-left: 5px solid #2e7d4f; background: #eef7f1 }
.verdict.unknown { border-color: #a86a00; background: #fdf5e4 }
.verdict.bad { border-color: #c0392b; background: #fcefed }
figure { display: inline-block; vertical-align: top; margin: 0 2em 1.5em 0; max-width: 100% }
figcaption { font-weight: 600; margin-bottom: .4em }
svg { max-width: 100% }
text { font-size: 12px; fill: #1c2430 }
.end { text-anchor: end } .inside { text-anchor: middle }
rect.usual { fill: #c5d8ec } rect.slow { fill: #c0392b }
text.slow { fill: #c0392b; font-weight: 700 } text.inside.slow { fill: #fff }
.grid { stroke: #dde3ea } polyline { fill: none; stroke: #2f6db0; stroke-width: 2 }
table { border-collapse: collapse; margin-bottom: 1.5em } th, td { padding: .3em .9em; border-bottom: 1px solid #dde3ea; text-align: right }
th:first-child { text-align: left }
footer { color: #566274; font-size: 14px }
";

const METHOD: &str = "Each figure is the best of several tries, and what seems slow is measured up to three times. Latency is half the round trip of one byte, and bandwidth \
is that of 1 MiB messages. Against the best quarter of its partition, a link is slow with three times the latency or \
half the bandwidth, and a node with less than 80% of the speed of those with as many cores. \
A file system gets eight requests at a time for one file, past the node's cache, for up to three seconds.";

pub fn page(
    cluster: &str,
    groups: &[Group],
    file_systems: &[FileSystem],
    findings: &[String],
    failures: &[String],
    left_out: &BTreeSet<String>,
) -> String {
    let title = format!("Tests of the cluster {}", escaped(cluster));
    let count: usize = groups.iter().map(|it| it.nodes.len()).sum();
    let problems = String::from_iter(
        failures
            .iter()
            .chain(findings)
            .map(|it| format!("<li>{}</li>", escaped(it))),
    );
    let alone = BTreeSet::from_iter(groups.iter().flat_map(without_peers).cloned());
    let mut body = match (&*problems, count) {
        (_, 0) => r#"<div class="verdict bad"><p>No node was idle, so none was tested.</p></div>"#
            .to_owned(),
        ("", _) if !alone.is_empty() => format!(
            r#"<div class="verdict unknown"><p>Nodes tested: {count}. The jobs ran, but there was no peer to compare these with: {}.</p></div>"#,
            escaped(&hostlist::fold(&alone))
        ),
        ("", _) => format!(
            r#"<div class="verdict"><p>Nodes tested: {count}. None is slower than its peers.</p></div>"#
        ),
        _ => format!(
            r#"<div class="verdict bad"><p>Nodes tested: {count}. Look at these:</p><ul>{problems}</ul></div>"#
        ),
    };
    if !left_out.is_empty() {
        body += &format!(
            "<p>Not tested, being busy, off or out of service: {}.</p>",
            escaped(&hostlist::fold(left_out))
        );
    }
    body.extend(groups.iter().map(section));
    body.extend((!file_systems.is_empty()).then(|| table(file_systems)));
    let when = Utc::now().format("%Y-%m-%d, %H:%M UTC");
    format!(
        "<!doctype html>\n<html lang=\"en\"><meta charset=\"utf-8\"><meta name=\"viewport\" content=\"width=device-width\">\
         <title>{title}</title><style>{STYLE}</style>\n<h1>{title}</h1>\n<p>{when}</p>\n{body}\n<footer>{METHOD}</footer></html>\n"
    )
}

pub fn transport(group: &Group) -> Option<String> {
    let transport = group
        .transport
        .as_deref()
        .unwrap_or("a device that could not be told");
    (!group.links.is_empty()).then(|| {
        format!(
            "MPI in the partition {} went over {transport}.",
            group.partition
        )
    })
}

fn table(file_systems: &[FileSystem]) -> String {
    let headings = String::from_iter(TESTS.map(|(heading, ..)| format!("<th>{heading}</th>")));
    let rows = file_systems.iter().map(|file_system| {
        let cells = match &file_system.figures {
            Ok(figures) => String::from_iter(figures.iter().map(|it| format!("<td>{it:.0}</td>"))),
            Err(why) => format!(r#"<td colspan="{}">Not measured: {why}.</td>"#, TESTS.len()),
        };
        format!("<tr><th>{}</th>{cells}</tr>", escaped(&file_system.path))
    });
    format!(
        "<h2>Shared file systems, from {}</h2>\n<table><tr><th></th>{headings}</tr>{}</table>",
        escaped(&file_systems[0].node),
        String::from_iter(rows)
    )
}

fn section(group: &Group) -> String {
    let mut html = format!("<h2>Partition {}</h2>\n", escaped(&group.partition));
    if !group.gflops.is_empty() {
        html += &plots::hpl(group);
    }
    if let [first, second, ..] = &group.nodes[..]
        && !group.by_size.is_empty()
    {
        let usual = LinkStandard::of(group);
        html += "<h3>Between every two nodes</h3>";
        html.extend(transport(group).map(|it| format!("<p>{}</p>", escaped(&it))));
        html += &plots::matrix(
            group,
            "Latency in µs (less is better)",
            |it| it.microseconds,
            |it| usual.is_late(it),
        );
        html += &plots::matrix(
            group,
            "Bandwidth in MB/s (more is better)",
            |it| it.megabytes_per_second,
            |it| usual.is_narrow(it),
        );
        html += &format!(
            "<h3>Ping-pong between {} and {}, by message size</h3>",
            escaped(&first.name),
            escaped(&second.name)
        );
        let scaled = |value: fn(f64, f64) -> f64| {
            Vec::from_iter(
                group
                    .by_size
                    .iter()
                    .map(|(bytes, seconds)| (*bytes, value(*bytes, *seconds))),
            )
        };
        html += &plots::by_size("One-way time in µs", &scaled(|_, seconds| seconds * 1e6));
        html += &plots::by_size(
            "Bandwidth in MB/s",
            &scaled(|bytes, seconds| bytes / seconds / 1e6),
        );
    }
    html
}
