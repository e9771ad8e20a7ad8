//! One standing search, with its secrets.

use crisol_delivery::{Following, Links};
use crisol_follow::Named;
use crisol_follow::steps::{SearchView, Selection};
use crisol_messages::ColumnType::Text;
use crisol_messages::{Answer, Column, Error, Result};

use crate::Session;

pub(super) fn view(session: &Session, Named { name, owner }: Named) -> Result<SearchView> {
    let following = Following { service: session.service.clone() };
    let view = session.block_on(following.view(Selection::Named { name, owner }))?;
    view.ok_or_else(|| Error::internal("a search has no view"))
}

pub(super) fn secrets(SearchView { search, .. }: &SearchView, links: &Links) -> Answer {
    let feed = links.feed(&search.secret).unwrap_or_else(|| search.feed_path());
    let columns = Column::list(&[("name", Text), ("feed", Text), ("webhook_secret", Text)]);
    Answer::table(
        columns,
        vec![vec![search.name.as_str().into(), feed.into(), search.webhook_secret().into()]],
    )
}
