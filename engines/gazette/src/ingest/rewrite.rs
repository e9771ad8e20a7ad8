//! The second round, which writes some segments again, and the commit.

use std::collections::BTreeSet;
use std::sync::Arc;

use crisol_core::{Analysis, Context, Stop, unit_over};
use crisol_gazettes::document::Field;
use crisol_ingest::{commit, compaction, sources};
use crisol_inputs::stored_columns;
use crisol_messages::work::{Commit, Outcome, Plan, Unit};
use crisol_messages::{Answer, Payload, Result};
use crisol_store::{DatasetKind, SegmentInfo};

use super::settle::Settled;
use super::step::{Draft, FilesRead, IngestJob, Step, read_plan};
use super::{record, write};
use crate::read;

/// Segments that become one, each with the ids that it loses.
type Rewrite = Vec<(SegmentInfo, BTreeSet<String>)>;

pub(super) fn plan_or_commit(
    context: &Context,
    job: &IngestJob,
    files_read: FilesRead,
    settled: Settled,
) -> Result<Outcome> {
    let Settled { changes, mut leaving, warning, refused } = settled;
    let keeps_rows = |segment: &&SegmentInfo| {
        leaving.get(&segment.key()).is_none_or(|ids| (ids.len() as u64) < segment.rows)
    };
    let stored: Vec<&SegmentInfo> =
        context.dataset()?.segments().iter().filter(keeps_rows).collect();
    let staged: Vec<&SegmentInfo> = files_read.staged.values().filter(keeps_rows).collect();

    // What was just staged waits for the next write: it is small only if it was spread over cores.
    // So no segment mixes new rows, which get their commit's number at the swap, with older ones.
    let mut groups = compaction::merges(stored.iter().copied(), job.merge_all);
    let merged: BTreeSet<u64> = groups.iter().flatten().map(|segment| segment.key()).collect();
    let mut kept = Vec::new();
    for segment in
        stored.into_iter().chain(staged).filter(|segment| !merged.contains(&segment.key()))
    {
        if leaving.contains_key(&segment.key()) || segment.reader < read::VERSION {
            groups.push(vec![segment]);
        } else {
            kept.push(segment.clone());
        }
    }
    let units: Vec<Unit> = groups
        .into_iter()
        .map(|group| {
            let with_ids = |segment: &&SegmentInfo| {
                ((*segment).clone(), leaving.remove(&segment.key()).unwrap_or_default())
            };
            let rewrite: Rewrite = group.iter().map(with_ids).collect();
            unit_over(group, rewrite)
        })
        .collect();

    let answer = Answer {
        changes: Some(changes),
        warnings: warning.into_iter().chain(files_read.scanned.warning()).collect(),
        refused,
        ..Answer::default()
    };
    let answer = files_read.tally.clone().finish(answer);
    let draft = Draft { job: job.clone(), files_read: Arc::new(files_read), kept, answer };
    if units.is_empty() {
        return draft.commit(context, Vec::new());
    }
    let step = Payload::new(Step::Rewrite(Box::new(draft)));
    Ok(Outcome::Next(Plan { step, units, activity: "compacting".to_owned() }))
}

impl Draft {
    fn commit(self, context: &Context, rewritten: Vec<SegmentInfo>) -> Result<Outcome> {
        let Self { job, files_read, kept, mut answer } = self;
        let dataset = context.dataset()?;
        let segments = kept.into_iter().chain(rewritten);
        let mut manifest = commit::draft_with(context, DatasetKind::Documents, segments)?;
        // The segments of an earlier reader have been written again.
        manifest.columns = stored_columns(&read::DocumentReader);
        manifest.gazette = Some(job.gazette(dataset, &manifest.segments)?.name().to_owned());
        manifest.add_rows_of(job.started_at);

        let has_news = answer.changes.is_some_and(|changes| changes.added + changes.replaced > 0);
        if job.merge_all {
            answer = compaction::answer(dataset.segments(), &manifest);
        }
        let lists = manifest.lists.clone();
        record::update(context, &mut manifest, &job, &files_read.incoming)?;
        if manifest.segments == dataset.segments() && manifest.lists == lists {
            return Ok(Outcome::Answer(Box::new(answer)));
        }
        if has_news {
            sources::record(dataset, &mut manifest, &job.sources, job.started_at)?;
        }
        let on_conflict = Some(read_plan(job, files_read));
        Ok(Commit { on_conflict, ..commit::of(dataset, &manifest, answer)? }.into())
    }
}

pub(super) struct RewriteRound {
    pub(super) context: Context,
    pub(super) draft: Draft,
}

impl Analysis for RewriteRound {
    type Work = Rewrite;
    type Partial = Vec<SegmentInfo>;

    fn scan(&self, rewrite: Rewrite, _: &Stop) -> Result<Vec<SegmentInfo>> {
        let mut documents = Vec::new();
        for (info, leaving) in rewrite {
            let stored = read::read_stored(&self.context.dataset()?.open_segment(&info)?)?;
            documents.extend(
                stored.into_iter().filter(|document| !leaving.contains(document.text(Field::Id))),
            );
        }
        let withheld = self.draft.job.withheld(self.context.dataset()?)?;
        Ok(write::stage(&self.context, documents, &withheld)?.into_iter().collect())
    }

    fn empty(&self) -> Vec<SegmentInfo> {
        Vec::new()
    }

    fn fuse(&self, left: &mut Vec<SegmentInfo>, right: Vec<SegmentInfo>) -> Result<()> {
        left.extend(right);
        Ok(())
    }

    fn finish(&self, rewritten: Vec<SegmentInfo>) -> Result<Outcome> {
        self.draft.clone().commit(&self.context, rewritten)
    }
}
