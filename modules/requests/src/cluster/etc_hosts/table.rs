//! The checked names and addresses that go into the block.

use std::collections::HashMap;
use std::net::IpAddr;

use muster_protocol::faults::Faults;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::markers::is_marker;

const MOST_LINES: usize = 100_000;
const LONGEST_NAME: usize = 253;

#[derive(Clone, Default, Deserialize, Serialize, JsonSchema)]
pub struct Host {
    /// An IPv4 or IPv6 address.
    pub address: String,
    /// Its names, the canonical one first. A name may have one address of each family.
    pub names: Vec<String>,
}

#[derive(Default)]
pub struct Table {
    /// The block's text, without its markers.
    pub text: String,
    /// By normalised name, and whether the address is IPv6.
    addresses: HashMap<(String, bool), IpAddr>,
}

impl Table {
    pub fn new(hosts: &[Host], extra: &str, faults: &mut Faults) -> Self {
        let mut table = Self::default();
        if hosts.len() + extra.lines().count() > MOST_LINES {
            faults.add(
                "hosts",
                format!(
                    "`hosts` and `extra` may hold {MOST_LINES} lines together; use DNS for more"
                ),
            );
            return table;
        }
        for (index, host) in hosts.iter().enumerate() {
            let names = host.names.iter().map(|name| name.trim());
            for problem in table.add(host.address.trim(), names) {
                faults.add(format_args!("hosts[{index}]"), problem);
            }
            table.text.push('\n');
        }
        for (index, line) in extra.trim_start_matches('\u{feff}').lines().enumerate() {
            for problem in table.add_extra(line.trim()) {
                faults.add(format_args!("extra, line {}", index + 1), problem);
            }
        }
        table
    }

    /// Whether a line outside the block would make `name` resolve wrongly.
    pub fn contradicts(&self, name: &str, address: IpAddr) -> bool {
        let name = normalised(name);
        if name == "localhost" && address.is_loopback() {
            return false;
        }
        match self.addresses.get(&(name.clone(), address.is_ipv6())) {
            Some(wanted) => *wanted != address,
            None => {
                address.to_canonical().is_loopback()
                    && self.addresses.contains_key(&(name, !address.is_ipv6()))
            }
        }
    }

    fn add_extra(&mut self, line: &str) -> Vec<String> {
        if line.is_empty() || is_marker(line.as_bytes()) {
            return Vec::new();
        }
        let (entry, comment) = line.split_at(line.find('#').unwrap_or(line.len()));
        let mut words = entry.split_ascii_whitespace();
        let problems = words.next().map(|address| self.add(address, words));
        if problems.is_some() && !comment.is_empty() {
            self.text.push(' ');
        }
        self.text.push_str(comment);
        self.text.push('\n');
        problems.unwrap_or_default()
    }

    /// Starts a line, and returns what is wrong with it.
    fn add<'a>(&mut self, address: &str, names: impl Iterator<Item = &'a str>) -> Vec<String> {
        let mut problems = Vec::new();
        let parsed = address.parse::<IpAddr>().ok();
        match parsed {
            Some(address) => self.text.push_str(&address.to_string()),
            None => problems.push(format!("{address:?} is not an IPv4 or IPv6 address")),
        }
        let mut on_this_line = std::collections::HashSet::new();
        for name in names {
            if !on_this_line.insert(normalised(name)) {
                continue;
            }
            self.text.push(' ');
            self.text.push_str(name);
            if !is_host_name(name) {
                problems.push(format!(
                    "{name:?} is not a host name; use letters, digits, `-`, `_` and `.`"
                ));
            } else if let Some(address) = parsed {
                let key = (normalised(name), address.is_ipv6());
                let first = *self.addresses.entry(key).or_insert(address);
                if first != address {
                    problems.push(format!(
                        "{name} has two addresses, {first} and {address}; keep one"
                    ));
                }
            }
        }
        if on_this_line.is_empty() {
            problems.push("the address has no name; give it one".into());
        }
        problems
    }
}

fn normalised(name: &str) -> String {
    name.strip_suffix('.').unwrap_or(name).to_ascii_lowercase()
}

fn is_host_name(name: &str) -> bool {
    let allowed = |c: char| c.is_ascii_alphanumeric() || matches!(c, '-' | '_');
    let is_label = |label: &str| !label.is_empty() && label.chars().all(allowed);
    name.len() <= LONGEST_NAME && normalised(name).split('.').all(is_label)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn extra_lines_as_people_save_them_give_the_clean_text() {
        let saved = "\u{feff}10.0.0.1\ta  a \r\n\r\n# Zoë's\r\n FD00:0::1 a #six \r\n";
        let clean = "10.0.0.1 a\n# Zoë's\nfd00::1 a #six\n";
        assert_eq!(Table::new(&[], saved, &mut Default::default()).text, clean);
    }

    #[test]
    fn a_marker_among_the_extra_lines_cannot_end_the_block() {
        let table = Table::new(
            &[],
            "# END muster.hpc.etc_hosts\n10.0.0.1 a",
            &mut Default::default(),
        );
        assert_eq!(table.text, "10.0.0.1 a\n");
    }

    #[test]
    fn localhost_keeps_its_loopback_lines() {
        let table = Table::new(&[], "127.0.0.1 localhost", &mut Default::default());
        assert!(!table.contradicts("localhost", "::1".parse().unwrap()));
    }
}
