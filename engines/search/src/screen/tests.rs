//! Which spellings are a name's, and the index against the scan.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;
use serde_json::json;

use crate::ScreenEngine;
use crate::corpus::Corpus;

/// Each text has its expected match in square brackets, or in braces if it is a variant.
fn assert_finds(names: &[&str], texts: &[&str]) {
    let plain = Vec::from_iter(texts.iter().map(|text| text.replace(['[', ']', '{', '}'], "")));
    let corpus = Corpus::new(&plain);
    for name in names {
        let mut marked = plain.clone();
        for row in corpus.ask_both_ways(&ScreenEngine, json!({"names": [name]})) {
            let [id, matched, quality] = [1, 4, 5].map(|place| row[place].to_string());
            let mark =
                if quality == "exact" { format!("[{matched}]") } else { format!("{{{matched}}}") };
            let text = &mut marked[id.parse::<usize>().unwrap()];
            *text = text.replacen(&matched, &mark, 1);
        }
        assert_eq!(marked, texts, "{name}");
    }
}

#[test]
fn a_person_is_found_in_either_order_and_not_within_other_names() {
    assert_finds(
        &[
            "Ana Vega Soto",
            "ana vega-soto",
            "Doña Ana Vega Soto",
            "VEGA SOTO, ANA",
            "Vega Soto, D.ª Ana",
        ],
        &[
            "a doña [Ana Vega Soto], con DNI",
            "[ANA VEGA-SÓTO]",
            "***1234** [VEGA SOTO, ANA]. Madrid",
            "Admitida [Vega Soto, Ana] Madrid",
            "{Ana María Vega Soto}",
            "{Ana M.ª Vega Soto}",
            "{Ana I. Vega Soto}",
            "{Ana Xulia Vega Soto}",
            "{Ana de la Vega y Soto}",
            "{VEGA SOTO, ANA DE LA}.",
            "{VEGA SOTO, ANA ISABEL}",
            "{Vega Soto, doña Ana}",
            "{María Ana Vega Soto}",
            "{Ana Vega Soto-Ruiz}",
            "Mariana Vega Soto",
            "Ana Vega Sotomayor",
            "VEGA SOTO, ANABEL",
            "Ana Vega\nSoto",
            "Ana Vega. Soto dijo",
            "Ana, Vega; Soto",
            "Ana Soto Vega",
            "Ana dijo Vega Soto",
            "Luis Vega Soto, Ana Mora Gil",
            "Luis Mora Soto, Ana Vega Ruiz",
        ],
    );
    assert_finds(&["VEGA SOTO ANA"], &["{Ana Vega Soto}", "[Vega Soto Ana]", "[Vega Soto, Ana]"]);
    assert_finds(
        &["Ana Vega"],
        &["[Ana Vega] Soto", "[Vega, Ana]", "{Ana Isabel Vega}", "Ana Ruiz Vega"],
    );
}

#[test]
fn particles_short_forms_and_lost_tildes_make_variants() {
    assert_finds(
        &["Ana de la Vega Soto", "De la Vega Soto, Ana"],
        &[
            "[Ana de la Vega Soto]",
            "[DE LA VEGA SOTO, ANA]",
            "{VEGA SOTO, ANA DE LA}",
            "{Ana Vega Soto}",
        ],
    );
    assert_finds(&["VEGA SOTO, ANA DE LA"], &["[Vega Soto, Ana de la].", "{Ana de la Vega Soto}"]);
    assert_finds(
        &["María Luz Peña Gil"],
        &[
            "{M.ª Luz Peña Gil}",
            "{Mª LUZ PEÑA GIL}",
            "{PEÑA GIL, M.ª LUZ}",
            "{MARIA LUZ PENA GIL}",
            "[PEÑA GIL, MARIA LUZ]",
        ],
    );
    assert_finds(&["M.ª Luz Pena Gil"], &["[Mª Luz Peña Gil]", "{María Luz Peña Gil}"]);
    assert_finds(
        &["Banco Faros"],
        &["el [Banco Faros], S.A.", "el {Banco de Faros}", "faros, banco y", "Banco Central Faros"],
    );
    assert_finds(&["María Pilar Sol Rey", "Pilar Sol Rey"], &["{Sol Rey, M. Pilar}"]);
    assert_finds(&["2. Eva Sol Rey (letrada)"], &["[Eva Sol Rey]"]);
    assert_finds(&["La Caixa"], &["[la Caixa]", "Caixa"]);
}

#[test]
fn a_company_is_found_however_its_form_is_spelt() {
    assert_finds(
        &["Brochas Roca, S.L.", "BROCHAS ROCA SL", "Brochas Roca Sociedad Limitada"],
        &[
            "a [Brochas Roca, S.L.] por",
            "[BROCHAS ROCA,SL].",
            "«[Brochas Roca», S. L.]",
            "[Brochas Roca, sociedad limitada]",
            "[Brochas Roca SL] u otra",
            "{Brochas Roca, S.L.U.}",
            "la empresa {Brochas Roca} ha",
            "Brochas Roca, S.A.",
            "Brochas Roca del Norte, S.L.",
            "unas brochas roca",
        ],
    );
    assert_finds(&["Faros S.A."], &["[Faros, SA]", "Faros y Caminos, S.A.", "los Faros"]);
    assert_finds(&["A.C.F. S.A.", "ACF SA"], &["[A.C.F. S.A.]", "[ACF, S. A.]"]);
    assert_finds(&["A.C.F. Faros", "ACF Faros"], &["[ACF Faros]", "[A. C. F. Faros]"]);
    assert_finds(
        &["B12345678", "B-12.345.678"],
        &["[B-12345678]", "NIF [B12345678].", "[b12.345.678]", "B12345678X"],
    );
}

const WORDS: [&str; 18] = [
    "Ana", "ana", "VEGA", "Soto", "de", "La", "M.ª", "María", "Fco.", "S.L.", "SL", "A", "B",
    "Peña", "Luis", "1.000", "7", "don",
];

fn text(words: std::ops::Range<usize>) -> impl Strategy<Value = String> {
    let piece = (select(&WORDS[..]), select(&[" ", " ", " ", ", ", "-", ". ", ".", "\n", ""][..]));
    vec(piece, words)
        .prop_map(|all| all.into_iter().flat_map(|(word, sign)| [word, sign]).collect())
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 128, rng_seed: RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn a_name_finds_itself_and_the_index_changes_nothing(texts in vec(text(0..60), 8), names in vec(text(1..5), 12)) {
        let names = Vec::from_iter(names.iter().map(|name| name.replace('\n', " ").trim().to_owned()));
        let corpus = Corpus::new(&[&names[..], &texts].concat());
        let rows = corpus.ask_both_ways(&ScreenEngine, json!({"names": names}));
        // With so many words, the index is read whole.
        let absent = (0..60).map(|number| format!("absent {number}"));
        let longer = Vec::from_iter(names.iter().cloned().chain(absent));
        prop_assert_eq!(&corpus.ask_both_ways(&ScreenEngine, json!({"names": longer})), &rows);
        // In `A.S.L.`, nothing tells the form from the initial. An honorific needs a name after it.
        let unreadable = regex::Regex::new(r"(?:^|[^A-Za-z])[A-Z]\. ?S\.L\.|don(?:\W+(?:de|La|don))*\W*$").unwrap();
        for (number, name) in names.iter().enumerate().filter(|it| !unreadable.is_match(it.1)) {
            let is_own = |row: &Vec<_>| row[..2] == [name.as_str().into(), format!("{number:03}").into()];
            prop_assert!(rows.iter().any(is_own), "{name}");
        }
    }
}
