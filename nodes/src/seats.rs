//! Forming groups: a node takes the first free seat, by creating its key.

use async_nats::jetstream::kv::{self, Operation, UpdateErrorKind};
use bytes::Bytes;
use crisol_messages::Result;
use serde::{Deserialize, Serialize};

use crate::link::{Attempt, Link};
use crate::streams::SEATS;

/// Who sits in a seat. Other versions read this JSON.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct SeatHolder {
    /// The same after a restart, so that a node gets its seat back before it expires.
    pub(crate) identity: u64,
    pub(crate) protocol: u32,
}

pub(crate) struct SeatBooking {
    pub(crate) link: Link,
    pub(crate) holder: SeatHolder,
    /// A named group takes any number of nodes.
    pub(crate) group: Option<String>,
    pub(crate) group_size: u32,
}

#[derive(Clone)]
pub(crate) struct Seat {
    pub(crate) group: String,
    number: u32,
}

impl Seat {
    fn key(&self) -> String {
        format!("{}/{}", self.group, self.number)
    }
}

impl SeatBooking {
    pub(crate) async fn claim(&self) -> Result<Seat> {
        self.link.patiently("claim a seat in a group", || self.find_seat()).await
    }

    /// Gives another seat if this one expired and was taken.
    pub(crate) async fn renew(&self, seat: &Seat) -> Attempt<Seat> {
        let seats = self.link.jetstream.get_key_value(SEATS).await?;
        if self.take(&seats, seat).await? { Ok(seat.clone()) } else { self.find_seat().await }
    }

    pub(crate) async fn release(&self, seat: &Seat) -> Attempt<()> {
        Ok(self.link.jetstream.get_key_value(SEATS).await?.delete(seat.key()).await?)
    }

    async fn find_seat(&self) -> Attempt<Seat> {
        let seats = self.link.jetstream.get_key_value(SEATS).await?;
        for index in 0.. {
            if let Some(group) = &self.group {
                let seat = Seat { group: group.clone(), number: index };
                if self.take(&seats, &seat).await? {
                    return Ok(seat);
                }
                continue;
            }
            // Whoever wins a race for a seat may be of another protocol, so the loser looks again.
            while let Some(seat) = self.open_seat(&seats, &format!("g{index}")).await? {
                if self.take(&seats, &seat).await? {
                    return Ok(seat);
                }
            }
        }
        Err("every seat is taken".into())
    }

    /// Its own, or else the first, and none in a group of another protocol.
    async fn open_seat(&self, seats: &kv::Store, group: &str) -> Attempt<Option<Seat>> {
        let mut open = Vec::new();
        for number in 0..self.group_size {
            let seat = Seat { group: group.to_owned(), number };
            match holder(seats, &seat).await?.0 {
                None => open.push(seat),
                Some(other) if other.identity == self.holder.identity => open.insert(0, seat),
                Some(other) if other.protocol != self.holder.protocol => return Ok(None),
                Some(_) => {}
            }
        }
        Ok(open.into_iter().next())
    }

    async fn take(&self, seats: &kv::Store, seat: &Seat) -> Attempt<bool> {
        let (sitting, revision) = holder(seats, seat).await?;
        if sitting.is_some_and(|other| other.identity != self.holder.identity) {
            return Ok(false);
        }
        match seats
            .update(seat.key(), Bytes::from(serde_json::to_vec(&self.holder)?), revision)
            .await
        {
            Err(cause) if cause.kind() == UpdateErrorKind::WrongLastRevision => Ok(false),
            written => Ok(written.map(|_| true)?),
        }
    }
}

/// With the key's revision, or 0.
async fn holder(seats: &kv::Store, seat: &Seat) -> Attempt<(Option<SeatHolder>, u64)> {
    Ok(seats.entry(seat.key()).await?.map_or((None, 0), |entry| {
        let value = Some(entry.value).filter(|_| entry.operation == Operation::Put);
        (value.and_then(|value| serde_json::from_slice(&value).ok()), entry.revision)
    }))
}
