//! `portal_oidc`.

use muster_protocol::Secret;
use muster_protocol::faults::Faults;
use muster_requests::sign_in::Admission;
use muster_requests::text::is_url;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::settings::Line;

pub const REQUIREMENT: &str = "authlib~=1.10";

#[derive(Deserialize, JsonSchema)]
pub struct Oidc {
    /// The provider's `https://` URL, without `/.well-known/openid-configuration`.
    issuer: Line,
    /// The portal's name at the provider, where its redirect URI is the portal's address and `/hub/sso/callback`.
    client_id: Line,
    /// Its secret.
    client_secret: Secret,
    /// The button reads "Sign in with" and this. Default: `your institution`.
    label: Option<Line>,
    /// What to ask the provider for, beside `openid`. Default: `email` and `profile`.
    #[schemars(extend("x-commas" = true))]
    scopes: Option<Vec<Line>>,
    #[serde(flatten)]
    admission: Admission,
}

impl Oidc {
    pub fn named_users(&self) -> impl Iterator<Item = &str> {
        self.admission.users.keys().map(String::as_str)
    }

    pub fn check(&self, faults: &mut Faults) {
        if !is_url(&self.issuer, &["https"]) || self.issuer.contains("/.well-known/") {
            let problem = "give an https:// URL, without /.well-known/openid-configuration";
            faults.add("portal_oidc.issuer", problem);
        }
        self.admission.check("portal_oidc", faults);
    }

    /// For `sso.py`.
    pub fn settings(&self) -> Value {
        let scopes = self.scopes.as_ref();
        let scopes = scopes.map_or(vec!["email", "profile"], |it| {
            Vec::from_iter(it.iter().map(|it| &**it))
        });
        json!({
            "issuer": self.issuer,
            "client_id": self.client_id,
            "client_secret": self.client_secret.expose().trim(),
            "label": self.label.as_deref().unwrap_or("your institution"),
            "scope": format!("openid {}", scopes.join(" ")),
            "admission": self.admission,
        })
    }
}
