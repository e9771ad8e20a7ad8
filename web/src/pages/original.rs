//! A stored PDF, as it was ingested.

use axum::Extension;
use axum::extract::Path;
use axum::http::header::{CONTENT_DISPOSITION, CONTENT_SECURITY_POLICY, CONTENT_TYPE};
use axum::response::IntoResponse;
use crisol_messages::Value;
use serde_json::json;

use crate::export;
use crate::failure::{Answered, Cause, Failure};
use crate::visit::{Visit, Visiting};

/// Browsers open a PDF at the page after the `#`.
pub(super) fn address(visit: &Visit, dataset: &str, id: &str, page: &str) -> String {
    let to = visit.home().join(dataset).join("original").join(id);
    page.parse::<u32>().map_or(to.to_string(), |page| format!("{to}#page={page}"))
}

/// Only a PDF has one. A saved page could run its scripts as the console.
pub(crate) async fn file(
    Extension(visit): Visiting,
    Path((dataset, id)): Path<(String, String)>,
) -> Answered {
    visit.describe(&dataset, None).await?;
    let _turn = export::turn(&visit)?;
    let (answer, mut rows) =
        visit.ask("show", json!({"dataset": dataset, "id": id, "original": true})).await?;
    let original =
        rows.pop().zip(answer.slot("original")).map(|(mut row, slot)| row.swap_remove(slot));
    let Some(Value::Bytes(bytes)) = original else { return Err(Failure::of(Cause::NoPage)) };
    let name = id.rsplit('/').next().unwrap_or_default();
    let name = name.replace(|c: char| !c.is_ascii_alphanumeric() && c != '.', "-");
    let headers = [
        (CONTENT_TYPE, "application/pdf".to_owned()),
        (CONTENT_DISPOSITION, format!("inline; filename=\"{name:.100}\"")),
        // The pages' policy would forbid the browser's own viewer.
        (CONTENT_SECURITY_POLICY, "frame-ancestors 'none'".to_owned()),
    ];
    Ok((headers, bytes).into_response())
}
