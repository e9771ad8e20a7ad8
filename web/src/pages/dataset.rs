//! A dataset's own page, which depends on its kind.

use axum::Extension;
use axum::extract::Path;
use crisol_messages::DatasetKind;

use super::{events, search, sql};
use crate::failure::{Answered, Cause, Failure};
use crate::visit::Visiting;

pub(crate) async fn page(Extension(visit): Visiting, Path(dataset): Path<String>) -> Answered {
    let described = visit.describe_all(&dataset).await?;
    let (described, _) = described.as_ref();
    match described.kind {
        DatasetKind::Documents => search::page(&visit, &dataset, described).await,
        DatasetKind::Events | DatasetKind::Alerts => {
            events::page(&visit, &dataset, described).await
        }
        DatasetKind::Table => sql::of_table(&visit, &dataset, described).await,
        DatasetKind::Matches => Err(Failure::of(Cause::NoPage)),
    }
}
