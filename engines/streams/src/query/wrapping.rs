//! What RSP-QL and C-SPARQL add to SPARQL. It is blanked out in place, so that the SPARQL parser's
//! errors point into the user's own text.

use crisol_messages::streams::{check_name, is_name_character};
use crisol_messages::{Error, ErrorCode, Result, parse_duration};
use oxrdf::NamedNode;
use spargebra::{Query, SparqlParser};

use super::tokens::{Token, tokens};
use crate::input::BASE;
use crate::window::Window;

const WINDOWS_MAX: usize = 16;
const LENGTH_MS_MAX: u128 = 366 * 24 * 3600 * 1000;
/// An event is evaluated once for each instance that holds it.
const OVERLAP_MAX: i64 = 100_000;

/// Of other dialects.
const FOREIGN_WORDS: [(&str, &str); 2] = [
    ("STREAM", "declare the window with FROM NAMED WINDOW, and read it with WINDOW"),
    ("TIMESTAMP", "a pattern sees an event's time only if it is a triple inside the event's graph"),
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Operator {
    /// Every solution.
    Rstream,
    /// Those that the last window lacked.
    Istream,
    /// Those that only the last window had.
    Dstream,
}

#[derive(Clone, Debug)]
pub(crate) struct Stream {
    /// The last word of its IRI, and of its subject.
    pub(crate) name: String,
    pub(crate) iri: NamedNode,
    pub(crate) as_written: String,
}

pub(super) struct Unwrapped {
    pub(super) operator: Operator,
    pub(super) streams: Vec<Stream>,
    pub(super) windows: Vec<Window>,
    pub(super) query: Query,
}

pub(super) fn unwrap(text: &str) -> Result<Unwrapped> {
    let mut reader = Reader {
        text,
        tokens: tokens(text)?,
        next: 0,
        sparql: text.to_owned(),
        prologue: String::new(),
        operator: Operator::Rstream,
        period: None,
        streams: Vec::new(),
        windows: Vec::new(),
    };
    if reader.tokens.is_empty() {
        return Err(Error::bad_request("the query is empty"));
    }
    reader.check_prefixes()?;
    reader.read()?;
    let Reader { sparql, operator, period, streams, windows, .. } = reader;
    let query = parse(&sparql).map_err(|cause| invalid(text, &cause.message))?;
    if windows.is_empty() {
        return Err(Error::bad_request("the query names no window").hint(
            "add FROM NAMED WINDOW :w ON :stream [RANGE PT10S STEP PT2S], or FROM STREAM :stream [RANGE 10s STEP 2s]",
        ));
    }
    if period.is_some_and(|period| windows.iter().any(|window| window.step != period)) {
        return Err(Error::bad_request("COMPUTED EVERY differs from the windows' step")
            .hint("leave it out: a query is computed whenever a window closes"));
    }
    Ok(Unwrapped { operator, streams, windows, query })
}

fn parse(sparql: &str) -> Result<Query> {
    let parser = SparqlParser::new().with_base_iri(BASE).map_err(Error::internal)?;
    parser.parse_query(sparql).map_err(|cause| Error::bad_request(cause.to_string()))
}

/// The parser's message is `error at LINE:COLUMN: expected …`. That is seldom of use, as it lists
/// what the parser tried last, unless a sentence is in the list.
fn invalid(text: &str, cause: &str) -> Error {
    let (place, expected) =
        cause.trim_start_matches("error at ").split_once(": ").unwrap_or(("", cause));
    let tried = expected.trim_start_matches("expected ").trim_start_matches("one of ").split(", ");
    let sentences = Vec::from_iter(
        tried.filter(|it| it.starts_with(char::is_alphabetic) && it.split(' ').count() > 2),
    );
    unreadable(text, place, sentences.first().unwrap_or(&"this is not SPARQL 1.1"))
}

fn unreadable(text: &str, place: &str, cause: &str) -> Error {
    const LINE_BYTES_MAX: usize = 160;
    let number = place.split(':').next().and_then(|line| line.parse::<usize>().ok());
    let line = number.and_then(|number| text.lines().nth(number.checked_sub(1)?));
    let error = Error::bad_request(format!("the query is not valid at {place}: {cause}"));
    match line.map(str::trim) {
        Some(line) if line.len() < LINE_BYTES_MAX => {
            error.hint(format!("look at `{line}`, or just before it"))
        }
        _ => error,
    }
}

struct Reader<'a> {
    text: &'a str,
    tokens: Vec<Token<'a>>,
    next: usize,
    sparql: String,
    /// The declarations so far.
    prologue: String,
    operator: Operator,
    period: Option<i64>,
    streams: Vec<Stream>,
    windows: Vec<Window>,
}

