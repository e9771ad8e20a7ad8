//! Segments of events, or of alerts: rows in order of their ids, with no id twice in a dataset.

use arrow_array::{BooleanArray, RecordBatch, UInt32Array};
use arrow_schema::SchemaRef;
use arrow_select::concat::concat_batches;
use arrow_select::filter::filter_record_batch;
use arrow_select::take::take_record_batch;
use crisol_core::Context;
use crisol_ingest::commit;
use crisol_messages::{Column, DatasetKind, Error, Result};
use crisol_store::ColumnLayout::Plain;
use crisol_store::{
    Contents, Dataset, KeyRange, Keys, Manifest, Segment, SegmentInfo, columns, encode_parquet,
};
use crisol_survey::Table;

use crate::event::VERSION;

/// What a row counts for beside its text, when segments are sized.
pub(crate) const ROW_OVERHEAD_BYTES: usize = 256;
pub(crate) const SEGMENT_ALERTS: usize = 20_000;

pub(crate) fn ids(batch: &RecordBatch) -> Result<Vec<&str>> {
    Ok(columns::texts(batch, "id")?.iter().map(Option::unwrap_or_default).collect())
}

pub(crate) fn take(batch: &RecordBatch, rows: Vec<u32>) -> Result<RecordBatch> {
    if rows.len() == batch.num_rows() && rows.is_sorted() {
        return Ok(batch.clone());
    }
    take_record_batch(batch, &UInt32Array::from(rows)).map_err(Error::internal)
}

pub(crate) fn in_order(batch: &RecordBatch) -> Result<RecordBatch> {
    let ids = ids(batch)?;
    let mut rows = Vec::from_iter(0..ids.len() as u32);
    rows.sort_by_key(|&row| ids[row as usize]);
    take(batch, rows)
}

pub(crate) fn may_share_ids(a: &Keys, b: &Keys) -> bool {
    a.id.as_ref().zip(b.id.as_ref()).is_some_and(|(a, b)| a.min <= b.max && b.min <= a.max)
}

/// Whether a segment may have events of the seconds that some ids, which are in order, span.
pub(crate) fn may_share_seconds(ids: &[&str], segment: &SegmentInfo) -> bool {
    fn second(id: &str) -> Option<&str> {
        id.split('-').next()
    }
    match (ids.first(), ids.last(), &segment.keys.id) {
        (Some(first), Some(last), Some(KeyRange { min, max })) => {
            second(first) <= second(max) && second(min) <= second(last)
        }
        _ => false,
    }
}

/// The places of the ids, which are in order, that a segment has too, and its rows for them.
pub(crate) fn shared_rows(own: &[&str], segment: &Segment) -> Result<(Vec<u32>, Vec<u32>)> {
    let theirs = segment.read(&["id"], None)?;
    let mut theirs = ids(&theirs)?.into_iter().zip(0..).peekable();
    let shared = own.iter().zip(0..).filter_map(|(id, place): (&&str, u32)| {
        while theirs.next_if(|(their, _)| their < id).is_some() {}
        theirs.peek().filter(|(their, _)| their == id).map(|&(_, row): &(_, u32)| (place, row))
    });
    Ok(shared.unzip())
}

/// For each of some ids in order, whether none of the segments has it.
pub(crate) fn are_new(
    ids: &[&str],
    dataset: &Dataset,
    rivals: &[SegmentInfo],
) -> Result<Vec<bool>> {
    let mut is_new = vec![true; ids.len()];
    for rival in rivals.iter().filter(|rival| may_share_seconds(ids, rival)) {
        let (places, _) = shared_rows(ids, &dataset.open_segment(rival)?)?;
        places.into_iter().for_each(|place| is_new[place as usize] = false);
    }
    Ok(is_new)
}

pub(crate) fn filter(batch: &RecordBatch, is_kept: &[bool]) -> Result<RecordBatch> {
    filter_record_batch(batch, &BooleanArray::from(is_kept.to_vec())).map_err(Error::internal)
}

