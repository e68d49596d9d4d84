//! One-time codes (RFC 6238), and recovery codes for a lost phone.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use qrcode::render::{Renderer, svg, unicode};
use qrcode::{EcLevel, QrCode};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use ssh_key::rand_core::{OsRng, RngCore};
use totp_rs::{Builder, Secret};

use super::store::Kept;

const RECOVERY_CODES: usize = 8;
const FREE_TRIES: u32 = 5;
/// After those, the wait doubles with each wrong code. A guess is then right about once in 40 years.
const FIRST_WAIT: u64 = 30;
const LONGEST_WAIT: u64 = 3600;

pub struct Holder {
    pub name: String,
    pub uid: u32,
    /// Tells apart those who have the uid one after the other.
    pub tenancy: Option<String>,
}

/// By uid, since a directory may take several spellings of a name.
#[derive(Default, Serialize, Deserialize)]
pub struct Factors {
    users: BTreeMap<u32, Factor>,
}

impl Kept for Factors {
    const FILE: &str = "mfa.json";
}

#[derive(Serialize, Deserialize)]
struct Factor {
    name: String,
    tenancy: Option<String>,
    /// In base32.
    secret: String,
    stage: Stage,
    failures: u32,
    last_failure: u64,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Stage {
    /// Only that attempt has seen the secret, and only it can accept it.
    Offered {
        attempt: String,
        recovery_codes: Vec<String>,
    },
    Enrolled {
        last_step: u64,
        recovery_digests: Vec<String>,
    },
}

/// What a user who has no second factor is shown.
#[derive(Serialize, Deserialize)]
pub struct Enrolment {
    pub secret: String,
    pub recovery_codes: Vec<String>,
    /// What the QR code holds.
    pub uri: String,
    pub svg: String,
    /// The QR code for a dark terminal.
    pub blocks: String,
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    Accepted,
    /// With words for the user.
    Refused(String),
}

pub fn digest(text: &str) -> String {
    format!("{:x}", Sha256::digest(text))
}

/// 160 bits, in base32.
pub fn new_secret() -> String {
    let mut bytes = [0; 20];
    OsRng.fill_bytes(&mut bytes);
    Secret::new_stack(bytes).to_base32()
}

/// Sixty bits.
fn new_recovery_code() -> String {
    let letters = new_secret().to_lowercase();
    [&letters[..4], &letters[4..8], &letters[8..12]].join("-")
}

/// Apps show a code with a space in it.
fn plain(code: &str) -> String {
    code.replace(|c: char| !c.is_ascii_alphanumeric(), "")
        .to_lowercase()
}

impl Factors {
    fn of(&mut self, holder: &Holder) -> Option<&mut Factor> {
        (self.users.get_mut(&holder.uid)).filter(|it| it.tenancy == holder.tenancy)
    }

    /// `None` for a user who has enrolled.
    pub fn enrolment(
        &mut self,
        holder: &Holder,
        attempt: &str,
        issuer: &str,
    ) -> Result<Option<Enrolment>> {
        let is_current = self.of(holder).is_some_and(|factor| match &factor.stage {
            Stage::Offered { attempt: own, .. } => own == attempt,
            Stage::Enrolled { .. } => true,
        });
        if !is_current {
            self.users
                .insert(holder.uid, Factor::offered(holder, attempt));
        }
        let Factor { secret, stage, .. } = &self.users[&holder.uid];
        let Stage::Offered { recovery_codes, .. } = stage else {
            return Ok(None);
        };
        let name = &holder.name;
        // With the longest names it takes 23 lines of a terminal.
        let uri = format!("otpauth://totp/{issuer}:{name}?secret={secret}");
        let qr = QrCode::with_error_correction_level(&uri, EcLevel::L)?;
        Ok(Some(Enrolment {
            secret: secret.clone(),
            recovery_codes: recovery_codes.clone(),
            svg: qr.render::<svg::Color>().build(),
            // With the usual margin, it would not fit a terminal of 24 lines beside its words.
            blocks: Renderer::new(&qr.to_colors(), qr.width(), 2)
                .dark_color(unicode::Dense1x2::Light)
                .light_color(unicode::Dense1x2::Dark)
                .build(),
            uri,
        }))
    }

    pub fn check(
        &mut self,
        holder: &Holder,
        attempt: &str,
        code: &str,
        now: u64,
    ) -> Result<Verdict> {
        let Some(factor) = self.of(holder) else {
            return Ok(Verdict::Refused(
                "You have not enrolled. Sign in again.".into(),
            ));
        };
        if let wait @ 1.. = factor.next_try().saturating_sub(now) {
            let words = format!("Too many codes were wrong. Try again in {wait} seconds.");
            return Ok(Verdict::Refused(words));
        }
        let verdict = factor.take(attempt, &plain(code), now)?;
        (factor.failures, factor.last_failure) = match verdict {
            Verdict::Accepted => (0, 0),
            Verdict::Refused(_) => (factor.failures + 1, now),
        };
        Ok(verdict)
    }

    pub fn reset(&mut self, name: &str, uid: u32) -> Result<()> {
        let factor = self.users.remove(&uid);
        factor
            .map(drop)
            .with_context(|| format!("{name} has not enrolled"))
    }

