//! `verify`: every hash, every byte of every side index, and a crawl's record.

use std::collections::BTreeMap;

use crisol_core::{Analysis, Context, Stop};
use crisol_days as days;
use crisol_fusion::Tally;
use crisol_ingest::commit;
use crisol_messages::ColumnType::{Integer, Text};
use crisol_messages::work::Outcome;
use crisol_messages::{Answer, Column, Error, ErrorCode, Result, Value, Warning};
use crisol_store::{SegmentInfo, columns};
use serde::{Deserialize, Serialize};

use crate::audit::Audit;

pub(crate) struct Verify {
    pub(crate) context: Context,
    pub(crate) drop_damaged: bool,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Verdicts {
    tally: Tally,
    /// By file.
    damage: BTreeMap<String, Error>,
    /// Of the sound segments, if there is a record to hold against them.
    ids: Vec<String>,
}

impl Verdicts {
    /// Keeps damage as a finding. Any other error means that the check itself failed.
    fn note<T>(&mut self, file: &str, checked: Result<T>) -> Result<()> {
        match checked {
            Err(error) if error.code == ErrorCode::Damaged => {
                self.damage.insert(file.to_owned(), error);
                Ok(())
            }
            other => other.map(|_| ()),
        }
    }
}

impl Verify {
    fn check(&self, info: &SegmentInfo, verdicts: &mut Verdicts) -> Result<()> {
        let Verdicts { tally, ids, .. } = verdicts;
        tally.warnings.extend(self.context.dataset()?.mend(&info.file)?);
        let segment = self.context.dataset()?.open_segment(info)?;
        segment.verify()?;
        let indexes = self.context.registry.indexes(self.context.manifest()?.kind);
        for index in indexes.filter(|index| index.covers(info)) {
            segment.verify_side(index)?;
        }
        if days::years(self.context.manifest()?).next().is_some() {
            let batch = segment.read(&["id"], None)?;
            ids.extend(columns::texts(&batch, "id")?.iter().flatten().map(str::to_owned));
        }
        tally.warnings.extend(segment.take_warnings());
        Ok(())
    }
}

impl Analysis for Verify {
    type Work = SegmentInfo;
    type Partial = Verdicts;

    fn scan(&self, info: SegmentInfo, _: &Stop) -> Result<Verdicts> {
        let mut verdicts = Verdicts::default();
        verdicts.tally.searched = info.rows;
        let checked = self.check(&info, &mut verdicts);
        verdicts.note(&info.file, checked)?;
        Ok(verdicts)
    }

    fn items(&self, verdicts: &Verdicts) -> u64 {
        verdicts.tally.searched
    }

    fn empty(&self) -> Verdicts {
        Verdicts::default()
    }

    fn fuse(&self, left: &mut Verdicts, right: Verdicts) -> Result<()> {
        left.tally.fuse(right.tally);
        left.damage.extend(right.damage);
        left.ids.extend(right.ids);
        Ok(())
    }

    fn finish(&self, mut whole: Verdicts) -> Result<Outcome> {
        let (dataset, manifest) = (self.context.dataset()?, self.context.manifest()?);
        for (name, list) in &manifest.lists {
            let mended = dataset.mend(&list.file).map(|mended| whole.tally.warnings.extend(mended));
            whole.note(&list.file, mended.and_then(|()| dataset.read_list(name)))?;
        }
        whole.tally.warnings.extend(dataset.mend_manifest()?);
        let Verdicts { tally, damage, ids } = whole;

        let segments = manifest.segments.iter().map(|segment| (&segment.file, segment.rows.into()));
        let lists = manifest.lists.values().map(|list| (&list.file, Value::Null));
        let bad = if self.drop_damaged { "dropped" } else { "damaged" };
        let rows = segments.chain(lists).map(|(file, rows)| {
            let status = if damage.contains_key(file) { bad } else { "ok" };
            vec![status.into(), rows, file.as_str().into()]
        });
        let columns = Column::list(&[("status", Text), ("rows", Integer), ("file", Text)]);
        let mut answer = tally.finish(Answer::table(columns, rows.collect()));

        let mut errors = damage.values();
        if !self.drop_damaged {
            answer.failure = errors.next().cloned();
        }
        answer.warnings.extend(errors.map(|error| Warning::new("damaged", &error.message)));
        let mut sound = manifest.clone();
        sound.segments.retain(|segment| !damage.contains_key(&segment.file));
        sound.lists.retain(|_, list| !damage.contains_key(&list.file));
        let audit = Audit::of(dataset, &sound, &ids)?;
        let gaps = audit.report(dataset.name().as_str(), &mut answer)?;
        answer.failure = answer.failure.or(gaps);
        if damage.is_empty() || !self.drop_damaged {
            return Ok(Outcome::Answer(Box::new(answer)));
        }
        if days::years(manifest).next().is_some() {
            audit.stage(dataset, &mut sound)?;
        }
        Ok(commit::of(dataset, &sound, answer)?.into())
    }
}
