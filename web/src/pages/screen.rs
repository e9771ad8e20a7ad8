//! Screening a list of names.

use std::sync::Arc;

use askama::Template;
use axum::Extension;
use axum::extract::{Multipart, Path};
use axum::response::{IntoResponse, Redirect};
use crisol_messages::{Answer, Error, JobOptions, Question, Result, Row, Value};
use crisol_search::Screen;
use serde_json::json;

use super::form::{Outcome, cell, page_limit, page_rows, period_fields, scoped};
use super::upload::{self, Upload};
use super::{follow, original};
use crate::export;
use crate::failure::Answered;
use crate::language::fill;
use crate::lists::List;
use crate::views::{Coverage, Frame, Link, Notices, Pager, Table, downloads};
use crate::visit::{Asked, Visit, Visiting};

const UPLOAD_BYTES_MAX: usize = 64 << 20;
const PUBLIC_UPLOAD_BYTES_MAX: usize = 1 << 20;
/// The context has the match, and the link of the id leads to the rest.
const HIDDEN: [&str; 3] = ["match", "title", "url"];

#[derive(Template)]
#[template(path = "screen.html")]
struct ScreenPage<'a> {
    frame: Frame,
    own: String,
    period: [String; 2],
    /// Reading a table can take much memory, so the public can only paste.
    takes_files: bool,
    outcome: &'a Outcome<Results>,
}

struct Results {
    heading: String,
    views: Vec<Link>,
    coverage: Coverage,
    notices: Notices,
    table: Table,
    pager: Option<Pager>,
    downloads: Vec<Link>,
    follow: Option<Link>,
}

fn show(visit: &Visit, described: &Answer, results: Result<Option<Results>>) -> Answered {
    let outcome = Outcome::of(visit, results)?;
    outcome.render(&ScreenPage {
        frame: Frame::of_dataset(visit, visit.texts.screen, described, "screen"),
        own: visit.address.path().to_owned(),
        period: period_fields(visit),
        takes_files: visit.user.is_some(),
        outcome: &outcome,
    })
}

pub(crate) async fn page(Extension(visit): Visiting, Path(dataset): Path<String>) -> Answered {
    let described = visit.describe_all(&dataset).await?;
    let list = visit.address.get("list").map(|secret| visit.console.lists.get(secret)).transpose();
    let results = match list {
        Ok(Some(list)) if export::is_wanted(&visit) => {
            return export::send(
                &visit,
                &format!("{dataset}-screen"),
                question(&visit, &dataset, &list, None)?,
            )
            .await;
        }
        Ok(Some(list)) => results(&visit, &dataset, &list).await.map(Some),
        other => other.map(|_| None),
    };
    show(&visit, &described.0, results)
}

/// Keeps the list, and goes to the address of its results.
pub(crate) async fn send(
    Extension(visit): Visiting,
    Path(dataset): Path<String>,
    form: Multipart,
) -> Answered {
    let described = visit.describe_all(&dataset).await?;
    let kept = async {
        let upload = upload::receive(
            form,
            if visit.user.is_some() { UPLOAD_BYTES_MAX } else { PUBLIC_UPLOAD_BYTES_MAX },
        )
        .await?;
        let to = ["from", "to"]
            .into_iter()
            .fold(visit.home().join(&dataset).join("screen"), |to, key| {
                to.plus(key, upload.fields.text(key))
            });
        let list = read_list(visit.clone(), upload).await?;
        question(&visit, &dataset, &list, None)?;
        Ok(to.plus("list", visit.console.lists.add(list)))
    };
    match kept.await {
        Ok(to) => Ok(Redirect::to(&to.to_string()).into_response()),
        Err(error) => show(&visit, &described.0, Err(error)),
    }
}

async fn read_list(visit: Arc<Visit>, upload: Upload) -> Result<List> {
    let read = move || {
        let pasted = upload.fields.text("names");
        let mut list = List {
            texts: pasted.lines().map(|line| line.trim().to_owned()).collect(),
            warnings: Vec::new(),
        };
        for file in &upload.files {
            visit.require(crisol_messages::CallerRole::Reader)?;
            let folder = format!("{}/", upload.folder.path().display());
            let named =
                |error: Error| Error { message: error.message.replace(&folder, ""), ..error };
            let (names, warnings) = visit
                .console
                .files
                .names(file, upload.fields.get("column"), upload.reading())
                .map_err(named)?;
            list.texts.extend(names);
            list.warnings.extend(warnings);
        }
        Ok(list)
    };
    tokio::task::spawn_blocking(read).await.map_err(Error::internal)?
}

/// A list can be longer than a request's JSON may be, so it is put in afterwards.
fn question(visit: &Visit, dataset: &str, list: &List, limit: Option<u64>) -> Result<Asked> {
    let (keys, _) = visit.question(
        "screen",
        scoped(
            visit,
            dataset,
            json!({"names": "-", "missing": visit.address.get("missing").is_some()}),
        ),
    )?;
    let options = JobOptions { limit, ..JobOptions::default() };
    let screen = Screen { names: list.texts.clone(), ..keys.claimed::<Screen>()?.clone() };
    Ok((Question::checked(screen, &options)?, options))
}

async fn results(visit: &Visit, dataset: &str, list: &List) -> Result<Results> {
    const EXACT: &str = "quality=exact";
    let t = visit.texts;
    let reply = visit.reply(question(visit, dataset, list, Some(page_limit(visit)))?).await?;
    let (mut answer, rows) = page_rows(visit, reply).await?;
    answer.warnings.extend(list.warnings.iter().cloned());
    let [names, missing] = ["names", "names_without_hit"]
        .map(|fact| answer.fact(fact).and_then(Value::as_integer).unwrap_or(0));
    let all = visit.address.clone().at_first_page().without(&["missing", "filter"]);
    let (is_missing, is_exact) =
        (visit.address.get("missing").is_some(), visit.address.get("filter") == Some(EXACT));
    let link = |column: &str, value: &Value, row: &Row| {
        let dataset = cell(&answer, row, "dataset").as_text().unwrap_or(dataset);
        if column == "page" {
            let (page, id) = (value.as_integer()?, cell(&answer, row, "id"));
            return Some(original::address(visit, dataset, &id.to_string(), &page.to_string()));
        }
        let to = visit.home().join(dataset).join("doc").join(&value.to_string());
        (column == "id").then(|| {
            to.with("q", format!("\"{}\"", cell(&answer, row, "match"))).to_string() + "#m1"
        })
    };
    let heading = fill(t.names_found, &[&t.number(names - missing), &t.number(names)]);
    Ok(Results {
        views: vec![
            Link::new(t.found, &all).current_if(!is_missing && !is_exact),
            Link::new(t.only_exact, all.clone().with("filter", EXACT)).current_if(is_exact),
            Link::new(t.not_found, all.with("missing", 1)).current_if(is_missing),
        ],
        coverage: Coverage::of(visit, dataset, &answer).await?,
        notices: Notices::beside_coverage(visit, &answer),
        table: Table::translated(t, &heading, (&answer, &rows), &HIDDEN, link),
        pager: Pager::by_number(visit, answer.total, rows.len()),
        downloads: downloads(visit),
        follow: follow::link(visit, dataset, t.follow_list),
        heading,
    })
}
