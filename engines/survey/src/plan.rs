//! What a survey reads: one dataset, several, or files in place.

use std::path::PathBuf;
use std::slice;

use crisol_core::{Claim, Context, segment_units};
use crisol_days as days;
use crisol_fusion::Tally;
use crisol_inputs::{FileBatch, Inputs};
use crisol_messages::codec::AsJson;
use crisol_messages::events::BATCH_EVENTS;
use crisol_messages::work::Plan;
use crisol_messages::{Error, Payload, Result, Source};
use crisol_store::{DatasetKind, Intent, SegmentInfo};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

/// About 50 ms of parsing.
pub const IN_PLACE_BATCH_BYTES: u64 = 8 << 20;

/// The step of a survey's only round.
#[derive(Clone, Serialize, Deserialize)]
#[serde(bound(deserialize = "Q: serde::de::DeserializeOwned"))]
pub struct Step<Q> {
    pub question: AsJson<Q>,
    pub kind: DatasetKind,
    pub opening: Opening,
}

/// What planning has found out.
#[derive(Clone, Serialize, Deserialize)]
pub struct Opening {
    /// Of listing the files.
    pub tally: Tally,
    pub(crate) has_pdfs: bool,
    pub(crate) has_several: bool,
    /// So that every node means one day by `today`.
    pub at: Timestamp,
}

#[derive(Clone, Serialize, Deserialize)]
pub enum Part {
    /// With its dataset's place among those that are pinned.
    Segment(u8, SegmentInfo),
    Files(FileBatch),
}

pub fn claim(source: &Source) -> Claim {
    source.datasets().iter().map(|name| (name.clone(), Intent::Use)).collect()
}

/// Files in place can change, so only a question about datasets has one.
pub fn cache_key(question: &impl Serialize, source: &Source) -> Option<Vec<u8>> {
    (!source.datasets().is_empty()).then(|| days::cache_key(question))?
}

fn check_several(wanted: DatasetKind, context: &Context) -> Result<()> {
    let mut kinds = context.datasets.iter().filter_map(|it| Some((it.name(), it.manifest()?.kind)));
    kinds.find(|(_, kind)| *kind != wanted).map_or(Ok(()), |(name, kind)| {
        Err(Error::bad_request(format!("`{name}` holds {}", kind.items()))
            .hint(format!("only datasets of {} can be asked together", wanted.items())))
    })
}

/// `kind` is that of files in place, or of several datasets. One dataset has its own.
pub fn plan<Q: Serialize + Send + Sync + 'static>(
    question: Q,
    source: &Source,
    kind: DatasetKind,
    context: &Context,
) -> Result<Plan> {
    plan_with_paths(question, source, &[], kind, context)
}

/// Where the source is a path, `more` are read with it.
pub fn plan_with_paths<Q: Serialize + Send + Sync + 'static>(
    question: Q,
    source: &Source,
    more: &[PathBuf],
    kind: DatasetKind,
    context: &Context,
) -> Result<Plan> {
    let has_several = source.datasets().len() > 1;
    has_several.then(|| check_several(kind, context)).transpose()?;
    let kind = context.manifest().map_or(kind, |manifest| manifest.kind);
    let (has_pdfs, (units, tally)) = if let Source::Path { path, reading } = source {
        let (reader, paths) =
            (context.registry.reader(kind)?, [slice::from_ref(path), more].concat());
        let inputs = Inputs::for_reader(reader, &paths, reading, BATCH_EVENTS.get())?;
        let has_pdfs = inputs.has_extension("pdf");
        (has_pdfs, inputs.into_batches(IN_PLACE_BATCH_BYTES, context.cores).into_units(Part::Files))
    } else {
        let datasets = context.datasets.iter().take(source.datasets().len()).zip(0..);
        let mut segments = datasets.clone().flat_map(|(dataset, _)| dataset.segments());
        let units = datasets
            .flat_map(|(it, place)| segment_units(it, move |info| Part::Segment(place, info)));
        (segments.any(|segment| segment.keys.pdf_rows > 0), (units.collect(), Tally::default()))
    };
    if let (true, Some(refusal)) = (units.is_empty(), tally.refused.first()) {
        return Err(Error::bad_input(format!("{}: {}", refusal.source, refusal.message)));
    }
    let opening = Opening { tally, has_pdfs, has_several, at: Timestamp::now() };
    let step = Payload::new(Step { question: AsJson(question), kind, opening });
    Ok(Plan { step, units, activity: "reading".to_owned() })
}
