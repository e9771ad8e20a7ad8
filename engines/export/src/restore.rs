//! Ingesting an export of a table or of alerts. Their files alone do not say all that the dataset
//! did, so it is put together again from the export's record.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use arrow_array::RecordBatch;
use crisol_core::{Analysis, Claim, Context, Engine, Round, Stop};
use crisol_fusion::Blobs;
use crisol_ingest::{Files, Ingest, Revision, commit};
use crisol_inputs::export_record::{Contents, Export, hash};
use crisol_inputs::{Uploader, contain, files_below};
use crisol_messages::work::{Outcome, Plan, Unit};
use crisol_messages::{
    Answer, BlobId, Changes, DatasetKind, Error, Payload, Question, Result, Warning,
};
use crisol_store::{Intent, Manifest, SegmentInfo, decode_parquet, encode_parquet};
use serde::{Deserialize, Serialize};

/// Reads one of a dataset's lists.
type Lists<'a> = &'a dyn Fn(&str) -> Result<Option<RecordBatch>>;

pub struct RestoreEngine {
    pub name: &'static str,
    pub kind: DatasetKind,
    /// Makes a segment's bytes again from its exported files.
    pub rebuild: fn(&Manifest, Vec<RecordBatch>) -> Result<Vec<u8>>,
    /// A name for each part of what a dataset holds, which a restore keeps.
    pub parts: fn(&Manifest, Lists) -> Result<BTreeSet<String>>,
}

pub fn is_restored_whole(kind: DatasetKind) -> bool {
    matches!(kind, DatasetKind::Table | DatasetKind::Alerts)
}

#[derive(Clone, Serialize, Deserialize)]
enum Source {
    /// With its hash.
    File(PathBuf, String),
    Sent(BlobId),
}

impl Source {
    fn bytes(&self, blobs: &dyn Blobs) -> Result<Vec<u8>> {
        let (path, expected) = match self {
            Self::Sent(blob) => return blobs.get(*blob),
            Self::File(path, hash) => (path, hash),
        };
        let refusal = |cause: &dyn std::fmt::Display| {
            Error::bad_input(format!("the export is not whole: {}: {cause}", path.display()))
                .hint("use another export, or ingest its sound files one by one")
        };
        let bytes = fs::read(path).map_err(|cause| refusal(&cause))?;
        if hash(&bytes) == *expected { Ok(bytes) } else { Err(refusal(&"it has changed")) }
    }

    fn rows(&self, blobs: &dyn Blobs) -> Result<RecordBatch> {
        let bytes = self.bytes(blobs)?;
        let foreign =
            |cause| Error::bad_input(format!("a file of the export is not sound: {cause}"));
        contain(|| decode_parquet(bytes.into()).map_err(foreign))
    }
}

/// A client sends it as JSON, with a blob for each file, so that it can name no path on a node.
#[derive(Serialize, Deserialize)]
struct Delivery<File> {
    contents: Contents<File>,
    warnings: Vec<Warning>,
}

impl<File> Delivery<File> {
    fn try_map<To>(self, map: impl FnMut(File) -> Result<To>) -> Result<Delivery<To>> {
        Ok(Delivery { contents: self.contents.try_map(map)?, warnings: self.warnings })
    }
}

fn find(folder: &Path) -> Result<Delivery<Source>> {
    let no_export = || Error::bad_input(format!("{} holds no whole export", folder.display()));
    let export = Export::in_folder(folder)?.ok_or_else(no_export)?;
    let contents = export.record.contents.clone().ok_or_else(no_export)?.try_map(|name| {
        let file = export.record.files.get(&name).ok_or_else(no_export)?;
        Ok(Source::File(export.path(&name), file.hash.clone()))
    })?;
    let folder = [folder.to_owned()];
    let others = Vec::from_iter(files_below(&folder).filter(|file| !export.owns(&file.path)));
    let warning = others.first().map(|first| {
        let message = format!(
            "skipped {} file(s) that are no part of the export, such as {}",
            others.len(),
            first.path.display()
        );
        Warning::new("files_skipped", message)
    });
    Ok(Delivery { contents, warnings: warning.into_iter().collect() })
}

impl RestoreEngine {
    fn delivery(&self, question: &Question, blobs: &dyn Blobs) -> Result<Delivery<Source>> {
        let ingest = question.claimed::<Ingest>()?;
        let delivery = match &ingest.files {
            Files::Paths { paths, .. } if paths.len() == 1 => find(&paths[0])?,
            Files::Uploaded(blob) => serde_json::from_slice::<Delivery<BlobId>>(&blobs.get(*blob)?)
                .map_err(|cause| Error::bad_input(format!("the upload cannot be read: {cause}")))?
                .try_map(|blob| Ok(Source::Sent(blob)))?,
            _ => return Err(Error::internal("a restore is of one folder")),
        };
        let Contents { manifest, segments, .. } = &delivery.contents;
        if manifest.kind != self.kind || manifest.segments.len() != segments.len() {
            return Err(Error::bad_input("the export's record does not agree with itself"));
        }
        Ok(delivery)
    }

    /// Whether the export has something that the dataset lacks. It must then have all the rest too.
    fn is_needed(&self, export: &Contents<Source>, context: &Context) -> Result<bool> {
        let dataset = context.dataset()?;
        let Some(manifest) = dataset.manifest().filter(|it| it.rows() > 0) else { return Ok(true) };
        let stored = (self.parts)(manifest, &|name| dataset.read_list(name))?;
        let list =
            |name: &str| export.lists.get(name).map(|it| it.rows(&*context.blobs)).transpose();
        let exported = (self.parts)(&export.manifest, &list)?;
        let has_more_rows = export.manifest.rows() > manifest.rows();
        if stored.is_superset(&exported) && !has_more_rows {
            Ok(false)
        } else if stored.is_subset(&exported) {
            Ok(true)
        } else {
            let name = dataset.name();
            let append = match self.kind {
                DatasetKind::Table => "; --append adds the export's rows to those that it has",
                _ => "",
            };
            Err(Error::bad_request(format!(
                "`{name}` and the export each hold what the other lacks"
            ))
            .hint(format!("restore it under another name, or drop `{name}` first{append}")))
        }
    }
}

