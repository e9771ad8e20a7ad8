//! Finding which rows are the k nearest to each place, from indexes alone.
//!
//! The first round asks the nearest segments that hold k points between them. The k-th distance then
//! rules out all but a few others, which a second round asks. Where `--where` leaves fewer than k,
//! each round doubles the segments asked.

use crisol_core::{Analysis, Stop};
use crisol_fusion::{Parcel, Tally};
use crisol_messages::schedule::Profile;
use crisol_messages::work::{Outcome, Plan};
use crisol_messages::{Error, ErrorCode, Result, Warning};
use serde::{Deserialize, Serialize};

use crate::gather;
use crate::hit::{self, Hit};
use crate::index::{self, Reach};
use crate::job::{Job, Seek, Stage};
use crate::sphere::{Distance, GAP_SLACK, Vector, vector, z_order};

/// The best rows so far are held in memory.
const HITS_MAX: usize = 20_000_000;
const TASK_HITS: usize = 1 << 20;

struct SeekState {
    /// For each place, how many of its nearest segments have been asked, or `None` once it is settled.
    asked: Vec<Option<u32>>,
    best: Vec<Hit>,
}

#[derive(Clone, Serialize, Deserialize)]
struct Lookup {
    place: u32,
    at: Vector,
    farthest: Distance,
}

pub(crate) fn start(job: &Job, k: usize, earlier: Tally) -> Result<Plan> {
    let places = job.places()?.len();
    if places.saturating_mul(k) > HITS_MAX {
        let message = format!("{places} place(s) with k = {k} make over {HITS_MAX} rows");
        return Err(Error::new(ErrorCode::TooLarge, message)
            .hint("lower k, split the places, or ask `within` a radius"));
    }
    advance(job, k, SeekState { asked: vec![Some(0); places], best: Vec::new() }, earlier)
}

fn advance(job: &Job, k: usize, mut state: SeekState, mut earlier: Tally) -> Result<Plan> {
    let segments = job.context.dataset()?.segments();
    let points = |segment: usize| segments[segment].keys.points.as_ref().map_or(0, |it| it.count);
    let mut lookups = vec![Vec::new(); segments.len()];
    let limit = job.spec.goal.reach();
    let (mut rest, mut nearest) = (&state.best[..], Vec::new());
    for ((place, at), asked) in
        (0..).zip(job.places()?.iter().map(|it| it.at)).zip(&mut state.asked)
    {
        let own;
        (own, rest) = rest.split_at(rest.iter().take_while(|hit| hit.place == place).count());
        let Some(done) = asked.take().map(|done| done as usize) else { continue };
        let farthest = own.get(k - 1).map_or(limit, |hit| hit.distance);
        let gap_max = farthest.gap();
        nearest.clear();
        nearest.extend(job.gaps(at).filter(|(gap, _)| *gap <= gap_max));
        nearest.sort_by(|a, b| a.0.total_cmp(&b.0));
        let mut end = nearest.len();
        if own.len() < k {
            let mut sum = 0;
            let lacking = nearest.iter().take_while(|(gap, segment)| {
                let is_wanted = sum < k as u64 || *gap <= GAP_SLACK;
                sum += points(*segment);
                is_wanted
            });
            end = lacking.count().max(done * 2).min(end);
            *asked = (end < nearest.len()).then_some(end as u32);
        }
        for &(_, segment) in nearest.get(done..end).unwrap_or_default() {
            lookups[segment].push(Lookup { place, at: vector(at), farthest });
        }
    }
    if lookups.iter().all(Vec::is_empty) {
        let reached = state.best.chunk_by(|a, b| a.place == b.place).count();
        if limit != Distance::ANY && !job.spec.naming.is_empty() && reached < state.asked.len() {
            let lacking = state.asked.len() - reached;
            let message = format!("{lacking} of the queries have no row within {} km", limit.km());
            earlier.warnings.insert(Warning::new("queries_out_of_reach", message));
            earlier.count("queries_out_of_reach", lacking as u64);
        }
        return gather::fetch(job, state.best, earlier);
    }
    let blobs = job.context.blobs.as_ref();
    let (asked, best) = (Parcel::of(&state.asked, blobs)?, hit::pack(&state.best, blobs)?);
    let stage = Stage::Seek(Seek { k, asked, best, earlier });
    job.plan(stage, &lookups, TASK_HITS.div_ceil(k), |segment, lookups, blobs| {
        Ok((segment, Parcel::of(&lookups, blobs)?))
    })
}

pub(crate) struct SeekRound {
    pub(crate) job: Job,
    pub(crate) seek: Seek,
}

impl Analysis for SeekRound {
    type Work = (u32, Parcel);
    /// Sorted runs of hits.
    type Partial = (Vec<Parcel>, Tally);

    fn describe(&self, profile: &mut Profile) {
        self.job.describe(profile);
    }

    fn scan(&self, (number, lookups): Self::Work, stop: &Stop) -> Result<Self::Partial> {
        let (blobs, segment) = (self.job.context.blobs.as_ref(), self.job.open(number)?);
        let mut lookups: Vec<Lookup> = lookups.open(blobs)?;
        // Neighbours then find their part of the tree in the processor's cache.
        lookups.sort_by_cached_key(|lookup| z_order(lookup.at));
        let hits = index::search(&segment, self.job.row_filter(&segment)?, |find| {
            let mut hits = Vec::new();
            for &Lookup { place, at, farthest } in &lookups {
                stop.check()?;
                let found = find(at, Reach { distance: farthest, k: self.seek.k })?;
                hits.extend(found.into_iter().map(|(distance, row)| Hit {
                    place,
                    distance,
                    row,
                    segment: number,
                }));
            }
            Ok(hits)
        })?;
        // The runs of places are each in order already.
        let mut runs = Vec::from_iter(hits.chunk_by(|a, b| a.place == b.place));
        runs.sort_unstable_by_key(|run| run[0].place);
        let hits = runs.concat();
        let mut tally = Tally::default();
        tally.count("indexes_searched", 1);
        tally.warnings.extend(segment.take_warnings());
        Ok((vec![hit::pack(&hits, blobs)?], tally))
    }

    fn empty(&self) -> Self::Partial {
        Default::default()
    }

    fn fuse(&self, left: &mut Self::Partial, (runs, tally): Self::Partial) -> Result<()> {
        left.0.extend(runs);
        left.1.fuse(tally);
        Ok(())
    }

    fn finish(&self, (runs, mut tally): Self::Partial) -> Result<Outcome> {
        let (Seek { k, asked, best, earlier }, blobs) =
            (&self.seek, self.job.context.blobs.as_ref());
        let mut state = SeekState { asked: asked.open(blobs)?, best: hit::unpack(best, blobs)? };
        for run in runs {
            state.best.extend(hit::unpack(&run, blobs)?);
            if state.best.len() > 2 * HITS_MAX {
                keep_best(&mut state.best, *k);
            }
        }
        keep_best(&mut state.best, *k);
        tally.fuse(earlier.clone());
        advance(&self.job, *k, state, tally).map(Outcome::Next)
    }
}

fn keep_best(hits: &mut Vec<Hit>, k: usize) {
    // The stable sort merges runs.
    hits.sort();
    let (mut place, mut count) = (0, 0);
    hits.retain(|hit| {
        (place, count) = (hit.place, if hit.place == place { count + 1 } else { 1 });
        count <= k
    });
}
