//! Which channels are owed a message, and how each delivery went.
//!
//! A claim records what a message will hold before it is sent, and a channel's mark moves only once it
//! has accepted. So a process that dies on either side of a delivery loses nothing, and at worst the
//! same message, with the same id, is sent again.

use crisol_core::Context;
use crisol_gazettes::Gazette;
use crisol_messages::work::Outcome;
use crisol_messages::{JobId, Result};
use jiff::{SignedDuration, Timestamp};

use crate::health::{Health, day_from};
use crate::search::{Channel, Every, Failure, MatchKind, Recipient, Search, SearchId, Sending};
use crate::state::{Draft, Lease};
use crate::steps::{Batch, Claim, Claimed, Delivered, Owed, Takeover, reply};

/// A message counts all its matches, and lists so many of each search.
const MAIL_MATCHES_MAX: usize = 20;
const WEBHOOK_MATCHES_MAX: usize = 500;
/// A claim ends with the recipient at which it has so many channels, or so many matches to list.
const CLAIM_CHANNELS: usize = 2000;
const CLAIM_MATCHES: u64 = 50_000;
const BACK_OFF: [SignedDuration; 2] =
    [SignedDuration::from_secs(15), SignedDuration::from_hours(1)];
/// In the gazette's time zone, so that a digest has what the morning's crawl has brought.
const DIGEST_HOUR: i8 = 9;

fn limit_of(recipient: &Recipient) -> usize {
    match recipient {
        Recipient::Mail(_) => MAIL_MATCHES_MAX,
        Recipient::Webhook(_) => WEBHOOK_MATCHES_MAX,
    }
}

impl Failure {
    /// When a process that keeps running tries again.
    pub fn next_attempt(&self) -> Timestamp {
        let doubled = BACK_OFF[0] * (1 << self.attempts.saturating_sub(1).min(10));
        self.at.checked_add(doubled.min(BACK_OFF[1])).unwrap_or(self.at)
    }
}

impl Every {
    fn has_passed(self, gazette: &dyn Gazette, since: Timestamp, now: Timestamp) -> Result<bool> {
        let [since, now] = [since, now].map(|at| day_from(DIGEST_HOUR, gazette, at));
        let week =
            |day: jiff::civil::Date| (day.iso_week_date().year(), day.iso_week_date().week());
        Ok(match self {
            Self::Run => true,
            Self::Day => since? != now?,
            Self::Week => week(since?) != week(now?),
        })
    }
}

impl Channel {
    pub(crate) fn is_backing_off(&self, now: Timestamp) -> bool {
        self.failure.as_ref().is_some_and(|failure| now < failure.next_attempt())
    }

    /// What its next message holds, if it is owed one.
    pub(crate) fn next_message(
        &self,
        search: &Search,
        health: &Health,
        now: Timestamp,
    ) -> Result<Option<Sending>> {
        if self.sending.is_some() {
            return Ok(self.sending);
        }
        let mut until = self.delivered;
        if search.pending(self) > 0
            && search.every.has_passed(health.gazette, self.caught_up_at, now)?
        {
            // A program is to get every row, so the runs that it has missed go in as many posts as that takes.
            let mut total = 0;
            for (run, count) in search.waiting_after(self.delivered) {
                let is_full = total > 0 && total + count > WEBHOOK_MATCHES_MAX as u64;
                if is_full && matches!(self.recipient, Recipient::Webhook(_)) {
                    break;
                }
                (until, total) = (run, total + count);
            }
        }
        let is_troubled = health.trouble_of(search).is_some();
        let has_news = until > self.delivered || is_troubled != self.knows_of_trouble;
        Ok(has_news.then_some(Sending { until, is_troubled }))
    }

    fn delivery_id(&self, Sending { until, is_troubled }: Sending) -> String {
        let facts = format!("{} {} {until} {is_troubled}", self.token, self.accepted);
        blake3::hash(facts.as_bytes()).to_hex()[..32].to_owned()
    }

    fn owed(&self, sending: Sending, id: SearchId, search: &Search, health: &Health) -> Owed {
        let runs = search.waiting_after(self.delivered).filter(|(run, _)| *run <= sending.until);
        let limit = limit_of(&self.recipient);
        let total = runs.map(|(_, count)| count).sum();
        let batch = Batch { search: id, after: self.delivered, until: sending.until, limit };
        Owed {
            credit: (search.kind != MatchKind::Alerts && health.is_of_gazette())
                .then(|| health.gazette.credit().to_owned()),
            total,
            waiting: if search.every == Every::Run { 0 } else { search.pending(self) - total },
            trouble: sending.is_troubled.then(|| health.trouble_of(search).unwrap_or_default()),
            knows_of_trouble: self.knows_of_trouble,
            ..Owed::new(self.delivery_id(sending), search, self, batch)
        }
    }
}

