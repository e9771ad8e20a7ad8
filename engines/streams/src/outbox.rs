//! A file's events as messages for a cluster.

use std::io::Write;
use std::path::Path;

use crisol_fusion::Tally;
use crisol_messages::streams::StreamCounts;
use crisol_messages::{Error, ErrorCode, Reading, Refusal, Result};
use oxrdf::vocab::xsd;
use oxrdf::{GraphName, Quad};
use oxttl::TriGParser;

use crate::input::{Event, EventFile, GENERATED_AT, Origin, Sink};
use crate::report::warnings;
use crate::window::instant;

/// Takes a message, with the number of the file whose blank nodes it has.
pub type Post<'a> = &'a mut dyn FnMut(usize, Vec<u8>) -> Result<()>;

/// Posts messages of `bytes_max` at most. `searched` counts the events.
pub fn post_file(
    path: &Path,
    reading: &Reading,
    cores: usize,
    bytes_max: usize,
    post: Post,
) -> Result<Tally> {
    let mut tally = Tally::default();
    for (place, origin) in Origin::find(path, reading, &mut tally)?.into_iter().enumerate() {
        let mut outbox = Outbox { message: Vec::new(), bytes_max, post: &mut |it| post(place, it) };
        if matches!(origin.extension().as_str(), "nt" | "ttl") {
            outbox.post_plain(&origin, reading, &mut tally)?;
        } else {
            outbox.post_events(origin, reading, cores, &mut tally)?;
        }
    }
    Ok(tally)
}

/// For each group, its graph and its lines of N-Quads.
#[derive(Default)]
struct Lines(Vec<(GraphName, Vec<u8>)>);

impl Sink for Lines {
    type Filled = Self;

    fn add(&mut self, group: u32, quad: Quad) {
        self.0.resize_with(group as usize + 1, || (quad.graph_name.clone(), Vec::new()));
        let _ = writeln!(self.0[group as usize].1, "{quad} .");
    }

    fn finish(self) -> Self {
        self
    }
}

struct Outbox<'a> {
    message: Vec<u8>,
    bytes_max: usize,
    post: &'a mut dyn FnMut(Vec<u8>) -> Result<()>,
}

impl Outbox<'_> {
    fn post_events(
        &mut self,
        origin: Origin,
        reading: &Reading,
        cores: usize,
        tally: &mut Tally,
    ) -> Result<()> {
        let is_live = origin.is_live();
        let mut file = EventFile::open(origin, "f".to_owned(), reading)?;
        while !file.has_ended() {
            for Event { time, is_new, triples } in file.read(cores, &Lines::default)? {
                let (graph, lines) = match &triples {
                    Some((lines, group)) => {
                        let (graph, lines) = &lines.0[*group as usize];
                        (graph.to_string(), &lines[..])
                    }
                    None => ("_:end".to_owned(), &[][..]),
                };
                let stamp = format!(
                    "{graph} <{GENERATED_AT}> \"{}\"^^{} .\n",
                    instant(time),
                    xsd::DATE_TIME
                );
                // Half is left free, so that an event is seldom cut.
                if is_new && 2 * (self.message.len() + lines.len()) > self.bytes_max {
                    self.flush()?;
                }
                self.add(&stamp, lines)?;
                tally.searched += u64::from(is_new);
            }
            if is_live {
                self.flush()?;
            }
        }
        tally.count("triples", file.triples);
        let counts = StreamCounts { unstamped: file.unstamped, ..Default::default() };
        tally.warnings.extend(warnings(Default::default(), counts, 0));
        file.add_refusals(tally);
        self.flush()
    }

    /// Each message will take its time of arrival.
    fn post_plain(&mut self, origin: &Origin, reading: &Reading, tally: &mut Tally) -> Result<()> {
        for quad in TriGParser::new().for_reader(origin.open(reading)?) {
            let cause = match quad {
                Ok(quad) if quad.graph_name.is_default_graph() => {
                    tally.searched += u64::from(self.message.is_empty());
                    tally.count("triples", 1);
                    self.add("", format!("{quad} .\n").as_bytes())?;
                    continue;
                }
                Ok(_) => "it has a named graph: call it .trig or .nq".to_owned(),
                Err(cause) => cause.to_string(),
            };
            tally.refused.insert(Refusal { source: origin.to_string(), message: cause });
            break;
        }
        self.flush()
    }

    /// Any message with some of the lines gets their stamp too.
    fn add(&mut self, stamp: &str, lines: &[u8]) -> Result<()> {
        let mut has_stamp = false;
        for line in
            lines.split_inclusive(|&byte| byte == b'\n').chain(lines.is_empty().then_some(lines))
        {
            let bytes = stamp.len() + line.len();
            if bytes > self.bytes_max {
                let message = format!(
                    "a triple takes {bytes} bytes, and a message {} at most",
                    self.bytes_max
                );
                return Err(Error::new(ErrorCode::TooLarge, message)
                    .hint("shorten it; what came before it was sent"));
            }
            if self.message.len() + bytes > self.bytes_max {
                self.flush()?;
                has_stamp = false;
            }
            if !std::mem::replace(&mut has_stamp, true) {
                self.message.extend(stamp.as_bytes());
            }
            self.message.extend(line);
        }
        Ok(())
    }

    fn flush(&mut self) -> Result<()> {
        if self.message.is_empty() {
            Ok(())
        } else {
            (self.post)(std::mem::take(&mut self.message))
        }
    }
}
