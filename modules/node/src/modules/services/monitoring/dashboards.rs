//! Grafana's dashboards: the cluster, the job list, and one job.

use serde_json::{Value, json};

/// The data sources' ids.
pub const METRICS: &str = "metrics";
pub const JOBS: &str = "jobs";

const COLUMNS: &str = "job, name, user, account, `partition`, state, nodes, cpus, memory_mib, submitted, started, ended";
const BUSY: &str =
    r#"1 - avg by (instance) (rate(node_cpu_seconds_total{mode="idle"}[$__rate_interval]))"#;
const MEMORY: &str = "node_memory_MemTotal_bytes - node_memory_MemAvailable_bytes";
const RECEIVED: &str =
    r#"sum by (instance) (rate(node_network_receive_bytes_total{device!="lo"}[$__rate_interval]))"#;
const USED: &str = r#"1 - node_filesystem_avail_bytes{fstype=~"xfs|ext4",compute="false"} / node_filesystem_size_bytes"#;

fn graph(title: &str, expr: &str, legend: &str, unit: &str) -> Value {
    json!({
        "type": "timeseries",
        "title": title,
        "datasource": {"type": "prometheus", "uid": METRICS},
        "targets": [{"refId": "A", "expr": expr, "legendFormat": legend}],
        "fieldConfig": {"defaults": {"unit": unit, "min": 0}, "overrides": []},
    })
}

fn table(title: &str, sql: &str) -> Value {
    let link = json!({"title": "Details", "url": "d/muster-job?var-job=${__value.raw}&from=${__data.fields.submitted.numeric}&to=now"});
    let properties = json!([{"id": "links", "value": [link]}, {"id": "unit", "value": "none"}]);
    json!({
        "type": "table",
        "title": title,
        "datasource": {"type": "mysql", "uid": JOBS},
        "targets": [{"refId": "A", "rawSql": sql, "format": "table", "rawQuery": true, "editorMode": "code"}],
        "fieldConfig": {"defaults": {}, "overrides": [{"matcher": {"id": "byName", "options": "job"}, "properties": properties}]},
    })
}

/// A table takes a whole row, and a graph half of one.
fn board<const N: usize>(
    name: &'static str,
    title: &str,
    mut panels: [Value; N],
) -> (&'static str, Value) {
    let (mut x, mut y) = (0, 0);
    for (panel, id) in panels.iter_mut().zip(1..) {
        let width = if panel["type"] == "table" { 24 } else { 12 };
        if x + width > 24 {
            (x, y) = (0, y + 9);
        }
        (panel["id"], panel["gridPos"]) = (id.into(), json!({"x": x, "y": y, "w": width, "h": 9}));
        x += width;
    }
    let variables = Vec::from_iter(
        (name == "job").then(|| json!({"type": "textbox", "name": "job", "label": "Job"})),
    );
    let board = json!({
        "uid": format!("muster-{name}"),
        "title": title,
        "tags": ["muster"],
        "schemaVersion": 27,
        "time": {"from": "now-24h", "to": "now"},
        "links": [{"type": "dashboards", "tags": ["muster"]}],
        "templating": {"list": variables},
        "panels": panels.to_vec(),
    });
    (name, board)
}

pub fn all() -> [(&'static str, Value); 3] {
    let on_its_nodes = |expr: &str| {
        format!(
            r#"({expr}) and on(instance) label_replace(muster_job_node{{id="$job"}}, "instance", "$1", "node", "(.*)")"#
        )
    };
    let in_range = "$__unixEpochFilter(submit_time)";
    let cluster = [
        graph("Nodes", "muster_nodes", "{{state}}", "none"),
        graph("Jobs", "muster_jobs", "{{state}}", "none"),
        graph("CPUs", "muster_cpus", "{{state}}", "none"),
        graph("Processor use", BUSY, "{{instance}}", "percentunit"),
        graph("Memory in use", MEMORY, "{{instance}}", "bytes"),
        graph(
            "Volumes in use",
            USED,
            "{{instance}} {{mountpoint}}",
            "percentunit",
        ),
    ];
    let jobs = [
        table(
            "Jobs",
            &format!(
                "SELECT {COLUMNS} FROM jobs WHERE {in_range} OR ended IS NULL ORDER BY job DESC LIMIT 1000"
            ),
        ),
        table(
            "Use by user",
            &format!(
                "SELECT user, COUNT(*) AS jobs, ROUND(SUM(cpus * seconds) / 3600, 1) AS cpu_hours FROM jobs WHERE {in_range} GROUP BY user"
            ),
        ),
    ];
    let job = [
        table(
            "Job",
            &format!("SELECT {COLUMNS}, exit_code FROM jobs WHERE job = ${{job:sqlstring}}"),
        ),
        graph(
            "Processor use of its nodes",
            &on_its_nodes(BUSY),
            "{{instance}}",
            "percentunit",
        ),
        graph(
            "Memory in use on its nodes",
            &on_its_nodes(MEMORY),
            "{{instance}}",
            "bytes",
        ),
        graph(
            "Network traffic to its nodes",
            &on_its_nodes(RECEIVED),
            "{{instance}}",
            "Bps",
        ),
    ];
    [
        board("cluster", "Cluster", cluster),
        board("jobs", "Jobs", jobs),
        board("job", "One job", job),
    ]
}
