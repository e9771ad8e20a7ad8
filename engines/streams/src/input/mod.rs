//! From RDF text to events. An event is a named graph, with its time in `prov:generatedAtTime`.

mod blocks;
mod events;
mod file;
pub(crate) mod message;
mod origin;
mod piece;
mod quick;

use std::sync::Arc;

use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::TimeZone;
use oxrdf::{BlankNode, GraphName, NamedOrBlankNode, Quad, Term};
use oxttl::TriGParser;

pub(crate) use self::file::EventFile;
pub(crate) use self::origin::Origin;

/// For relative IRIs, such as `<w1>`.
pub(crate) const BASE: &str = "crisol:/";
pub(crate) const GENERATED_AT: &str = "http://www.w3.org/ns/prov#generatedAtTime";
/// The years 1 to 9000, in milliseconds.
const TIMES: std::ops::Range<i64> = -62_135_596_800_000..221_876_928_000_000;

/// Takes triples in groups, which are numbered from 0. Those of a group are of one event.
pub(crate) trait Sink: Send {
    type Filled: Send + Sync;

    fn add(&mut self, group: u32, quad: Quad);
    fn finish(self) -> Self::Filled;
}

/// An event, or a later part of one.
pub(crate) struct Event<T> {
    pub(crate) time: i64,
    pub(crate) is_new: bool,
    /// A group of what a sink was filled with.
    pub(crate) triples: Option<(Arc<T>, u32)>,
}

/// The graph that a quad stamps, and its time. The stamp is in the default graph, or in that graph.
fn stamp(quad: &Quad) -> Option<(GraphName, Result<i64, String>)> {
    if quad.predicate.as_str() != GENERATED_AT {
        return None;
    }
    let graph = GraphName::from(quad.subject.clone());
    if !quad.graph_name.is_default_graph() && quad.graph_name != graph {
        return None;
    }
    let text = if let Term::Literal(literal) = &quad.object { literal.value().trim() } else { "" };
    let in_utc = || TimeZone::UTC.to_timestamp(text.parse::<DateTime>().ok()?).ok();
    let time = text.parse::<Timestamp>().ok().or_else(in_utc);
    let time = time.map(|time| time.as_nanosecond().div_euclid(1_000_000) as i64);
    let time = time.filter(|time| TIMES.contains(time)).ok_or_else(|| {
        format!("the time of {graph} is {}, and not such as 2030-03-14T09:00:00Z", quad.object)
    });
    Some((graph, time))
}

fn has_no_time(graph: &GraphName) -> String {
    format!("the graph {graph} has no time: stamp it with <{GENERATED_AT}>")
}

fn has_two_times(graph: &GraphName) -> String {
    format!("the graph {graph} has two times: give each event a name of its own")
}

/// A blank node's label means something only within its file or message.
pub(crate) fn scoped(mut quad: Quad, scope: &str) -> Quad {
    let rename =
        |node: &mut BlankNode| *node = BlankNode::new_unchecked([scope, node.as_str()].join("_"));
    if let NamedOrBlankNode::BlankNode(node) = &mut quad.subject {
        rename(node);
    }
    if let Term::BlankNode(node) = &mut quad.object {
        rename(node);
    }
    quad
}

fn without_mark(text: &[u8]) -> &[u8] {
    text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text)
}

/// A file's relative IRIs resolve as a query's do.
pub(crate) fn trig_parser() -> TriGParser {
    TriGParser::new().with_base_iri(BASE).unwrap_or_default()
}
