//! What a query matches, and the index against the scan.

use crisol_survey::many::Sought;
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;
use serde_json::json;

use crate::FindEngine;
use crate::corpus::Corpus;

fn found(corpus: &Corpus, query: &str, sort: &str) -> Vec<usize> {
    let rows = corpus.ask_both_ways(&FindEngine, json!({"query": query, "sort": sort}));
    rows.iter().map(|row| row[0].to_string().parse().unwrap()).collect()
}

/// Each of `same` finds them all, and none of `others`.
fn assert_same(same: &[&str], others: &[&str]) {
    let corpus =
        Corpus::new(&Vec::from_iter(same.iter().chain(others).map(|it| format!("Ver {it} hoy"))));
    for query in same {
        assert_eq!(found(&corpus, query, "oldest"), Vec::from_iter(0..same.len()), "{query}");
    }
}

#[test]
fn spellings_that_a_reader_takes_for_the_same_find_each_other() {
    assert_same(&["S.A.", "S. A.", "SA", "s.a."], &["S.A.U.", "SAU", "U.S.A.", "s a", "casa"]);
    assert_same(&["EE. UU.", "EE.UU.", "EEUU"], &["EU", "EE"]);
    assert_same(&["1.000.000", "1000000"], &["21.000.000", "1.000.000.000", "1.000", "10000000"]);
    assert_same(&["500"], &["1.500", "500.000", "1500"]);
    assert_same(&["13.ª", "13ª", "13.°", "13º"], &["13", "113.ª", "13.a)", "13 a"]);
    assert_same(&["B-12345678", "B12345678", "b-12.345.678"], &["AB12345678", "B123456789"]);
    assert_same(&["covid-19", "COVID19", "Covid–19"], &["covid", "covid-190", "covid\n19"]);
    assert_same(&["l'Hospitalet", "l’Hospitalet", "L´HOSPITALET", "lʼhospitalet"], &["Hospitalet"]);
    assert_same(&["I+D+i", "I+D+I"], &["I+D", "IDI"]);
    assert_same(&["Málaga", "MALAGA", "malagá"], &["malagueño", "Málagas"]);
    assert_same(&["m²"], &["m³", "m"]);
}

#[test]
fn tildes_case_and_lines_count_where_they_should() {
    let corpus =
        Corpus::new(&["la Peña", "la pena", "ONCE años", "once", "La\nPEÑA, «La Caixa»", "13.a"]);
    for (query, expected) in [
        ("pena", &[0, 1, 4][..]),
        ("peña", &[0, 4]),
        ("pen\u{303}*", &[0, 4]),
        ("=ONCE", &[2]),
        ("=Peña", &[0]),
        ("=\"La Caixa\"", &[4]),
        ("=\"la caixa\"", &[]),
        ("\"la peña\"", &[0]),
        ("\"peña la cai*\"", &[4]),
        ("13ª", &[5]),
        ("-la", &[2, 3, 5]),
        ("once OR pena -(la caixa)", &[0, 1, 2, 3]),
        ("", &[0, 1, 2, 3, 4, 5]),
    ] {
        assert_eq!(found(&corpus, query, "oldest"), expected, "{query}");
    }
}

#[test]
fn relevance_puts_the_words_together_first_and_then_the_title() {
    let corpus = Corpus::new(&[
        "Acto\nvega y ana y vega y ana",
        "Ana y Vega\nsin nada más que decir",
        "Acto\nuna frase mucho más larga que las demás, que nombra a Ana Vega una sola vez",
        "Acto\nana y vega, con algo más",
    ]);
    assert_eq!(found(&corpus, "ana vega", "relevance"), [2, 1, 0, 3]);
}

const WORDS: [&str; 26] = [
    "a",
    "S",
    "A",
    "sa",
    "de",
    "la",
    "EE",
    "UU",
    "eeuu",
    "peña",
    "PENA",
    "año",
    "faro",
    "Faros",
    "ÓPTICA",
    "covid",
    "1",
    "19",
    "000",
    "500",
    "1500",
    "13",
    "ß",
    "Σοφός",
    "o",
    "e\u{301}x",
];
const SIGNS: [&str; 16] =
    [" ", " ", " ", ".", ". ", ", ", "-", "", "\n", "ª ", ".º ", "’", " «", "² ", "/", " (… "];

fn text(pieces: std::ops::Range<usize>) -> impl Strategy<Value = String> {
    let piece = (select(&WORDS[..]), select(&SIGNS[..]));
    vec(piece, pieces)
        .prop_map(|all| all.into_iter().flat_map(|(word, sign)| [word, sign]).collect())
}

fn query() -> impl Strategy<Value = String> {
    let before = select(&["", "", "", "-", "=", "\"", "\"", "(", "OR ", "NOT ", "text:"][..]);
    let after = select(&["", "", "*", "\"", ")"][..]);
    let part = (before, text(1..3), after)
        .prop_map(|(before, text, after)| format!("{before}{}{after} ", text.trim_end()));
    vec(part, 1..4).prop_map(String::from_iter)
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 48, rng_seed: RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn the_index_changes_no_hit_context_or_order(texts in vec(text(0..40), 12), queries in vec(query(), 24)) {
        let corpus = Corpus::new(&texts);
        for (query, sort) in queries.iter().zip(["newest", "relevance"].iter().cycle()) {
            found(&corpus, query, sort);
        }
    }

    #[test]
    fn many_queries_at_once_find_what_each_finds_alone(texts in vec(text(0..40), 12), queries in vec(query(), 24)) {
        let texts = Vec::from_iter(texts.iter().map(|text| crisol_text::letters::normalize(text)));
        let corpus = Corpus::new(&texts);
        let pasted = texts.iter().flat_map(|text| text.lines()).map(|line| format!("\"{line:.14}*\""));
        let queries = Vec::from_iter(queries.into_iter().chain(pasted));
        let sought = Vec::from_iter(queries.iter().map(|query| Sought::Words { query, is_exact: false }));
        for (query, rows) in queries.iter().zip(corpus.find_many(&sought)) {
            prop_assert_eq!(rows, found(&corpus, query, "oldest"), "{}", query);
        }
    }

    #[test]
    fn a_line_that_is_pasted_in_quotes_finds_its_document(texts in vec(text(1..12), 12)) {
        let texts = Vec::from_iter(texts.iter().map(|text| crisol_text::letters::normalize(text)));
        let corpus = Corpus::new(&texts);
        for (number, text) in texts.iter().enumerate() {
            for (line, sign) in text.lines().zip(["", "="].iter().cycle()) {
                prop_assert!(found(&corpus, &format!("{sign}\"{line}\""), "oldest").contains(&number), "{line}");
            }
        }
    }
}
