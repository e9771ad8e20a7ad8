//! The small writes: pausing and removing, what has been read, and how crawls and checks have gone.

use crisol_core::Context;
use crisol_messages::ColumnType::Text;
use crisol_messages::work::Outcome;
use crisol_messages::{Answer, Column, DatasetName, Result};
use jiff::Timestamp;

use crate::add::{new_secret, parse_address};
use crate::health::Health;
use crate::matches;
use crate::request::{Change, ChangeSearch};
use crate::search::{Channel, MatchKind, Recipient, SearchId};
use crate::state::{Draft, Upkeep, read_queries};
use crate::steps::{Selection, reply};

pub(crate) fn change(context: &Context, request: &ChangeSearch) -> Result<Outcome> {
    let mut draft = Draft::of(context)?;
    let id = draft.state.named(&request.search.name, request.search.owner.as_deref())?;
    let name = draft.state.searches[&id].name.clone();
    match request.change {
        Change::Remove => remove(context, &mut draft, &[id])?,
        change => {
            _ = draft
                .state
                .searches
                .entry(id)
                .and_modify(|it| it.is_paused = change == Change::Pause)
        }
    }
    let done = ["paused", "resumed", "removed"][request.change as usize];
    draft.commit(Answer::table(vec![Column::new(done, Text)], vec![vec![name.into()]]))
}

/// Their matches go too, since those show what somebody was looking for.
fn remove(context: &Context, draft: &mut Draft, ids: &[SearchId]) -> Result<()> {
    if ids.is_empty() {
        return Ok(());
    }
    let mut queries = read_queries(context.dataset()?)?;
    queries.retain(|id, _| !ids.contains(id));
    draft.queries = Some(queries);
    let removed = Vec::from_iter(ids.iter().filter_map(|id| draft.state.searches.remove(id)));
    if removed.iter().any(|search| search.matches > 0) {
        draft.segments = matches::without(context.dataset()?, ids)?;
    }
    Ok(())
}

pub(crate) fn remove_owner(context: &Context, owner: &str) -> Result<Outcome> {
    let mut draft = Draft::of(context)?;
    let ids = Selection::Owner(owner.to_owned()).among(&draft.state)?;
    remove(context, &mut draft, &ids)?;
    draft.commit(reply(ids)?)
}

pub(crate) fn mark_read(context: &Context, id: SearchId, count: u64) -> Result<Outcome> {
    let mut draft = Draft::of(context)?;
    draft.state.searches.entry(id).and_modify(|it| it.read = count.clamp(it.read, it.matches));
    draft.commit(reply([(); 0])?)
}

pub(crate) fn unsubscribe(context: &Context, address: &str, from: &Selection) -> Result<Outcome> {
    let mut draft = Draft::of(context)?;
    let recipient = Recipient::Mail(parse_address(address)?);
    let mut names = Vec::new();
    for id in from.among(&draft.state)? {
        if let Some(search) = draft.state.searches.get_mut(&id)
            && search.channels.extract_if(.., |it| it.recipient == recipient).count() > 0
        {
            search.forget_delivered();
            search
                .unsubscribed
                .extend((search.kind == MatchKind::Alerts).then(|| recipient.clone()));
            names.push(search.name.clone());
        }
    }
    draft.commit(reply(names)?)
}

/// The new address is owed what the old one was.
pub(crate) fn readdress(context: &Context, owner: &str, from: &str, to: &str) -> Result<Outcome> {
    let mut draft = Draft::of(context)?;
    let old = Recipient::Mail(parse_address(from)?);
    let new = Recipient::Mail(parse_address(to)?);
    for search in draft.state.searches.values_mut().filter(|it| it.owner.as_deref() == Some(owner))
    {
        let before = search.channels.extract_if(.., |it| it.recipient == old).last();
        let is_new = search.channels.iter().all(|it| it.recipient != new);
        if let Some(channel) = before.filter(|_| is_new) {
            let (recipient, token) = (new.clone(), new_secret());
            search.channels.push(Channel {
                recipient,
                token,
                sending: None,
                failure: None,
                ..channel
            });
        }
        search.forget_delivered();
    }
    draft.commit(reply([(); 0])?)
}

pub(crate) fn note(
    context: &Context,
    dataset: &DatasetName,
    edit: impl FnOnce(&mut Upkeep),
) -> Result<Outcome> {
    let mut draft = Draft::of(context)?;
    edit(draft.state.header.datasets.entry(dataset.clone()).or_default());
    draft.commit(reply([(); 0])?)
}

/// The swap lets only one of several consoles start the day's crawl.
pub(crate) fn start_crawl(
    context: &Context,
    dataset: &DatasetName,
    only_if_due: bool,
    now: Timestamp,
) -> Result<Outcome> {
    let mut draft = Draft::of(context)?;
    let health = Health::of(context, &draft.state, dataset, now)?;
    if only_if_due && !health.is_crawl_due(now)? {
        return reply([(); 0]).map(Outcome::from);
    }
    let upkeep = draft.state.header.datasets.entry(dataset.clone()).or_default();
    upkeep.crawl_started_at = Some(now);
    upkeep.has_crawl_succeeded = false;
    draft.commit(reply(health.crawl_order()?)?)
}
