//! What carried an MPI job's messages. The devices' counters say, whichever MPI it was.

use std::collections::BTreeMap;

/// A job's script prints them before and after its ping-pong. Each maker has its own name for the count of packets.
pub const COUNTERS: &str = "grep -sH . /sys/class/net/*/statistics/tx_bytes \
    /sys/class/infiniband/*/ports/*/{counters/port_xmit_packets,hw_counters/{sent_pkts,tx_pkts}} || true";
/// The ping-pong sends some 60 MB.
const LEAST_PACKETS: u64 = 5000;
const LEAST_BYTES: u64 = 20_000_000;

pub fn of(printed: &str) -> Option<String> {
    let (mut first, mut grown) = (BTreeMap::new(), Vec::new());
    let counters = printed
        .lines()
        .filter_map(|line| line.strip_prefix("/sys/class/")?.rsplit_once(':'));
    for (path, count) in
        counters.filter_map(|(path, count)| Some((path, count.parse::<u64>().ok()?)))
    {
        let mut names = path.split('/');
        let growth = count.saturating_sub(*first.entry(path).or_insert(count));
        grown.push((names.next()?, growth, names.next()?));
    }
    let busiest = |class, least| {
        let devices = grown
            .iter()
            .filter(|it| it.0 == class && it.1 >= least && it.2 != "lo");
        devices.max().map(|it| it.2)
    };
    let rdma = busiest("infiniband", LEAST_PACKETS).map(|device| format!("RDMA on {device}"));
    rdma.or(busiest("net", LEAST_BYTES).map(|device| format!("TCP on {device}")))
}

#[cfg(test)]
mod tests {
    #[test]
    fn roce_is_rdma_although_its_interface_counts_it_too() {
        let after = |bytes: u64, packets: u64| {
            let counters = |bytes, packets| {
                format!(
                    "/sys/class/net/eth1/statistics/tx_bytes:{bytes}\n/sys/class/infiniband/rxe0/ports/1/hw_counters/sent_pkts:{packets}\n"
                )
            };
            super::of(&(counters(7, 90_000) + &counters(7 + bytes, 90_000 + packets)))
        };
        assert_eq!(after(60_000_000, 60_000).unwrap(), "RDMA on rxe0");
        assert_eq!(after(60_000_000, 3).unwrap(), "TCP on eth1");
        assert_eq!(after(900, 3), None);
    }
}
