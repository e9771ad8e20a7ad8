//! Reading what a person typed. Whatever makes no sense as syntax is text or is left out.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use crisol_messages::{Error, ErrorCode, Result};
use crisol_text::folded::Folded;
use crisol_text::letters;
use crisol_text::words::pieces;

use super::condition::Condition;
use super::phrase::Phrase;
use crate::index::TEXT;

const QUOTES: [char; 7] = ['"', '“', '”', '„', '‟', '«', '»'];
const OPERATORS: [&str; 3] = ["AND", "OR", "NOT"];
const SPANISH_COLUMNS: [(&str, &str); 4] = [
    ("titulo", "title"),
    ("seccion", "section"),
    ("departamento", "department"),
    ("rango", "rank"),
];
const DEPTH_MAX: usize = 100;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Term {
    pub(super) phrase: Phrase,
    /// `None` for the text.
    pub(super) column: Option<String>,
}

/// One of the things that a document must all meet.
pub(super) struct Clause {
    pub(super) condition: Condition,
    /// In the query.
    pub(super) span: Range<usize>,
    /// Whether it is a word with no quotes, sign or operator.
    is_bare: bool,
}

pub(super) struct Parsed {
    pub(super) terms: Vec<Term>,
    /// Each term as it was first typed, without quotes.
    pub(super) typed: Vec<String>,
    pub(super) clauses: Vec<Clause>,
    /// The bare words that may be one name: their term as a phrase, and their place in the query.
    pub(super) together: Option<(usize, Range<usize>)>,
}

impl Parsed {
    pub(super) fn condition(&self) -> Condition {
        Condition::All(self.clauses.iter().map(|clause| clause.condition.clone()).collect())
    }

    /// Makes a term of each word of some phrases, and gives the new ones.
    pub(super) fn add_words_of(&mut self, phrases: &[usize]) -> Vec<usize> {
        let known = self.terms.len();
        for &term in phrases {
            let (typed, column) = (self.typed[term].clone(), self.terms[term].column.clone());
            for word in typed.split_whitespace().filter(|word| *word != typed && word.len() > 3) {
                let term =
                    Phrase::new(word, false).map(|phrase| Term { phrase, column: column.clone() });
                if let Some(term) = term.filter(|term| !self.terms.contains(term)) {
                    self.terms.push(term);
                    self.typed.push(word.to_owned());
                }
            }
        }
        (known..self.terms.len()).collect()
    }
}

/// What stands before a word, a phrase or a bracket.
#[derive(Clone, Default)]
struct Modifiers {
    is_negated: bool,
    is_exact: bool,
    column: Option<String>,
}

/// The query, or a bracket that is open.
#[derive(Default)]
struct Group {
    modifiers: Modifiers,
    start: usize,
    /// Each with its alternatives.
    clauses: Vec<(Vec<Condition>, Range<usize>, bool)>,
    follows_or: bool,
    follows_and: bool,
    /// Where a `NOT` that still lacks its operand starts.
    not: Option<usize>,
}

impl Group {
    fn add(&mut self, condition: Condition, span: Range<usize>, is_bare: bool) {
        let not = self.not.take();
        let condition = if not.is_some() { condition.negated() } else { condition };
        match self.clauses.last_mut().filter(|_| self.follows_or) {
            Some((alternatives, known, is_bare)) => {
                alternatives.push(condition);
                known.end = span.end;
                *is_bare = false;
            }
            None => {
                let is_bare = is_bare && not.is_none() && !self.follows_and;
                self.clauses.push((vec![condition], not.unwrap_or(span.start)..span.end, is_bare));
            }
        }
        self.follows_or = false;
        self.follows_and = false;
    }

    fn into_clauses(self) -> impl Iterator<Item = Clause> {
        self.clauses.into_iter().map(|(alternatives, span, is_bare)| Clause {
            condition: joined(alternatives, Condition::Any),
            span,
            is_bare,
        })
    }
}

fn joined(parts: Vec<Condition>, join: fn(Vec<Condition>) -> Condition) -> Condition {
    <[Condition; 1]>::try_from(parts).map_or_else(join, |[only]| only)
}

