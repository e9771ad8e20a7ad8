//! How the searches and their datasets stand.

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, BTreeSet};

use crisol_core::Context;
use crisol_messages::ColumnType::{Integer, List, Text};
use crisol_messages::{Answer, Column, DatasetName, ErrorCode, Result, Row, Secret};
use crisol_store::Intent;
use jiff::Timestamp;

use crate::health::Health;
use crate::search::{Every, Mark, Query, Search, SearchId, Target};
use crate::state::{Queries, State, read_queries};
use crate::steps::{DatasetStatus, SearchView, Selection};

/// Before the first search is added, there is nothing to pin.
fn read(context: &Context, needs_queries: bool) -> Result<(State, Queries)> {
    match context.store.pin(&DatasetName::of_searches(), Intent::Use) {
        Err(error) if error.code == ErrorCode::UnknownDataset => Ok(Default::default()),
        Err(error) => Err(error),
        Ok(stored) => {
            let queries = needs_queries.then(|| read_queries(&stored)).transpose()?;
            Ok((State::read(&stored)?, queries.unwrap_or_default()))
        }
    }
}

impl Selection {
    pub(crate) fn among(&self, state: &State) -> Result<Vec<SearchId>> {
        let is_same = |known: &String, guess| Secret::from(known.clone()).matches(guess);
        let has = |id: SearchId, search: &Search| match self {
            Self::All | Self::Named { .. } => true,
            Self::Owner(owner) => search.owner.as_ref() == Some(owner),
            Self::Id(wanted) => id == *wanted,
            Self::Secret(secret) => is_same(&search.secret, secret),
            Self::Token(token) => search.channels.iter().any(|it| is_same(&it.token, token)),
        };
        Ok(match self {
            Self::Named { name, owner } => vec![state.named(name, owner.as_deref())?],
            _ => {
                state.searches.iter().filter(|(id, it)| has(**id, it)).map(|(id, _)| *id).collect()
            }
        })
    }
}

/// By owner and name.
pub(crate) fn views(
    context: &Context,
    selection: &Selection,
    now: Timestamp,
) -> Result<Vec<SearchView>> {
    let (state, mut queries) = read(context, true)?;
    let mut healths = BTreeMap::new();
    let mut views = Vec::new();
    for id in selection.among(&state)? {
        let Some((search, query)) = state.searches.get(&id).zip(queries.remove(&id)) else {
            continue;
        };
        let health = match healths.entry(&search.dataset) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(new) => new.insert(Health::of(context, &state, &search.dataset, now)?),
        };
        views.push(SearchView {
            id,
            search: search.clone(),
            query,
            trouble: health.trouble_of(search),
        });
    }
    views.sort_by_cached_key(|it| (it.search.owner.clone(), it.search.name.to_lowercase()));
    Ok(views)
}

pub(crate) fn statuses(context: &Context, now: Timestamp) -> Result<Vec<DatasetStatus>> {
    let (state, _) = read(context, false)?;
    let followed = state.searches.values().filter(|it| !it.is_paused).map(|it| &it.dataset);
    let daily = state.header.datasets.iter().filter(|(_, it)| it.daily_since.is_some());
    let mut statuses = Vec::new();
    for name in BTreeSet::from_iter(followed.chain(daily.map(|(name, _)| name))) {
        let health = Health::of(context, &state, name, now)?;
        let mark = health.dataset.as_deref().map(Mark::of);
        let mut has_messages = false;
        for (_, search) in state.active(name) {
            for channel in search.channels.iter().filter(|it| !it.is_backing_off(now)) {
                has_messages =
                    has_messages || channel.next_message(search, &health, now)?.is_some();
            }
        }
        let is_behind = |mark| state.active(name).any(|(_, search)| search.mark != mark);
        statuses.push(DatasetStatus {
            dataset: name.clone(),
            commit: health.dataset.as_ref().map_or(0, |it| it.commit()),
            is_behind: mark
                .is_some_and(|it| is_behind(it) || health.upkeep.check_failure.is_some()),
            has_messages,
            is_crawl_due: health.is_crawl_due(now)?,
            trouble: health.trouble(),
            upkeep: health.upkeep,
        });
    }
    Ok(statuses)
}

impl Query {
    /// Without its filters.
    pub fn describe(&self) -> String {
        match &self.target {
            Target::Words { query, .. } => query.clone(),
            Target::Pattern { pattern, .. } => format!("regex {pattern}"),
            Target::Names(names) => format!("a list of {} name(s)", names.len()),
            Target::Alerts => "alerts".to_owned(),
        }
    }
}

impl Every {
    pub fn name(self) -> &'static str {
        ["run", "day", "week"][self as usize]
    }
}

impl SearchView {
    /// What is wrong with it and with its channels.
    pub fn problems(&self) -> Vec<String> {
        let failing = self.search.channels.iter().filter_map(|channel| {
            let failure = channel.failure.as_ref()?;
            Some(format!(
                "{} has failed {} time(s), last at {:.0}: {}",
                channel.recipient, failure.attempts, failure.at, failure.cause
            ))
        });
        failing.chain(self.trouble.as_ref().map(|it| it.describe(&self.search.dataset))).collect()
    }

    pub fn status(&self) -> &'static str {
        match self {
            _ if self.search.is_paused => "paused",
            _ if self.search.channels.iter().any(|it| it.failure.is_some()) => "failing",
            Self { trouble: Some(_), .. } => "incomplete",
            _ => "ok",
        }
    }

    fn row(&self) -> Row {
        let search = &self.search;
        vec![
            search.name.as_str().into(),
            search.owner.clone().into(),
            search.dataset.as_str().into(),
            self.query.describe().into(),
            self.query.filter.clone().into(),
            Vec::from_iter(search.channels.iter().map(|it| it.recipient.to_string())).into(),
            search.every.name().into(),
            search.matches.into(),
            search.channels.iter().map(|it| search.pending(it)).max().unwrap_or(0).into(),
            self.status().into(),
            Some(self.problems().join("; ")).filter(|it| !it.is_empty()).into(),
        ]
    }
}

pub(crate) fn table(views: &[SearchView]) -> Answer {
    let columns = Column::list(&[
        ("name", Text),
        ("owner", Text),
        ("dataset", Text),
        ("query", Text),
        ("filter", List),
        ("channels", List),
        ("every", Text),
        ("matches", Integer),
        ("undelivered", Integer),
        ("status", Text),
        ("problem", Text),
    ]);
    Answer::table(columns, views.iter().map(SearchView::row).collect())
}
