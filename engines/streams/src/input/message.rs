//! A message, which holds whole events. It is taken whole, or not at all.

use oxrdf::{GraphName, Quad};
use oxttl::{NQuadsParser, TriGParser, TurtleSyntaxError};
use rustc_hash::FxHashMap;

use super::piece::describe;
use super::{has_no_time, has_two_times, quick, stamp, without_mark};
use crate::term::Dictionary;

pub(crate) struct Message {
    /// Each time with its triples, in the order of the message.
    pub(crate) events: Vec<(i64, Vec<Quad>)>,
    /// False if it has no graphs, and so took its time of arrival.
    pub(crate) is_stamped: bool,
    pub(crate) unstamped: u64,
}

pub(crate) fn read(text: &[u8], arrived: i64) -> Result<Message, String> {
    let quads = parse(without_mark(text))?;
    let is_plain = quads.iter().all(|quad| quad.graph_name.is_default_graph());
    if is_plain && !quads.iter().all(|quad| stamp(quad).is_some()) {
        return Ok(Message { events: vec![(arrived, quads)], is_stamped: false, unstamped: 0 });
    }
    let (mut times, mut unstamped) = (FxHashMap::<GraphName, i64>::default(), 0);
    let (mut graphs, mut contents) = (Dictionary::<GraphName>::default(), Vec::<Vec<Quad>>::new());
    for quad in quads {
        let stamp = stamp(&quad);
        unstamped += u64::from(stamp.is_none() && quad.graph_name.is_default_graph());
        if let Some((graph, time)) = stamp {
            let time = time?;
            if times.get(&graph).is_some_and(|&known| known != time) {
                return Err(has_two_times(&graph));
            }
            times.insert(graph, time);
        }
        if !quad.graph_name.is_default_graph() {
            let known = graphs.get_index_of(&quad.graph_name);
            let place = known.unwrap_or_else(|| graphs.insert_full(quad.graph_name.clone()).0);
            contents.resize_with(graphs.len(), Vec::new);
            contents[place].push(quad);
        }
    }
    let event = |(graph, quads)| {
        times.remove(graph).map(|time| (time, quads)).ok_or_else(|| has_no_time(graph))
    };
    let mut events: Vec<_> = graphs.iter().zip(contents).map(event).collect::<Result<_, _>>()?;
    if events.is_empty() {
        // A heartbeat is an empty event.
        events.extend(times.into_values().max().map(|time| (time, Vec::new())));
    } else {
        unstamped += times.len() as u64;
    }
    Ok(Message { events, is_stamped: true, unstamped })
}

/// N-Quads takes in N-Triples, and TriG takes in Turtle.
fn parse(text: &[u8]) -> Result<Vec<Quad>, String> {
    if let Some(quads) = quick::quads(text).collect() {
        return Ok(quads);
    }
    let place = |cause: &TurtleSyntaxError| cause.location().start;
    NQuadsParser::new().for_slice(text).collect::<Result<_, _>>().or_else(|as_nquads| {
        TriGParser::new().for_slice(text).collect::<Result<_, _>>().map_err(|as_trig| {
            let furthest = std::cmp::max_by_key(as_nquads, as_trig, |cause| place(cause).offset);
            format!("line {}: {}", place(&furthest).line + 1, describe(&furthest))
        })
    })
}