struct Parser<'a> {
    query: &'a str,
    columns: &'a [String],
    at: usize,
    /// The spaces in `S. A.` and the like, which do not end a word.
    inner_spaces: HashSet<usize>,
    has_operands: bool,
    group: Group,
    outer: Vec<Group>,
    numbers: HashMap<Term, usize>,
    parsed: Parsed,
}

/// `columns` are those that can stand before a colon.
pub(super) fn parse(query: &str, is_exact: bool, columns: &[String]) -> Result<Parsed> {
    let folded = Folded::of(query);
    let spaces = pieces(folded.bytes()).flatten().filter(|&at| folded.bytes()[at] == b' ');
    let mut words = query.split(|c: char| !c.is_alphanumeric());
    let mut parser = Parser {
        query,
        columns,
        at: 0,
        inner_spaces: spaces.map(|at| folded.original(at..at).start).collect(),
        has_operands: words.any(|word| !word.is_empty() && !OPERATORS.contains(&word)),
        group: Group {
            modifiers: Modifiers { is_exact, ..Default::default() },
            ..Default::default()
        },
        outer: Vec::new(),
        numbers: HashMap::new(),
        parsed: Parsed {
            terms: Vec::new(),
            typed: Vec::new(),
            clauses: Vec::new(),
            together: None,
        },
    };
    while parser.skip_spaces() {
        parser.read_next()?;
    }
    while !parser.outer.is_empty() {
        parser.close_bracket()?;
    }
    parser.parsed.clauses = std::mem::take(&mut parser.group).into_clauses().collect();
    if let Some(span) = likely_name(query, &parser.parsed.clauses) {
        let term = parser.term(&query[span.clone()], &Modifiers { is_exact, ..Default::default() });
        parser.parsed.together = term.map(|term| (term, span));
    }
    Ok(parser.parsed)
}

/// The longest run of bare words. Of `ayudas Ana de Vega 2021`, only those from capital to capital.
fn likely_name(query: &str, clauses: &[Clause]) -> Option<Range<usize>> {
    let run = clauses.split(|clause| !clause.is_bare).rev().max_by_key(|run| run.len())?;
    let is_capitalised = |it: &&Clause| query[it.span.clone()].starts_with(char::is_uppercase);
    let capitalised = Vec::from_iter(run.iter().filter(is_capitalised));
    match (&capitalised[..], run) {
        ([first, .., last], _) => Some(first.span.start..last.span.end),
        (_, [first, .., last]) => Some(first.span.start..last.span.end),
        _ => None,
    }
}

