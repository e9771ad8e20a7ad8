//! One standing search, with what it has found.

use std::sync::Arc;

use askama::Template;
use axum::Extension;
use axum::body::Bytes;
use axum::extract::Path;
use axum::response::{IntoResponse, Redirect};
use crisol_follow::steps::{SearchView, Selection, Step};
use crisol_follow::{Change, ChangeSearch, ListMatches, MatchKind, Recipient, Target};
use crisol_messages::{Answer, Error, JobOptions, Result, Row};
use crisol_service::{Caller, Reply, ask_until_dropped};

use super::access::{self, following};
use crate::address::Address;
use crate::export;
use crate::failure::{Answered, Failure};
use crate::language::fill;
use crate::pages::form::{cell, page_limit, page_rows};
use crate::views::{Frame, Link, Marked, PAGE_ROWS, Pager, downloads, render};
use crate::visit::{Visit, Visiting};

const TITLE_CHARS_MAX: usize = 400;

#[derive(Template)]
#[template(path = "follow/matches.html")]
struct MatchesPage {
    frame: Frame,
    name: String,
    facts: Vec<String>,
    warnings: Vec<String>,
    /// `None` for whoever has only its secret address.
    controls: Option<Controls>,
    heading: String,
    hits: Vec<Hit>,
    pager: Option<Pager>,
    downloads: Vec<Link>,
    feed: String,
}

struct Controls {
    own: String,
    is_paused: bool,
    can_be_edited: bool,
    /// Set if any is unread. Matches that come after the page was made stay unread.
    read_up_to: Option<u64>,
    recipients: String,
    /// For an administrator.
    causes: Vec<String>,
    webhook_secret: Option<String>,
}

struct Hit {
    title: String,
    link: Option<String>,
    is_unread: bool,
    facts: Vec<String>,
    context: Marked,
}

pub(crate) async fn page(Extension(visit): Visiting, Path(id): Path<String>) -> Answered {
    let view = access::by_id(&visit, &id).await?;
    let search = &view.search;
    let is_own = search.owner == access::owner(&visit)?;
    let has_webhook =
        search.channels.iter().any(|it| matches!(it.recipient, Recipient::Webhook(_)));
    let recipients = Vec::from_iter(search.channels.iter().map(|it| it.recipient.to_string()));
    let controls = Controls {
        own: access::address(&visit, &view).to_string(),
        is_paused: search.is_paused,
        can_be_edited: search.kind != MatchKind::Alerts,
        read_up_to: (is_own && search.read < search.matches).then_some(search.matches),
        recipients: match recipients.is_empty() {
            true => visit.texts.no_recipients.to_owned(),
            false => fill(visit.texts.recipients, &[&recipients.join(", ")]),
        },
        causes: if visit.is_admin() { view.problems() } else { Vec::new() },
        webhook_secret: (has_webhook && visit.is_admin()).then(|| search.webhook_secret()),
    };
    show(&visit, &view, Some(controls)).await
}

pub(crate) async fn by_secret(Extension(visit): Visiting, Path(secret): Path<String>) -> Answered {
    let view = access::by_secret(&visit, Selection::Secret(secret)).await?;
    show(&visit, &view, None).await
}

async fn ask(visit: &Visit, view: &SearchView, limit: Option<u64>) -> Result<Reply> {
    let question = ListMatches { search: access::named(view), limit }.into();
    let service = following(visit).service.clone();
    let asked = ask_until_dropped(
        service,
        Caller::owner(),
        question,
        JobOptions::default(),
        Arc::new(|_| ()),
    );
    let mut reply =
        asked.await.map_err(|it| if visit.is_admin() { it } else { access::without_cause(it) })?;
    let warnings = access::warnings(visit, view).join(" ");
    reply.answer.warnings.iter_mut().for_each(|warning| warning.message.clone_from(&warnings));
    Ok(reply)
}

