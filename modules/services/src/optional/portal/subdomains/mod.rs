//! A subdomain for each user, so that one user's page cannot act as another.

mod wildcard;

use muster_planner::resolved::ClusterValues;
use rustls_pki_types::pem::PemObject;
use rustls_pki_types::{CertificateDer, ServerName};

use super::shared::{Certificates, ProxyUser, has_trusted_certificate, names};
use crate::optional::dns::{self, Provider};
use crate::settings::Variables;
pub use wildcard::{FETCHED, Fetcher, Issuer};

pub struct Subdomains {
    /// The portal's first name, below which the users' are.
    pub domain: String,
    /// Whether control gets their certificate by ACME.
    pub needs_issuing: bool,
}

/// The error says why `portal_subdomains: true` cannot work.
pub fn plan(
    cluster: &ClusterValues,
    variables: &Variables,
    control: &str,
) -> Result<Option<Subdomains>, &'static str> {
    let Some(portal) = cluster
        .portal
        .as_ref()
        .filter(|_| cluster.services.contains("portal"))
    else {
        return Ok(None);
    };
    let own = variables.read::<Certificates>(&portal.host).settings;
    let keeps_dns = cluster.services.contains("dns");
    let works = || {
        let name = names(cluster, variables).into_iter().next();
        let name = name.ok_or("the portal has no name; set portal_names or cluster_tld")?;
        let domain = name.trim_end_matches('.').to_lowercase();
        if !variables
            .read::<ProxyUser>(control)
            .settings
            .portal_proxy_user
            .is_empty()
        {
            return Err("Zenith's proxy serves one name; unset this, or portal_proxy_user");
        }
        let provider = variables
            .read::<dns::Settings>(&portal.host)
            .settings
            .dns_provider;
        let needs_issuing = own.portal_acme_email.is_some();
        if needs_issuing
            && !(keeps_dns && matches!(provider, Provider::Rfc2136 | Provider::Cloudflare))
        {
            return Err(
                "ACME gives a wildcard only through DNS; switch on the group dns with rfc2136 or cloudflare, or give portal_certificate",
            );
        }
        if own
            .portal_certificate
            .iter()
            .any(|it| !has_wildcard(it, &domain))
        {
            return Err(
                "portal_certificate lacks the wildcard below the portal's first name; get one that has it",
            );
        }
        Ok(Subdomains {
            domain,
            needs_issuing,
        })
    };
    // Browsers would warn once more about Caddy's own authority, and a site's own zone may lack the record.
    let is_trusted = has_trusted_certificate(cluster, variables);
    match own.portal_subdomains {
        Some(true) => works().map(Some),
        None if is_trusted && keeps_dns => Ok(works().ok()),
        None | Some(false) => Ok(None),
    }
}

pub fn of(cluster: &ClusterValues, variables: &Variables, control: &str) -> Option<Subdomains> {
    plan(cluster, variables, control).ok().flatten()
}

fn has_wildcard(certificate: &str, domain: &str) -> bool {
    let covers = || {
        let text = muster_requests::text::pem(certificate, "CERTIFICATE")?;
        let first = CertificateDer::from_pem_slice(text.as_bytes()).ok()?;
        let name = ServerName::try_from(format!("any-user.{domain}")).ok()?;
        webpki::EndEntityCert::try_from(&first)
            .ok()?
            .verify_is_valid_for_subject_name(&name)
            .ok()
    };
    covers().is_some()
}
