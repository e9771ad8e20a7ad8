//! One compiled regex, whose searches can be stopped.
//!
//! The library's search cannot be interrupted, and at worst takes a step for each byte and each
//! position of the pattern. It gets every search for which that is short. A longer one goes to a lazy
//! DFA that gives up unless it is fast, and then to [`Simulation`], which checks as it goes.

use std::ops::Range;
use std::sync::{Mutex, OnceLock, PoisonError};

use crisol_core::Stop;
use crisol_messages::{Error, ErrorCode, Result};
use regex_automata::hybrid::dfa::DFA;
use regex_automata::hybrid::regex::{Cache, Regex as LazyRegex};
use regex_automata::meta::Regex;
use regex_automata::nfa::thompson::{self, NFA, WhichCaptures};
use regex_automata::util::prefilter::Prefilter;
use regex_automata::{Input, MatchKind};
use regex_syntax::hir::Hir;

use super::simulation::Simulation;
use super::tree;

const COMPILED_BYTES_MAX: usize = 10 << 20;
/// About half a second of the slowest kind of search.
const UNCHECKED_STEPS_MAX: usize = 50_000_000;
/// A lazy DFA's new state costs as much as the simulation of one byte.
const BYTES_FOR_EACH_STATE_MIN: usize = 500;

pub(super) struct Searcher {
    pub(super) regex: Regex,
    hir: Hir,
    unchecked_bytes_max: usize,
    long: OnceLock<Result<LongSearcher>>,
}

struct LongSearcher {
    nfa: NFA,
    /// `None` if the pattern is too large for one.
    dfa: Option<LazyRegex>,
    caches: Mutex<Vec<Cache>>,
}

impl Searcher {
    pub(super) fn new(hir: &Hir) -> Result<Self> {
        let config = Regex::config().nfa_size_limit(Some(COMPILED_BYTES_MAX));
        let regex = Regex::builder().configure(config).build_from_hir(hir).map_err(|error| {
            let message = match error.size_limit() {
                Some(limit) => format!(
                    "the pattern is too large: compiled, it is over the limit of {} MiB",
                    limit >> 20
                ),
                None => format!("the pattern cannot be compiled: {error}"),
            };
            Error::new(ErrorCode::BadPattern, message)
                .hint("lower its counted repetitions, such as {1000}, or split it")
        })?;
        let unchecked_bytes_max = UNCHECKED_STEPS_MAX / tree::positions(hir).max(1);
        Ok(Self { regex, hir: hir.clone(), unchecked_bytes_max, long: OnceLock::new() })
    }

    /// The first match within `span`. The rest of `text` is what `^`, `$` and `\b` see.
    pub(super) fn find(
        &self,
        text: &[u8],
        span: Range<usize>,
        stop: &Stop,
    ) -> Result<Option<Range<usize>>> {
        stop.check()?;
        let input = Input::new(text).range(span.clone());
        if span.len() <= self.unchecked_bytes_max {
            return Ok(self.regex.search(&input).map(|found| found.range()));
        }
        let long = self.long.get_or_init(|| LongSearcher::new(&self.hir));
        long.as_ref().map_err(Clone::clone)?.find(&input, stop)
    }
}

impl LongSearcher {
    fn new(hir: &Hir) -> Result<Self> {
        let compile = |reverse| {
            let config = NFA::config().which_captures(WhichCaptures::None).reverse(reverse);
            thompson::Compiler::new().configure(config).build_from_hir(hir).map_err(Error::internal)
        };
        let lazy = |config: regex_automata::hybrid::dfa::Config, nfa: NFA| {
            let config = config
                .unicode_word_boundary(true)
                .minimum_cache_clear_count(Some(2))
                .minimum_bytes_per_state(Some(BYTES_FOR_EACH_STATE_MIN));
            DFA::builder().configure(config).build_from_nfa(nfa).ok()
        };
        let nfa = compile(false)?;
        let prefilter = Prefilter::from_hir_prefix(MatchKind::LeftmostFirst, hir);
        let forward = lazy(DFA::config().prefilter(prefilter), nfa.clone());
        let reverse = lazy(DFA::config().match_kind(MatchKind::All), compile(true)?);
        let dfa =
            forward.zip(reverse).map(|(to, back)| LazyRegex::builder().build_from_dfas(to, back));
        Ok(Self { nfa, dfa, caches: Mutex::default() })
    }

    fn find(&self, input: &Input, stop: &Stop) -> Result<Option<Range<usize>>> {
        if let Some(dfa) = &self.dfa {
            let caches = || self.caches.lock().unwrap_or_else(PoisonError::into_inner);
            let spare = caches().pop();
            let mut cache = spare.unwrap_or_else(|| dfa.create_cache());
            // A cache that has given up would do so on the next text too, however easy.
            if let Ok(found) = dfa.try_search(&mut cache, input) {
                caches().push(cache);
                return Ok(found.map(|found| found.range()));
            }
        }
        Simulation::new(&self.nfa, input.haystack()).find(input.get_span().range(), stop)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 400, ..Default::default() })]

        #[test]
        fn a_long_search_finds_what_the_library_finds(
            pattern in r"((a|ñ|b |\.|\[añ\]|\\n|\(a\|ab\)|\(\|ñb\))(|\*|\+\?|\?|\{1,2\})|\\b|\^|\$|\|){0,5}",
            text in "[abñ \n]{0,12}",
            start in 0..6_usize,
        ) {
            let hir = regex_syntax::parse(&format!("(?m){pattern}")).unwrap();
            let span = start.min(text.len())..text.len();
            let input = Input::new(&text).range(span.clone());
            let expected = Searcher::new(&hir).unwrap().regex.search(&input).map(|it| it.range());
            let long = LongSearcher::new(&hir).unwrap();
            let simulated = Simulation::new(&long.nfa, text.as_bytes()).find(span, &Stop::default());
            prop_assert_eq!(&simulated.unwrap(), &expected);
            prop_assert_eq!(&long.find(&input, &Stop::default()).unwrap(), &expected);
        }
    }

    #[test]
    fn a_search_that_defeats_the_dfa_can_be_stopped() {
        let long = LongSearcher::new(&regex_syntax::parse("a[ab]{200}c").unwrap()).unwrap();
        let text =
            Vec::from_iter((0..1_u64 << 20).map(|n| b"ab"[(n * n % 1_000_003 % 2) as usize]));
        let stop = Stop::default();
        stop.set();
        assert!(long.find(&Input::new(&text), &stop).is_err());
    }
}