async fn show(visit: &Visit, view: &SearchView, controls: Option<Controls>) -> Answered {
    if export::is_wanted(visit) {
        return export::send_reply(visit, "matches", ask(visit, view, None)).await;
    }
    let (t, search) = (visit.texts, &view.search);
    let (answer, rows) = page_rows(visit, ask(visit, view, Some(page_limit(visit))).await?).await?;
    let has_unread = controls.as_ref().is_some_and(|it| it.read_up_to.is_some());
    let unread = if has_unread { answer.total.saturating_sub(search.read) } else { 0 };
    let places = page_limit(visit) - PAGE_ROWS..;
    let mut warnings = access::warnings(visit, view);
    warnings.extend(controls.iter().flat_map(|_| access::failing_channels(visit, view)));
    render(&MatchesPage {
        frame: Frame::new(visit, &search.name),
        name: search.name.clone(),
        facts: access::facts(visit, view),
        warnings,
        controls,
        heading: match answer.total {
            0 => t.no_matches_yet.to_owned(),
            total => t.counted(total, t.one_match, t.many_matches),
        },
        hits: places
            .zip(&rows)
            .map(|(place, row)| hit(visit, view, &answer, row, place < unread))
            .collect(),
        pager: Pager::by_number(visit, answer.total, rows.len()),
        downloads: downloads(visit),
        feed: visit.own_page("feed").join(&search.secret).to_string(),
    })
}

fn hit(visit: &Visit, view: &SearchView, answer: &Answer, row: &Row, is_unread: bool) -> Hit {
    let t = visit.texts;
    let text = |column| t.value(cell(answer, row, column), false);
    let id = text("id");
    let dataset = visit.home().join(view.search.dataset.as_str());
    let document = dataset.clone().join("doc").join(&id);
    let here = match &view.query.target {
        Target::Words { query, exact } => {
            document.with("q", query).with("exact", if *exact { "1" } else { "" })
        }
        Target::Pattern { pattern, exact } => document
            .with("q", pattern)
            .with("regex", 1)
            .with("exact", if *exact { "1" } else { "" }),
        Target::Names(_) => document.with("q", format!("\"{}\"", text("match"))),
        Target::Alerts => dataset.join("event").join(&id),
    };
    let official = Some(text("url")).filter(|url| url.starts_with("https://"));
    let title = [text("title"), text("rule"), id.clone()].into_iter().find(|it| !it.is_empty());
    let quality = Some(text("quality")).filter(|it| it == "variant").map(|it| t.term(&it));
    let facts = [
        text("name"),
        quality.unwrap_or_default(),
        t.term(&text("level")),
        text("date"),
        text("time"),
    ];
    let facts = facts.into_iter().chain([text("department"), text("computer"), id]);
    let plain = || Marked(vec![(text("context"), false)]);
    Hit {
        title: format!("{:.TITLE_CHARS_MAX$}", title.unwrap_or_default()),
        link: if visit.user.is_some() { Some(here.to_string()) } else { official },
        is_unread,
        facts: facts.filter(|fact| !fact.is_empty()).collect(),
        context: answer.highlight.map_or_else(plain, |highlight| Marked::context(highlight, row)),
    }
}

pub(crate) async fn act(
    Extension(visit): Visiting,
    Path(id): Path<String>,
    body: Bytes,
) -> Answered {
    let view = access::by_id(&visit, &id).await?;
    let fields = Address::default().with_query(&body);
    let mut to = access::address(&visit, &view);
    if let Some(count) = fields.get("read").and_then(|count| count.parse().ok()) {
        following(&visit).tell(Step::MarkRead { search: view.id, count }).await?;
    } else {
        let unknown =
            |_| Failure::from(Error::bad_request("`change` must be pause, resume or remove"));
        let change = serde_json::from_value(fields.text("change").into()).map_err(unknown)?;
        following(&visit).ask(ChangeSearch { search: access::named(&view), change }).await?;
        if change == Change::Remove {
            to = visit.own_page("follow");
        }
    }
    Ok(Redirect::to(to.path()).into_response())
}
