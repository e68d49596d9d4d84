//! The `site_network` module.

use std::fs;
use std::net::IpAddr;
use std::path::Path;

use anyhow::Result;
use muster_protocol::change::Verb;
use muster_protocol::faults::Faults;
use muster_protocol::{Module, Nothing, Program, Task};
use muster_requests::node_facts::Kin;
use muster_requests::node_service::{self, File, Unit};
use muster_requests::site_network::{Args, check, check_repositories, is_apt_line};
use muster_requests::text::{is_plain, pem};

use crate::system::host::family;
use crate::system::host::proxy::{NPM_SETTINGS, OWN_SOURCES, PROXY_VARIABLES};
use crate::system::packages::repositories;
use crate::system::service;

const HEADER: &str = "# Written by Muster; change it through the inventory.\n";
const RESOLV_CONF: &str = "/etc/resolv.conf";

/// Where a distribution keeps the authorities that it trusts.
struct Trust {
    added: &'static str,
    all: &'static str,
    update: [&'static str; 2],
}

fn trust() -> Trust {
    match family::kin() {
        Kin::Enterprise => Trust {
            added: "/etc/pki/ca-trust/source/anchors/muster.crt",
            all: "/etc/pki/tls/certs/ca-bundle.crt",
            update: ["update-ca-trust", "extract"],
        },
        Kin::Debian => Trust {
            added: "/usr/local/share/ca-certificates/muster.crt",
            all: "/etc/ssl/certs/ca-certificates.crt",
            update: ["update-ca-certificates", "--fresh"],
        },
    }
}

pub struct SiteNetwork;

impl Module for SiteNetwork {
    const NAME: &str = "site_network";
    const EXAMPLES: &str = r#"
- name: Go through the site's proxy
  muster.hpc.site_network:
    resolvers: [192.0.2.53]
    proxy: http://proxy.example.org:3128
"#;
    type Args = Args;
    type Output = Nothing;