impl<'a> Reader<'a> {
    /// The SPARQL parser would only say which words it expected instead.
    fn check_prefixes(&self) -> Result<()> {
        let declarations = self.tokens.windows(2).filter(|pair| pair[0].is("PREFIX"));
        let declared = Vec::from_iter(declarations.map(|pair| pair[1].text).chain(["_:"]));
        for (before, token) in self.tokens.iter().zip(self.tokens.iter().skip(1)) {
            let is_registered = operator(*before).is_some() || before.is("QUERY");
            let colon = token.text.find(':').filter(|_| !token.text.starts_with(['<', '"', '\'']));
            if let Some(prefix) = colon.map(|colon| &token.text[..=colon])
                && !declared.contains(&prefix)
                && !is_registered
            {
                return Err(Error::bad_request(format!(
                    "the query does not declare the prefix `{prefix}`"
                ))
                .hint(format!("add PREFIX {prefix} <…>")));
            }
        }
        Ok(())
    }

    fn read(&mut self) -> Result<()> {
        while let Some(&token) = self.tokens.get(self.next) {
            self.next += 1;
            if token.depth > 0 {
                if let Some((_, why)) = FOREIGN_WORDS.iter().find(|(word, _)| token.is(word)) {
                    return Err(Error::bad_request(format!("the query cannot use {}", token.text))
                        .hint(*why));
                }
                if token.is("WINDOW") {
                    self.sparql.replace_range(token.start..token.end(), "GRAPH ");
                }
            } else if token.is("PREFIX") || token.is("BASE") {
                let words = &self.tokens[self.next - 1..];
                for word in words.iter().take(if token.is("BASE") { 2 } else { 3 }) {
                    self.prologue.extend([word.text, " "]);
                }
            } else if self.read_clause(token)? {
                let span = token.start..self.tokens[self.next - 1].end();
                let blank = |byte| if byte == b'\n' { '\n' } else { ' ' };
                let blanks: String = self.text[span.clone()].bytes().map(blank).collect();
                self.sparql.replace_range(span, &blanks);
            }
        }
        Ok(())
    }

    /// False if it starts no clause of the wrapping.
    fn read_clause(&mut self, first: Token) -> Result<bool> {
        if first.is("REGISTER") {
            self.read_registration()?;
        } else if let Some(operator) = operator(first) {
            self.operator = operator;
        } else if first.is("FROM") {
            let is_named = self.takes("NAMED");
            if self.takes("WINDOW") {
                let name = self.read_iri("the window's name")?.0;
                self.expect("ON")?;
                self.takes("STREAM");
                self.read_window(|_| Some(name))?;
            } else if self.takes("STREAM") {
                self.read_window(|stream| is_named.then(|| stream.clone()))?;
            } else {
                return Ok(false);
            }
        } else {
            return Ok(false);
        }
        Ok(true)
    }

    fn read_registration(&mut self) -> Result<()> {
        if let Some(operator) = self.peek().and_then(operator) {
            (self.operator, self.next) = (operator, self.next + 1);
        } else if !self.takes("QUERY") && !self.takes("STREAM") {
            return Err(self.expected("RSTREAM, ISTREAM, DSTREAM, QUERY or STREAM"));
        }
        // The name says nothing that matters here, and can be such as `cpu-load`.
        self.take_until(&["AS", "COMPUTED", "PREFIX", "BASE", "SELECT", "CONSTRUCT"]);
        if self.takes("COMPUTED") {
            self.expect("EVERY")?;
            self.period = Some(self.read_length(&["AS"])?);
        }
        self.expect("AS")
    }

