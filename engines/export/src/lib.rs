//! `export`, for any kind of dataset: each segment is written to a folder, in place of the folder's
//! last export.

mod destination;
mod request;
mod restore;

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;

use crisol_core::{Analysis, Claim, Context, Engine, Round, Stop, segment_units};
use crisol_days as days;
use crisol_days::{Year, withheld};
use crisol_fusion::Tally;
use crisol_inputs::export_record::{
    Contents, ExportedFile, FORMAT, OWN_FOLDER, Record, hash, stays_inside,
};
use crisol_messages::ColumnType::{Integer, Text};
use crisol_messages::work::{Outcome, Plan};
use crisol_messages::{
    Answer, Column, Endpoint, Error, ErrorCode, Payload, Question, Result, Warning,
};
use crisol_store::{DatasetKind, Intent, Segment, SegmentInfo, encode_parquet};
use serde::{Deserialize, Serialize};

use self::destination::Destination;
use self::request::ExportRequest;
pub use self::restore::{RestoreEngine, is_restored_whole};

pub struct ExportEngine {
    pub name: &'static str,
    pub kinds: &'static [DatasetKind],
    /// Writes a segment's files.
    pub write: fn(&Segment, &mut SegmentFiles) -> Result<()>,
    /// Whether a file's name is one that only an export gives, to a file that the next one makes
    /// stale. The first release kept no record of what it wrote.
    pub is_own_name: fn(&str) -> bool,
}

/// A file of an export.
#[derive(Default)]
pub struct NewFile<'a> {
    /// Its path below the folder.
    pub name: String,
    pub bytes: &'a [u8],
    pub rows: u64,
    /// Of a document whose bytes do not tell it.
    pub encoding: Option<&'static str>,
    /// Its name says what it holds, so a file of that name is an earlier version of it.
    pub is_named_by_id: bool,
}

/// Takes the files of one segment.
pub struct SegmentFiles<'a> {
    destination: &'a Destination,
    stop: &'a Stop,
    files: Vec<(String, ExportedFile)>,
    rows: u64,
}

impl SegmentFiles<'_> {
    pub fn add(&mut self, file: NewFile) -> Result<()> {
        self.stop.check()?;
        if !stays_inside(&file.name) {
            let message = format!("the stored name `{}` leads out of the folder", file.name);
            return Err(Error::new(ErrorCode::Damaged, message));
        }
        self.destination.stage(&file.name, file.bytes, file.is_named_by_id)?;
        let encoding = file.encoding.map(str::to_owned);
        self.files.push((file.name, ExportedFile { hash: hash(file.bytes), encoding }));
        self.rows += file.rows;
        Ok(())
    }

    /// A file that only a restore reads.
    pub fn add_hidden(&mut self, name: &str, bytes: &[u8]) -> Result<()> {
        self.add(NewFile { name: format!("{OWN_FOLDER}/{name}"), bytes, ..NewFile::default() })
    }
}

impl Engine for ExportEngine {
    fn name(&self) -> &'static str {
        self.name
    }

    fn endpoints(&self) -> Vec<Endpoint> {
        vec![Endpoint::of::<ExportRequest>()]
    }

    fn claim(&self, question: &Question) -> Option<Claim> {
        let ExportRequest { dataset, .. } = question.get()?;
        Some(vec![(dataset.clone(), Intent::Use)])
    }

    fn serves(&self, kind: DatasetKind) -> bool {
        self.kinds.contains(&kind)
    }

    fn plan(&self, question: &Question, context: &Context) -> Result<Plan> {
        let ExportRequest { folder, .. } = question.claimed()?;
        if folder.exists() && !folder.is_dir() {
            return Err(
                Error::bad_request(format!("{} is a file", folder.display())).hint("name a folder")
            );
        }
        let units = segment_units(context.dataset()?, |segment| segment);
        Ok(Plan { step: Payload::new(folder.clone()), units, activity: "exporting".to_owned() })
    }

    /// An export runs in its client's process, which prepares it once.
    fn prepare(&self, step: Payload, context: Context) -> Result<Box<dyn Round>> {
        let destination = Destination::open(&step.take::<PathBuf>()?)?;
        let name = context.dataset()?.name().as_str();
        if let Some(last) = destination.last.as_ref().filter(|last| last.dataset != name) {
            destination.abandon();
            let folder = destination.folder.display();
            let message = format!("{folder} holds an export of `{}`", last.dataset);
            return Err(Error::bad_request(message).hint("give each dataset a folder of its own"));
        }
        let &Self { write, is_own_name, .. } = self;
        Ok(Box::new(Exporting { context, destination, write, is_own_name }))
    }
}

struct Exporting {
    context: Context,
    destination: Destination,
    write: fn(&Segment, &mut SegmentFiles) -> Result<()>,
    is_own_name: fn(&str) -> bool,
}

#[derive(Clone, Default, Serialize, Deserialize)]
struct Exported {
    tally: Tally,
    /// The files of each sound segment, by its own file.
    segments: BTreeMap<String, Vec<(String, ExportedFile)>>,
    is_damaged: bool,
}

impl Exported {
    /// Damage does not stop the rest: this is how a user saves what is left.
    fn unless_damaged<T>(&mut self, read: Result<T>) -> Result<Option<T>> {
        match read {
            Err(error) if error.code == ErrorCode::Damaged => {
                self.is_damaged = true;
                self.tally.warnings.insert(Warning::new("damaged", error.message));
                Ok(None)
            }
            other => other.map(Some),
        }
    }
}

