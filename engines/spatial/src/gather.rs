//! The last round: reading the rows of the answer.

use std::sync::OnceLock;

use crisol_core::{Analysis, Stop};
use crisol_fusion::{Parcel, Tally};
use crisol_messages::Result;
use crisol_messages::points::is_on_earth;
use crisol_messages::schedule::Profile;
use crisol_messages::work::{Outcome, Plan};
use crisol_store::Segment;
use serde::{Deserialize, Serialize};

use crate::findings::{Findings, RowCounts};
use crate::hit::{self, Hit};
use crate::index::{self, Reach, rows_of};
use crate::job::{Job, Stage};
use crate::shapes::{Part, Shapes};
use crate::spec::Goal;
use crate::sphere::{Distance, is_in_box, vector};
use crate::totals;

const TASK_PLACES: usize = 16 << 10;
const HELD_HITS_MAX: usize = 256 << 10;
const HITS: &str = "hits";

#[derive(Clone, Serialize, Deserialize)]
pub(crate) enum Work {
    /// With the numbers of the places that may reach into it.
    Search(u32, Parcel),
    /// With the hits that are known to be in it.
    Fetch(u32, Parcel),
}

pub(crate) fn start(job: &Job, earlier: Tally) -> Result<Plan> {
    let mut places = vec![Vec::new(); job.patches.len()];
    let boxes = match &job.spec.goal {
        Goal::Box(edges) => vec![*edges],
        Goal::Areas(parts, _) => {
            parts.open::<Vec<Part>>(job.context.blobs.as_ref())?.iter().map(Part::edges).collect()
        }
        goal => {
            let gap_max = goal.reach().gap();
            for (number, place) in (0_u32..).zip(job.places()?) {
                let reached = job.gaps(place.at).filter(|(gap, _)| *gap <= gap_max);
                reached.for_each(|(_, segment)| places[segment].push(number));
            }
            Vec::new()
        }
    };
    for (patches, places) in job.patches.iter().zip(&mut places) {
        let is_met = patches.iter().any(|patch| boxes.iter().any(|edges| patch.meets(*edges)));
        places.extend(is_met.then_some(0));
    }
    job.plan(Stage::Gather { earlier }, &places, TASK_PLACES, |segment, places, blobs| {
        Ok(Work::Search(segment, Parcel::of(&places, blobs)?))
    })
}

/// `hits` is the whole answer, in order.
pub(crate) fn fetch(job: &Job, hits: Vec<Hit>, mut earlier: Tally) -> Result<Plan> {
    earlier.count(HITS, hits.len() as u64);
    if job.columns.counts_places {
        let mut counts = RowCounts::default();
        counts.add(&hits);
        return totals::plan(job, counts, earlier);
    }
    let mut by_segment = vec![Vec::new(); job.patches.len()];
    for hit in hits.into_iter().take(job.columns.rows_needed()) {
        by_segment[hit.segment as usize].push(hit);
    }
    job.plan(Stage::Gather { earlier }, &by_segment, HELD_HITS_MAX, |segment, hits, blobs| {
        Ok(Work::Fetch(segment, hit::pack(hits, blobs)?))
    })
}

pub(crate) struct GatherRound {
    job: Job,
    earlier: Tally,
    shapes: OnceLock<Result<Shapes>>,
}

impl GatherRound {
    pub(crate) fn new(job: Job, earlier: Tally) -> Self {
        Self { job, earlier, shapes: OnceLock::new() }
    }

    fn search_areas(
        &self,
        (number, segment): (u32, &Segment),
        parts: &Parcel,
        findings: &mut Findings,
        stop: &Stop,
    ) -> Result<()> {
        let open = || parts.open(self.job.context.blobs.as_ref()).map(Shapes::new);
        let shapes = self.shapes.get_or_init(open).as_ref().map_err(Clone::clone)?;
        let passes = self.job.row_filter(segment)?;
        let mut rows =
            rows_of(segment)?.filter(|(at, row)| is_on_earth(*at) && passes(*row)).peekable();
        let (mut hits, mut areas) = (Vec::new(), Vec::new());
        while rows.peek().is_some() {
            while hits.len() < HELD_HITS_MAX
                && let Some((at, row)) = rows.next()
            {
                stop.check()?;
                shapes.around(at, &mut areas);
                let hit =
                    |&place| Hit { place, distance: Distance::default(), row, segment: number };
                hits.extend(areas.iter().map(hit));
            }
            findings.tally.count(HITS, hits.len() as u64);
            if self.job.columns.rows_needed() < hits.len() {
                hits.sort_unstable();
                hits.truncate(self.job.columns.rows_needed());
            }
            findings.add(&self.job, segment, &std::mem::take(&mut hits))?;
        }
        Ok(())
    }

