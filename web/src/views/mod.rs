//! The parts that several pages have. Each is a template, and so escapes what it shows.

mod chart;
mod coverage;
mod facets;
mod frame;
mod link;
mod notices;
mod pager;
mod table;

use askama::filters::HtmlSafe;

pub(crate) use self::chart::{Bar, BarChart, TimeChart};
pub(crate) use self::coverage::Coverage;
pub(crate) use self::facets::{Facet, active_filters, label, toggled};
pub(crate) use self::frame::{Frame, render, reports_of};
pub(crate) use self::link::{Link, downloads, downloads_with_map};
pub(crate) use self::notices::{Notices, Problem};
pub(crate) use self::pager::{PAGE_ROWS, Pager, page_of};
pub(crate) use self::table::{Marked, TRANSLATED, Table};

impl HtmlSafe for BarChart {}
impl HtmlSafe for TimeChart {}
impl HtmlSafe for Coverage {}
impl HtmlSafe for Facet {}
impl HtmlSafe for Notices {}
impl HtmlSafe for Problem {}
impl HtmlSafe for Pager {}
impl HtmlSafe for Marked {}
impl HtmlSafe for Table {}
