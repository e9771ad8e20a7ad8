//! Deciding, for each id, which copy stays.

use std::collections::{BTreeMap, BTreeSet};

use crisol_days::withheld;
use crisol_gazettes::document::{Digest, Field, Format, digest_in};
use crisol_messages::{Changes, Error, ErrorCode, Refusal, Result, Warning};
use crisol_store::{Dataset, columns};

use super::step::{FilesRead, Incoming, IngestJob};

#[derive(Clone, Copy)]
pub(super) struct StoredCopy {
    /// Its segment's key.
    pub(super) segment: u64,
    pub(super) row: u32,
    pub(super) digest: Digest,
}

#[derive(Default)]
pub(super) struct Settled {
    pub(super) changes: Changes,
    /// The segments to write again, stored or staged, by key, each with the ids that must leave it.
    pub(super) leaving: BTreeMap<u64, BTreeSet<String>>,
    pub(super) warning: Option<Warning>,
    pub(super) refused: Vec<Refusal>,
}

/// The stored copy of each id in `incoming`, which is sorted. It stands beside the id's last entry.
pub(super) fn find_stored(
    dataset: &Dataset,
    incoming: &[Incoming],
) -> Result<Vec<Option<StoredCopy>>> {
    let (id, digest) = (Field::Id.name(), Field::Digest.name());
    let last_up_to = |id: &str| incoming.partition_point(|entry| *entry.id <= *id).checked_sub(1);
    let mut stored = vec![None; incoming.len()];
    for info in dataset.segments() {
        let may_hold = info.keys.id.as_ref().is_none_or(|ids| {
            last_up_to(&ids.max).is_some_and(|last| *incoming[last].id >= *ids.min)
        });
        if !may_hold {
            continue;
        }
        let batch = dataset.open_segment(info)?.read(&[id, digest], None)?;
        let (segment, digests) = (info.key(), columns::named(&batch, digest)?);
        for (row, id) in columns::texts(&batch, id)?.iter().enumerate() {
            let id = id.unwrap_or_default();
            if let Some(last) = last_up_to(id).filter(|&last| *incoming[last].id == *id) {
                stored[last] = Some(StoredCopy {
                    segment,
                    row: row as u32,
                    digest: digest_in(&columns::value(digests, row)),
                });
            }
        }
    }
    Ok(stored)
}

/// The keys of the segments in which some document's `withheld` is not as the job will leave the list.
pub(super) fn wrongly_marked(
    dataset: &Dataset,
    files_read: &FilesRead,
    job: &IngestJob,
) -> Result<BTreeSet<u64>> {
    let before = withheld::read(dataset)?;
    let after = &job.withheld(dataset)?;
    let incoming = files_read.incoming.iter();
    let stale = incoming.filter(|entry| entry.is_withheld != after.contains(&*entry.id));
    let mut segments = BTreeSet::from_iter(stale.filter_map(|entry| entry.staged_in));

    let changed = BTreeSet::from_iter(before.symmetric_difference(after).map(String::as_str));
    for info in dataset.segments() {
        let ids = info.keys.id.as_ref();
        if ids.is_some_and(|ids| changed.range(&*ids.min..=&*ids.max).next().is_some()) {
            let batch = dataset.open_segment(info)?.read(&[Field::Id.name()], None)?;
            let stored = columns::texts(&batch, Field::Id.name())?;
            if stored.iter().flatten().any(|id| changed.contains(id)) {
                segments.insert(info.key());
            }
        }
    }
    Ok(segments)
}

/// Of several files with one id the last stays, as if they had been ingested one after another.
pub(super) fn settle(dataset: &Dataset, files_read: &FilesRead) -> Result<Settled> {
    let stored = find_stored(dataset, &files_read.incoming)?;
    let mut settled = Settled::default();
    let mut overridden = Vec::new();
    let mut end = 0;
    for same_id in files_read.incoming.chunk_by(|a, b| a.id == b.id) {
        end += same_id.len();
        let Some((last, earlier)) = same_id.split_last() else { continue };
        let mut leave = |segment: Option<u64>| {
            if let Some(segment) = segment {
                settled.leaving.entry(segment).or_default().insert(last.id.to_string());
            }
        };
        let changes = &mut settled.changes;
        for copy in earlier {
            leave(copy.staged_in);
            if copy.digest == last.digest {
                changes.unchanged += 1;
            } else if Format::of_name(&last.id).is_some() {
                // Two gazette files with one id are versions of a document. These only share a name.
                let message = "a later file has this name too, so this one is not stored; ingest \
                               a folder that holds both, and each is known by its path below it";
                let source = format!("{} (file {} of this ingest)", last.id, copy.place.0 + 1);
                settled.refused.push(Refusal { source, message: message.to_owned() });
            } else {
                changes.replaced += 1;
                overridden.push(&last.id);
            }
        }
        match (stored[end - 1], last.staged_in) {
            (Some(copy), staged_in) if copy.digest == last.digest => {
                changes.unchanged += 1;
                leave(staged_in);
            }
            (Some(copy), Some(_)) => {
                changes.replaced += 1;
                leave(Some(copy.segment));
            }
            (None, Some(_)) => changes.added += 1,
            // It was stored already when its file was read, and another writer has since replaced it.
            (Some(_), None) => changes.unchanged += 1,
            (None, None) => {
                let message =
                    format!("`{}` lost {} while this ingest ran", dataset.name(), last.id);
                return Err(Error::new(ErrorCode::Conflict, message).hint("run the ingest again"));
            }
        }
    }
    settled.warning = overridden.first().map(|id| {
        let count = overridden.len();
        let message = format!(
            "{count} file(s) have the id of a later file and other content, such as {id}; the later file was kept"
        );
        Warning::new("duplicate_ids", message)
    });
    Ok(settled)
}