    fn read_window(&mut self, name: impl FnOnce(&NamedNode) -> Option<NamedNode>) -> Result<()> {
        let (iri, as_written) = self.read_iri("the stream's name")?;
        let name = name(&iri);
        self.expect("[")?;
        self.expect("RANGE")?;
        let range = self.read_length(&["STEP", "SLIDE", "TUMBLING", "]"])?;
        let slides = !self.takes("TUMBLING") && (self.takes("STEP") || self.takes("SLIDE"));
        let step = if slides { self.read_length(&["]"])? } else { range };
        self.expect("]")?;
        if range / step > OVERLAP_MAX || self.windows.len() == WINDOWS_MAX {
            let message = format!(
                "a query can have {WINDOWS_MAX} windows, each with a range of {OVERLAP_MAX} steps at most"
            );
            return Err(
                Error::new(ErrorCode::TooLarge, message).hint("take fewer, or longer steps")
            );
        }
        if let Some(name) = name.as_ref().filter(|_| self.windows.iter().any(|it| it.name == name))
        {
            return Err(
                Error::bad_request(format!("two windows are named {name}")).hint("rename one")
            );
        }
        let stream = self.stream(iri, as_written)?;
        self.windows.push(Window { name, stream, range, step });
        Ok(())
    }

    fn stream(&mut self, iri: NamedNode, as_written: &str) -> Result<usize> {
        let last_word = iri.as_str().rsplit(['/', '#', ':']).find(|word| !word.is_empty());
        let name = last_word.unwrap_or_default().replace(|c| !is_name_character(c), "_");
        check_name(&name)?;
        match self.streams.iter().position(|stream| stream.name == name) {
            Some(place) if self.streams[place].iri == iri => Ok(place),
            Some(place) => Err(Error::bad_request(format!(
                "the streams {} and {iri} would both be called `{name}`",
                self.streams[place].iri
            ))
            .hint("end their IRIs in different words")),
            None => {
                self.streams.push(Stream { name, iri, as_written: as_written.to_owned() });
                Ok(self.streams.len() - 1)
            }
        }
    }

    /// The SPARQL parser resolves it, as it does the same name in the query's body.
    fn read_iri(&mut self, what: &str) -> Result<(NamedNode, &'a str)> {
        let resolve = |token: Token<'a>| {
            let query = parse(&format!("{} ASK FROM {} {{}}", self.prologue, token.text)).ok()?;
            Some((query.dataset()?.default.first()?.clone(), token.text))
        };
        let resolved = self.peek().and_then(resolve);
        let resolved = resolved
            .ok_or_else(|| self.expected(&format!("{what}, as <IRI> or with a declared prefix")))?;
        self.next += 1;
        Ok(resolved)
    }

    fn read_length(&mut self, ends: &[&str]) -> Result<i64> {
        let refusal = self.expected("a length of time from 1ms to 366d, such as PT10S or 10s");
        let text = self.take_until(ends).to_lowercase();
        if text.contains("triples") {
            return Err(refusal.hint("windows are cut by time, and never by a count of triples"));
        }
        // A bare number is seconds to some engines, and milliseconds to others.
        let has_unit = text.starts_with(|c: char| c.is_ascii_alphanumeric())
            && text.ends_with(|c: char| c.is_ascii_alphabetic());
        let length = parse_duration(&text).ok().filter(|length| {
            has_unit
                && length.subsec_nanos() % 1_000_000 == 0
                && length.as_millis() <= LENGTH_MS_MAX
        });
        length.map(|length| length.as_millis() as i64).ok_or(refusal)
    }

    fn peek(&self) -> Option<Token<'a>> {
        self.tokens.get(self.next).copied()
    }

    fn takes(&mut self, keyword: &str) -> bool {
        let is_next = self.peek().is_some_and(|token| token.is(keyword));
        self.next += usize::from(is_next);
        is_next
    }

    fn take_until(&mut self, ends: &[&str]) -> &'a str {
        let rest = &self.tokens[self.next..];
        let count = rest.iter().take_while(|token| !ends.iter().any(|end| token.is(end))).count();
        self.next += count;
        rest[..count].last().map_or("", |last| &self.text[rest[0].start..last.end()])
    }

    fn expect(&mut self, keyword: &str) -> Result<()> {
        if self.takes(keyword) { Ok(()) } else { Err(self.expected(keyword)) }
    }

    fn expected(&self, what: &str) -> Error {
        let before = &self.text[..self.peek().map_or(self.text.len(), |token| token.start)];
        let line = before.split('\n').count();
        let column = before.chars().rev().take_while(|&c| c != '\n').count() + 1;
        unreadable(self.text, &format!("{line}:{column}"), &format!("expected {what}"))
    }
}

fn operator(token: Token) -> Option<Operator> {
    let operators = [
        ("RSTREAM", Operator::Rstream),
        ("ISTREAM", Operator::Istream),
        ("DSTREAM", Operator::Dstream),
    ];
    operators.into_iter().find(|(word, _)| token.is(word)).map(|(_, operator)| operator)
}
