//! A question from a node to control, and its answer. Munge proves that root speaks at both ends, and hides the words.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpStream};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use muster_protocol::Program;
use serde::Serialize;
use serde::de::DeserializeOwned;
use ssh_key::rand_core::{OsRng, RngCore};

const PATIENCE: Duration = Duration::from_secs(20);
/// Munge takes a mebibyte, so a longer message is several credentials.
const PIECE: usize = 1 << 19;
const LONGEST_CREDENTIAL: u64 = 1 << 20;

/// Each piece says which exchange it belongs to, and how many follow it.
fn send(to: &mut impl Write, nonce: u64, message: &impl Serialize) -> Result<()> {
    let bytes = serde_json::to_vec(message)?;
    let pieces = bytes.chunks(PIECE);
    for (left, piece) in (0..pieces.len()).rev().zip(pieces) {
        let payload = [format!("{nonce} {left}\n").as_bytes(), piece].concat();
        let munge = Program::new("munge").arg("--restrict-uid=0");
        to.write_all(munge.input(payload).run()?.as_bytes())?;
    }
    Ok(to.flush()?)
}

fn receive<T: DeserializeOwned>(from: impl Read) -> Result<(u64, T)> {
    let (mut from, mut message, mut expected) = (BufReader::new(from), Vec::new(), None);
    loop {
        let mut credential = String::new();
        (&mut from)
            .take(LONGEST_CREDENTIAL)
            .read_line(&mut credential)?;
        ensure!(!credential.is_empty(), "the other end has said nothing");
        let unmunge = Program::new("unmunge").args(["--keys=UID", "--numeric"]);
        let decoded = unmunge.input(credential).output()?;
        let complaint = String::from_utf8_lossy(&decoded.stderr);
        ensure!(decoded.status.success(), "{}", complaint.trim());
        let mut lines = decoded.stdout.splitn(4, |byte| *byte == b'\n');
        let mut next = || lines.next().context("it is cut short");
        let (sender, _, head, piece) = (next()?, next()?, next()?, next()?);
        let sender = str::from_utf8(sender)?.split_whitespace().nth(1);
        ensure!(sender == Some("0"), "it is not root's");
        let (nonce, left) = str::from_utf8(head)?
            .split_once(' ')
            .context("it has no head")?;
        let (nonce, left): (u64, u64) = (nonce.parse()?, left.parse()?);
        ensure!(
            expected.is_none_or(|it| it == (nonce, left)),
            "its pieces do not fit"
        );
        message.extend(piece);
        if left == 0 {
            // Serde's own message could quote a secret.
            let message = serde_json::from_slice(&message).ok();
            return Ok((
                nonce,
                message.context("it is of another version of Muster")?,
            ));
        }
        expected = Some((nonce, left - 1));
    }
}

pub fn ask<T: DeserializeOwned>(control: SocketAddr, question: &impl Serialize) -> Result<T> {
    let mut stream = TcpStream::connect_timeout(&control, PATIENCE)?;
    stream.set_read_timeout(Some(PATIENCE))?;
    let nonce = OsRng.next_u64();
    send(&mut stream, nonce, question)?;
    let (echo, answer) = receive(stream)?;
    ensure!(echo == nonce, "it answers another question");
    Ok(answer)
}

/// On control, for the one connection that systemd has made standard input and output.
pub fn serve<Q: DeserializeOwned, A: Serialize>(answer: impl FnOnce(Q) -> Result<A>) -> Result<()> {
    let (nonce, question) = receive(io::stdin())?;
    send(&mut io::stdout(), nonce, &answer(question)?)
}
