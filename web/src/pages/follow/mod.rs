//! Standing searches: each user's own, and what their secret addresses lead to.

mod access;
pub(crate) mod edit;
pub(crate) mod feed;
pub(crate) mod list;
pub(crate) mod matches;
pub(crate) mod unsubscribe;

use crate::views::Link;
use crate::visit::Visit;

/// To the form that makes the page's search a standing one. Its dates are left behind.
pub(super) fn link(visit: &Visit, dataset: &str, text: &str) -> Option<Link> {
    let to = visit.own_page("follow").join("new").with("dataset", dataset);
    let to = to.with_keys_of(&visit.address, &["q", "exact", "regex", "filter", "list"]);
    visit.user.as_ref().filter(|_| !dataset.contains(',')).map(|_| Link::new(text, to))
}
