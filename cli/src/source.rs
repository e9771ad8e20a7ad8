//! What a user's words name: a dataset or files.

use crisol_messages::{DatasetName, Error, ErrorCode, Reading, Result, Source};
use crisol_store::Store;

use crate::Global;

pub(crate) fn find_source(typed: Source, global: &Global) -> Result<Source> {
    let Source::Path { path, reading } = typed else { return Ok(typed) };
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
    if text.contains(',') && !path.exists() && reading == Reading::default() {
        return Source::of_names([&*text]);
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