pub(crate) fn claim(context: &Context, claim: &Claim, now: Timestamp) -> Result<Outcome> {
    let mut draft = Draft::of(context)?;
    let mut owed = Vec::new();
    for dataset in &claim.datasets {
        let health = Health::of(context, &draft.state, dataset, now)?;
        for (id, search) in draft.state.active(dataset) {
            for (place, channel) in search.channels.iter().enumerate() {
                let was_tried = channel.failure.as_ref().is_some_and(|it| it.pass == claim.pass);
                let must_wait = was_tried || (claim.backs_off && channel.is_backing_off(now));
                if !must_wait && let Some(sending) = channel.next_message(search, &health, now)? {
                    owed.push((channel.owed(sending, id, search, &health), place, sending));
                }
            }
        }
    }
    let lease = &mut draft.state.header.lease;
    let rival = lease.filter(|held| {
        held.pass != claim.pass
            && ![Takeover::Always, Takeover::Stale(*held)].contains(&claim.takes_over)
    });
    if let Some(held) = rival {
        return reply((!owed.is_empty()).then_some(Claimed::HeldBy(held))).map(Outcome::from);
    }
    let renewals = lease.map_or(0, |held| held.renewals + 1);
    *lease = (!owed.is_empty()).then_some(Lease { pass: claim.pass, renewals });

    // All that one address is owed makes one mail.
    owed.sort_by(|a, b| a.0.recipient.cmp(&b.0.recipient));
    let is_one_mail = |a: &Owed, b: &Owed| {
        a.recipient == b.recipient && matches!(a.recipient, Recipient::Mail(_))
    };
    let mut claimed = Vec::new();
    let mut listed = 0;
    for message in owed.chunk_by(|a, b| is_one_mail(&a.0, &b.0)) {
        if claimed.len() >= CLAIM_CHANNELS || listed >= CLAIM_MATCHES {
            break;
        }
        for (owed, place, sending) in message {
            if let Some(search) = draft.state.searches.get_mut(&owed.batch.search) {
                search.channels[*place].sending = Some(*sending);
            }
            listed += owed.total.min(owed.batch.limit as u64);
            claimed.push(Claimed::Owed(owed.clone().into()));
        }
    }
    draft.commit(reply(claimed)?)
}

/// A result counts even if the lease has been lost, since the message has gone.
pub(crate) fn report(
    context: &Context,
    pass: JobId,
    results: &[Delivered],
    now: Timestamp,
) -> Result<Outcome> {
    let mut draft = Draft::of(context)?;
    for Delivered { search, delivery, failure } in results {
        let Some(search) = draft.state.searches.get_mut(search) else { continue };
        let latest = search.waiting.last().map(|(run, _)| *run);
        let is_its =
            |it: &&mut Channel| it.sending.is_some_and(|sent| it.delivery_id(sent) == *delivery);
        let Some(channel) = search.channels.iter_mut().find(is_its) else { continue };
        if let Some(cause) = failure.clone() {
            let attempts = channel.failure.as_ref().map_or(0, |it| it.attempts) + 1;
            channel.failure = Some(Failure { cause, attempts, at: now, pass });
            // A person then gets one mail with all that is due. A program gets the same post again.
            channel.sending.take_if(|_| matches!(channel.recipient, Recipient::Mail(_)));
        } else if let Some(Sending { until, is_troubled }) = channel.sending.take() {
            if until > channel.delivered && latest == Some(until) {
                channel.caught_up_at = now;
            }
            channel.delivered = until;
            channel.accepted += 1;
            channel.knows_of_trouble = is_troubled;
            channel.failure = None;
            search.forget_delivered();
        }
    }
    let lease = draft.state.header.lease.as_mut().filter(|held| held.pass == pass);
    let is_held = lease.map(|held| held.renewals += 1).is_some();
    draft.commit(reply([is_held])?)
}

#[cfg(test)]
mod tests {
    use crisol_gazettes::DEFAULT;

    use super::*;

    #[test]
    fn a_digest_goes_at_nine_in_the_gazettes_time_and_a_weekly_one_on_monday() {
        let at = |time: &str| format!("2030-{time}+01:00").parse::<Timestamp>().unwrap();
        for (every, since, now, expected) in [
            (Every::Run, "01-07T10:00", "01-07T10:00", true),
            (Every::Day, "01-07T10:00", "01-08T08:59", false),
            (Every::Day, "01-07T10:00", "01-08T09:00", true),
            (Every::Day, "01-07T08:05", "01-08T08:01", true),
            (Every::Week, "01-07T09:00", "01-14T08:59", false),
            (Every::Week, "01-13T23:00", "01-14T09:00", true),
        ] {
            assert_eq!(
                every.has_passed(DEFAULT, at(since), at(now)),
                Ok(expected),
                "{since} {now}"
            );
        }
    }

    #[test]
    fn the_wait_after_a_failure_doubles_up_to_an_hour() {
        let (at, pass) = (Timestamp::UNIX_EPOCH, JobId::generate());
        let failure = |attempts| Failure { cause: String::new(), attempts, at, pass };
        let waits = [1, 2, 8, 9, u32::MAX].map(|it| failure(it).next_attempt().as_second());
        assert_eq!(waits, [15, 30, 1920, 3600, 3600]);
    }
}
