//! What a user's words name: a dataset or files.

use crisol_messages::{DatasetName, Error, ErrorCode, Reading, Result, Source};

use crate::Global;

pub(crate) fn find_source(typed: Source, global: &Global) -> Result<Source> {
    let Source::Path { path, reading } = typed else { return Ok(typed) };
    let text = path.to_string_lossy();
    let is_on_cluster = global.server().is_some();
    let may_exist =
        |name: &DatasetName| Ok::<_, Error>(is_on_cluster || global.store(None)?.contains(name)?);
    // A name that is neither is reported as a missing dataset, with those that there are.
    if let Ok(name) = text.parse()
        && (!path.exists() || may_exist(&name)?)
    {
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
        Ok(name) if !path.exists() && may_exist(&name)? => {
            let message = format!("there is no dataset or file `{text}`");
            Err(Error::new(ErrorCode::UnknownDataset, message)
                .hint(format!("a dataset's name is in lowercase: `{name}`")))
        }
        _ if is_on_cluster => Source::Path { path, reading }.into_dataset().map(Source::Dataset),
        _ => Ok(Source::Path { path, reading }),
    }
}
