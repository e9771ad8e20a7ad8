//! A file's events as messages for a cluster.

use std::fmt::Write;
use std::path::Path;

use crisol_fusion::Tally;
use crisol_messages::streams::StreamCounts;
use crisol_messages::{Error, ErrorCode, Reading, Result};
use oxrdf::{Quad, Triple};

use crate::input::{Event, EventFile, GENERATED_AT, Origin, Sink, trig_parser};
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
        let mut outbox =
            Outbox { message: String::new(), bytes_max, post: &mut |it| post(place, it) };
        if is_plain(&origin, reading)? {
            outbox.post_plain(&origin, reading, &mut tally)?;
        } else {
            outbox.post_events(origin, reading, cores, &mut tally)?;
        }
    }
    Ok(tally)
}

/// Turtle or N-Triples with no named graph. It is read through first, so that none of a bad one is sent.
fn is_plain(origin: &Origin, reading: &Reading) -> Result<bool> {
    if origin.is_live() || !matches!(origin.extension().as_str(), "nt" | "ttl") {
        return Ok(false);
    }
    for quad in trig_parser().for_reader(origin.open(reading)?) {
        match quad {
            Ok(quad) if quad.graph_name.is_default_graph() => {}
            Ok(_) => return Ok(false),
            Err(cause) => return Err(Error::bad_input(format!("{origin}: {cause}"))),
        }
    }
    Ok(true)
}

/// For each group, a line for each triple, as in N-Triples but with no dot.
#[derive(Default)]
struct Lines(Vec<String>);

impl Sink for Lines {
    type Filled = Self;

    fn add(&mut self, group: u32, quad: Quad) {
        self.0.resize_with(group as usize + 1, String::new);
        let _ = writeln!(self.0[group as usize], "{}", Triple::from(quad));
    }

    fn finish(self) -> Self {
        self
    }
}

struct Outbox<'a> {
    message: String,
    bytes_max: usize,
    post: &'a mut dyn FnMut(Vec<u8>) -> Result<()>,
}

impl Outbox<'_> {
    /// Each event gets a short name of its own.
    fn post_events(
        &mut self,
        origin: Origin,
        reading: &Reading,
        cores: usize,
        tally: &mut Tally,
    ) -> Result<()> {
        let (is_live, mut last_time, mut graphs) = (origin.is_live(), None, 0);
        let mut file = EventFile::open(origin, "f".to_owned(), reading)?;
        while !file.has_ended() {
            for Event { time, is_new, triples } in file.read(cores, &Lines::default)? {
                graphs += u64::from(last_time.replace(time) != Some(time) || is_new);
                tally.searched += u64::from(is_new);
                let graph = format!("_:e{graphs}");
                let stamp = format!("{graph} <{GENERATED_AT}> \"{}\" .\n", instant(time));
                let Some((lines, group)) = triples else {
                    // A heartbeat counts only in a message of its own.
                    self.flush()?;
                    self.message = stamp;
                    continue;
                };
                let lines = &lines.0[group as usize];
                // Half is left free, so that an event is seldom cut.
                if is_new && 2 * (self.message.len() + lines.len()) > self.bytes_max {
                    self.flush()?;
                }
                self.add(&stamp, lines, &graph)?;
            }
            if is_live {
                self.flush()?;
            }
        }
        tally.count("triples", file.triples);
        let counts = StreamCounts { unstamped: file.unstamped, ..Default::default() };
        tally.warnings.extend(warnings(Default::default(), counts, Default::default()));
        file.add_refusals(tally);
        self.flush()
    }

    /// Each message is an event, which will take its time of arrival.
    fn post_plain(&mut self, origin: &Origin, reading: &Reading, tally: &mut Tally) -> Result<()> {
        for quad in trig_parser().for_reader(origin.open(reading)?) {
            let quad = quad.map_err(|cause| Error::bad_input(format!("{origin}: {cause}")))?;
            let bytes_before = self.message.len();
            self.add("", &Triple::from(quad).to_string(), "")?;
            tally.searched += u64::from(bytes_before == 0 || self.message.len() <= bytes_before);
            tally.count("triples", 1);
        }
        self.flush()
    }

    /// Any message with some of the lines gets their stamp too.
    fn add(&mut self, mut stamp: &str, lines: &str, graph: &str) -> Result<()> {
        let whole_stamp = stamp;
        for line in lines.lines() {
            let quad = [line, " ", graph, " .\n"];
            let bytes = whole_stamp.len() + quad.iter().map(|it| it.len()).sum::<usize>();
            if bytes > self.bytes_max {
                self.flush()?;
                let message = format!(
                    "a triple takes {bytes} bytes, and a message {} at most",
                    self.bytes_max
                );
                return Err(Error::new(ErrorCode::TooLarge, message)
                    .hint("shorten it; what came before it was sent"));
            }
            if self.message.len() + bytes > self.bytes_max {
                self.flush()?;
                stamp = whole_stamp;
            }
            self.message.push_str(std::mem::take(&mut stamp));
            self.message.extend(quad);
        }
        Ok(())
    }

    fn flush(&mut self) -> Result<()> {
        let message = std::mem::take(&mut self.message);
        if message.is_empty() { Ok(()) } else { (self.post)(message.into_bytes()) }
    }
}
