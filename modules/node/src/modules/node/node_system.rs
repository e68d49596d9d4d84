//! The `node_system` module.

use std::net::IpAddr;
use std::path::Path;

use anyhow::Result;
use muster_protocol::change::Verb;
use muster_protocol::{Module, Nothing, Program, Task};
use muster_requests::node_facts::Family;
use muster_requests::node_system::Args;

use crate::system::host::proxy::with_proxy;
use crate::system::host::{family, selinux};
use crate::system::packages::{self, auto_updates};

pub struct NodeSystem;

impl Module for NodeSystem {
    const NAME: &str = "node_system";
    const EXAMPLES: &str = "
- name: Let users log in with homes on NFS
  muster.hpc.node_system:
    booleans: [use_nfs_home_dirs]
";
    type Args = Args;
    type Output = Nothing;

    fn run(args: Args, task: &mut Task) -> Result<Nothing> {
        auto_updates::limit(task)?;
        match family::or_debian() {
            Family::Debian => {}
            Family::El8 | Family::El9 => prepare_enterprise_linux(args, task)?,
        }
        Ok(Nothing {})
    }
}

fn prepare_enterprise_linux(args: Args, task: &mut Task) -> Result<()> {
    if packages::install(&args.packages, task)? && task.check_mode {
        task.mark_partial();
        return Ok(());
    }
    let mut changes = for_dnf(&args)?;
    if selinux::is_enabled() {
        changes.extend(for_selinux(&args)?);
    }
    if ask(&["firewall-cmd", "--state"]).is_ok() {
        changes.extend(for_firewalld(&args)?);
    }
    if let Some(profile) = args.auth_profile.filter(|it| {
        !lists(
            &ask(&["authselect", "current", "--raw"]).unwrap_or_default(),
            it,
        )
    }) {
        changes.push(words(&["authselect", "select", "--force", &profile]));
    }
    for command in changes {
        task.record_text(
            Verb::Update.of(format_args!("the settings of {}", command[0])),
            "",
            &(command.join(" ") + "\n"),
        );
        if !task.check_mode {
            with_proxy(Program::new(&command[0]))
                .args(&command[1..])
                .run()?;
        }
    }
    Ok(())
}

type Commands = Vec<Vec<String>>;

fn words(command: &[&str]) -> Vec<String> {
    command.iter().map(|it| it.to_string()).collect()
}

fn ask(command: &[&str]) -> Result<String> {
    Program::new(command[0]).args(&command[1..]).run()
}

fn lists(listing: &str, word: &str) -> bool {
    listing.split_whitespace().any(|it| it == word)
}

fn for_dnf(args: &Args) -> Result<Commands> {
    let disabled = ask(&["dnf", "--quiet", "repolist", "--disabled"])?;
    let repositories = args.repositories.iter().filter(|it| lists(&disabled, it));
    let is_chosen = |stream: &&String| {
        Path::new(&format!(
            "/etc/dnf/modules.d/{}.module",
            stream.split(':').next().unwrap_or_default()
        ))
        .exists()
    };
    let streams = args.streams.iter().filter(|it| !is_chosen(it));
    Ok(
        (repositories.map(|it| words(&["dnf", "config-manager", "--set-enabled", it])))
            .chain(streams.map(|it| words(&["dnf", "--assumeyes", "module", "enable", it])))
            .collect(),
    )
}

fn for_selinux(args: &Args) -> Result<Commands> {
    // Every local change, as the lines that would make it.
    let local = ask(&["semanage", "export"])?;
    let lacks = |line: &str| !local.lines().any(|it| it.trim() == line);
    let booleans = args.booleans.iter().map(|it| format!("boolean -m -1 {it}"));
    let domains = args
        .permissive
        .iter()
        .map(|it| format!("permissive -a {it}"));
    let labels = args
        .labelled_like
        .iter()
        .map(|(folder, like)| format!("fcontext -a -e {like} {folder}"));
    let missing = booleans.chain(domains).chain(labels).filter(|it| lacks(it));
    Ok(missing
        .map(|line| {
            ["semanage"]
                .into_iter()
                .chain(line.split(' '))
                .map(String::from)
                .collect()
        })
        .collect())
}

fn for_firewalld(args: &Args) -> Result<Commands> {
    let (sources, services) = (
        ask(&["firewall-cmd", "--zone=trusted", "--list-sources"])?,
        ask(&["firewall-cmd", "--list-services"])?,
    );
    let trusted = args
        .trusted
        .iter()
        .map(IpAddr::to_string)
        .filter(|it| !lists(&sources, it));
    let open = args.open.iter().filter(|it| !lists(&services, it));
    let additions: [(&[&str], Vec<_>); 2] = [
        (
            &["--zone=trusted"],
            trusted.map(|it| format!("--add-source={it}")).collect(),
        ),
        (&[], open.map(|it| format!("--add-service={it}")).collect()),
    ];
    // A reload would drop fail2ban's rules. The running one goes last, since it is the one that is compared.
    let additions = additions.iter().filter(|(_, options)| !options.is_empty());
    let both = additions.flat_map(|(zone, options)| {
        [&["firewall-cmd", "--permanent"][..], &["firewall-cmd"]]
            .map(|start| [words(start), words(zone), options.clone()].concat())
    });
    Ok(both.collect())
}
