//! The `node_routes` module.

use std::io::ErrorKind;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, TcpStream, UdpSocket};
use std::thread;
use std::time::Duration;

use anyhow::{Result, ensure};
use muster_protocol::{Module, Nothing, Task};
use muster_requests::node_routes::{Args, Peer};

/// slurmd's. Every node keeps it to the addresses of the nodes, so not even a refusal comes back through NAT.
const INNER_PORT: u16 = 6818;
const PATIENCE: Duration = Duration::from_secs(8);

pub struct NodeRoutes;

impl Module for NodeRoutes {
    const NAME: &str = "node_routes";
    const EXAMPLES: &str = "
- name: Check the way to control
  muster.hpc.node_routes:
    peers:
      - {host: head, address: 192.0.2.10, is_needed: true}
";
    type Args = Args;
    type Output = Nothing;

    fn run(args: Args, task: &mut Task) -> Result<Nothing> {
        for Peer { host, address, .. } in &args.peers {
            ensure!(
                has_route(*address),
                "it has no route to {host} at {address}; the site's network and the cloud's must route to each other"
            );
        }
        let asked = args
            .peers
            .iter()
            .filter(|it| !it.may_be_off && !task.check_mode);
        let silent: Vec<&Peer> = thread::scope(|scope| {
            let trials =
                Vec::from_iter(asked.map(|peer| (peer, scope.spawn(|| answers(peer.address)))));
            trials
                .into_iter()
                .filter_map(|(peer, trial)| (!trial.join().unwrap_or(false)).then_some(peer))
                .collect()
        });
        for Peer {
            host,
            address,
            is_needed,
            ..
        } in silent
        {
            let problem = format!(
                "{host} does not answer it at {address}, port {INNER_PORT}. Unless {host} is off, a route back is missing, \
                 NAT or a firewall is in the way, or provision.yml has not run since a machine was added"
            );
            ensure!(!is_needed, problem);
            task.warn(problem + ".");
        }
        Ok(Nothing {})
    }
}

/// It sends nothing.
fn has_route(address: IpAddr) -> bool {
    let any: IpAddr = if address.is_ipv4() {
        Ipv4Addr::UNSPECIFIED.into()
    } else {
        Ipv6Addr::UNSPECIFIED.into()
    };
    UdpSocket::bind((any, 0))
        .and_then(|socket| socket.connect((address, INNER_PORT)))
        .is_ok()
}

fn answers(address: IpAddr) -> bool {
    let outcome = TcpStream::connect_timeout(&(address, INNER_PORT).into(), PATIENCE);
    outcome
        .err()
        .is_none_or(|error| error.kind() == ErrorKind::ConnectionRefused)
}
