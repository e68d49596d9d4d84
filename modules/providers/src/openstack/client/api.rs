//! Requests to the services: retries, pages, microversions, and writes that happen once.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use osauth::services::{GenericService, VersionSelector};
use osauth::{ApiVersion, ErrorKind, Session};
use reqwest::{Method, StatusCode};
use serde::de::DeserializeOwned;
use serde_json::Value;
use tokio::time::sleep;

use super::failure::{self, Backoff, Class, Failure};
use super::identity::{ForSession, Identity};
use super::lease::Lease;

/// The first with the flavor's sizes in a server, which outlast the flavor. It came with Pike.
pub const OLDEST_NOVA: ApiVersion = ApiVersion(2, 47);
/// The first whose access rules can have a mark, and whose types say which is the default. It came with Rocky.
const OLDEST_MANILA: ApiVersion = ApiVersion(2, 46);
/// The seconds between looks for the effect of a write whose reply was lost.
const LOOKS: [f32; 4] = [0.5, 1.0, 2.0, 4.0];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Service {
    Nova,
    Neutron,
    Cinder,
    Glance,
    Keystone,
    Designate,
    Barbican,
    Manila,
}

impl Service {
    pub fn catalog_types(self) -> &'static [&'static str] {
        match self {
            Self::Nova => &["compute"],
            Self::Neutron => &["network"],
            Self::Cinder => &["block-storage", "volumev3", "block-store", "volume"],
            Self::Glance => &["image"],
            Self::Keystone => &["identity"],
            Self::Designate => &["dns"],
            Self::Barbican => &["key-manager"],
            Self::Manila => &["shared-file-system", "sharev2"],
        }
    }

    pub fn call(self, method: Method, path: impl Into<String>) -> Call {
        let version = match self {
            Self::Nova => Some(OLDEST_NOVA),
            Self::Manila => Some(OLDEST_MANILA),
            _ => None,
        };
        Call {
            service: self,
            needs_claim: method != Method::GET,
            method,
            path: path.into(),
            body: None,
            version,
        }
    }

    pub fn get(self, path: impl Into<String>) -> Call {
        self.call(Method::GET, path)
    }

    pub fn delete(self, path: impl Into<String>) -> Call {
        self.call(Method::DELETE, path)
    }

    pub fn post(self, path: impl Into<String>, body: Value) -> Call {
        Call {
            body: Some(body),
            ..self.call(Method::POST, path)
        }
    }

    pub fn put(self, path: impl Into<String>, body: Value) -> Call {
        Call {
            body: Some(body),
            ..self.call(Method::PUT, path)
        }
    }
}

#[derive(Clone)]
pub struct Call {
    service: Service,
    method: Method,
    path: String,
    body: Option<Value>,
    version: Option<ApiVersion>,
    needs_claim: bool,
}

impl Call {
    pub fn at(self, version: ApiVersion) -> Self {
        Self {
            version: Some(version),
            ..self
        }
    }

    pub fn unclaimed(self) -> Self {
        Self {
            needs_claim: false,
            ..self
        }
    }
}

/// Text from the inventory, as one part of a path or query.
pub fn escaped(text: &str) -> String {
    percent_encoding::utf8_percent_encode(text, percent_encoding::NON_ALPHANUMERIC).to_string()
}

pub struct Api {
    pub identity: Arc<Identity>,
    pub lease: Lease,
}

impl Api {
    /// The catalog's address and never the service's own links, which are often wrong behind a proxy.
    fn base(&self, service: Service) -> Result<String> {
        let version = match service {
            Service::Keystone => return self.identity.keystone(),
            Service::Neutron => "/v2.0",
            Service::Glance | Service::Designate => "/v2",
            Service::Barbican => "/v1",
            Service::Nova | Service::Cinder | Service::Manila => "",
        };
        let url = self.identity.endpoint(service.catalog_types())?;
        Ok(format!(
            "{}{version}",
            url.strip_suffix(version).unwrap_or(&url)
        ))
    }

