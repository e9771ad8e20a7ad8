//! Publishing for whoever listens now, and knowing that the server took it.

use std::fmt::Display;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use async_nats::RequestErrorKind;
use bytes::Bytes;
use crisol_messages::{Error, Result};
use tokio::time::timeout;

use super::Client;

const PATIENCE: Duration = Duration::from_secs(60);
/// The library passes a denial on by a task of its own, which a later reply can overtake.
const DENIAL_LAG: Duration = Duration::from_millis(50);

impl Client {
    /// Sends each body to its subject. One that fails does not hold the others back.
    pub fn publish(&self, messages: impl Iterator<Item = Result<(String, Vec<u8>)>>) -> Result<()> {
        let (client, denied) = (&self.link.client, self.link.denied());
        let connections = || client.statistics().connects.load(Relaxed);
        let send = async {
            let (before, mut outcome) = (connections(), Ok(()));
            for message in messages {
                let (subject, body) = message?;
                outcome = outcome.and(client.publish(subject, body.into()).await.map_err(failed));
            }
            // The library's `flush` only empties its own buffer. The server reads in order, so its
            // word that nobody listens here comes after all the rest.
            let confirmed = match client.request(client.new_inbox(), Bytes::new()).await {
                Err(cause) if cause.kind() != RequestErrorKind::NoResponders => Err(failed(cause)),
                _ if connections() != before => Err(failed("the connection broke")),
                _ => Ok(()),
            };
            timeout(DENIAL_LAG, denied).await.map_or(outcome.and(confirmed), Err)
        };
        self.link.block_on(async { timeout(PATIENCE, send).await }).map_err(failed)?
    }
}

fn failed(cause: impl Display) -> Error {
    Error::unavailable(format!("NATS did not take one: {cause}"))
}
