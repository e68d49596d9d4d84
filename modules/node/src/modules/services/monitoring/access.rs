//! Who may connect. Every user of a node reaches its loopback, so nftables checks the account of each caller.

use std::fmt;

use anyhow::Result;
use muster_protocol::change::Verb;
use muster_protocol::{Program, Task};
use muster_requests::node_service::File;

pub const FOLDER: &str = "/etc/muster/monitoring";
pub const PACKAGE: &str = "nftables";
const NFT: &str = "/usr/sbin/nft";

/// A service's port on loopback.
#[derive(Clone, Copy)]
pub struct Port {
    pub service: &'static str,
    pub number: u16,
}

impl fmt::Display for Port {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "127.0.0.1:{}", self.number)
    }
}

impl Port {
    fn table(self) -> String {
        format!("muster_{}", self.service)
    }

    fn path(self) -> String {
        format!("{FOLDER}/{}.nft", self.service)
    }

    /// The rules that refuse all but root and these accounts.
    pub fn rules<'a>(self, accounts: impl IntoIterator<Item = &'a str>) -> File {
        let (table, number) = (self.table(), self.number);
        let accounts = ["root"].into_iter().chain(accounts);
        let accepted =
            String::from_iter(accounts.map(|name| format!("    meta skuid \"{name}\" accept\n")));
        let text = format!(
            "# Written by Muster.\n\
             table ip {table}\ndelete table ip {table}\ntable ip {table} {{\n  \
               chain callers {{\n{accepted}    meta l4proto tcp reject with tcp reset\n  }}\n  \
               chain outgoing {{\n    type filter hook output priority 0; policy accept;\n    \
                 ip daddr 127.0.0.1 tcp dport {number} tcp flags & (syn | ack) == syn jump callers\n  }}\n\
             }}\n"
        );
        File::new(self.path(), text, 0o644).checked_by(&[NFT, "--check", "--file", "%s"])
    }

    /// For the service's unit, which then cannot start without the rules.
    pub fn unit_settings(self) -> String {
        format!(
            "ExecStartPre=+{NFT} --file {}\nExecStopPost=-+{NFT} delete table ip {}",
            self.path(),
            self.table()
        )
    }

    /// `nftables.service` removes every table whenever it starts, reloads or stops.
    pub fn firewall_drop_in(self, is_in_use: bool) -> File {
        let load = format!("-{NFT} --file {}", self.path());
        let text = format!(
            "# Written by Muster.\n[Service]\nExecStartPost={load}\nExecReload={load}\nExecStopPost={load}\n"
        );
        let path = format!(
            "/etc/systemd/system/nftables.service.d/muster-{}.conf",
            self.service
        );
        File::if_any(path, is_in_use.then_some(text), 0o644)
    }

    /// Loads the rules again if somebody has removed them under the running service.
    pub fn restore(self, unit: &str, task: &mut Task) -> Result<()> {
        // The unit loads them as it starts.
        let starts = [Verb::Start, Verb::Restart]
            .iter()
            .any(|it| task.has_recorded(&it.of(unit)));
        if task.is_partial() || (task.check_mode && starts) {
            return Ok(());
        }
        let list = Program::new(NFT).args(["list", "table", "ip", &self.table()]);
        let listed = list.output()?.stdout;
        if !String::from_utf8_lossy(&listed).contains("jump callers") {
            task.record(Verb::Reload.of(self.path()));
            if !task.check_mode {
                Program::new(NFT).args(["--file", &self.path()]).run()?;
            }
        }
        Ok(())
    }
}
