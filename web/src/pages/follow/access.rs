//! Who may see a standing search. The service takes these requests only from an administrator, so the
//! console asks as one, and every page gets its search from here.

use crisol_delivery::{Following, Words};
use crisol_follow::steps::{SearchView, Selection};
use crisol_follow::{Language, Named, Target};
use crisol_messages::{CallerRole, Error, Result};
use crisol_service::Caller;

use crate::address::Address;
use crate::failure::{Cause, Failure};
use crate::language::fill;
use crate::views::label;
use crate::visit::Visit;

pub(super) fn following(visit: &Visit) -> &Following {
    &visit.console.runner.following
}

/// Whoever has the console's link shares the searches of the command line, which have no owner.
pub(super) fn owner(visit: &Visit) -> Result<Option<String>> {
    let user = visit.require(CallerRole::Reader)?;
    Ok(Some(user.name.clone()).filter(|name| *name != Caller::owner().name))
}

/// A reader's own, or any for an administrator.
pub(super) async fn by_id(visit: &Visit, id: &str) -> Result<SearchView, Failure> {
    let owner = owner(visit)?;
    let id = id.parse().map_err(|_| Failure::of(Cause::NoPage))?;
    let view = following(visit).view(Selection::Id(id)).await?;
    view.filter(|it| visit.is_admin() || it.search.owner == owner).ok_or(Failure::of(Cause::NoPage))
}

pub(super) async fn by_secret(visit: &Visit, secret: Selection) -> Result<SearchView, Failure> {
    following(visit).view(secret).await.map_err(without_cause)?.ok_or(Failure::of(Cause::NoPage))
}

/// For whoever has not logged in, since an error can name a path.
pub(super) fn without_cause(_: Error) -> Error {
    Error::unavailable("the standing search cannot be read now").hint("try again later")
}

pub(super) fn named(view: &SearchView) -> Named {
    Named { name: view.search.name.clone(), owner: view.search.owner.clone() }
}

pub(super) fn address(visit: &Visit, view: &SearchView) -> Address {
    visit.own_page("follow").join(&view.id.to_string())
}

pub(super) fn language(visit: &Visit) -> Language {
    if visit.texts.code == Words(Language::Es).code() { Language::Es } else { Language::En }
}

/// What it looks for, and where.
pub(super) fn facts(visit: &Visit, view: &SearchView) -> Vec<String> {
    let t = visit.texts;
    let sought = match &view.query.target {
        Target::Words { query, .. } if query.is_empty() => t.every_document.to_owned(),
        Target::Words { query: text, .. } | Target::Pattern { pattern: text, .. } => {
            format!("{text:.200}")
        }
        Target::Names(names) => t.counted(names.len() as u64, t.one_name, t.many_names),
        Target::Alerts => t.every_alert.to_owned(),
    };
    let place = fill(t.in_dataset, &[&sought, &view.search.dataset]);
    [place].into_iter().chain(view.query.filter.iter().map(|it| filter_label(visit, it))).collect()
}

pub(super) fn filter_label(visit: &Visit, filter: &str) -> String {
    let (column, value) = filter.split_once('=').unwrap_or((filter, ""));
    format!("{}: {}", visit.texts.term(column), label(visit.texts, column, value))
}

/// Why it may be silent though something matches.
pub(super) fn warnings(visit: &Visit, view: &SearchView) -> Vec<String> {
    let trouble =
        view.trouble.as_ref().map(|it| Words(language(visit)).trouble(it, &view.search.dataset));
    view.search
        .is_paused
        .then(|| visit.texts.is_paused.to_owned())
        .into_iter()
        .chain(trouble)
        .collect()
}

pub(super) fn failing_channels(visit: &Visit, view: &SearchView) -> Vec<String> {
    let failing = view.search.channels.iter().filter(|channel| channel.failure.is_some());
    failing.map(|channel| fill(visit.texts.channel_fails, &[&channel.recipient])).collect()
}