impl<'a> Parser<'a> {
    fn rest(&self) -> &'a str {
        &self.query[self.at..]
    }

    fn take(&mut self, characters: &[char]) -> bool {
        let rest = self.rest().strip_prefix(characters);
        self.at = rest.map_or(self.at, |rest| self.query.len() - rest.len());
        rest.is_some()
    }

    /// Whether anything is left.
    fn skip_spaces(&mut self) -> bool {
        self.at = self.query.len() - self.rest().trim_start().len();
        self.at < self.query.len()
    }

    fn read_next(&mut self) -> Result<()> {
        if !self.outer.is_empty() && self.take(&[')']) {
            return self.close_bracket();
        }
        let start = self.at;
        let modifiers = self.read_modifiers();
        let is_plain = self.at == start;
        if self.take(&['(']) {
            let inner = Group { modifiers, start, ..Group::default() };
            self.outer.push(std::mem::replace(&mut self.group, inner));
            return Ok(());
        }
        let is_quoted = self.take(&QUOTES);
        let text = if is_quoted { self.read_quoted() } else { self.read_word() };
        let is_bare = is_plain && !is_quoted;
        match text {
            "OR" if is_bare && self.has_operands => self.group.follows_or = true,
            "AND" if is_bare && self.has_operands => self.group.follows_and = true,
            "NOT" if is_bare && self.has_operands => {
                self.group.not = self.group.not.xor(Some(start))
            }
            _ => {
                if let Some(term) = self.term(text, &modifiers).map(Condition::Term) {
                    let condition = if modifiers.is_negated { term.negated() } else { term };
                    self.group.add(condition, start..self.at, is_bare);
                }
            }
        }
        Ok(())
    }

    fn read_modifiers(&mut self) -> Modifiers {
        let mut modifiers = Modifiers { is_negated: false, ..self.group.modifiers.clone() };
        let before = self.query[..self.at].chars().next_back();
        let mut may_negate = before.is_none_or(|c| c.is_whitespace() || c == '(');
        loop {
            if may_negate && self.take_minus() {
                modifiers.is_negated = true;
                may_negate = false;
            } else if self.take(&['=']) {
                modifiers.is_exact = true;
            } else if let Some(column) = self.read_column() {
                modifiers.column = (column != TEXT).then(|| column.to_owned());
            } else {
                return modifiers;
            }
        }
    }

    /// A word processor turns a minus into a dash, but a pair of dashes sets off `–en adelante–`.
    fn take_minus(&mut self) -> bool {
        let is_pair = |dash| {
            let after = self.rest().strip_prefix(dash).unwrap_or_default();
            after.match_indices(dash).next().is_some_and(|(at, _)| !after[..at].ends_with(' '))
        };
        !self.rest().starts_with("--") && !is_pair('–') && self.take(&['-', '−', '–'])
    }

    /// A colon with a space after it is punctuation.
    fn read_column(&mut self) -> Option<&'a str> {
        let rest = self.rest();
        let name = &rest[..rest.find(|c: char| !c.is_alphabetic() && c != '_')?];
        rest[name.len()..].strip_prefix(':')?.chars().next().filter(|c| !c.is_whitespace())?;
        let folded = letters::fold(name);
        let english = SPANISH_COLUMNS
            .iter()
            .find(|(spanish, _)| *spanish == folded)
            .map_or(&*folded, |it| it.1);
        let column = self.columns.iter().find(|column| **column == english)?;
        self.at += name.len() + 1;
        Some(column)
    }

    /// Quotes of another kind inside are punctuation, as in `"faro «El Cabo» de Soria"`.
    fn read_quoted(&mut self) -> &'a str {
        let is_angled = self.query[..self.at].ends_with(['«', '»']);
        let rest = self.rest();
        let closes = |c: char| QUOTES.contains(&c) && "«»".contains(c) == is_angled;
        let text = &rest[..rest.find(closes).unwrap_or(rest.len())];
        self.at += text.len();
        self.take(&QUOTES);
        text
    }

    /// Brackets inside a word are punctuation, as in `trabajador(es)`.
    fn read_word(&mut self) -> &'a str {
        let (rest, mut open) = (self.rest(), 0);
        let ends_word = |&(offset, character): &(usize, char)| match character {
            '(' if !OPERATORS.contains(&&rest[..offset]) => {
                open += 1;
                false
            }
            ')' if open > 0 => {
                open -= 1;
                false
            }
            ')' => !self.outer.is_empty(),
            _ if character.is_whitespace() => !self.inner_spaces.contains(&(self.at + offset)),
            _ => character == '(' || QUOTES.contains(&character),
        };
        let end = rest.char_indices().find(ends_word).map_or(rest.len(), |(offset, _)| offset);
        self.at += end;
        &rest[..end]
    }

    fn close_bracket(&mut self) -> Result<()> {
        let inner = std::mem::replace(&mut self.group, self.outer.pop().unwrap_or_default());
        let (start, is_negated) = (inner.start, inner.modifiers.is_negated);
        let parts = Vec::from_iter(inner.into_clauses().map(|clause| clause.condition));
        if parts.is_empty() {
            return Ok(());
        }
        let is_new = parts.len() > 1 || matches!(parts[0], Condition::Any(_));
        let condition = joined(parts, Condition::All);
        if is_new && condition.depth() > DEPTH_MAX {
            let message = format!("the query's groups nest over the limit of {DEPTH_MAX} deep");
            return Err(Error::new(ErrorCode::TooLarge, message).hint("use fewer brackets"));
        }
        let condition = if is_negated { condition.negated() } else { condition };
        self.group.add(condition, start..self.at, false);
        Ok(())
    }

    fn term(&mut self, text: &str, modifiers: &Modifiers) -> Option<usize> {
        let phrase = Phrase::new(text, modifiers.is_exact)?;
        let term = Term { phrase, column: modifiers.column.clone() };
        Some(*self.numbers.entry(term).or_insert_with_key(|term| {
            self.parsed.terms.push(term.clone());
            self.parsed.typed.push(text.to_owned());
            self.parsed.terms.len() - 1
        }))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn show(condition: &Condition, parsed: &Parsed) -> String {
        let join = |parts: &[Condition], with| {
            Vec::from_iter(parts.iter().map(|part| show(part, parsed))).join(with)
        };
        match condition {
            Condition::Term(term) => {
                let column = parsed.terms[*term].column.as_deref().unwrap_or_default();
                format!("{column}<{}>", parsed.typed[*term])
            }
            Condition::Not(inner) => format!("!{}", show(inner, parsed)),
            Condition::All(parts) => format!("({})", join(parts, " ")),
            Condition::Any(parts) => format!("({})", join(parts, "|")),
        }
    }

    fn read(query: &str) -> Parsed {
        parse(query, false, &["title".to_owned(), TEXT.to_owned()]).unwrap()
    }

    #[test]
    fn signs_are_syntax_only_where_they_were_meant_so() {
        for (query, expected) in [
            ("a b OR c d", "<a> (<b>|<c>) <d>"),
            ("(a OR b) AND NOT(c d) -e", "(<a>|<b>) !(<c> <d>) !<e>"),
            ("a –b Título:c", "<a> !<b> title<c>"),
            ("a –b c– d", "<a> <–b> <c–> <d>"),
            ("a or b", "<a> <or> <b>"),
            ("-\"fe de\" «x y» “z w", "!<fe de> <x y> <z w>"),
            ("\"faro «El Cabo» de\"", "<faro «El Cabo» de>"),
            ("TITLE:a -title:\"b c\" title:(d OR text:e)", "title<a> !title<b c> (title<d>|<e>)"),
            ("title: a nota:b http://c.es", "<title:> <a> <nota:b> <http://c.es>"),
            ("a - b --c covid-19 (d)-e", "<a> <b> <--c> <covid-19> <d> <-e>"),
            ("niño(s) 5.a) (b(c) d)", "<niño(s)> <5.a)> (<b(c)> <d>)"),
            ("Faros S. A. EE. UU.", "<Faros> <S. A.> <EE. UU.>"),
            ("OR a OR OR b NOT", "(<a>|<b>)"),
            ("OR", "<OR>"),
            ("NOT NOT a NOT -b ((c", "<a> <b> <c>"),
            (") () \"\" * - = ¿?", ""),
        ] {
            let parsed = read(query);
            let clauses = parsed.clauses.iter().map(|it| show(&it.condition, &parsed));
            assert_eq!(Vec::from_iter(clauses).join(" "), expected, "{query}");
        }
    }

    #[test]
    fn bare_words_may_be_one_name() {
        for (query, expected) in [
            ("ana vega soto -indulto", Some("ana vega soto")),
            ("ayudas Ana de Vega 2021", Some("Ana de Vega")),
            ("puerto ceuta OR melilla", None),
            ("beca AND comedor", None),
            ("\"ana vega\" soto", None),
        ] {
            assert_eq!(read(query).together.map(|(_, span)| &query[span]), expected);
        }
    }

    #[test]
    fn only_groups_that_mean_something_count_as_nesting() {
        assert_eq!(read(&("-(".repeat(10_000) + "a")).clauses[0].condition, Condition::Term(0));
        let deep = parse(&"(a ".repeat(DEPTH_MAX + 2), false, &[]);
        assert_eq!(deep.err().map(|error| error.code), Some(ErrorCode::TooLarge));
    }
}
