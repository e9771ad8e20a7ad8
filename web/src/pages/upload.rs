//! Receiving a form with files.

use std::path::PathBuf;

use axum::extract::Multipart;
use axum::response::{IntoResponse, Redirect, Response};
use crisol_messages::{CallerRole, Error, ErrorCode, Reading, Result};
use tempfile::TempDir;
use tokio::io::AsyncWriteExt;

use super::form::unreadable_form;
use crate::address::Address;
use crate::lists::List;
use crate::visit::Visit;

const PARTS_MAX: usize = 100_000;
const TEXT_BYTES_MAX: usize = 8 << 20;
const NAME_BYTES_MAX: usize = 200;

pub(super) struct Upload {
    pub(super) fields: Address,
    /// It holds the files and nothing else, and is deleted with this.
    pub(super) folder: TempDir,
    pub(super) files: Vec<PathBuf>,
}

impl Upload {
    pub(super) fn reading(&self) -> Reading {
        Reading { encoding: self.fields.get("encoding").map(str::to_owned), ..Reading::default() }
    }
}

/// The last part of the name that the browser sent, so that it cannot name a path.
fn safe_name(sent: &str) -> String {
    let name = sent.rsplit(['/', '\\']).next().unwrap_or_default().trim_start_matches('.');
    let name = &name[name.ceil_char_boundary(name.len().saturating_sub(NAME_BYTES_MAX))..];
    if name.is_empty() { "file".to_owned() } else { name.replace(char::is_control, "_") }
}

pub(super) async fn receive(mut form: Multipart, bytes_max: usize) -> Result<Upload> {
    let failed = |cause| Error::io("keep an upload in", &std::env::temp_dir(), &cause);
    let too_large = |limit: String| {
        Error::new(ErrorCode::TooLarge, format!("the upload is over the limit of {limit}"))
            .hint("send it in parts, or use the command line")
    };
    let folder = TempDir::with_prefix("crisol-upload-").map_err(failed)?;
    let mut upload = Upload { fields: Address::default(), folder, files: Vec::new() };
    let (mut bytes, mut text_bytes, mut parts) = (0, 0, 0);
    while let Some(mut part) = form.next_field().await.map_err(unreadable_form)? {
        parts += 1;
        if parts > PARTS_MAX.min(bytes_max >> 14) {
            return Err(too_large(format!("{} files", parts - 1)));
        }
        let mut file = None;
        // A file field that was left empty is sent too, with no name.
        if let Some(name) = part.file_name().filter(|name| !name.is_empty()).map(safe_name) {
            let path = upload.folder.path().join(&name);
            if path.exists() {
                return Err(Error::bad_input(format!("two files are named `{name}`"))
                    .hint("rename one, or send them apart"));
            }
            file = Some(tokio::fs::File::create_new(&path).await.map_err(failed)?);
            upload.files.push(path);
        }
        let mut text = Vec::new();
        while let Some(chunk) = part.chunk().await.map_err(unreadable_form)? {
            bytes += chunk.len();
            text_bytes += if file.is_none() { chunk.len() } else { 0 };
            if bytes > bytes_max || text_bytes > TEXT_BYTES_MAX {
                return Err(too_large(format!(
                    "{} MiB",
                    if bytes > bytes_max { bytes_max } else { TEXT_BYTES_MAX } >> 20
                )));
            }
            match &mut file {
                Some(file) => file.write_all(&chunk).await.map_err(failed)?,
                None => text.extend(chunk),
            }
        }
        match &mut file {
            Some(file) => file.flush().await.map_err(failed)?,
            None => {
                upload.fields = upload
                    .fields
                    .plus(part.name().unwrap_or_default(), String::from_utf8_lossy(&text))
            }
        }
    }
    Ok(upload)
}

/// Keeps a form's pasted `text` and its files, and leads to the same page with their secret as `list`.
pub(super) async fn keep_texts(visit: &Visit, form: Multipart) -> Result<Response> {
    const BYTES_MAX: usize = 32 << 20;
    visit.require(CallerRole::Reader)?;
    let upload = receive(form, BYTES_MAX).await?;
    let mut texts = Vec::from_iter(upload.fields.get("text").map(str::to_owned));
    for file in &upload.files {
        let text = tokio::fs::read_to_string(file).await.map_err(|cause| {
            let name = file.file_name().unwrap_or_default().display();
            Error::bad_input(format!("`{name}` cannot be read: {cause}")).hint("save it as UTF-8")
        })?;
        texts.push(text.trim_start_matches('\u{feff}').to_owned());
    }
    if texts.is_empty() {
        return Err(Error::bad_request("the form is empty").hint("choose a file"));
    }
    let secret = visit.console.lists.add(List { texts, warnings: Vec::new() });
    let to = Address::new(visit.address.path()).with("list", secret);
    Ok(Redirect::to(&to.to_string()).into_response())
}