fn id_range(ids: &[&str]) -> Option<KeyRange<String>> {
    Some(KeyRange { min: (*ids.first()?).to_owned(), max: (*ids.last()?).to_owned() })
}

/// `None` if the batch, which is in order, has no row.
pub(crate) fn stage(context: &Context, batch: &RecordBatch) -> Result<Option<SegmentInfo>> {
    let Some(id) = id_range(&ids(batch)?) else { return Ok(None) };
    let values = |name| {
        let array = columns::named(batch, name)?;
        Ok::<_, Error>((0..batch.num_rows()).map(|row| columns::value(array, row)))
    };
    let ends = [0, batch.num_rows() - 1]
        .map(|row| Ok(columns::value(columns::named(batch, "date")?, row)));
    let ends = ends.into_iter().collect::<Result<Vec<_>>>()?;
    let keys = Keys {
        id: Some(id),
        date: KeyRange::of(ends.iter().filter_map(|date| date.as_date())),
        undated_rows: 0,
        added_at: KeyRange::of(values("added_at")?.filter_map(|at| at.as_instant())),
        ..Keys::default()
    };
    let text_bytes: usize = columns::texts(batch, "text")?.iter().flatten().map(str::len).sum();
    let source_bytes = (text_bytes + batch.num_rows() * ROW_OVERHEAD_BYTES) as u64;
    let contents = Contents { rows: batch.num_rows() as u64, source_bytes, reader: VERSION, keys };
    context.dataset()?.stage_segment(encode(batch)?, contents, std::iter::empty()).map(Some)
}

pub(crate) fn encode(batch: &RecordBatch) -> Result<Vec<u8>> {
    let layouts = ["id", "time", "record_id", "text"].map(|name| (name, Plain));
    encode_parquet(&batch.schema(), &layouts, [Ok(batch.clone())])
}

fn read_whole(context: &Context, kind: DatasetKind, info: &SegmentInfo) -> Result<RecordBatch> {
    let columns = context.registry.reader(kind)?.columns();
    let names = Vec::from_iter(columns.iter().map(|column| column.name.as_str()));
    let segment = context.dataset()?.open_segment(info)?;
    if kind == DatasetKind::Events {
        return segment.read(&names, None);
    }
    // An earlier segment of alerts lacks some columns.
    let batch = Table::Stored(segment).columns(&names)?;
    let arrays = names.iter().map(|name| columns::named(&batch, name).cloned());
    RecordBatch::try_new(alerts_schema(&columns), arrays.collect::<Result<_>>()?)
        .map_err(Error::internal)
}

pub(crate) fn alerts_schema(columns: &[Column]) -> SchemaRef {
    columns::schema(columns, &["id", "text"])
}

/// A segment, staged again without some of its rows.
pub(crate) fn without(
    context: &Context,
    kind: DatasetKind,
    segment: &SegmentInfo,
    rows: &[u32],
) -> Result<Option<SegmentInfo>> {
    let whole = read_whole(context, kind, segment)?;
    let mut is_kept = vec![true; whole.num_rows()];
    rows.iter().for_each(|&row| is_kept[row as usize] = false);
    stage(context, &filter(&whole, &is_kept)?)
}

pub(crate) fn merge(
    context: &Context,
    kind: DatasetKind,
    small: &[SegmentInfo],
) -> Result<Option<SegmentInfo>> {
    let batches =
        small.iter().map(|info| read_whole(context, kind, info)).collect::<Result<Vec<_>>>()?;
    let Some(schema) = batches.first().map(RecordBatch::schema) else { return Ok(None) };
    let whole = concat_batches(&schema, &batches).map_err(Error::internal)?;
    drop(batches);
    stage(context, &in_order(&whole)?)
}

/// The dataset's manifest, without some segments and with others.
pub(crate) fn manifest(
    context: &Context,
    kind: DatasetKind,
    leaving: &[SegmentInfo],
    coming: Vec<SegmentInfo>,
) -> Result<Manifest> {
    let kept = context.dataset()?.segments().iter().filter(|segment| !leaving.contains(segment));
    commit::draft_with(context, kind, kept.cloned().chain(coming))
}
