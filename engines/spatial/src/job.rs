//! What all the rounds of one question share.

use std::sync::OnceLock;

use arrow_array::Array;
use crisol_core::{Context, RowFilter};
use crisol_fusion::{Blobs, Parcel, Tally};
use crisol_messages::points::Degrees;
use crisol_messages::schedule::Profile;
use crisol_messages::work::{Outcome, Plan, Unit};
use crisol_messages::{Answer, Error, Payload, Result};
use crisol_store::columns::{ROW, table_warnings};
use crisol_store::{Segment, SegmentInfo, points};
use serde::{Deserialize, Serialize};

use crate::answer_columns::AnswerColumns;
use crate::index::{RowId, read_all};
use crate::places::Target;
use crate::spec::{Goal, Spec};
use crate::sphere::{Patch, vector};

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Seek {
    pub(crate) k: usize,
    /// As `SeekState` has them.
    pub(crate) asked: Parcel,
    pub(crate) best: Parcel,
    pub(crate) earlier: Tally,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Step {
    pub(crate) spec: Spec,
    pub(crate) stage: Stage,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) enum Stage {
    Seek(Seek),
    Gather { earlier: Tally },
    Totals { earlier: Tally },
}

pub(crate) struct Job {
    pub(crate) spec: Spec,
    pub(crate) context: Context,
    pub(crate) columns: AnswerColumns,
    /// Each segment's bounds.
    pub(crate) patches: Vec<Vec<Patch>>,
    filter: Option<Box<dyn RowFilter>>,
    places: OnceLock<Result<Vec<Target>>>,
}

impl Job {
    pub(crate) fn new(spec: Spec, context: Context) -> Result<Self> {
        let manifest = context.manifest()?;
        let columns = AnswerColumns::new(&spec, manifest)?;
        let compile = |condition: &String| {
            context.registry.filters()?.compile(condition, context.dataset()?, spec.now)
        };
        let filter = spec.condition.as_ref().map(compile).transpose()?;
        let patches = |segment: &SegmentInfo| {
            let boxes = segment.keys.points.iter().flat_map(|keys| &keys.boxes);
            boxes.copied().map(Patch::of_millionths).collect()
        };
        let patches = manifest.segments.iter().map(patches).collect();
        Ok(Self { spec, context, columns, patches, filter, places: OnceLock::new() })
    }

    pub(crate) fn places(&self) -> Result<&[Target]> {
        let open = || self.spec.targets.open(self.context.blobs.as_ref());
        self.places.get_or_init(open).as_deref().map_err(Clone::clone)
    }

    pub(crate) fn describe(&self, profile: &mut Profile) {
        let (mode, measure, size) = match self.spec.goal {
            Goal::Nearest(k, _) => ("near", "k", k as f64),
            Goal::Areas(..) => ("areas", "carried", self.spec.carried.len() as f64),
            Goal::Circle(radius) => ("circle", "radius_m", radius.km() * 1000.0),
            Goal::Box([south, west, north, east]) => (
                "box",
                "square_minutes",
                (north - south) * (east - west).rem_euclid(360.0) * 3600.0,
            ),
        };
        profile.mode = mode.to_owned();
        profile.columns = self.context.manifest().map_or(0, |it| it.columns.len() as u64);
        profile.count(measure, size as u64);
        profile.count("places", self.places().map_or(0, <[Target]>::len));
        profile.count("condition", self.filter.is_some());
        profile.count("by", self.spec.by.is_some());
    }

    /// Adds to an answer what is to be said of the table.
    pub(crate) fn conclude(&self, mut tally: Tally, answer: Answer) -> Result<Outcome> {
        let manifest = self.context.manifest()?;
        tally.warnings.extend(points::warnings(manifest));
        let is_read = |name: &str| self.filters_by(name) || self.columns.counts_by(name);
        tally.warnings.extend(table_warnings(manifest, is_read));
        tally.searched = manifest.rows();
        Ok(Outcome::Answer(Box::new(tally.finish(answer))))
    }

    /// Whether `--where` reads this column.
    fn filters_by(&self, column: &str) -> bool {
        self.filter.as_ref().is_some_and(|filter| filter.columns().iter().any(|it| it == column))
    }

    /// How near to a place each segment with points comes.
    pub(crate) fn gaps(&self, at: Degrees) -> impl Iterator<Item = (f64, usize)> {
        let place = vector(at);
        self.patches.iter().enumerate().filter_map(move |(segment, patches)| {
            Some((patches.iter().map(|patch| patch.gap(at, place)).reduce(f64::min)?, segment))
        })
    }

    pub(crate) fn open(&self, segment: u32) -> Result<Segment> {
        let dataset = self.context.dataset()?;
        let info = dataset.segments().get(segment as usize);
        dataset.open_segment(info.ok_or_else(|| Error::internal("no such segment"))?)
    }

    /// Tells the rows of a segment that pass `--where`.
    pub(crate) fn row_filter(&self, segment: &Segment) -> Result<impl Fn(RowId) -> bool + use<>> {
        let judge = |filter: &dyn RowFilter| {
            let names = Vec::from_iter(filter.columns().iter().map(String::as_str));
            filter.passes(&read_all(segment, if names.is_empty() { &[ROW] } else { &names })?)
        };
        let verdicts = self.filter.as_deref().map(judge).transpose()?;
        Ok(move |RowId { position, .. }| {
            let position = position as usize;
            verdicts.as_ref().is_none_or(|it| it.is_valid(position) && it.value(position))
        })
    }

    /// A round with tasks for each segment that has lookups, so many at most to a task.
    pub(crate) fn plan<T, W: Serialize + Send + Sync + 'static>(
        &self,
        stage: Stage,
        lookups: &[Vec<T>],
        task_lookups_max: usize,
        work: impl Fn(u32, &[T], &dyn Blobs) -> Result<W>,
    ) -> Result<Plan> {
        let mut units = Vec::new();
        for ((segment, info), lookups) in (0..).zip(self.context.dataset()?.segments()).zip(lookups)
        {
            for lookups in lookups.chunks(task_lookups_max) {
                let work = work(segment, lookups, self.context.blobs.as_ref())?;
                units.push(Unit {
                    key: info.key(),
                    bytes: info.source_bytes,
                    work: Payload::new(work),
                });
            }
        }
        let step = Payload::new(Step { spec: self.spec.clone(), stage });
        Ok(Plan { step, units, activity: "searching".to_owned() })
    }
}
