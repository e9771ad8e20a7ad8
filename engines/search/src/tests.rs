//! Indexed search against two oracles: the scan, and the `regex` crate on the same texts.

use crisol_messages::{Listing, Question, Row, Source};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::SearchEngine;
use crate::corpus::Corpus;
use crate::pattern::{Pattern, RequiredWords};
use crate::request::{MatchOptions, Search};

/// A document's number and the matched text.
type Found = Vec<(usize, String)>;

impl Corpus {
    fn rows(&self, search: &Search) -> Vec<Row> {
        self.ask(&SearchEngine, &Question::from(search.clone()))
    }

    /// Also checks that the index changes nothing.
    fn find(&self, search: &Search) -> Found {
        let rows = self.rows(search);
        assert_eq!(rows, self.rows(&Search { no_index: true, ..search.clone() }), "{search:?}");
        rows.iter().map(|row| (row[0].to_string().parse().unwrap(), row[3].to_string())).collect()
    }
}

fn search(pattern: &str, options: MatchOptions) -> Search {
    Search {
        source: Source::Dataset("texts".parse().unwrap()),
        pattern: pattern.to_owned(),
        and: vec![],
        not: vec![],
        options,
        column: None,
        only_matching: false,
        sort: None,
        after: None,
        facets: false,
        no_index: false,
        filters: Default::default(),
        scope: Default::default(),
        listing: Listing::default(),
    }
}

fn by_the_regex_crate(texts: &[String], search: &Search) -> Found {
    let compile = |pattern: &String| {
        let pattern = if search.options.word_regexp {
            format!(r"\b{{start-half}}(?:{pattern})\b{{end-half}}")
        } else {
            pattern.clone()
        };
        regex::RegexBuilder::new(&pattern)
            .multi_line(true)
            .case_insensitive(search.options.ignore_case)
            .build()
            .unwrap()
    };
    let main = compile(&search.pattern);
    let [and, not] =
        [&search.and, &search.not].map(|patterns| patterns.iter().map(compile).collect::<Vec<_>>());
    let mut found = Found::new();
    for (n, text) in texts.iter().enumerate() {
        if and.iter().all(|regex| regex.is_match(text))
            && !not.iter().any(|regex| regex.is_match(text))
        {
            let matches =
                main.find_iter(text).filter(|found| !search.only_matching || !found.is_empty());
            let wanted = if search.only_matching { usize::MAX } else { 1 };
            found.extend(matches.take(wanted).map(|found| (n, found.as_str().to_owned())));
        }
    }
    found
}

/// Few words, so that patterns often match, with the letters that case and accents treat oddly.
const WORDS: [&str; 20] = [
    "casa",
    "CASA",
    "caſa",
    "años",
    "AÑOS",
    "an\u{303}os",
    "anos",
    "sal",
    "Kilo",
    "\u{212a}ilo",
    "Σοφός",
    "σοφόσ",
    "İsla",
    "12",
    "345",
    "٣",
    "½",
    "_",
    " ",
    "\n",
];

fn words(count: std::ops::Range<usize>) -> impl Strategy<Value = String> {
    vec(prop_oneof![3 => proptest::sample::select(&WORDS[..]), 1 => Just(" ")], count)
        .prop_map(|words| words.concat())
}

fn pattern() -> impl Strategy<Value = String> {
    const ATOMS: [&str; 22] = [
        ".",
        ".*",
        r"\s",
        r"\w",
        r"\d+",
        r"\d{5}",
        r"(?-u:\b)",
        r"\b",
        r"\B",
        "^",
        "$",
        r"\A",
        r"\z",
        r"\<",
        r"\>",
        "[as]",
        "[^a]",
        "[0-9]",
        "(?s:.*)",
        r"[\n ]",
        "(?-u:[a-c])",
        "",
    ];
    let piece = (words(1..3), 0..3_usize, 1..9_usize)
        .prop_map(|(text, skip, take)| text.chars().skip(skip).take(take).collect::<String>());
    let leaf = prop_oneof![3 => words(1..3), 2 => piece, 2 => proptest::sample::select(&ATOMS[..]).prop_map(str::to_owned)];
    leaf.prop_recursive(3, 12, 4, |part| {
        let repeat =
            proptest::sample::select(&["?", "*", "+", "{2}", "{0,2}", "{2,}", "{1,5}?", "{5}"][..]);
        prop_oneof![
            3 => vec(part.clone(), 2..4).prop_map(|parts| parts.concat()),
            2 => vec(part.clone(), 2..4).prop_map(|parts| format!("({})", parts.join("|"))),
            2 => (part.clone(), repeat).prop_map(|(part, repeat)| format!("(?:{part}){repeat}")),
            1 => part.prop_map(|part| format!("(?i:{part})")),
        ]
    })
}

