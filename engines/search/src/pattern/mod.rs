//! A user's pattern with its options, compiled.

mod accents;
mod parse;
mod run;
mod searcher;
mod simulation;
mod tree;
mod words;

use std::ops::{ControlFlow, Range};

use crisol_core::Stop;
use crisol_messages::Result;
use crisol_messages::schedule::Profile;
use regex_automata::{Anchored, Input, PatternID};
use regex_syntax::hir::{Hir, Look};

use self::run::RequiredRun;
use self::searcher::Searcher;
pub(crate) use self::tree::{can_cross_lines, characters_of};
pub(crate) use self::words::RequiredWords;
use crate::request::MatchOptions;

pub(crate) struct Pattern {
    hir: Hir,
    exact: Searcher,
    /// Matches wherever `exact` does, and perhaps elsewhere. A Unicode `\b` takes the regex off its
    /// fast automaton at the first accent, so this one finds the places worth that cost.
    loose: Option<Searcher>,
    is_within_lines: bool,
    run: Option<RequiredRun>,
}

impl Pattern {
    pub(crate) fn new(source: &str, options: MatchOptions, normalizes: bool) -> Result<Self> {
        let mut hir = parse::parse(source, options, normalizes)?;
        if options.ignore_accents {
            hir = accents::ignore(&hir);
        }
        if options.word_regexp {
            // As in grep, no word character may touch the match, whatever the match starts with.
            let [start, end] =
                [Look::WordStartHalfUnicode, Look::WordEndHalfUnicode].map(Hir::look);
            hir = Hir::concat(vec![start, hir, end]);
        }
        let exact = Searcher::new(&hir)?;
        let has_unicode_boundary = hir.properties().look_set().contains_word_unicode();
        let loose = has_unicode_boundary
            .then(|| Searcher::new(&tree::with_ascii_boundaries(&hir)))
            .transpose()?;
        let is_within_lines = !can_cross_lines(&hir);
        let run = RequiredRun::of(&hir).filter(|_| is_within_lines);
        Ok(Self { is_within_lines, run, hir, exact, loose })
    }

    pub(crate) fn hir(&self) -> &Hir {
        &self.hir
    }

    pub(crate) fn describe(&self, profile: &mut Profile) {
        profile.count("shortest_match", self.hir.properties().minimum_len().unwrap_or(0));
        profile.count("word_boundaries", self.loose.is_some());
        profile.count("rare_runs", self.run.is_some());
        tree::count_parts(&self.hir, profile);
    }

    /// Each named group's number and name.
    pub(crate) fn named_groups(&self) -> impl Iterator<Item = (usize, &str)> {
        let names = self.exact.regex.group_info().pattern_names(PatternID::ZERO).enumerate();
        names.filter_map(|(group, name)| Some((group, name?)))
    }

    /// Where the named groups are in a match.
    pub(crate) fn groups_in(&self, text: &[u8], found: Range<usize>) -> Vec<Option<Range<usize>>> {
        if self.named_groups().next().is_none() {
            return Vec::new();
        }
        let mut captures = self.exact.regex.create_captures();
        self.exact
            .regex
            .search_captures(&Input::new(text).range(found).anchored(Anchored::Yes), &mut captures);
        self.named_groups()
            .map(|(group, _)| captures.get_group(group).map(|span| span.range()))
            .collect()
    }

    /// Visits the matches within `span` in order, until `visit` breaks, which this then says. The rest
    /// of `text` is what `^`, `$` and `\b` see.
    pub(crate) fn each_match(
        &self,
        text: &[u8],
        span: Range<usize>,
        stop: &Stop,
        mut visit: impl FnMut(Range<usize>) -> Result<ControlFlow<()>>,
    ) -> Result<ControlFlow<()>> {
        let Some(run) = &self.run else { return self.each_match_in(text, span, stop, &mut visit) };
        let mut at = span.start;
        while let Some(found) = run.find(&text[at..span.end]).map(|length| at + length) {
            let start =
                memchr::memrchr(b'\n', &text[at..found]).map_or(at, |length| at + length + 1);
            at = memchr::memchr(b'\n', &text[found..span.end])
                .map_or(span.end, |length| found + length);
            if self.each_match_in(text, start..at, stop, &mut visit)?.is_break() {
                return Ok(ControlFlow::Break(()));
            }
        }
        Ok(ControlFlow::Continue(()))
    }

    fn each_match_in(
        &self,
        text: &[u8],
        span: Range<usize>,
        stop: &Stop,
        visit: &mut impl FnMut(Range<usize>) -> Result<ControlFlow<()>>,
    ) -> Result<ControlFlow<()>> {
        let mut at = span.start;
        // Where the stretch ends that `exact` has been sent into.
        let mut stretch_end = None;
        while at <= span.end {
            let mut end = span.end;
            if let Some(loose) = &self.loose {
                let Some(place) = loose.find(text, at..end, stop)? else { break };
                at = place.start;
                if self.is_within_lines {
                    let line_end =
                        || memchr::memchr(b'\n', &text[at..end]).map_or(end, |length| at + length);
                    end = stretch_end.filter(|&known| at <= known).unwrap_or_else(line_end);
                    stretch_end = Some(end);
                }
            }
            let Some(found) = self.exact.find(text, at..end, stop)? else {
                at = end + 1;
                continue;
            };
            at = found.end + usize::from(found.is_empty());
            if visit(found)?.is_break() {
                return Ok(ControlFlow::Break(()));
            }
        }
        Ok(ControlFlow::Continue(()))
    }
}
