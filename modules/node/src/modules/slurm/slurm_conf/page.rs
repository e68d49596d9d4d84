//! The manual's page of Muster's defaults, from the table that makes `slurm.conf`.

use muster_requests::slurm_conf::cgroups::Cgroups;
use muster_requests::slurm_conf::defaults::{Cluster, MAIL_PROGRAM, Rule, When};
use muster_requests::slurm_conf::overrides::RIVALS;
use muster_slurm::layout::Node;

/// Its two tables, in Markdown.
pub fn tables() -> String {
    let node = Node {
        name: "NODES".into(),
        address: [0; 4].into(),
        existing: false,
        vcpus: 1,
        ram_mib: 1,
        features: Vec::new(),
        pool: false,
        gpus: 1,
        mig: Default::default(),
        gpu_type: None,
        switches: Vec::new(),
        params: Default::default(),
    };
    let cluster = Cluster {
        name: "NAME",
        control_hostname: "CONTROL".into(),
        control_address: "ADDRESS".into(),
        state_dir: "/var/lib/state/slurm",
        in_container: false,
        cgroups: Cgroups::Full,
        nodes: &[node],
        tracked: vec!["gres/gpu".into()],
        enforces_accounts: true,
        has_topology: true,
        has_job_submit: true,
        private_tmp: true,
        mail_program: Some(MAIL_PROGRAM),
        pool_idle_time: None,
    };
    let defaults = String::from_iter(cluster.table().iter().map(|default| {
        let value = &default.value;
        let value = match default.name {
            "SuspendTime" => "SECONDS".into(),
            _ => value.as_str().map_or(value.to_string(), String::from),
        };
        let when = match default.when {
            When::Always => "",
            When::Containers => "in containers",
            When::Accounts => "with accounts, QoS, projects or guests",
            When::PrivateTmp => "with `slurm_private_tmp`",
            When::Tracked => "with such resources",
            When::Gres => "with GPUs or `Gres`",
            When::JobSubmit => "with one of those",
            When::Topology => "with nodes on several switches",
            When::Mail => "with `mail`",
            When::Pool => "with a pool",
        };
        let rule = match default.rule {
            Rule::Replaces => "replaces it".into(),
            Rule::ReplacesOnly => "replaces it; null is refused".into(),
            Rule::Joins => "gets Muster's added".into(),
            Rule::Keeps(member) => format!("gets `{member}` added"),
            Rule::Runs => "is run by Muster's".into(),
            Rule::Refused | Rule::Assumed => "is refused".into(),
        };
        let (name, reason) = (default.name, default.reason);
        format!("| `{name}` | `{value}` | {when} | {rule} | {reason} |\n")
    }));
    let rivals = String::from_iter(RIVALS.iter().map(|rival| {
        let theirs = match rival.with {
            "" => format!("`{}`", rival.theirs),
            with => format!("`{}` with `{with}`", rival.theirs),
        };
        match rival.left {
            "" => format!("| {theirs} | has no `{}` |\n", rival.ours),
            left => format!("| {theirs} | has `{}={left}` |\n", rival.ours),
        }
    }));
    format!(
        "| Setting | Value | Only | A site's value | Reason |\n|---|---|---|---|---|\n{defaults}\n\
         | When the site sets | Muster |\n|---|---|\n{rivals}"
    )
}
