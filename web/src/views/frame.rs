//! What surrounds every page.

use askama::Template;
use axum::response::{Html, IntoResponse};
use crisol_messages::{Answer, DatasetKind, Error};

use super::link::Link;
use crate::assets;
use crate::failure::Answered;
use crate::language::Texts;
use crate::visit::Visit;

pub(crate) struct Frame {
    pub(crate) t: &'static Texts,
    pub(crate) title: String,
    /// With a slash at its end.
    pub(crate) home: String,
    pub(crate) version: &'static str,
    pub(crate) menu: Vec<Link>,
    pub(crate) other_language: String,
    pub(crate) has_session: bool,
    pub(crate) dataset: Option<Link>,
    pub(crate) tabs: Vec<Link>,
}

pub(crate) fn render(page: &impl Template) -> Answered {
    Ok(Html(page.render().map_err(Error::internal)?).into_response())
}

/// The reports that a dataset has.
pub(crate) fn reports_of(described: &Answer) -> Vec<String> {
    described.fact("reports").cloned().unwrap_or_default().into_items()
}

impl Frame {
    pub(crate) fn new(visit: &Visit, title: impl Into<String>) -> Self {
        let t = visit.texts;
        let is_known = visit.user.is_some();
        let is_public = visit.console.settings.is_public;
        let pages = [
            (t.datasets, visit.home(), is_known || is_public),
            (t.following, visit.own_page("follow"), is_known),
            ("SQL", visit.own_page("sql"), is_known && visit.console.endpoint("sql").is_some()),
            (t.jobs, visit.own_page("cluster"), is_known),
            (t.add_data, visit.own_page("add"), visit.is_admin()),
            (t.log_in, visit.own_page("login"), !is_known && is_public),
        ];
        let menu = pages.into_iter().filter(|(.., is_offered)| *is_offered);
        Self {
            t,
            title: title.into(),
            home: visit.home().to_string(),
            version: &assets::VERSION,
            menu: menu
                .map(|(text, to, _)| {
                    Link::new(text, &to).current_if(to.path() == visit.address.path())
                })
                .collect(),
            other_language: visit.address.clone().with("lang", t.other_code).to_string(),
            has_session: is_known && visit.session.is_some(),
            dataset: None,
            tabs: Vec::new(),
        }
    }

    /// For a page of a dataset. `tab` is the path below it that the page belongs to.
    pub(crate) fn of_dataset(visit: &Visit, title: &str, described: &Answer, tab: &str) -> Self {
        let t = visit.texts;
        let name = described.fact("dataset").map(ToString::to_string).unwrap_or_default();
        let own = visit.dataset_page(&name);
        let tabs = match described.kind {
            DatasetKind::Documents => {
                let first = reports_of(described)
                    .into_iter()
                    .min_by_key(|name| (name != "appointments", name == "faults"));
                let reports =
                    first.map(|name| (t.reports, "report", own.clone().join("report").join(&name)));
                let screen = (t.screen, "screen", own.clone().join("screen"));
                [(t.search, "", own.clone())].into_iter().chain(reports).chain([screen]).collect()
            }
            DatasetKind::Table if described.fact("lat").is_some() => {
                let tab = |(text, path)| (text, path, own.clone().join(path));
                vec![(t.rows, "", own.clone()), tab((t.map, "points")), tab((t.areas, "areas"))]
            }
            DatasetKind::Events => {
                vec![(t.search, "", own.clone()), (t.detect, "detect", own.clone().join("detect"))]
            }
            _ => Vec::new(),
        };
        Self {
            tabs: tabs
                .into_iter()
                .map(|(text, path, to)| Link::new(text, to).current_if(path == tab))
                .collect(),
            dataset: Some(Link::new(&name, own)),
            ..Self::new(visit, format!("{title} · {name}"))
        }
    }
}
