//! The doctor's findings, as an admin reads them.

use std::collections::{BTreeMap, BTreeSet};

use muster_requests::node_diagnosis::{Finding, HOSTS, Weight};
use muster_slurm::hostlist;

/// A symptom goes where a fault of its node, or of control, explains it. Any other is then a fault.
pub fn without_symptoms(mut findings: Vec<Finding>, control: &str) -> Vec<Finding> {
    let faulty = findings.iter().filter(|it| it.weight == Weight::Fault);
    let faulty = BTreeSet::from_iter(faulty.map(|it| it.host.clone()));
    findings.retain(|it| {
        it.weight != Weight::Symptom || !(faulty.contains(&it.host) || faulty.contains(control))
    });
    for finding in findings
        .iter_mut()
        .filter(|it| it.weight == Weight::Symptom)
    {
        finding.weight = Weight::Fault;
    }
    findings
}

/// The hosts that have a finding in common are named together, and so are the causes that one command mends.
fn section(title: &str, weight: Weight, findings: &[Finding]) -> String {
    let mut hosts_of = BTreeMap::<_, BTreeSet<&str>>::new();
    for finding in findings.iter().filter(|it| it.weight == weight) {
        hosts_of
            .entry((&finding.mend, &finding.cause))
            .or_default()
            .insert(&finding.host);
    }
    let mut causes_of = BTreeMap::<_, Vec<_>>::new();
    for ((mend, cause), hosts) in hosts_of {
        causes_of.entry((hosts, mend)).or_default().push(cause);
    }
    let paragraphs = String::from_iter(causes_of.into_iter().map(|((hosts, mend), causes)| {
        let folded = hostlist::fold(&hosts);
        let lines = String::from_iter(causes.iter().map(|cause| format!("  {folded}: {cause}\n")));
        format!(
            "{lines}    -> {}\n",
            mend.replace(HOSTS, &Vec::from_iter(hosts).join(","))
        )
    }));
    match paragraphs.is_empty() {
        true => paragraphs,
        false => format!("{title}\n{paragraphs}\n"),
    }
}

pub fn render(findings: &[Finding]) -> String {
    section("Faults", Weight::Fault, findings) + &section("Notes", Weight::Note, findings)
}

/// `None` when nothing is wrong.
pub fn verdict(findings: &[Finding]) -> Option<String> {
    let faults = findings.iter().filter(|it| it.weight == Weight::Fault);
    let hosts = BTreeSet::from_iter(faults.map(|it| &it.host));
    (!hosts.is_empty()).then(|| {
        format!(
            "Something is wrong on {}; the faults are listed above.",
            hostlist::fold(hosts)
        )
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn causes_are_shown_once_and_hide_their_symptoms() {
        let fault =
            |host, cause| Finding::new(host, Weight::Fault, cause, "site.yml --limit {hosts}");
        let symptom = |host| Finding::new(host, Weight::Symptom, "it is down", "reboot {hosts}");
        let mut findings = vec![
            fault("n-0", "a"),
            fault("n-0", "b"),
            fault("n-1", "b"),
            fault("n-1", "a"),
            symptom("n-0"),
            symptom("n-2"),
        ];
        assert_eq!(
            render(&without_symptoms(findings.clone(), "control")),
            "Faults\n  n-[0-1]: a\n  n-[0-1]: b\n    -> site.yml --limit n-0,n-1\n  n-2: it is down\n    -> reboot n-2\n\n"
        );
        findings.push(fault("control", "c"));
        assert!(!render(&without_symptoms(findings, "control")).contains("down"));
    }
}
