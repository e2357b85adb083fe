//! Reads one JSON message a line, and answers requests one after another.

use std::collections::BTreeMap;
use std::io::{self, BufRead, Read, Write};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Weak, mpsc};
use std::thread;

use anyhow::{Context, Result};
use logtriage::Observer;
use serde_json::Value;

use super::Tools;
use super::protocol::{self, Failure};

/// Far more than an assistant can write.
const LONGEST_MESSAGE: u64 = 32 << 20;
const MOST_WAITING: usize = 64;

/// Set when the client no longer wants the answer.
#[derive(Clone, Default)]
pub struct Cancellation(Arc<AtomicBool>);

impl Observer for Cancellation {
    fn should_stop(&self) -> bool {
        self.0.load(Ordering::Relaxed)
    }
}

/// Returns when standard input has ended and everything in it is answered, or the client has gone.
pub fn serve(tools: &Tools<'_>) -> Result<()> {
    let (sender, messages) = mpsc::sync_channel(MOST_WAITING);
    // Reading goes on during a scan, so that a cancellation gets through.
    thread::Builder::new().spawn(move || read_messages(&sender)).context("cannot serve")?;
    for (message, cancellation) in messages {
        let reply = match message {
            Ok(message) => protocol::reply(&message, tools, &cancellation),
            Err(failure) => Some(failure.reply(None)),
        };
        let Some(reply) = reply.filter(|_| !cancellation.should_stop()) else { continue };
        match writeln!(io::stdout(), "{reply}").and_then(|()| io::stdout().flush()) {
            Err(error) if error.kind() == io::ErrorKind::BrokenPipe => break,
            written => written.context("cannot write to standard output")?,
        }
    }
    Ok(())
}

fn read_messages(sender: &mpsc::SyncSender<(Result<Value, Failure>, Cancellation)>) -> io::Result<()> {
    let (mut input, mut unanswered) = (io::stdin().lock(), BTreeMap::<String, Weak<AtomicBool>>::new());
    loop {
        let mut line = Vec::new();
        if input.by_ref().take(LONGEST_MESSAGE).read_until(b'\n', &mut line)? == 0 {
            return Ok(());
        }
        let message = if line.len() as u64 == LONGEST_MESSAGE && !line.ends_with(b"\n") {
            input.skip_until(b'\n')?;
            Err(Failure::invalid_request(&format!("over {} MiB; pass a path instead", LONGEST_MESSAGE >> 20)))
        } else if line.trim_ascii().is_empty() {
            continue;
        } else {
            serde_json::from_str::<Value>(&encoding_rs::UTF_8.decode(&line).0).map_err(|error| Failure::parse(&error))
        };
        let cancellation = Cancellation::default();
        unanswered.retain(|_, flag| flag.strong_count() > 0);
        match &message {
            Ok(message) if message["method"] == "notifications/cancelled" => {
                let flag = unanswered.get(&message["params"]["requestId"].to_string()).and_then(Weak::upgrade);
                flag.into_iter().for_each(|flag| flag.store(true, Ordering::Relaxed));
            }
            Ok(message) => {
                unanswered.extend(message.get("id").map(|id| (id.to_string(), Arc::downgrade(&cancellation.0))))
            }
            Err(_) => {}
        }
        if sender.send((message, cancellation)).is_err() {
            return Ok(());
        }
    }
}
