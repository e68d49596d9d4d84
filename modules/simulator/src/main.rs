//! Plays scenario files one after another, and prints what the operator would read.

use std::io::{self, Write};
use std::{env, fs};

use anyhow::{Context, Result};
use muster_simulator::Player;

fn main() -> Result<()> {
    let mut player = Player::default();
    let mut transcript = Vec::new();
    for path in env::args().skip(1) {
        let scenario = fs::read_to_string(&path).with_context(|| format!("cannot read {path}"))?;
        let played = player.play(&scenario);
        transcript.extend(played.with_context(|| format!("cannot play {path}"))?);
    }
    Ok(writeln!(io::stdout(), "{}", transcript.join("\n\n"))?)
}
