//! All that is kept beside the matches: three lists of the dataset, each with one cell of JSON.

use std::collections::BTreeMap;

use crisol_core::Context;
use crisol_ingest::commit;
use crisol_messages::work::Outcome;
use crisol_messages::{
    Answer, Column, ColumnType, DatasetKind, DatasetName, Error, ErrorCode, JobId, Result,
};
use crisol_store::{Dataset, Manifest, SegmentInfo, lists};
use jiff::Timestamp;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::matches;
use crate::search::{Query, Run, Search, SearchId};

const HEADER: &str = "header";
const SEARCHES: &str = "searches";
/// Lists of names are long and seldom change, so they are not written with every delivery.
const QUERIES: &str = "queries";
const LIST_BYTES_MAX: usize = 256 << 20;

pub(crate) type Queries = BTreeMap<SearchId, Query>;

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Header {
    pub(crate) last_id: SearchId,
    pub(crate) last_run: Run,
    pub(crate) lease: Option<Lease>,
    pub(crate) datasets: BTreeMap<DatasetName, Upkeep>,
}

/// The right to deliver. Its holder renews it, and whoever sees it stand still for long may take it.
/// So it rests on no two clocks agreeing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Lease {
    pub(crate) pass: JobId,
    pub(crate) renewals: u64,
}

/// How the crawls and the checks of a dataset have gone.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Upkeep {
    /// Set while `serve` is to crawl it every day.
    pub daily_since: Option<Timestamp>,
    pub(crate) crawl_started_at: Option<Timestamp>,
    pub(crate) has_crawl_succeeded: bool,
    pub(crate) crawl_failure: Option<(Timestamp, String)>,
    pub(crate) check_failure: Option<String>,
}

#[derive(Clone, Default)]
pub(crate) struct State {
    pub(crate) header: Header,
    pub(crate) searches: BTreeMap<SearchId, Search>,
}

fn columns() -> [Column; 1] {
    [Column::new("json", ColumnType::Text)]
}

fn read<T: DeserializeOwned + Default>(dataset: &Dataset, list: &str) -> Result<T> {
    let Some(row) = lists::read(dataset, list, &columns())?.pop() else { return Ok(T::default()) };
    serde_json::from_str(row[0].as_text().unwrap_or_default()).map_err(|cause| {
        Error::new(ErrorCode::NewerFormat, format!("the standing searches cannot be read: {cause}"))
            .hint("upgrade Crisol")
    })
}

fn stage(
    dataset: &Dataset,
    manifest: &mut Manifest,
    list: &str,
    of: &impl Serialize,
) -> Result<()> {
    let json = serde_json::to_string(of).map_err(Error::internal)?;
    if json.len() > LIST_BYTES_MAX {
        let message = format!("the standing searches would take over {} MiB", LIST_BYTES_MAX >> 20);
        return Err(Error::new(ErrorCode::TooLarge, message).hint("remove some"));
    }
    lists::stage(dataset, manifest, list, &columns(), &[vec![json.into()]])
}

pub(crate) fn read_queries(dataset: &Dataset) -> Result<Queries> {
    read(dataset, QUERIES)
}

impl State {
    pub(crate) fn read(dataset: &Dataset) -> Result<Self> {
        Ok(Self { header: read(dataset, HEADER)?, searches: read(dataset, SEARCHES)? })
    }

    /// A name is the same in any case.
    pub(crate) fn named(&self, name: &str, owner: Option<&str>) -> Result<SearchId> {
        let wanted = name.trim().to_lowercase();
        let mut alike = self.searches.iter().filter(|(_, it)| it.name.to_lowercase() == wanted);
        let other_owner = alike.clone().find_map(|(_, it)| it.owner.as_deref());
        let found = alike.find(|(_, search)| search.owner.as_deref() == owner);
        found.map(|(id, _)| *id).ok_or_else(|| {
            let error = Error::bad_request(format!("there is no standing search `{name:.100}`"));
            match other_owner {
                Some(owner) => error.hint(format!("{owner} has one; add --owner {owner}")),
                None => error.hint("`crisol follow list` has their names"),
            }
        })
    }

    /// Those of a dataset that are not paused.
    pub(crate) fn active<'a>(
        &'a self,
        dataset: &'a DatasetName,
    ) -> impl Iterator<Item = (SearchId, &'a Search)> {
        let all = self.searches.iter().map(|(id, search)| (*id, search));
        all.filter(move |(_, search)| search.dataset == *dataset && !search.is_paused)
    }
}

/// The next version of what is stored. Only what has changed is written, and all of it in one swap.
pub(crate) struct Draft<'a> {
    dataset: &'a Dataset,
    before: State,
    pub(crate) state: State,
    /// Set to replace the stored ones.
    pub(crate) queries: Option<Queries>,
    pub(crate) segments: Vec<SegmentInfo>,
}

impl<'a> Draft<'a> {
    pub(crate) fn of(context: &'a Context) -> Result<Self> {
        let dataset = context.dataset()?;
        Ok(Self::from_state(dataset, State::read(dataset)?))
    }

    pub(crate) fn from_state(dataset: &'a Dataset, state: State) -> Self {
        let segments = dataset.segments().to_vec();
        Self { dataset, before: state.clone(), state, queries: None, segments }
    }

    pub(crate) fn commit(self, answer: Answer) -> Result<Outcome> {
        let Self { dataset, before, state, queries, segments } = self;
        let mut manifest = commit::draft(dataset, DatasetKind::Matches, matches::COLUMNS.clone());
        let unchanged = manifest.clone();
        manifest.segments = segments;
        if state.header != before.header {
            stage(dataset, &mut manifest, HEADER, &state.header)?;
        }
        if state.searches != before.searches {
            stage(dataset, &mut manifest, SEARCHES, &state.searches)?;
        }
        if let Some(queries) = queries {
            stage(dataset, &mut manifest, QUERIES, &queries)?;
        }
        if manifest == unchanged {
            return Ok(answer.into());
        }
        Ok(commit::of(dataset, &manifest, answer)?.into())
    }
}
