//! `export`: every document back as a file, byte for byte.

use std::fs;
use std::path::{Component, Path, PathBuf};

use crisol_core::{Analysis, Claim, Context, Engine, Round, Stop, columns, segment_units};
use crisol_fusion::Tally;
use crisol_messages::ColumnType::{Integer, Text};
use crisol_messages::work::{Outcome, Plan};
use crisol_messages::{
    Answer, Column, Error, ErrorCode, Payload, Question, Result, Value, Warning,
};
use crisol_store::{Intent, SegmentInfo};
use serde::{Deserialize, Serialize};

use crate::document::Field;
use crate::read::GAZETTE_FORMAT;

pub struct ExportEngine;

impl Engine for ExportEngine {
    fn name(&self) -> &'static str {
        "export"
    }

    fn claim(&self, question: &Question) -> Option<Claim> {
        let Question::Export { dataset, .. } = question else { return None };
        Some(vec![(dataset.clone(), Intent::Use)])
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
        Ok(Box::new(Export { context, folder: step.take()? }))
    }
}

struct Export {
    context: Context,
    folder: PathBuf,
}

#[derive(Clone, Default, Serialize, Deserialize)]
struct Exported {
    tally: Tally,
    damaged_segments: u64,
}

impl Export {
    fn write_segment(&self, info: &SegmentInfo, tally: &mut Tally) -> Result<()> {
        let names =
            [Field::Id, Field::Date, Field::Format, Field::Xml, Field::Original].map(Field::name);
        let segment = self.context.dataset()?.open_segment(info)?;
        let batch = segment.read(&names, None)?;
        for row in 0..batch.num_rows() as u32 {
            let values = columns::rows(&batch, &names, Some(&[row]))?.concat();
            let [id, date, format, xml, original] = &values[..] else { continue };
            let name = file_name(&id.to_string(), date, format.as_text() == Some(GAZETTE_FORMAT));
            if !name.components().all(|part| matches!(part, Component::Normal(_))) {
                return Err(segment.damaged(&format_args!("the id `{id}` leads out of the folder")));
            }
            let bytes = match original {
                Value::Bytes(original) => original,
                _ => xml.as_text().unwrap_or_default().as_bytes(),
            };
            write_file(&self.folder.join(name), bytes)?;
            tally.searched += 1;
        }
        tally.warnings.extend(segment.take_warnings());
        Ok(())
    }
}

fn file_name(id: &str, date: &Value, is_gazette: bool) -> PathBuf {
    match date.as_date() {
        _ if !is_gazette => id.into(),
        Some(date) => format!("{:04}/{id}.xml", date.year()).into(),
        None => format!("undated/{id}.xml").into(),
    }
}

fn write_file(path: &Path, bytes: &[u8]) -> Result<()> {
    let write = || {
        path.parent().map_or(Ok(()), fs::create_dir_all)?;
        fs::write(path, bytes)
    };
    write().map_err(|cause| Error::io("write", path, &cause))
}

impl Analysis for Export {
    type Work = SegmentInfo;
    type Partial = Exported;

    /// A damaged segment does not stop the rest: this is how a user saves what is left.
    fn scan(&self, info: SegmentInfo, _: &Stop) -> Result<Exported> {
        let mut exported = Exported::default();
        match self.write_segment(&info, &mut exported.tally) {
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

    fn finish(&self, whole: Exported) -> Result<Outcome> {
        let (written, all) = (whole.tally.searched, self.context.manifest()?.rows());
        let row = vec![written.into(), self.folder.display().to_string().into()];
        let mut answer =
            Answer::table(Column::list(&[("exported", Integer), ("folder", Text)]), vec![row]);
        if whole.damaged_segments > 0 {
            let message = format!(
                "exported only {written} of {all} documents: the rest are in damaged segments"
            );
            answer.failure = Some(
                Error::new(ErrorCode::Damaged, message).hint("restore those files from a backup"),
            );
        }
        Ok(Outcome::Answer(Box::new(whole.tally.finish(answer))))
    }
}