    fn search(
        &self,
        (number, segment): (u32, &Segment),
        places: &[u32],
        findings: &mut Findings,
        stop: &Stop,
    ) -> Result<()> {
        if let Goal::Areas(parts, _) = &self.job.spec.goal {
            return self.search_areas((number, segment), parts, findings, stop);
        }
        let (passes, mut hits) = (self.job.row_filter(segment)?, Vec::new());
        let hit = |place, (distance, row)| Hit { place, distance, row, segment: number };
        let mut room = self.job.columns.rows_needed();
        let mut flush = |hits: &mut Vec<Hit>| {
            findings.tally.count(HITS, hits.len() as u64);
            hits.truncate(room);
            room -= hits.len();
            findings.add(&self.job, segment, &std::mem::take(hits))
        };
        if let Goal::Box(edges) = self.job.spec.goal {
            let inside =
                rows_of(segment)?.filter(|(at, row)| is_in_box(*at, edges) && passes(*row));
            hits.extend(inside.map(|(_, row)| hit(0, (Distance::default(), row))));
            hits.sort_unstable();
            return flush(&mut hits);
        }
        let (all, mut rest) = (self.job.places()?, places);
        let reach = Reach { distance: self.job.spec.goal.reach(), k: usize::MAX };
        while !rest.is_empty() {
            (hits, rest) = index::search(segment, &passes, |find| {
                let (mut hits, mut rest) = (Vec::new(), rest);
                while hits.len() <= HELD_HITS_MAX
                    && let Some(&place) = rest.split_off_first()
                {
                    stop.check()?;
                    let found = find(vector(all[place as usize].at), reach)?;
                    hits.extend(found.into_iter().map(|found| hit(place, found)));
                }
                Ok((hits, rest))
            })?;
            flush(&mut hits)?;
        }
        Ok(())
    }
}

impl Analysis for GatherRound {
    type Work = Work;
    type Partial = Findings;

    fn describe(&self, profile: &mut Profile) {
        self.job.describe(profile);
    }

    fn scan(&self, work: Work, stop: &Stop) -> Result<Findings> {
        let (Work::Search(number, lookups) | Work::Fetch(number, lookups)) = &work;
        let (blobs, segment) = (self.job.context.blobs.as_ref(), self.job.open(*number)?);
        let mut findings = self.empty();
        if let Work::Search(..) = work {
            self.search((*number, &segment), &lookups.open::<Vec<_>>(blobs)?, &mut findings, stop)?;
        } else {
            findings.add(&self.job, &segment, &hit::unpack(lookups, blobs)?)?;
        }
        findings.tally.searched = segment.info().rows;
        findings.tally.count("segments_opened", 1);
        findings.tally.warnings.extend(segment.take_warnings());
        Ok(findings)
    }

    fn items(&self, findings: &Findings) -> u64 {
        findings.tally.searched
    }

    fn empty(&self) -> Findings {
        Findings::new(self.job.spec.limit)
    }

    fn fuse(&self, left: &mut Findings, right: Findings) -> Result<()> {
        left.fuse(right, self.job.context.blobs.as_ref())
    }

    fn finish(&self, mut whole: Findings) -> Result<Outcome> {
        let mut tally = std::mem::take(&mut whole.tally);
        tally.fuse(self.earlier.clone());
        if self.job.columns.counts_places {
            return totals::plan(&self.job, whole.by_row, tally).map(Outcome::Next);
        }
        let answer = whole.answer(&self.job, tally.counter(HITS))?;
        self.job.conclude(tally, answer)
    }
}
