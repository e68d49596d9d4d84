//! The report's plots, as SVG. What is slow is red and bold, and the rest is quiet.

use super::findings::hpl_shortfall;
use super::measured::{Group, Link};

/// The room for the longest of the nodes' names, at the width of a wide letter.
fn label_room(group: &Group) -> f64 {
    let longest = group.nodes.iter().map(|it| it.name.len()).max();
    16.0 + 8.0 * longest.unwrap_or_default() as f64
}

fn svg(width: f64, height: f64, title: &str, body: &str) -> String {
    format!(
        r#"<figure><figcaption>{title}</figcaption><svg role="img" aria-label="{title}" width="{width}" viewBox="0 0 {width} {height}">{body}</svg></figure>"#
    )
}

fn text(x: f64, y: f64, class: &str, words: &str) -> String {
    format!(
        r#"<text x="{x:.1}" y="{y:.1}" class="{class}">{}</text>"#,
        escaped(words)
    )
}

fn figure(value: f64) -> String {
    format!("{value:.*}", usize::from(value < 100.0))
}

pub fn hpl(group: &Group) -> String {
    let labels = label_room(group);
    let (most, mut body) = (
        group.gflops.values().copied().fold(0.0, f64::max),
        String::new(),
    );
    for (row, (place, gflops)) in group.gflops.iter().enumerate() {
        let (y, length) = (22.0 * row as f64, 520.0 * gflops / most);
        let class = hpl_shortfall(group, *place).map_or("usual", |_| "slow");
        body += &text(
            labels - 8.0,
            y + 14.0,
            &format!("end {class}"),
            &group.nodes[*place].name,
        );
        body += &format!(
            r#"<rect x="{labels}" y="{y}" width="{length:.1}" height="18" class="{class}"/>"#
        );
        body += &text(labels + length + 6.0, y + 14.0, class, &figure(*gflops));
    }
    svg(
        labels + 590.0,
        22.0 * group.gflops.len() as f64,
        "HPL on each node, in GFLOP/s (more is better)",
        &body,
    )
}

pub fn matrix(
    group: &Group,
    title: &str,
    value: impl Fn(&Link) -> f64,
    is_slow: impl Fn(&Link) -> bool,
) -> String {
    let (count, labels) = (group.nodes.len() as f64, label_room(group));
    let cell = (900.0 / count).clamp(14.0, 56.0).floor();
    let (at, mut body) = (|place: usize| labels + cell * place as f64, String::new());
    for (place, node) in group.nodes.iter().enumerate() {
        let middle = at(place) + cell / 2.0;
        body += &text(labels - 8.0, middle + 4.0, "end", &node.name);
        body += &format!(
            r#"<g transform="translate({},{}) rotate(-90)">{}</g>"#,
            middle + 4.0,
            labels - 8.0,
            text(0.0, 0.0, "", &node.name)
        );
    }
    for link in &group.links {
        let (class, shown) = (
            if is_slow(link) { "slow" } else { "usual" },
            figure(value(link)),
        );
        for (row, column) in [link.ends, (link.ends.1, link.ends.0)] {
            let tip = escaped(&format!(
                "{} and {}: {shown}",
                group.nodes[row].name, group.nodes[column].name
            ));
            let (x, y, side) = (at(column), at(row), cell - 2.0);
            body += &format!(
                r#"<rect x="{x}" y="{y}" width="{side}" height="{side}" class="{class}"><title>{tip}</title></rect>"#
            );
            if cell > 40.0 {
                body += &text(
                    x + side / 2.0,
                    y + side / 2.0 + 4.0,
                    &format!("inside {class}"),
                    &shown,
                );
            }
        }
    }
    svg(at(group.nodes.len()), at(group.nodes.len()), title, &body)
}

/// Both axes are logarithmic.
pub fn by_size(title: &str, points: &[(f64, f64)]) -> String {
    let logs = Vec::from_iter(
        points
            .iter()
            .map(|(bytes, value)| (bytes.log2(), value.log10())),
    );
    let least = logs.iter().map(|it| it.1).fold(f64::MAX, f64::min).floor();
    let most = logs
        .iter()
        .map(|it| it.1)
        .fold(least + 1.0, f64::max)
        .ceil();
    let (x, y) = (
        |log: f64| 70.0 + 15.0 * log,
        |log: f64| 190.0 - 180.0 * (log - least) / (most - least),
    );
    let mut body = String::new();
    for decade in least as i32..=most as i32 {
        let level = y(decade.into());
        body += &format!(r#"<path d="M70 {level:.1}h330" class="grid"/>"#);
        body += &text(
            62.0,
            level + 4.0,
            "end",
            &format!("{:.*}", (-decade).max(0) as usize, 10_f64.powi(decade)),
        );
    }
    for (log, label) in [
        (0.0, "1 B"),
        (5.0, "32 B"),
        (10.0, "1 KiB"),
        (15.0, "32 KiB"),
        (20.0, "1 MiB"),
    ] {
        body += &text(x(log), 210.0, "inside", label);
    }
    let line = Vec::from_iter(
        logs.iter()
            .map(|(bytes, value)| format!("{:.1},{:.1}", x(*bytes), y(*value))),
    );
    svg(
        420.0,
        220.0,
        title,
        &format!(r#"{body}<polyline points="{}"/>"#, line.join(" ")),
    )
}

pub fn escaped(text: &str) -> String {
    text.replace('&', "&amp;")
        .replace('<', "&lt;")
        .replace('>', "&gt;")
        .replace('"', "&quot;")
}
