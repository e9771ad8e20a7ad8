//! What the pages with a form share.

use askama::Template;
use axum::http::StatusCode;
use axum::response::IntoResponse;
use crisol_messages::{Answer, Error, ErrorCode, Fault, Period, Result, Row, Value};
use crisol_service::Reply;
use serde_json::{Value as Json, json};

use crate::console::Rows;
use crate::failure::{Answered, Failure};
use crate::views::{PAGE_ROWS, Problem, page_of, render};
use crate::visit::Visit;

/// What a question gave, or else what the user must correct in the form.
pub(super) struct Outcome<T> {
    pub(super) results: Option<T>,
    pub(super) problem: Option<Problem>,
    status: StatusCode,
}

impl<T> Outcome<T> {
    /// Any failure that the form cannot mend gets a page of its own.
    pub(super) fn of(visit: &Visit, results: Result<Option<T>>) -> Result<Self, Failure> {
        match results {
            Ok(results) => Ok(Self { results, problem: None, status: StatusCode::OK }),
            Err(error)
                if error.code.fault() == Fault::User
                    || matches!(error.code, ErrorCode::Timeout | ErrorCode::Expired) =>
            {
                let failure = Failure::from(error);
                Ok(Self {
                    results: None,
                    problem: Some(Problem::of(visit.texts, &failure)),
                    status: failure.status(),
                })
            }
            Err(error) => Err(error.into()),
        }
    }

    pub(super) fn render(&self, page: &impl Template) -> Answered {
        Ok((self.status, render(page)?).into_response())
    }
}

/// The values of the fields `from` and `to`, which take only whole days.
pub(super) fn period_fields(visit: &Visit) -> [String; 2] {
    let day =
        |key, read: fn(&str) -> Result<_>| visit.address.get(key).and_then(|it| read(it).ok());
    [day("from", Period::first_day), day("to", Period::last_day)]
        .map(|day| day.map(|it| it.to_string()).unwrap_or_default())
}

/// The keys of a question that the address gives on every page, with others.
pub(super) fn scoped(visit: &Visit, dataset: &str, others: Json) -> Json {
    let address = &visit.address;
    let scope = json!({"dataset": dataset, "from": address.get("from"), "to": address.get("to"), "filter": Vec::from_iter(address.all("filter"))});
    merged(scope, others)
}

pub(super) fn merged(mut body: Json, more: Json) -> Json {
    if let (Json::Object(keys), Json::Object(more)) = (&mut body, more) {
        keys.extend(more);
    }
    body
}

/// The `limit` that reaches the end of the page.
pub(super) fn page_limit(visit: &Visit) -> u64 {
    page_of(visit) * PAGE_ROWS
}

/// Skips the rows of earlier pages.
pub(super) async fn page_rows(visit: &Visit, mut reply: Reply) -> Result<Rows> {
    let mut earlier = page_limit(visit) - PAGE_ROWS;
    let is_kept = move |row: &std::io::Result<Row>| {
        let is_skipped = row.is_ok() && earlier > 0;
        earlier -= u64::from(is_skipped);
        !is_skipped
    };
    reply.rows = Box::new(reply.rows.filter(is_kept));
    reply.into_rows().await
}

/// Null if the answer has no such column.
pub(super) fn cell<'a>(answer: &Answer, row: &'a Row, column: &str) -> &'a Value {
    answer.slot(column).map_or(&Value::Null, |slot| &row[slot])
}

pub(super) fn unreadable_form(cause: impl std::fmt::Display) -> Error {
    Error::bad_input(format!("the form did not arrive whole: {cause}")).hint("send it again")
}
