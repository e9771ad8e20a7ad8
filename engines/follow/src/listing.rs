//! Reading stored matches: all of one search's for a person, or many batches for delivery.

use std::collections::{BTreeMap, HashMap};

use crisol_core::{Analysis, Context, Stop};
use crisol_fusion::SortedRows;
use crisol_messages::work::Outcome;
use crisol_messages::{Answer, Result, Warning};
use crisol_store::SegmentInfo;
use jiff::Timestamp;

use crate::health::Health;
use crate::matches::{self, Field, Match};
use crate::request::ListMatches;
use crate::search::SearchId;
use crate::state::State;
use crate::steps::{Batch, reply};

pub(crate) struct Listing {
    context: Context,
    state: State,
    id: SearchId,
    limit: Option<u64>,
}

impl Listing {
    pub(crate) fn new(context: Context, request: &ListMatches) -> Result<Self> {
        let state = State::read(context.dataset()?)?;
        let id = state.named(&request.search.name, request.search.owner.as_deref())?;
        Ok(Self { context, state, id, limit: request.limit })
    }
}

impl Analysis for Listing {
    type Work = SegmentInfo;
    type Partial = (u64, SortedRows);

    fn scan(&self, segment: SegmentInfo, _: &Stop) -> Result<Self::Partial> {
        let found =
            matches::read_of(self.context.dataset()?, &segment, |search, _| search == self.id)?;
        let (total, mut rows) = (found.len() as u64, SortedRows::new(self.limit));
        for found in found {
            rows.push([found.order(), found.0].concat(), self.context.blobs.as_ref())?;
        }
        Ok((total, rows))
    }

    fn empty(&self) -> Self::Partial {
        (0, SortedRows::new(self.limit))
    }

    fn fuse(&self, left: &mut Self::Partial, right: Self::Partial) -> Result<()> {
        left.0 += right.0;
        left.1.fuse(right.1, self.context.blobs.as_ref())
    }

    fn finish(&self, (total, rows): Self::Partial) -> Result<Outcome> {
        let search = &self.state.searches[&self.id];
        let health = Health::of(&self.context, &self.state, &search.dataset, Timestamp::now())?;
        let trouble = health.trouble_of(search).map(|it| it.describe(&search.dataset));
        let paused = search.is_paused.then(|| "the search is paused".to_owned());
        let warning = |cause| {
            Warning::new("matches_may_be_missing", format!("matches may be missing: {cause}"))
        };
        let layout = search.kind.layout(Match::blank().order().len());
        let warnings = paused.into_iter().chain(trouble).map(warning).collect();
        Ok(Answer { searched: total, total, rows: rows.finish(), warnings, ..layout }.into())
    }
}

pub(crate) struct Fetch {
    context: Context,
    batches: Vec<Batch>,
    by_run: bool,
    /// By search, the places of its batches.
    places: HashMap<SearchId, Vec<usize>>,
}

impl Fetch {
    pub(crate) fn new(context: Context, batches: Vec<Batch>, by_run: bool) -> Self {
        let mut places: HashMap<_, Vec<_>> = HashMap::new();
        batches
            .iter()
            .enumerate()
            .for_each(|(place, it)| places.entry(it.search).or_default().push(place));
        Self { context, batches, by_run, places }
    }

    fn places_of(&self, search: SearchId, run: u64) -> impl Iterator<Item = usize> {
        let places = self.places.get(&search).into_iter().flatten().copied();
        places.filter(move |&place| {
            self.batches[place].after < run && run <= self.batches[place].until
        })
    }

    /// In a message, today's news comes before a later crawl of old years.
    fn keep_newest(&self, found: &mut BTreeMap<usize, Vec<Match>>) {
        for (place, matches) in found {
            matches.sort_by_cached_key(|found| found.order().split_off(usize::from(!self.by_run)));
            matches.truncate(self.batches[*place].limit);
        }
    }
}

impl Analysis for Fetch {
    type Work = SegmentInfo;
    /// By the place of its batch.
    type Partial = BTreeMap<usize, Vec<Match>>;

    fn is_needed(&self, segment: &SegmentInfo) -> bool {
        let has_run = |runs: &crisol_store::KeyRange<i64>| {
            self.batches.iter().any(|it| it.after < runs.max as u64 && runs.min as u64 <= it.until)
        };
        segment.keys.row.as_ref().is_none_or(has_run)
    }

    fn scan(&self, segment: SegmentInfo, _: &Stop) -> Result<Self::Partial> {
        let is_wanted = |search, run| self.places_of(search, run).next().is_some();
        let mut by_place = self.empty();
        for found in matches::read_of(self.context.dataset()?, &segment, is_wanted)? {
            for place in self.places_of(found.number(Field::Search), found.number(Field::Run)) {
                by_place.entry(place).or_default().push(found.clone());
            }
        }
        self.keep_newest(&mut by_place);
        Ok(by_place)
    }

    fn empty(&self) -> Self::Partial {
        BTreeMap::new()
    }

    fn fuse(&self, left: &mut Self::Partial, right: Self::Partial) -> Result<()> {
        right
            .into_iter()
            .for_each(|(place, matches)| left.entry(place).or_default().extend(matches));
        self.keep_newest(left);
        Ok(())
    }

    fn finish(&self, whole: Self::Partial) -> Result<Outcome> {
        let placed =
            whole.iter().flat_map(|(place, matches)| matches.iter().map(move |it| (place, it)));
        reply(placed).map(Outcome::from)
    }
}
