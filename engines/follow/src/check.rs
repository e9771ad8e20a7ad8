//! Checking a dataset's searches against what they have not seen. The matches and the searches' new marks
//! are committed in one swap, so each match is recorded once, wherever the job is stopped.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::OnceLock;

use crisol_core::{Analysis, Context, Stop, unit_over};
use crisol_messages::work::{Outcome, Unit};
use crisol_messages::{Answer, Column, DatasetName, Error, Result, Scope};
use crisol_store::{Dataset, SegmentInfo};
use crisol_survey::Table;
use crisol_survey::many::{Compile, Compiled};
use crisol_survey::scope::{self, Overlap};
use fixedbitset::FixedBitSet;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::matches;
use crate::recorder::{Due, Recorder};
use crate::search::{Mark, SearchId};
use crate::state::{Draft, Queries, State, read_queries};
use crate::steps::reply;

fn followed(context: &Context) -> Result<&Dataset> {
    context.datasets.get(1).map(AsRef::as_ref).ok_or_else(|| Error::internal("nothing is followed"))
}

/// The searches that have not seen all of a dataset.
struct Behind {
    /// Each with its place in `scopes`.
    searches: Vec<(SearchId, usize)>,
    /// What is new, for each of their marks.
    scopes: Vec<Scope>,
}

fn behind(state: &State, dataset: &Dataset) -> Result<Behind> {
    let now = Mark::of(dataset);
    let mut marks = Vec::new();
    let mut searches = Vec::new();
    for (id, search) in state.active(dataset.name()).filter(|(_, search)| search.mark != now) {
        if dataset.manifest().map(|it| it.kind) != Some(search.kind.dataset_kind()) {
            let items = search.kind.dataset_kind().items();
            return Err(Error::bad_request(format!(
                "`{}` no longer holds {items}",
                dataset.name()
            ))
            .hint(format!("remove the standing search `{}`", search.name)));
        }
        let place = marks.iter().position(|mark| *mark == search.mark).unwrap_or(marks.len());
        marks.extend((place == marks.len()).then_some(search.mark));
        searches.push((id, place));
    }
    Ok(Behind { searches, scopes: marks.into_iter().map(|mark| mark.unseen(now)).collect() })
}

pub(crate) fn units(context: &Context) -> Result<Vec<Unit>> {
    let dataset = followed(context)?;
    let Behind { scopes, .. } = behind(&State::read(context.dataset()?)?, dataset)?;
    let is_new =
        |it: &&SegmentInfo| scopes.iter().any(|new| scope::overlap(new, &it.keys) != Overlap::None);
    Ok(dataset.segments().iter().filter(is_new).map(|it| unit_over([it], it.clone())).collect())
}

pub(crate) struct Check {
    context: Context,
    name: DatasetName,
    now: Timestamp,
    compile: Compile,
    state: State,
    behind: Behind,
    /// Only a node that has a task compiles them.
    compiled: OnceLock<Result<(Queries, Compiled)>>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Recorded {
    pub(crate) segments: Vec<SegmentInfo>,
    pub(crate) counts: BTreeMap<SearchId, u64>,
    pub(crate) searched: u64,
    refused: BTreeMap<SearchId, String>,
}

impl Check {
    pub(crate) fn new(context: Context, compile: Compile, now: Timestamp) -> Result<Self> {
        let state = State::read(context.dataset()?)?;
        let behind = behind(&state, followed(&context)?)?;
        let name = followed(&context)?.name().clone();
        Ok(Self { context, name, now, compile, state, behind, compiled: OnceLock::new() })
    }

    fn compiled(&self, columns: &[Column]) -> Result<&(Queries, Compiled)> {
        let compile = || {
            let queries = read_queries(self.context.dataset()?)?;
            let sought = self.behind.searches.iter().enumerate();
            let sought =
                sought.filter_map(|(place, (id, _))| Some((place, queries.get(id)?.sought()?)));
            let compiled = (self.compile)(&Vec::from_iter(sought), columns);
            Ok((queries, compiled))
        };
        self.compiled.get_or_init(compile).as_ref().map_err(Error::clone)
    }
}

impl Analysis for Check {
    type Work = SegmentInfo;
    type Partial = Recorded;