impl Exporting {
    fn files<'a>(&'a self, stop: &'a Stop) -> SegmentFiles<'a> {
        SegmentFiles { destination: &self.destination, stop, files: Vec::new(), rows: 0 }
    }

    fn record(&self, whole: &mut Exported) -> Result<Record> {
        let dataset = self.context.dataset()?;
        let mut manifest = self.context.manifest()?.clone();
        let kind = manifest.kind;
        let stop = Stop::default();
        let mut list_files = self.files(&stop);
        let mut contents = None;
        if is_restored_whole(kind) {
            let mut lists = BTreeMap::new();
            for name in std::mem::take(&mut manifest.lists).into_keys() {
                let Some(Some(list)) = whole.unless_damaged(dataset.read_list(&name))? else {
                    continue;
                };
                let bytes = encode_parquet(&list.schema(), &[], [Ok(list)])?;
                list_files.add_hidden(&format!("{name}.list"), &bytes)?;
                lists.extend(list_files.files.last().map(|(file, _)| (name, file.clone())));
            }
            manifest.segments.retain(|segment| whole.segments.contains_key(&segment.file));
            let names = |segment: &SegmentInfo| {
                whole.segments[&segment.file].iter().map(|(name, _)| name.clone()).collect()
            };
            let segments = manifest.segments.iter().map(names).collect();
            contents = Some(Contents { manifest, segments, lists });
        }
        let withheld = whole.unless_damaged(withheld::read(dataset))?.unwrap_or_default();
        let mut days = Vec::new();
        for year in days::years(self.context.manifest()?) {
            let year = whole.unless_damaged(days::read_year(dataset, year))?;
            days.extend(year.into_iter().flat_map(Year::into_values));
        }
        let files = std::mem::take(&mut whole.segments).into_values().flatten();
        Ok(Record {
            format: FORMAT,
            dataset: dataset.name().to_string(),
            kind,
            is_whole: !whole.is_damaged,
            files: files.chain(list_files.files).collect(),
            contents,
            withheld,
            days,
        })
    }

    /// The files that the first release exported to the folder, as if it had kept a record.
    fn unrecorded(&self, like: &Record) -> Option<Record> {
        let entries = fs::read_dir(&self.destination.folder).into_iter().flatten().flatten();
        let own = entries.filter_map(|entry| {
            let name = entry.file_name().into_string().ok().filter(|it| (self.is_own_name)(it))?;
            Some((name, ExportedFile { hash: hash(&fs::read(entry.path()).ok()?), encoding: None }))
        });
        let files = BTreeMap::from_iter(own);
        (!files.is_empty()).then(|| Record {
            files,
            contents: None,
            is_whole: true,
            ..like.clone()
        })
    }

    fn conclude(&self, mut whole: Exported) -> Result<Answer> {
        let record = self.record(&mut whole)?;
        let replaced = self.destination.last.clone().or_else(|| self.unrecorded(&record));
        let folder = self.destination.folder.display().to_string();
        let dataset = self.context.dataset()?.name();
        if whole.is_damaged && replaced.as_ref().is_some_and(|last| last.is_whole) {
            let cause = whole.tally.warnings.iter().find(|it| it.code == "damaged");
            let cause = cause.map_or("", |warning| warning.message.as_str());
            let message = format!("{cause}; the last export in {folder} is left as it was");
            return Err(Error::new(ErrorCode::Damaged, message)
                .hint(format!("export `{dataset}` to a new folder to save what is left of it")));
        }
        self.destination.commit(&record, replaced.as_ref())?;

        let manifest = self.context.manifest()?;
        let written = whole.tally.searched;
        let columns = Column::list(&[("exported", Integer), ("folder", Text)]);
        let mut answer = Answer::table(columns, vec![vec![written.into(), folder.into()]]);
        if whole.is_damaged {
            let message = format!(
                "exported only {written} of {} {}, without what is in damaged files",
                manifest.rows(),
                manifest.kind.items()
            );
            answer.failure = Some(
                Error::new(ErrorCode::Damaged, message).hint("restore those files from a backup"),
            );
        }
        Ok(whole.tally.finish(answer))
    }
}

impl Analysis for Exporting {
    type Work = SegmentInfo;
    type Partial = Exported;

    fn scan(&self, info: SegmentInfo, stop: &Stop) -> Result<Exported> {
        let mut exported = Exported::default();
        let mut files = self.files(stop);
        let written = self.context.dataset()?.open_segment(&info).and_then(|segment| {
            (self.write)(&segment, &mut files)?;
            Ok(segment.take_warnings())
        });
        // A task that was only told to stop may be a copy of one that has ended well.
        let failed = |_: &Error| _ = stop.check().map(|()| self.destination.abandon());
        if let Some(warnings) = exported.unless_damaged(written).inspect_err(failed)? {
            exported.tally.warnings.extend(warnings);
            exported.tally.searched = files.rows;
            exported.segments.insert(info.file, files.files);
        }
        Ok(exported)
    }

    fn empty(&self) -> Exported {
        Exported::default()
    }

    fn fuse(&self, left: &mut Exported, right: Exported) -> Result<()> {
        left.tally.fuse(right.tally);
        left.segments.extend(right.segments);
        left.is_damaged |= right.is_damaged;
        Ok(())
    }

    fn finish(&self, whole: Exported) -> Result<Outcome> {
        let answer = self.conclude(whole).inspect_err(|_| self.destination.abandon())?;
        Ok(Outcome::Answer(Box::new(answer)))
    }
}
