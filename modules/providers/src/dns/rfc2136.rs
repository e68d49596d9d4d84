//! Dynamic updates, signed with a TSIG key, over TCP.

use std::io::{Read, Write};
use std::net::{TcpStream, ToSocketAddrs};
use std::time::{Duration, UNIX_EPOCH};

use anyhow::{Context, Result, bail};
use async_trait::async_trait;
use base64::prelude::{BASE64_STANDARD, Engine};
use hickory_proto::op::{Message, OpCode, Query, ResponseCode, UpdateMessage};
use hickory_proto::rr::rdata::tsig::TsigAlgorithm;
use hickory_proto::rr::{DNSClass, Name, RData, Record, RecordType, TSigner};
use muster_planner::dns::Key;
use muster_protocol::Secret;

use super::{Set, Zone, plain, quoted};

const PATIENCE: Duration = Duration::from_secs(20);
const CLOCK_SLACK: u16 = 300;

pub struct Rfc2136 {
    server: (String, u16),
    zone: Name,
    signer: TSigner,
}

fn name(text: &str) -> Result<Name> {
    Ok(Name::from_ascii(format!(
        "{}.",
        text.trim_end_matches('.')
    ))?)
}

impl Rfc2136 {
    pub fn new(
        server: (String, u16),
        zone: &str,
        key_name: &str,
        algorithm: &str,
        secret: &Secret,
    ) -> Result<Self> {
        let secret = BASE64_STANDARD
            .decode(secret.expose().trim())
            .ok()
            .context("dns_key_secret: it is not base64")?;
        let algorithm =
            TsigAlgorithm::from_name(Name::from_ascii(algorithm.trim().to_lowercase())?);
        let signer = TSigner::new(secret, algorithm, name(key_name.trim())?, CLOCK_SLACK);
        let signer = signer
            .ok()
            .context("dns_key_algorithm: use hmac-sha256, hmac-sha384 or hmac-sha512")?;
        Ok(Self {
            server,
            zone: name(zone)?,
            signer,
        })
    }

    fn update(&self) -> Message {
        let mut message = Message::query();
        message.metadata.op_code = OpCode::Update;
        message.add_zone(Query::query(self.zone.clone(), RecordType::SOA));
        message
    }

    /// Any answer but success and `tolerated` is an error.
    fn ask(&self, mut message: Message, tolerated: ResponseCode) -> Result<Message> {
        let verifier = message.finalize(&self.signer, UNIX_EPOCH.elapsed()?.as_secs())?;
        let (host, port) = &self.server;
        let bytes = self
            .exchange(&message.to_vec()?)
            .with_context(|| format!("dns_server: cannot talk to {host} on port {port}"))?;
        let reply = Message::from_vec(&bytes)?;
        let code = reply.metadata.response_code;
        if code != ResponseCode::NoError && code != tolerated {
            bail!(
                "{host} answers \"{code}\"; check dns_zone, dns_key_name and dns_key_secret, and that the key may update the zone"
            );
        }
        if let Some(mut verifier) = verifier {
            verifier
                .verify(&bytes)
                .context("the server's answer is not signed with the key")?;
        }
        Ok(reply)
    }

    fn exchange(&self, request: &[u8]) -> Result<Vec<u8>> {
        let mut addresses = self.server.to_socket_addrs()?;
        let stream = addresses.find_map(|it| TcpStream::connect_timeout(&it, PATIENCE).ok());
        let mut stream = stream.context("it takes no connection")?;
        stream.set_read_timeout(Some(PATIENCE))?;
        stream.write_all(&[&u16::try_from(request.len())?.to_be_bytes(), request].concat())?;
        let mut length = [0; 2];
        stream.read_exact(&mut length)?;
        let mut reply = vec![0; u16::from_be_bytes(length).into()];
        stream.read_exact(&mut reply)?;
        Ok(reply)
    }
}

fn whole_set((owner, kind): &Key) -> Result<Record> {
    let mut record = Record::update0(name(owner)?, 0, kind.parse()?);
    record.dns_class = DNSClass::ANY;
    Ok(record)
}

#[async_trait(?Send)]
impl Zone for Rfc2136 {
    async fn read(&self, key: &Key) -> Result<Option<Set>> {
        // A query alone would be answered from a wildcard too.
        let mut probe = self.update();
        probe.add_pre_requisite(whole_set(key)?);
        if self
            .ask(probe, ResponseCode::NXRRSet)?
            .metadata
            .response_code
            != ResponseCode::NoError
        {
            return Ok(None);
        }
        let (mut query, kind) = (Message::query(), key.1.parse()?);
        query.add_query(Query::query(name(&key.0)?, kind));
        let mut answers = self.ask(query, ResponseCode::NoError)?.answers;
        answers.retain(|it| it.record_type() == kind);
        Ok(Some(Set {
            ttl: answers.first().map_or(0, |it| it.ttl),
            values: answers
                .iter()
                .map(|it| plain(&key.1, &it.data.to_string()))
                .collect(),
        }))
    }

    async fn write(&self, key: &Key, set: &Set) -> Result<()> {
        let mut update = self.update();
        update.add_update(whole_set(key)?);
        for value in &set.values {
            let data = RData::try_from_str(key.1.parse()?, &quoted(&key.1, value))?;
            update.add_update(Record::from_rdata(name(&key.0)?, set.ttl, data));
        }
        self.ask(update, ResponseCode::NoError).map(drop)
    }
}