    pub fn offers(&self, service: Service) -> bool {
        self.base(service).is_ok()
    }

    pub async fn newest_version(&self, service: Service) -> Result<ApiVersion> {
        let base = self.base(service)?;
        let root = format!(
            "{}/",
            base.trim_end_matches(&self.identity.project.id)
                .trim_end_matches('/')
        );
        let session = Session::new_with_client(
            self.identity.http.clone(),
            ForSession(self.identity.clone(), root),
        )
        .await?;
        let kind = GenericService::new(service.catalog_types()[0], VersionSelector::Any);
        let mut backoff = Backoff::default();
        loop {
            let token = self.identity.token().await;
            let error = match session.get_api_versions(kind).await {
                Ok(versions) => return Ok(versions.map_or(ApiVersion(2, 0), |(_, newest)| newest)),
                Err(error) => error,
            };
            let class = match error.kind() {
                ErrorKind::AuthenticationFailed => {
                    self.identity.renew(&token).await.map(|()| Class::NotNow)?
                }
                ErrorKind::ResourceNotFound
                | ErrorKind::EndpointNotFound
                | ErrorKind::AccessDenied => Class::Final,
                _ => Class::NotNow,
            };
            backoff
                .after(Failure::new(
                    class,
                    format!("cannot ask {service:?} for its version: {error}"),
                ))
                .await?;
        }
    }

    /// The outer error ends the matter; the inner one may pass.
    async fn attempt(&self, call: &Call) -> Result<Result<Value, Failure>> {
        let mut is_renewed = false;
        loop {
            if call.needs_claim {
                self.lease.check().await?;
            }
            let token = self.identity.token().await;
            match self.send(call, &self.base(call.service)?, &token).await {
                Err(failure) if failure.class == Class::Unauthorised && !is_renewed => {
                    self.identity.renew(&token).await?
                }
                outcome => return Ok(outcome),
            }
            is_renewed = true;
        }
    }

    async fn send(&self, call: &Call, base: &str, token: &str) -> Result<Value, Failure> {
        let name = &format!("{:?}", call.service);
        tracing::debug!("{name}: {} {}", call.method, call.path);
        let mut request = self
            .identity
            .http
            .request(call.method.clone(), format!("{base}{}", call.path));
        request = request
            .header("x-auth-token", token)
            .header("accept", "application/json");
        if let Some(version) = call.version {
            let (header, value) = match call.service {
                Service::Nova => ("openstack-api-version", format!("compute {version}")),
                Service::Manila => ("x-openstack-manila-api-version", version.to_string()),
                _ => ("openstack-api-version", format!("volume {version}")),
            };
            request = request.header(header, value);
        }
        if let Some(body) = &call.body {
            request = request.json(body);
        }
        let transport = |error| failure::of_transport(name, error);
        let mut response = failure::check(name, request.send().await.map_err(transport)?).await;
        // Nova quotes the value that it refuses.
        let user_data = call
            .body
            .iter()
            .filter_map(Value::as_object)
            .flatten()
            .find_map(|(_, it)| it["user_data"].as_str());
        if let (Err(failure), Some(secret)) = (&mut response, user_data) {
            failure.message = failure.message.replace(secret, "...");
        }
        let bytes = response?.bytes().await.map_err(transport)?;
        Ok(serde_json::from_slice(&bytes).unwrap_or_default())
    }

    /// For a request that does no harm when it is repeated.
    pub async fn call(&self, call: &Call) -> Result<Value> {
        let mut backoff = Backoff::default();
        loop {
            match self.attempt(call).await? {
                Ok(reply) => return Ok(reply),
                Err(failure) => backoff.after(failure).await?,
            }
        }
    }

    /// `None` when there is no such thing.
    pub async fn call_if_there(&self, call: &Call) -> Result<Option<Value>> {
        match self.call(call).await {
            Err(error) if Failure::is(&error, Class::NotFound) => Ok(None),
            outcome => outcome.map(Some),
        }
    }