impl Engine for RestoreEngine {
    fn name(&self) -> &'static str {
        self.name
    }

    fn claim(&self, question: &Question) -> Option<Claim> {
        let ingest = question.get::<Ingest>()?;
        (ingest.kind == self.kind && ingest.table.revision == Revision::Restore)
            .then(|| vec![(ingest.dataset.clone(), Intent::Create)])
    }

    fn serves(&self, kind: DatasetKind) -> bool {
        kind == self.kind
    }

    fn send_files(&self, question: Question, uploader: &dyn Uploader) -> Result<Question> {
        if self.claim(&question).is_none() {
            return Ok(question);
        }
        let blobs = uploader.blobs();
        let sent = self.delivery(&question, blobs)?.try_map(|it| blobs.put(&it.bytes(blobs)?))?;
        let json = serde_json::to_vec(&sent).map_err(Error::internal)?;
        Ok(question.claimed::<Ingest>()?.uploaded_as(blobs.put(&json)?))
    }

    fn plan(&self, question: &Question, context: &Context) -> Result<Plan> {
        let delivery = self.delivery(question, &*context.blobs)?;
        let is_needed = self.is_needed(&delivery.contents, context)?;
        let unit = |(place, info): (usize, &SegmentInfo)| Unit {
            key: place as u64,
            bytes: info.source_bytes,
            work: Payload::new(place),
        };
        let segments = delivery.contents.manifest.segments.iter().enumerate();
        let units = segments.filter(|_| is_needed).map(unit).collect();
        // A manifest has only a JSON form.
        let json = serde_json::to_vec(&delivery).map_err(Error::internal)?;
        let step = Payload::new((context.blobs.put(&json)?, is_needed));
        Ok(Plan { step, units, activity: "restoring".to_owned() })
    }

    fn prepare(&self, step: Payload, context: Context) -> Result<Box<dyn Round>> {
        let (delivery, is_needed): (BlobId, bool) = step.take()?;
        let delivery =
            serde_json::from_slice(&context.blobs.get(delivery)?).map_err(Error::internal)?;
        Ok(Box::new(Restoring { context, delivery, is_needed, rebuild: self.rebuild }))
    }
}

struct Restoring {
    context: Context,
    delivery: Delivery<Source>,
    is_needed: bool,
    rebuild: fn(&Manifest, Vec<RecordBatch>) -> Result<Vec<u8>>,
}

impl Analysis for Restoring {
    /// A segment's place in the manifest.
    type Work = usize;
    type Partial = Vec<(usize, SegmentInfo)>;

    /// Everything is encoded anew, since no two writes may give a file the same name.
    fn scan(&self, place: usize, _: &Stop) -> Result<Self::Partial> {
        let Contents { manifest, segments, .. } = &self.delivery.contents;
        let SegmentInfo { rows, source_bytes, reader, keys, .. } = manifest.segments[place].clone();
        let files = segments[place].iter().map(|file| file.rows(&*self.context.blobs));
        let files = files.collect::<Result<Vec<_>>>()?;
        if files.is_empty() || files.iter().any(|file| file.num_rows() as u64 != rows) {
            return Err(Error::bad_input("the export's record does not agree with its files"));
        }
        let parquet = (self.rebuild)(manifest, files)?;
        let contents = crisol_store::Contents { rows, source_bytes, reader, keys };
        let indexes = self.context.registry.indexes(manifest.kind);
        Ok(vec![(place, self.context.dataset()?.stage_segment(parquet, contents, indexes)?)])
    }

    fn items(&self, staged: &Self::Partial) -> u64 {
        staged.iter().map(|(_, segment)| segment.rows).sum()
    }

    fn empty(&self) -> Self::Partial {
        Vec::new()
    }

    fn fuse(&self, left: &mut Self::Partial, right: Self::Partial) -> Result<()> {
        left.extend(right);
        Ok(())
    }

    fn finish(&self, mut staged: Self::Partial) -> Result<Outcome> {
        let Delivery { contents, warnings } = &self.delivery;
        let dataset = self.context.dataset()?;
        let rows = contents.manifest.rows();
        let unchanged = dataset.manifest().map_or(0, Manifest::rows).min(rows);
        let changes = Changes { added: rows - unchanged, replaced: 0, unchanged };
        let answer = Answer {
            changes: Some(changes),
            kind: contents.manifest.kind,
            searched: rows,
            warnings: warnings.clone(),
            ..Answer::default()
        };
        if !self.is_needed {
            return Ok(Outcome::Answer(Box::new(answer)));
        }
        let mut manifest = contents.manifest.clone();
        staged.sort_by_key(|(place, _)| *place);
        manifest.segments = staged.into_iter().map(|(_, segment)| segment).collect();
        manifest.lists.clear();
        for (name, file) in &contents.lists {
            let list = file.rows(&*self.context.blobs)?;
            let parquet = encode_parquet(&list.schema(), &[], [Ok(list)])?;
            manifest.lists.insert(name.clone(), dataset.stage_list(&parquet)?);
        }
        Ok(commit::of(dataset, &manifest, answer)?.into())
    }
}
