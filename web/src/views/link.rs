use crate::export::FORMATS;
use crate::visit::Visit;

pub(crate) struct Link {
    pub(crate) text: String,
    pub(crate) to: String,
    pub(crate) is_current: bool,
}

impl Link {
    pub(crate) fn new(text: impl Into<String>, to: impl ToString) -> Self {
        Self { text: text.into(), to: to.to_string(), is_current: false }
    }

    pub(crate) fn current_if(self, is_current: bool) -> Self {
        Self { is_current, ..self }
    }
}

/// To the page's whole answer, in each format.
pub(crate) fn downloads(visit: &Visit) -> Vec<Link> {
    let link = |format: &str| {
        let text = if format == "xlsx" { "Excel".to_owned() } else { format.to_uppercase() };
        Link::new(text, visit.address.clone().at_first_page().with("format", format))
    };
    FORMATS.map(link).into()
}

/// The same, for an answer that has points or areas.
pub(crate) fn downloads_with_map(visit: &Visit) -> Vec<Link> {
    let map = Link::new("GeoJSON", visit.address.clone().with("format", "geojson"));
    downloads(visit).into_iter().chain([map]).collect()
}
