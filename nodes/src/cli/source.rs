//! What a user's words name: a dataset or files, and of which kind.

use std::path::PathBuf;

use crisol_messages::{
    DatasetKind, DatasetName, Error, ErrorCode, Question, Reading, Result, Source,
};
use crisol_store::Store;

use super::Global;
use crate::ask::Venue;
use crate::registry::registry;

pub(super) fn source(path: PathBuf, reading: Reading, global: &Global) -> Result<Source> {
    let text = path.to_string_lossy();
    let store = global
        .server()
        .is_none()
        .then(|| global.data_folder())
        .transpose()?
        .map(|data| Store::new(&data));
    let may_exist = |name: &DatasetName| store.as_ref().is_none_or(|store| store.contains(name));
    // A name that is neither is reported as a missing dataset, with those that there are.
    if let Some(name) = text.parse().ok().filter(|name| may_exist(name) || !path.exists()) {
        if reading != Reading::default() {
            return Err(Error::bad_request(format!(
                "each of --encoding, --time-zone and the like is for files, and `{name}` names a dataset"
            ))
            .hint("leave it out"));
        }
        return Ok(Source::Dataset(name));
    }
    match text.to_lowercase().parse() {
        Ok(name) if may_exist(&name) && !path.exists() => {
            let message = format!("there is no dataset or file `{text}`");
            Err(Error::new(ErrorCode::UnknownDataset, message)
                .hint(format!("a dataset's name is in lowercase: `{name}`")))
        }
        _ if store.is_none() => Source::Path { path, reading }.into_dataset().map(Source::Dataset),
        _ => Ok(Source::Path { path, reading }),
    }
}

/// Gazette files speak for themselves. Otherwise a dataset that exists goes before its new files.
pub(super) fn kind_to_ingest(
    dataset: &DatasetName,
    paths: &[PathBuf],
    reading: &Reading,
    global: &Global,
) -> Result<DatasetKind> {
    let of_files = registry().kind_of(paths, reading);
    if of_files == Some((DatasetKind::Documents, true)) {
        return Ok(DatasetKind::Documents);
    }
    let stored =
        match Venue::of(global)?.ask_for_rows(Question::Describe { dataset: dataset.clone() }) {
            Err(error) if error.code == ErrorCode::UnknownDataset => None,
            described => Some(described?.0.kind),
        };
    Ok(stored.filter(|kind| *kind != DatasetKind::Alerts).unwrap_or(of_files.unwrap_or_default().0))
}
