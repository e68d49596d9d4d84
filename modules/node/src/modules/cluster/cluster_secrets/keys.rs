//! Making secrets, and the certificates by which nodes know each other.

use anyhow::Result;
use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD, Engine};
use muster_protocol::Secret;
use muster_requests::cluster_secrets::Host;
use sha2::{Digest, Sha256};
use ssh_key::certificate::{Builder, CertType};
use ssh_key::rand_core::{OsRng, RngCore};
use ssh_key::{Algorithm, LineEnding, PrivateKey, PublicKey};

/// The last second of the year 9999.
const FOREVER: u64 = 253_402_300_799;

fn random<const N: usize>() -> [u8; N] {
    let mut bytes = [0; N];
    OsRng.fill_bytes(&mut bytes);
    bytes
}

pub fn new_munge_key() -> Secret {
    BASE64_STANDARD.encode(random::<128>()).into()
}

pub fn new_password() -> Secret {
    BASE64_URL_SAFE_NO_PAD.encode(random::<24>()).into()
}

pub fn new_ssh_key() -> Secret {
    let key = PrivateKey::random(&mut OsRng, Algorithm::Ed25519);
    let text = key.and_then(|key| key.to_openssh(LineEnding::LF));
    text.expect("an Ed25519 key can be made and encoded")
        .to_string()
        .into()
}

pub fn public_half(key: &PrivateKey) -> Result<String> {
    Ok(PublicKey::from(key.public_key().key_data().clone()).to_openssh()?)
}

/// The same key and names give the same certificate, so a second run changes nothing.
pub fn certificate(authority: &PrivateKey, key: &PrivateKey, host: &Host) -> Result<String> {
    let Host {
        host,
        principals,
        own_key,
        ..
    } = host;
    let own = own_key
        .as_deref()
        .map(PublicKey::from_openssh)
        .transpose()?;
    // Nobody else can foresee the nonce, since it depends on the private key.
    let nonce = Sha256::new().chain_update(key.to_bytes()?);
    let nonce = nonce
        .chain_update(principals.join(","))
        .chain_update(own_key.as_deref().unwrap_or_default())
        .finalize();
    let mut builder = Builder::new(
        nonce.to_vec(),
        own.as_ref().unwrap_or(key.public_key()),
        0,
        FOREVER,
    )?;
    builder.cert_type(CertType::Host)?.key_id(host)?;
    for principal in principals {
        builder.valid_principal(principal)?;
    }
    Ok(builder.sign(authority)?.to_openssh()?)
}
