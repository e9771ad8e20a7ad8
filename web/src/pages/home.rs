//! The list of datasets.

use askama::Template;
use axum::Extension;
use axum::response::{IntoResponse, Redirect};
use crisol_messages::{DatasetKind, DatasetName, Period, Source, Value};
use futures_util::{StreamExt, stream};
use serde_json::json;

use super::form::cell;
use crate::export;
use crate::failure::Answered;
use crate::language::fill;
use crate::views::{Frame, Link, Notices, render};
use crate::visit::{Visit, Visiting};

const DESCRIBED_AT_ONCE: usize = 4;

#[derive(Template)]
#[template(path = "home.html")]
struct HomePage {
    frame: Frame,
    datasets: Vec<Card>,
    notices: Notices,
    tasks: Vec<Link>,
    is_admin: bool,
    has_several_of_documents: bool,
}

struct Card {
    link: Link,
    facts: Vec<String>,
    has_documents: bool,
}

/// A dataset that cannot be described has only its name, and the page has a warning about it.
async fn card(visit: &Visit, name: String) -> Card {
    let t = visit.texts;
    let mut card = Card {
        link: Link::new(&name, visit.dataset_page(&name)),
        facts: Vec::new(),
        has_documents: false,
    };
    if let Ok(described) = visit.describe(&name, None).await {
        let answer = &described.0;
        let day = |name| answer.fact(name).and_then(Value::as_date);
        let bytes = answer.fact("bytes").and_then(Value::as_integer).unwrap_or(0);
        let kind = answer.kind.name();
        let (one, many) = (t.term(&format!("one_of_{kind}")), format!("{{}} {}", t.term(kind)));
        card.facts.push(t.counted(answer.searched, &one, &many));
        card.facts.extend(
            day("from").zip(day("to")).map(|(first, last)| t.period(Period { first, last })),
        );
        card.facts.push(t.bytes(bytes as u64));
        card.has_documents = answer.kind == DatasetKind::Documents;
    }
    card
}

/// The form names each dataset under a key of its own, and their page has them in its path.
pub(crate) async fn search_together(Extension(visit): Visiting) -> Answered {
    let source = Source::of_names(visit.address.all("dataset"))?;
    let names = Vec::from_iter(source.datasets().iter().map(DatasetName::as_str)).join(",");
    let to = visit.dataset_page(&names).with_keys_of(&visit.address, &["q"]);
    Ok(Redirect::to(&to.to_string()).into_response())
}

pub(crate) async fn page(Extension(visit): Visiting) -> Answered {
    if export::is_wanted(&visit) {
        return export::send(&visit, "datasets", visit.question("datasets", json!({}))?).await;
    }
    let (answer, rows) = visit.ask("datasets", json!({})).await?;
    let names = Vec::from_iter(rows.iter().map(|row| cell(&answer, row, "name").to_string()));
    let mut datasets: Vec<Card> = stream::iter(names)
        .map(|name| card(&visit, name))
        .buffered(DESCRIBED_AT_ONCE)
        .collect()
        .await;
    datasets.sort_by_key(|card| !card.has_documents);
    let tasks = visit.console.tasks.running().into_iter().filter(|_| visit.is_admin());
    let tasks = tasks.map(|it| {
        Link::new(
            fill(visit.texts.adding_to, &[&it.dataset]),
            visit.own_page("task").join(&it.id.to_string()),
        )
    });
    render(&HomePage {
        frame: Frame::new(&visit, visit.texts.datasets),
        notices: Notices::of(&visit, &answer),
        tasks: tasks.collect(),
        is_admin: visit.is_admin(),
        has_several_of_documents: datasets.iter().filter(|card| card.has_documents).count() > 1,
        datasets,
    })
}
