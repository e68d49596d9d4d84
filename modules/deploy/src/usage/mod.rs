//! The report of `adhoc/usage.yml`: one page, and a table for spreadsheets.

pub mod period;

use std::ops::Range;

use anyhow::Result;
use chrono::{Days, NaiveDate};
use minijinja::value::Serde;
use minijinja::{Environment, UndefinedBehavior};
use muster_slurm::usage::{Row, Usage, WAITS};
use serde_json::{Value, json};

/// Above this many days, a bar stands for a week.
const MOST_DAILY_BARS: usize = 120;
const LABELS_ON_AN_AXIS: usize = 6;

pub fn page(cluster: &str, days: &Range<NaiveDate>, usage: &Usage) -> Result<String> {
    let mut jinja = Environment::new();
    jinja.set_undefined_behavior(UndefinedBehavior::Strict);
    jinja.add_filter("figure", figure);
    jinja.add_filter("wait", |seconds: Option<i64>| {
        seconds.map_or("–".into(), wait)
    });
    jinja.add_filter("percent", |share: Option<f64>| {
        share.map_or("–".into(), |it| format!("{:.0}%", 100.0 * it))
    });
    let over_time = |name: &str, daily: &[f64]| {
        let (step, each) = if daily.len() > MOST_DAILY_BARS {
            (7, "week")
        } else {
            (1, "day")
        };
        let dates = days
            .start
            .iter_days()
            .step_by(step)
            .map(|it| it.to_string());
        plot(
            &format!("{name} hours in each {each}"),
            dates
                .zip(daily.chunks(step).map(|it| it.iter().sum()))
                .collect(),
        )
    };
    let mut plots = vec![over_time("CPU", &usage.daily_cpu_hours)];
    plots.extend((usage.total.gpu_hours > 0.0).then(|| over_time("GPU", &usage.daily_gpu_hours)));
    let waits = WAITS
        .iter()
        .zip(&usage.waits)
        .map(|((_, name), count)| ((*name).to_owned(), *count as f64));
    plots.push(plot("Jobs by how long they waited", waits.collect()));
    let values = json!({"cluster": cluster, "first": days.start, "last": days.end - Days::new(1), "usage": usage, "plots": plots});
    // The name's ending makes it escape every value.
    Ok(jinja.render_named_str("page.html", include_str!("page.html.j2"), Serde(&values))?)
}

/// Its axis ends at a round number.
fn plot(title: &str, bars: Vec<(String, f64)>) -> Value {
    let highest = bars.iter().map(|(_, value)| *value).fold(0.01, f64::max);
    let power = 10_f64.powf(highest.log10().floor());
    let top = [1.0, 2.0, 4.0, 6.0, 8.0, 10.0]
        .into_iter()
        .map(|it| it * power)
        .find(|it| *it >= highest);
    json!({"title": title, "top": top, "label_each": bars.len().div_ceil(LABELS_ON_AN_AXIS), "bars": bars})
}

/// With its thousands apart, and decimals only where it is small.
fn figure(value: f64) -> String {
    if value < 100.0 {
        let text = format!("{value:.*}", if value < 1.0 { 3 } else { 1 });
        return text.trim_end_matches('0').trim_end_matches('.').to_owned();
    }
    let digits = format!("{value:.0}");
    let groups = digits
        .as_bytes()
        .rchunks(3)
        .rev()
        .map(String::from_utf8_lossy);
    Vec::from_iter(groups).join(",")
}

fn wait(seconds: i64) -> String {
    match seconds {
        ..120 => format!("{seconds} s"),
        120..7200 => format!("{} min", seconds / 60),
        _ => format!("{:.1} h", seconds as f64 / 3600.0),
    }
}

pub fn table(usage: &Usage) -> Result<Vec<u8>> {
    let mut table = csv::Writer::from_writer(Vec::new());
    let figures = "jobs,cpu_hours,gpu_hours,median_wait_seconds,long_wait_seconds,cpu_efficiency,memory_efficiency";
    table.write_record(
        ["by", "name", "parent"]
            .into_iter()
            .chain(figures.split(',')),
    )?;
    let lists: [(&str, &[Row]); 4] = [
        ("cluster", std::slice::from_ref(&usage.total)),
        ("account", &usage.accounts),
        ("user", &usage.users),
        ("partition", &usage.partitions),
    ];
    for (by, row) in lists
        .into_iter()
        .flat_map(|(by, rows)| rows.iter().map(move |row| (by, row)))
    {
        let [cpu_hours, gpu_hours, cpu, memory] = [
            Some(row.cpu_hours),
            Some(row.gpu_hours),
            row.cpu_efficiency,
            row.memory_efficiency,
        ]
        .map(|it| it.map(|it| format!("{it:.3}")));
        let (name, parent) = (as_text(&row.name), row.parent.as_deref().map(as_text));
        table.serialize((
            by,
            name,
            parent,
            row.jobs,
            cpu_hours,
            gpu_hours,
            row.median_wait,
            row.long_wait,
            cpu,
            memory,
        ))?;
    }
    Ok(table.into_inner()?)
}

/// A coordinator can name an account so that a spreadsheet would run it.
fn as_text(name: &str) -> String {
    let mark = if name.starts_with(['=', '+', '-', '@', '\t', '\r']) {
        "'"
    } else {
        ""
    };
    format!("{mark}{name}")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_stays_text_in_the_page_and_in_the_table() {
        let row = || Row {
            name: "=<b>,x".into(),
            jobs: 1,
            cpu_hours: 12_345.6,
            ..Default::default()
        };
        let usage = Usage {
            total: row(),
            accounts: vec![row()],
            daily_cpu_hours: vec![1.0],
            waits: vec![1],
            ..Default::default()
        };
        let day = NaiveDate::default();
        let page = page("hpc", &(day..day + Days::new(1)), &usage).unwrap();
        assert!(
            page.contains("=&lt;b&gt;,x") && page.contains("12,346") && !page.contains("<b>,x")
        );
        let table = String::from_utf8(table(&usage).unwrap()).unwrap();
        assert!(
            table.ends_with("account,\"'=<b>,x\",,1,12345.600,0.000,,,,\n"),
            "{table}"
        );
    }
}