    pub fn list(&self) -> String {
        let lines = self
            .users
            .values()
            .filter_map(|factor| match &factor.stage {
                Stage::Enrolled {
                    recovery_digests, ..
                } => Some(format!(
                    "{} has {} recovery codes left\n",
                    factor.name,
                    recovery_digests.len()
                )),
                Stage::Offered { .. } => None,
            });
        lines.collect()
    }
}

impl Factor {
    fn offered(holder: &Holder, attempt: &str) -> Self {
        Self {
            name: holder.name.clone(),
            tenancy: holder.tenancy.clone(),
            secret: new_secret(),
            stage: Stage::Offered {
                attempt: attempt.into(),
                recovery_codes: Vec::from_iter((0..RECOVERY_CODES).map(|_| new_recovery_code())),
            },
            failures: 0,
            last_failure: 0,
        }
    }

    fn next_try(&self) -> u64 {
        self.failures.checked_sub(FREE_TRIES).map_or(0, |beyond| {
            self.last_failure + LONGEST_WAIT.min(FIRST_WAIT << beyond.min(16))
        })
    }

    fn take(&mut self, own_attempt: &str, code: &str, now: u64) -> Result<Verdict> {
        let secret = Secret::try_from_base32(&self.secret)?;
        let step = Builder::new().with_secret(secret).build()?.check(code, now);
        let refused = |words: &str| Ok(Verdict::Refused(words.into()));
        match (&mut self.stage, step) {
            (Stage::Offered { attempt, .. }, _) if attempt != own_attempt => {
                return refused("Another sign-in has begun to enrol you. Scan the new QR code.");
            }
            (Stage::Offered { recovery_codes, .. }, Some(last_step)) => {
                let recovery_digests =
                    Vec::from_iter(recovery_codes.iter().map(|it| digest(&plain(it))));
                self.stage = Stage::Enrolled {
                    last_step,
                    recovery_digests,
                };
            }
            (Stage::Enrolled { last_step, .. }, Some(step)) if step <= *last_step => {
                return refused("That code has been used. Wait for the next one.");
            }
            (Stage::Enrolled { last_step, .. }, Some(step)) => *last_step = step,
            (
                Stage::Enrolled {
                    recovery_digests, ..
                },
                None,
            ) if recovery_digests.contains(&digest(code)) => {
                recovery_digests.retain(|it| *it != digest(code));
            }
            (_, None) => {
                return refused(
                    "That code is wrong. Check your phone's clock, and try the next one.",
                );
            }
        }
        Ok(Verdict::Accepted)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The secret of RFC 6238's examples, with two of their times and codes.
    const SECRET: &str = "GEZDGNBVGY3TQOJQGEZDGNBVGY3TQOJQ";
    const FIRST: (u64, &str) = (1_111_111_109, "081804");
    const LATER: (u64, &str) = (1_234_567_890, "005 924");

    fn alice() -> Holder {
        Holder {
            name: "alice".into(),
            uid: 2001,
            tenancy: None,
        }
    }

    fn offered() -> (Factors, Vec<String>) {
        let mut all = Factors::default();
        let shown = all.enrolment(&alice(), "a", "hpc").unwrap().unwrap();
        all.of(&alice()).unwrap().secret = SECRET.into();
        (all, shown.recovery_codes)
    }

    fn takes(all: &mut Factors, (now, code): (u64, &str)) -> bool {
        all.check(&alice(), "a", code, now).unwrap() == Verdict::Accepted
    }

    #[test]
    fn each_code_counts_once_and_recovery_codes_only_after_enrolment() {
        let (mut all, recovery) = offered();
        let recovery = (FIRST.0, &*recovery[0].to_uppercase());
        let tries = [
            recovery,
            FIRST,
            FIRST,
            recovery,
            recovery,
            LATER,
            (LATER.0, ""),
        ];
        assert_eq!(
            tries.map(|it| takes(&mut all, it)),
            [false, true, false, true, false, true, false]
        );
        assert!(all.enrolment(&alice(), "b", "hpc").unwrap().is_none());
        assert_eq!(all.list(), "alice has 7 recovery codes left\n");
    }

    #[test]
    fn another_attempt_never_sees_the_secret_that_is_accepted() {
        let (mut all, _) = offered();
        let mut secret = |attempt| {
            all.enrolment(&alice(), attempt, "hpc")
                .unwrap()
                .unwrap()
                .secret
        };
        assert_eq!(secret("a"), SECRET);
        assert_ne!(secret("b"), SECRET);
        assert!(!takes(&mut all, FIRST));
    }

    #[test]
    fn guessing_slows_down_until_a_code_is_right() {
        let (mut all, _) = offered();
        assert!(takes(&mut all, FIRST));
        let year = FIRST.0..FIRST.0 + 365 * 86400;
        assert!(!year.step_by(600).any(|now| takes(&mut all, (now, "wrong"))));
        assert!((8760..8780).contains(&all.users[&2001].failures));
        all.of(&alice()).unwrap().last_failure = LATER.0 - LONGEST_WAIT + 1;
        assert!(!takes(&mut all, LATER) && takes(&mut all, (LATER.0 + 1, LATER.1)));
        assert_eq!(all.users[&2001].failures, 0);
    }

    #[test]
    fn the_next_guest_of_a_name_enrols_anew() {
        let (mut all, _) = offered();
        assert!(takes(&mut all, FIRST));
        let next = Holder {
            tenancy: Some("next".into()),
            ..alice()
        };
        assert!(all.enrolment(&next, "a", "hpc").unwrap().is_some());
    }
}
