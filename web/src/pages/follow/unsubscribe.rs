//! Where a mail's link leads. Scanners open every link in a mail, so only a POST unsubscribes.

use askama::Template;
use axum::Extension;
use axum::extract::Path;
use crisol_follow::steps::{SearchView, Selection, Step};

use super::access::{following, without_cause};
use crate::failure::{Answered, Failure};
use crate::language::fill;
use crate::views::{Frame, render};
use crate::visit::{Visit, Visiting};

#[derive(Template)]
#[template(path = "follow/unsubscribe.html")]
struct UnsubscribePage {
    frame: Frame,
    text: String,
    /// Until it is done.
    action: Option<String>,
}

/// The search, and the address that has the token.
async fn find(visit: &Visit, token: &str) -> Result<Option<(SearchView, String)>, Failure> {
    let view =
        following(visit).view(Selection::Token(token.to_owned())).await.map_err(without_cause)?;
    Ok(view.and_then(|view| {
        let address =
            view.search.channels.iter().find(|it| it.token == token)?.recipient.to_string();
        Some((view, address))
    }))
}

fn show(visit: &Visit, text: String, action: Option<String>) -> Answered {
    render(&UnsubscribePage { frame: Frame::new(visit, visit.texts.unsubscribe), text, action })
}

pub(crate) async fn page(Extension(visit): Visiting, Path(token): Path<String>) -> Answered {
    let t = visit.texts;
    match find(&visit, &token).await? {
        Some((view, address)) => {
            let text = fill(t.is_subscribed, &[&address, &view.search.name]);
            show(&visit, text, Some(visit.address.path().to_owned()))
        }
        None => show(&visit, t.not_subscribed.to_owned(), None),
    }
}

pub(crate) async fn confirm(Extension(visit): Visiting, Path(token): Path<String>) -> Answered {
    let t = visit.texts;
    let Some((view, address)) = find(&visit, &token).await? else {
        return show(&visit, t.not_subscribed.to_owned(), None);
    };
    let from =
        if visit.address.get("all").is_some() { Selection::All } else { Selection::Id(view.id) };
    let step = Step::Unsubscribe { address: address.clone(), from };
    let names: Vec<String> = following(&visit).step(step).await.map_err(without_cause)?;
    show(&visit, fill(t.unsubscribed, &[&address, &names.join(", ")]), None)
}