    fn run(args: Args, task: &mut Task) -> Result<Nothing> {
        let mut faults = Faults::of(&args, check);
        check_repositories(&args, family::kin(), &mut faults);
        faults.into_result(Self::NAME)?;
        let authorities = String::from_iter(
            args.ca_certificates
                .iter()
                .filter_map(|it| pem(it, "CERTIFICATE")),
        );
        let trust = trust();
        let had = fs::read_to_string(trust.added).unwrap_or_default();
        let mut files = vec![File::if_any(
            trust.added,
            Some(&*authorities).filter(|it| !it.is_empty()),
            0o644,
        )];
        files.extend(proxy_files(&args).into_iter().chain([pip_file(&args)]));
        files.push(npm_file(&args));
        files.extend(match family::kin() {
            Kin::Debian => apt_files(&args),
            Kin::Enterprise => dnf_files(&args),
        });
        let replaced = repositories::replaced_by(&args.repositories.join("\n"));
        files.extend(replaced.into_iter().map(File::absent));
        service::converge(
            node_service::Args {
                name: Self::NAME.into(),
                optional: true,
                files,
                ..Default::default()
            },
            task,
        )?;
        let is_trusted = || {
            authorities.is_empty()
                || fs::read_to_string(trust.all)
                    .is_ok_and(|all| authorities.lines().all(|it| all.contains(it)))
        };
        if had != authorities || !is_trusted() {
            task.record(Verb::Update.of("the trusted certificate authorities"));
            if !task.check_mode {
                Program::new(trust.update[0]).arg(trust.update[1]).run()?;
            }
        }
        service::converge(resolvers(&args), task).map(|_| Nothing {})
    }
}

fn proxy_files(args: &Args) -> [File; 2] {
    let lines = |start: &str| {
        let proxy = args.proxy.as_ref()?.expose().trim();
        let direct = ["localhost", "127.0.0.1", "::1"]
            .into_iter()
            .chain(args.no_proxy.iter().map(|it| it.trim()));
        let direct = Vec::from_iter(direct).join(",");
        let variables = [
            ("http_proxy", proxy),
            ("https_proxy", proxy),
            ("no_proxy", &direct),
        ]
        .into_iter();
        let lines = variables.map(|(name, it)| {
            format!(
                "{start}{name}='{it}'\n{start}{}='{it}'\n",
                name.to_uppercase()
            )
        });
        Some(HEADER.to_owned() + &String::from_iter(lines))
    };
    [
        File::if_any(PROXY_VARIABLES, lines(""), 0o644),
        File::if_any("/etc/profile.d/muster-proxy.sh", lines("export "), 0o644),
    ]
}

fn if_any(path: &str, start: &str, text: String) -> File {
    File::if_any(
        path,
        (!text.is_empty()).then(|| format!("{HEADER}{start}{text}")),
        0o644,
    )
}

/// Not `/etc/pip.conf`, which may be the image's.
fn pip_file(args: &Args) -> File {
    let index = args
        .python_index
        .iter()
        .map(|it| pip_index(it.expose().trim()));
    let authorities = args
        .ca_certificates
        .first()
        .map(|_| format!("cert = {}\n", trust().all));
    if_any(
        "/etc/xdg/pip/pip.conf",
        "[global]\n",
        index.chain(authorities).collect(),
    )
}

fn npm_file(args: &Args) -> File {
    let registry = args.npm_registry.as_ref();
    let text = registry.map(|it| format!("{HEADER}registry={}\n", it.expose().trim()));
    File::if_any(NPM_SETTINGS, text, 0o600)
}

/// pip ignores an index without TLS, unless it is told to trust that host.
fn pip_index(url: &str) -> String {
    let trusted = url.strip_prefix("http://").and_then(|rest| {
        let host = rest.split('/').next()?.rsplit('@').next()?;
        Some(format!("trusted-host = {host}\n"))
    });
    format!("index-url = {url}\n{}", trusted.unwrap_or_default())
}

/// Those that are in use are in the one folder or the other.
fn repository_files(
    args: &Args,
    shared_folder: &str,
    extension: &str,
    belongs: fn(&str) -> bool,
) -> [File; 2] {
    let texts = args.repositories.iter().filter(|it| belongs(it));
    let text = String::from_iter(texts.map(|it| it.trim().replace('\r', "") + "\n\n"));
    [
        (OWN_SOURCES, args.only_these),
        (shared_folder, !args.only_these),
    ]
    .map(|(folder, is_used)| {
        if_any(
            &format!("{folder}/muster.{extension}"),
            "",
            if is_used { text.clone() } else { String::new() },
        )
    })
}

fn apt_files(args: &Args) -> Vec<File> {
    let mut settings = String::new();
    if let Some(proxy) = args.proxy.as_ref().map(|it| it.expose().trim()) {
        let hosts = args
            .no_proxy
            .iter()
            .map(|it| it.trim())
            .filter(|it| is_plain(it, "-_.") && !it.starts_with('.'));
        for scheme in ["http", "https"] {
            settings += &format!("Acquire::{scheme}::Proxy \"{proxy}\";\n");
            settings.extend(
                hosts
                    .clone()
                    .map(|host| format!("Acquire::{scheme}::Proxy::{host} \"DIRECT\";\n")),
            );
        }
    }
    if args.only_these {
        settings += &format!(
            "Dir::Etc::SourceList \"/dev/null\";\nDir::Etc::SourceParts \"{OWN_SOURCES}\";\n"
        );
    }
    let mut files = vec![if_any("/etc/apt/apt.conf.d/90muster", "", settings)];
    files.extend(repository_files(
        args,
        "/etc/apt/sources.list.d",
        "list",
        is_apt_line,
    ));
    files.extend(repository_files(
        args,
        "/etc/apt/sources.list.d",
        "sources",
        |it| !is_apt_line(it),
    ));
    files
}

/// dnf reads the proxy from the environment, and its other folder of repositories from an option.
fn dnf_files(args: &Args) -> Vec<File> {
    repository_files(args, "/etc/yum.repos.d", "repo", |_| true).into()
}

fn resolvers(args: &Args) -> node_service::Args {
    let servers = Vec::from_iter(args.resolvers.iter().map(IpAddr::to_string));
    let domains = Vec::from_iter(args.search_domains.iter().map(|it| it.trim())).join(" ");
    let is_set = !servers.is_empty() || !domains.is_empty();
    let mut service = node_service::Args {
        name: "resolvers".into(),
        ..Default::default()
    };
    if Path::new("/run/systemd/resolve/resolv.conf").exists() {
        // `~.` makes them win over those that DHCP names.
        let text = format!(
            "{HEADER}[Resolve]\nDNS={}\nDomains={domains}{}\n",
            servers.join(" "),
            if servers.is_empty() { "" } else { " ~." }
        );
        service.files.push(File::if_any(
            "/etc/systemd/resolved.conf.d/muster.conf",
            is_set.then_some(text),
            0o644,
        ));
        service.units.push(Unit::started("systemd-resolved"));
    } else if is_set {
        if Path::new("/etc/NetworkManager/conf.d").exists() {
            service.files.push(File::new(
                "/etc/NetworkManager/conf.d/muster.conf",
                "[main]\ndns=none\n",
                0o644,
            ));
        }
        let found = fs::read_to_string(RESOLV_CONF).unwrap_or_default();
        let stays = |line: &&str| match line.split_whitespace().next() {
            Some("nameserver") => servers.is_empty(),
            Some("search" | "domain") => domains.is_empty(),
            _ => true,
        };
        let own = servers
            .iter()
            .map(|it| format!("nameserver {it}"))
            .chain((!domains.is_empty()).then(|| format!("search {domains}")));
        let lines = found.lines().filter(stays).map(String::from).chain(own);
        service.files.push(File::new(
            RESOLV_CONF,
            String::from_iter(lines.map(|it| it + "\n")),
            0o644,
        ));
    }
    service
}

#[cfg(test)]
mod tests {
    use super::pip_index;

    #[test]
    fn pip_trusts_the_host_of_an_index_only_when_that_has_no_tls() {
        assert_eq!(
            pip_index("http://user:secret@index.example:8080/a@b/"),
            "index-url = http://user:secret@index.example:8080/a@b/\ntrusted-host = index.example:8080\n"
        );
        assert_eq!(
            pip_index("https://index.example/simple"),
            "index-url = https://index.example/simple\n"
        );
    }
}
