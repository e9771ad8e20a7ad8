//! A user's standing searches and, for an administrator, everybody's and the daily crawls.

use askama::Template;
use axum::Extension;
use axum::body::Bytes;
use axum::response::{IntoResponse, Redirect};
use crisol_follow::steps::{SearchView, Selection, Step};
use crisol_messages::{CallerRole, DatasetKind, Result};
use serde_json::json;

use super::access::{self, following};
use crate::address::Address;
use crate::failure::Answered;
use crate::language::fill;
use crate::pages::form::cell;
use crate::views::{Frame, Link, PAGE_ROWS, Pager, page_of, render};
use crate::visit::{Visit, Visiting};

#[derive(Template)]
#[template(path = "follow/list.html")]
struct ListPage {
    frame: Frame,
    cards: Vec<Card>,
    pager: Option<Pager>,
    /// Each dataset of documents, and whether it is crawled daily.
    crawls: Vec<(String, bool)>,
}

struct Card {
    link: Link,
    unread: Option<String>,
    facts: Vec<String>,
    warnings: Vec<String>,
}

pub(crate) async fn page(Extension(visit): Visiting) -> Answered {
    let t = visit.texts;
    let owner = access::owner(&visit)?;
    let selection =
        owner.clone().filter(|_| !visit.is_admin()).map_or(Selection::All, Selection::Owner);
    let mut views: Vec<SearchView> = following(&visit).step(Step::Describe(selection)).await?;
    views.sort_by_key(|SearchView { search, .. }| {
        (search.owner != owner, search.read == search.matches)
    });
    let card = |view: &SearchView| {
        let search = &view.search;
        let unread = (search.matches - search.read) * u64::from(search.owner == owner);
        let mut facts = access::facts(&visit, view);
        facts.push(t.counted(search.matches, t.one_match, t.many_matches));
        facts.extend(
            search.owner.iter().filter(|_| search.owner != owner).map(|it| fill(t.owned_by, &[it])),
        );
        Card {
            link: Link::new(&search.name, access::address(&visit, view)),
            unread: (unread > 0).then(|| fill(t.unread, &[&t.number(unread)])),
            facts,
            warnings: [access::warnings(&visit, view), access::failing_channels(&visit, view)]
                .concat(),
        }
    };
    let shown =
        views.iter().skip(((page_of(&visit) - 1) * PAGE_ROWS) as usize).take(PAGE_ROWS as usize);
    let cards = Vec::from_iter(shown.map(card));
    render(&ListPage {
        frame: Frame::new(&visit, t.following),
        pager: Pager::by_number(&visit, views.len() as u64, cards.len()),
        cards,
        crawls: if visit.is_admin() { crawls(&visit).await? } else { Vec::new() },
    })
}

async fn crawls(visit: &Visit) -> Result<Vec<(String, bool)>> {
    let (answer, rows) = visit.ask("datasets", json!({})).await?;
    let statuses = following(visit).statuses().await?;
    let daily = statuses.iter().filter(|it| it.upkeep.daily_since.is_some());
    let mut crawls = Vec::from_iter(daily.map(|it| (it.dataset.to_string(), true)));
    for row in &rows {
        let name = cell(&answer, row, "name").to_string();
        if cell(&answer, row, "kind").as_text() == Some(DatasetKind::Documents.name())
            && !crawls.iter().any(|(known, _)| *known == name)
        {
            crawls.push((name, false));
        }
    }
    crawls.sort();
    Ok(crawls)
}

pub(crate) async fn set_daily_crawl(Extension(visit): Visiting, body: Bytes) -> Answered {
    visit.require(CallerRole::Admin)?;
    let fields = Address::default().with_query(&body);
    let (dataset, is_on) = (fields.text("dataset").parse()?, fields.get("daily").is_some());
    following(&visit).tell(Step::SetDailyCrawl { dataset, is_on }).await?;
    Ok(Redirect::to(visit.own_page("follow").path()).into_response())
}