    /// For a request that must not take effect twice. When its reply is lost, `effect` is asked for
    /// what the reply would have held, and the request is sent again only if that stays `None`.
    pub async fn once(
        &self,
        call: &Call,
        effect: impl AsyncFn() -> Result<Option<Value>>,
    ) -> Result<Value> {
        let (mut backoff, mut is_in_doubt) = (Backoff::default(), false);
        loop {
            let failure = match self.attempt(call).await? {
                Ok(reply) => return Ok(reply),
                Err(failure) => failure,
            };
            is_in_doubt |= failure.class == Class::Unsure;
            let looks = match (failure.class, failure.status) {
                (
                    Class::Unsure,
                    None | Some(StatusCode::BAD_GATEWAY | StatusCode::GATEWAY_TIMEOUT),
                ) => &LOOKS[..],
                // Either the service has finished with it, or an earlier attempt is in its way.
                _ if is_in_doubt => &LOOKS[..2],
                _ => &[],
            };
            for pause in looks {
                sleep(Duration::from_secs_f32(*pause)).await;
                if let Some(reply) = effect().await? {
                    return Ok(reply);
                }
            }
            backoff.after(failure).await?;
        }
    }

    /// `key` is the reply's wrapper, or empty where it has none.
    pub async fn show<T: DeserializeOwned>(&self, call: &Call, key: &str) -> Result<Option<T>> {
        let reply = self.call_if_there(call).await?;
        reply
            .map(|mut it| read(call, if key.is_empty() { it } else { it[key].take() }))
            .transpose()
    }

    /// All pages of one of Manila's, whose link to the next page leads to the first again.
    pub async fn list_by_offset<T: DeserializeOwned>(
        &self,
        first: &Call,
        key: &str,
    ) -> Result<Vec<T>> {
        let (mut call, mut items) = (first.clone(), Vec::new());
        let joint = if first.path.contains('?') { '&' } else { '?' };
        loop {
            call.path = format!(
                "{}{joint}with_count=true&offset={}",
                first.path,
                items.len()
            );
            let mut page = self.call(&call).await?;
            let found: Vec<T> = read(
                first,
                page.get_mut(key).map(Value::take).unwrap_or_default(),
            )?;
            let total = page["count"].as_u64().unwrap_or(u64::MAX);
            let is_last = found.is_empty() || (items.len() + found.len()) as u64 >= total;
            items.extend(found);
            if is_last {
                return Ok(items);
            }
        }
    }

    /// All pages. A reply that is no list is an error, and never an empty list.
    pub async fn list<T: DeserializeOwned>(&self, first: &Call, key: &str) -> Result<Vec<T>> {
        let (mut call, mut items) = (first.clone(), Vec::new());
        loop {
            let mut page = self.call(&call).await?;
            let found: Vec<T> = read(
                first,
                page.get_mut(key).map(Value::take).unwrap_or_default(),
            )?;
            let beside = page.as_object().into_iter().flatten();
            let links = beside
                .filter(|(name, _)| name.ends_with("_links"))
                .filter_map(|(_, it)| it.as_array())
                .flatten();
            let next = links
                .filter(|it| it["rel"] == "next")
                .map(|it| &it["href"])
                .chain([&page["next"]])
                .find_map(Value::as_str);
            let query = next
                .and_then(|it| it.split_once('?'))
                .filter(|_| !found.is_empty());
            items.extend(found);
            let Some((_, query)) = query else {
                return Ok(items);
            };
            call.path = format!(
                "{}?{query}",
                first.path.split('?').next().unwrap_or_default()
            );
        }
    }
}

fn read<T: DeserializeOwned>(call: &Call, value: Value) -> Result<T> {
    serde_json::from_value(value)
        .with_context(|| format!("cannot read what {:?} says of {}", call.service, call.path))
}
