//! Reading a hook's payload from an agent that may never close standard input.

use std::io::{self, IsTerminal, Read};
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use serde::de::IgnoredAny;

use crate::model::text::size;
use crate::model::{Error, ErrorKind, encoding};
use crate::service::save::hook::MAX_PAYLOAD_SIZE;

/// After a pause this long, a payload that is complete is used without waiting for the end of the input.
const PAUSE: Duration = Duration::from_millis(100);
const MAX_SILENCE: Duration = Duration::from_secs(3);
const MAX_DURATION: Duration = Duration::from_secs(6);
const PIECE_SIZE: usize = 64 << 10;

pub fn read() -> Result<Vec<u8>> {
    if io::stdin().is_terminal() {
        let message = "there is no payload on standard input";
        bail!(Error::new(ErrorKind::Usage, message));
    }
    let (sender, receiver) = mpsc::channel();
    thread::Builder::new().spawn(move || send_pieces(&sender))?;

    let started = Instant::now();
    let mut last_piece = started;
    let mut payload = Vec::new();
    while payload.len() as u64 <= MAX_PAYLOAD_SIZE {
        match receiver.recv_timeout(PAUSE) {
            Ok(piece) => {
                payload.extend(piece.context("cannot read the payload from standard input")?);
                last_piece = Instant::now();
            }
            Err(RecvTimeoutError::Disconnected) => return Ok(payload),
            Err(RecvTimeoutError::Timeout) if is_complete(&payload) => return Ok(payload),
            Err(RecvTimeoutError::Timeout) => {}
        }
        if last_piece.elapsed() > MAX_SILENCE || started.elapsed() > MAX_DURATION {
            let message = "gave up waiting for the payload on standard input";
            bail!(Error::new(ErrorKind::InvalidInput, message));
        }
    }
    let limit = size(MAX_PAYLOAD_SIZE);
    let message = format!("the payload in standard input is larger than {limit}");
    bail!(Error::new(ErrorKind::TooLarge, message))
}

fn send_pieces(sender: &Sender<io::Result<Vec<u8>>>) {
    let mut buffer = vec![0; PIECE_SIZE];
    loop {
        let piece = match io::stdin().read(&mut buffer) {
            Ok(0) => return,
            Ok(length) => Ok(buffer[..length].to_vec()),
            Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
            Err(error) => Err(error),
        };
        if sender.send(piece).is_err() {
            return;
        }
    }
}

fn is_complete(payload: &[u8]) -> bool {
    serde_json::from_slice::<IgnoredAny>(&encoding::decode(payload)).is_ok()
}
