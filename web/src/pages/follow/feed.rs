//! A standing search's Atom feed.

use askama::Template;
use axum::Extension;
use axum::extract::Path;
use axum::http::header::CONTENT_TYPE;
use axum::response::IntoResponse;
use crisol_delivery::{Entry, Words, printable};
use crisol_follow::Field;
use crisol_follow::steps::Selection;
use crisol_messages::Error;
use jiff::Timestamp;

use super::access::{self, following, without_cause};
use crate::failure::Answered;
use crate::visit::Visiting;

const ENTRIES_MAX: usize = 200;

#[derive(Template)]
#[template(path = "follow/feed.xml")]
struct Feed {
    language: &'static str,
    /// It stays the same if the console moves, and does not give the secret away.
    id: String,
    title: String,
    updated: Timestamp,
    own: String,
    page: String,
    items: Vec<Item>,
}

struct Item {
    id: String,
    at: Timestamp,
    entry: Entry,
    /// Atom holds it as escaped HTML.
    html: String,
}

#[derive(Template)]
#[template(path = "follow/feed_entry.html")]
struct Content<'a> {
    entry: &'a Entry,
}

fn hash(text: &str) -> String {
    blake3::hash(text.as_bytes()).to_hex()[..32].to_owned()
}

pub(crate) async fn atom(Extension(visit): Visiting, Path(secret): Path<String>) -> Answered {
    let view = access::by_secret(&visit, Selection::Secret(secret)).await?;
    let (search, links) = (&view.search, &visit.console.runner.links);
    let words = Words(search.language);
    let page = links.matches(&search.secret).unwrap_or_default();
    let mut entries = Vec::new();
    // A reader shows it once, and again if what is missing changes.
    if let Some(trouble) = &view.trouble {
        let notice = words.trouble(trouble, &search.dataset);
        let title = printable(&format!("{}: {}", search.name, words.may_be_missing()));
        let id = hash(&format!("{} {notice}", search.secret));
        let entry = Entry {
            title,
            link: Some(page.clone()),
            facts: String::new(),
            context: vec![(notice, false)],
        };
        entries.push((id, Timestamp::now(), entry));
    }
    for found in following(&visit).latest(view.id, ENTRIES_MAX).await.map_err(without_cause)? {
        let at = found[Field::FoundAt].as_instant().unwrap_or_default();
        entries.push((
            found[Field::MatchId].to_string(),
            at,
            Entry::new(&found, &search.dataset, words, links),
        ));
    }
    let item =
        |(id, at, entry)| Ok(Item { id, at, html: Content { entry: &entry }.render()?, entry });
    let items = entries
        .into_iter()
        .map(item)
        .collect::<askama::Result<Vec<_>>>()
        .map_err(Error::internal)?;
    let feed = Feed {
        language: words.code(),
        id: hash(&search.secret),
        title: printable(&search.name),
        updated: items.iter().map(|item| item.at).max().unwrap_or(search.created_at),
        own: links.feed(&search.secret).unwrap_or_default(),
        page,
        items,
    };
    let xml = feed.render().map_err(Error::internal)?;
    Ok(([(CONTENT_TYPE, "application/atom+xml; charset=utf-8")], xml).into_response())
}