    fn scan(&self, info: SegmentInfo, stop: &Stop) -> Result<Recorded> {
        let segment = followed(&self.context)?.open_segment(&info)?;
        let reader = self.context.registry.reader(segment.kind())?;
        let table = match info.reader < reader.version() {
            true => Table::Read(reader.derive_again(&segment)?),
            false => Table::Stored(segment),
        };
        let columns = scope::columns(&Scope::default(), reader);
        let (queries, Compiled { searches, refused }) = self.compiled(&columns)?;
        let unseen = self.behind.scopes.iter().map(|new| match scope::overlap(new, &info.keys) {
            Overlap::None => Ok(FixedBitSet::with_capacity(table.row_count())),
            _ => scope::rows_within(new, &table),
        });
        let unseen = unseen.collect::<Result<Vec<_>>>()?;
        let due = self.behind.searches.iter().map(|(id, place)| {
            let (search, query) = self.state.searches.get(id).zip(queries.get(id))?;
            Some(Due { id: *id, search, query, rows: &unseen[*place] })
        });
        let due =
            due.collect::<Option<_>>().ok_or_else(|| Error::internal("a search has no query"))?;
        let run = self.state.header.last_run + 1;
        let mut recorder =
            Recorder::new(self.context.dataset()?, &table, &columns, due, (run, self.now));
        let rows = unseen.iter().fold(Default::default(), |all, rows| &all | rows);
        if !recorder.take_alerts(stop)? {
            searches.find(&table, &rows, &mut recorder, stop)?;
        }
        let (segments, counts) = recorder.finish()?;
        let refused =
            refused.iter().map(|(place, it)| (self.behind.searches[*place].0, it.to_string()));
        Ok(Recorded {
            segments,
            counts,
            searched: rows.count_ones(..) as u64,
            refused: refused.collect(),
        })
    }

    fn items(&self, recorded: &Recorded) -> u64 {
        recorded.searched
    }

    fn empty(&self) -> Recorded {
        Recorded::default()
    }

    fn fuse(&self, left: &mut Recorded, right: Recorded) -> Result<()> {
        left.segments.extend(right.segments);
        right
            .counts
            .into_iter()
            .for_each(|(id, count)| *left.counts.entry(id).or_default() += count);
        left.searched += right.searched;
        left.refused.extend(right.refused);
        Ok(())
    }

    fn finish(&self, mut whole: Recorded) -> Result<Outcome> {
        let stored = self.context.dataset()?;
        let mut draft = Draft::from_state(stored, self.state.clone());
        let State { header, searches } = &mut draft.state;
        if !whole.segments.is_empty() {
            header.last_run += 1;
            draft.segments = matches::merged(stored)?;
            draft.segments.append(&mut whole.segments);
        }
        header.datasets.entry(self.name.clone()).and_modify(|upkeep| upkeep.check_failure = None);
        let mark = Mark::of(followed(&self.context)?);
        let checked = BTreeSet::from_iter(self.behind.searches.iter().map(|(id, _)| id));
        let mut found = Vec::new();
        for (id, search) in searches.iter_mut().filter(|(id, _)| checked.contains(id)) {
            // One that is refused keeps its mark, and so misses nothing once it is mended.
            search.refusal = whole.refused.remove(id);
            if search.refusal.is_none() {
                search.mark = mark;
            }
            if let Some(&count) = whole.counts.get(id) {
                search.matches += count;
                search.waiting.push((header.last_run, count));
                search.forget_delivered();
                found.push((*id, search.name.clone(), count));
            }
        }
        draft.commit(Answer { searched: whole.searched, ..reply(found)? })
    }
}
