//! `export`, for any kind of dataset: each segment is written to a folder.

use std::fs;
use std::path::{Path, PathBuf};

use crisol_fusion::Tally;
use crisol_messages::ColumnType::{Integer, Text};
use crisol_messages::tables::PointColumns;
use crisol_messages::work::{Outcome, Plan};
use crisol_messages::{Answer, Column, Error, ErrorCode, Payload, Question, Result, Warning};
use crisol_store::{DatasetKind, Intent, Manifest, Segment, SegmentInfo};
use serde::{Deserialize, Serialize};

use crate::{Analysis, Claim, Context, Engine, Round, Stop, segment_units};

/// Writes a segment's files, and counts each row that is written.
type Writer = fn(&Segment, &Path, &mut u64) -> Result<()>;

pub struct ExportEngine {
    pub name: &'static str,
    pub kinds: &'static [DatasetKind],
    pub write: Writer,
}

impl Engine for ExportEngine {
    fn name(&self) -> &'static str {
        self.name
    }

    fn claim(&self, question: &Question) -> Option<Claim> {
        let Question::Export { dataset, .. } = question else { return None };
        Some(vec![(dataset.clone(), Intent::Use)])
    }

    fn serves(&self, kind: DatasetKind) -> bool {
        self.kinds.contains(&kind)
    }

    fn plan(&self, question: &Question, context: &Context) -> Result<Plan> {
        let Question::Export { folder, .. } = question else {
            return Err(Error::internal("not an export"));
        };
        if folder.exists() && !folder.is_dir() {
            return Err(
                Error::bad_request(format!("{} is a file", folder.display())).hint("name a folder")
            );
        }
        let units = segment_units(context.dataset()?, |segment| segment);
        Ok(Plan { step: Payload::new(folder.clone()), units, activity: "exporting".to_owned() })
    }

    fn prepare(&self, step: Payload, context: Context) -> Result<Box<dyn Round>> {
        Ok(Box::new(Export { context, folder: step.take()?, write: self.write }))
    }
}

struct Export {
    context: Context,
    folder: PathBuf,
    write: Writer,
}

#[derive(Clone, Default, Serialize, Deserialize)]
struct Exported {
    tally: Tally,
    damaged_segments: u64,
}

pub fn write_file(path: &Path, bytes: &[u8]) -> Result<()> {
    let write = || {
        path.parent().map_or(Ok(()), fs::create_dir_all)?;
        fs::write(path, bytes)
    };
    write().map_err(|cause| Error::io("write", path, &cause))
}

/// An ingest of the files would take other columns for the point, or none.
fn point_warning(manifest: &Manifest) -> Option<Warning> {
    let point = manifest.table.as_ref()?.point.as_ref()?;
    let usual = PointColumns::usual(manifest.columns.iter().map(|it| it.name.as_str()));
    let message = format!(
        "the files do not say which columns are the point; ingest them with --lat '{}' --lon '{}'",
        point.lat, point.lon
    );
    (usual.as_ref() != Some(point)).then(|| Warning::new("point_not_exported", message))
}

impl Analysis for Export {
    type Work = SegmentInfo;
    type Partial = Exported;

    /// A damaged segment does not stop the rest: this is how a user saves what is left.
    fn scan(&self, info: SegmentInfo, _: &Stop) -> Result<Exported> {
        let mut exported = Exported::default();
        let written = self.context.dataset()?.open_segment(&info).and_then(|segment| {
            (self.write)(&segment, &self.folder, &mut exported.tally.searched)?;
            exported.tally.warnings.extend(segment.take_warnings());
            Ok(())
        });
        match written {
            Err(error) if error.code == ErrorCode::Damaged => {
                exported.damaged_segments = 1;
                exported.tally.warnings.insert(Warning::new("damaged", error.message));
            }
            other => other?,
        }
        Ok(exported)
    }

    fn empty(&self) -> Exported {
        Exported::default()
    }

    fn fuse(&self, left: &mut Exported, right: Exported) -> Result<()> {
        left.tally.fuse(right.tally);
        left.damaged_segments += right.damaged_segments;
        Ok(())
    }

    fn finish(&self, mut whole: Exported) -> Result<Outcome> {
        whole.tally.warnings.extend(point_warning(self.context.manifest()?));
        let (written, all) = (whole.tally.searched, self.context.manifest()?.rows());
        let row = vec![written.into(), self.folder.display().to_string().into()];
        let mut answer =
            Answer::table(Column::list(&[("exported", Integer), ("folder", Text)]), vec![row]);
        if whole.damaged_segments > 0 {
            let items = self.context.manifest()?.kind.items();
            let message = format!(
                "exported only {written} of {all} {items}: the rest are in damaged segments"
            );
            answer.failure = Some(
                Error::new(ErrorCode::Damaged, message).hint("restore those files from a backup"),
            );
        }
        Ok(Outcome::Answer(Box::new(whole.tally.finish(answer))))
    }
}