fn any_search() -> impl Strategy<Value = Search> {
    let rare = || prop_oneof![4 => Just(vec![]), 1 => vec(pattern(), 1..2)];
    let flag = || proptest::bool::weighted(0.3);
    (pattern(), rare(), rare(), [flag(), flag(), flag(), flag()]).prop_map(
        |(pattern, and, not, flags)| {
            let [ignore_case, word_regexp, ignore_accents, only_matching] = flags;
            let options =
                MatchOptions { ignore_case, word_regexp, ignore_accents, fixed_strings: false };
            Search { and, not, only_matching, ..search(&pattern, options) }
        },
    )
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 60, ..Default::default() })]

    #[test]
    fn the_index_changes_no_answer(texts in vec(words(0..120), 1..40), searches in vec(any_search(), 40)) {
        let corpus = Corpus::new(&texts);
        for search in searches {
            let found = corpus.find(&search);
            if !search.options.ignore_accents {
                prop_assert_eq!(&found, &by_the_regex_crate(&texts, &search), "{:?}", search);
            }
            let pattern = Pattern::new(&search.pattern, search.options, false).unwrap();
            if let Some(words) = RequiredWords::of([pattern.hir()].into_iter()) {
                prop_assert!(found.iter().all(|(n, _)| words.are_in(&texts[*n])), "{:?}", search);
            }
        }
    }

    #[test]
    fn skipping_to_runs_of_a_class_changes_no_answer(
        texts in vec(vec(proptest::sample::select(&["1", "20", "345", "٣", "ó", "B", "o", " ", "\n"][..]), 0..60), 1..20),
        lengths in vec(4..9_usize, 3),
    ) {
        let texts: Vec<String> = texts.iter().map(|parts| parts.concat()).collect();
        let corpus = Corpus::new(&texts);
        let shapes = [r"\d{N}", r"\b[0-9]{N,}\b", r"^o?([0-9B]{N})+", r"(\d{N}|o)B", r"(\d{N})*o$", r"\d{N}\s"];
        for (length, shape) in lengths.iter().flat_map(|length| shapes.map(|shape| (length, shape))) {
            let pattern = shape.replace('N', &length.to_string());
            let search = Search { only_matching: true, ..search(&pattern, MatchOptions::default()) };
            prop_assert_eq!(corpus.find(&search), by_the_regex_crate(&texts, &search), "{}", pattern);
        }
    }
}

fn texts(texts: &[&str]) -> Corpus {
    Corpus::new(&texts.iter().map(|&text| text.to_owned()).collect::<Vec<_>>())
}

#[test]
fn accents_are_ignored_on_both_sides_and_matches_come_as_published() {
    let corpus = texts(&["en Málaga", "en Malaga", "en Ma\u{301}laga", "en MÁLAGA", "en Mélaga"]);
    let options = MatchOptions { ignore_accents: true, ..MatchOptions::default() };
    let expected: Found = [(0, "Málaga"), (1, "Malaga"), (2, "Ma\u{301}laga")]
        .map(|(n, text)| (n, text.to_owned()))
        .to_vec();
    for pattern in ["Malaga", "Málaga", "Ma\u{301}laga", "M[ao]laga"] {
        assert_eq!(corpus.find(&search(pattern, options)), expected, "{pattern}");
    }
    assert_eq!(corpus.find(&search("M[^a]laga", options)), [(4, "Mélaga".to_owned())]);
}

#[test]
fn a_match_deep_in_a_long_document_is_found_and_so_is_its_neighbour() {
    let filler: String = (0..40_000).map(|n| format!("línea {n} del anexo\n")).collect();
    let corpus = texts(&[
        "corto",
        &format!("{filler}aguja final"),
        "otra aguja",
        &format!("aguja\n{filler}fin"),
    ]);
    let documents = |pattern| {
        corpus
            .find(&search(pattern, MatchOptions::default()))
            .into_iter()
            .map(|(n, _)| n)
            .collect::<Vec<_>>()
    };
    assert_eq!(documents("aguja"), [1, 2, 3]);
    assert_eq!(documents(r"aguja\z"), [2]);
    assert_eq!(documents(r"(?s)aguja.*39999"), [3]);
}

#[test]
fn a_short_word_is_found_beside_whatever_ends_it() {
    let corpus =
        texts(&["IVA", "el IVA½", "privado\nIVA.", "activa IVAN", "IVA_2", "₂IVA", "ñIVA"]);
    let options = MatchOptions { word_regexp: true, ..MatchOptions::default() };
    let found = corpus.find(&search("IVA", options));
    assert_eq!(Vec::from_iter(found.iter().map(|(n, _)| *n)), [0, 1, 2, 5]);
}

#[test]
fn a_file_is_passed_over_only_if_it_lacks_a_word_of_every_branch() {
    let may_match = |pattern, characters| {
        let pattern = Pattern::new(pattern, MatchOptions::default(), false).unwrap();
        RequiredWords::of([pattern.hir()].into_iter()).map(|words| words.are_in(characters))
    };
    assert_eq!(may_match("García López", "López\n\tGarcía"), Some(true));
    assert_eq!(may_match("García López", "García Pérez"), Some(false));
    assert_eq!(may_match(r"\b(faro|torre) de\s+(?i:cabo)", "CABO torre"), Some(true));
    assert_eq!(may_match(r"\b(faro|torre) de\s+(?i:cabo)", "CABO tor re"), Some(false));
    assert_eq!(may_match("faro|.", ""), None);
}

#[test]
fn context_stays_in_the_line_and_whole_characters() {
    let long = format!("antes\n{}aguja{}\ndespués", "ñ".repeat(100), "€".repeat(100));
    let rows = texts(&["uno\nla aguja del pajar\ndos", &long])
        .rows(&search("aguja", MatchOptions::default()));
    assert_eq!(rows[0][4], "la aguja del pajar".into());
    assert_eq!(rows[1][4], format!("{}aguja{}", "ñ".repeat(40), "€".repeat(26)).into());
}
