use crate::boe::tests::rows;
use crate::document::Field;
use crate::reports::{Award, Doubt};

const SIGNED: &str =
    "Anuncio de formalización de contratos de: Puerto de Soria. Objeto: Pintura. Expediente: 7/31.";

fn read(title: &str, body: &str) -> Vec<Award> {
    rows("BOE-B-2031-1", &format!("<titulo>{title}</titulo>"), body, Field::Awards)
}

fn brief(body: &str) -> Vec<String> {
    let show = |row: Award| {
        let amount = row.amount.map_or(String::new(), |cents| cents.to_string());
        let doubt = row.doubt.map(Doubt::name);
        [row.lot, row.winner, row.winner_nif, Some(amount), doubt]
            .map(Option::unwrap_or_default)
            .join("|")
    };
    read(SIGNED, body).into_iter().map(show).collect()
}

fn list(entries: &[(&str, &str)]) -> String {
    let entries = entries.iter().map(|(label, value)| format!("<dt>{label}</dt><dd>{value}</dd>"));
    format!("<dl>{}</dl>", String::from_iter(entries))
}

#[test]
fn each_lot_gets_its_own_winner_and_amount_whatever_their_order() {
    let winner = |name, nif| list(&[("Nombre:", name), ("Número de identificación fiscal:", nif)]);
    let value = |amount| {
        list(&[
            ("Valor de la oferta seleccionada:", amount),
            ("Valor de la oferta de mayor coste:", "9,00 euros."),
        ])
    };
    let body = list(&[
        (
            "12. Adjudicatarios:",
            &list(&[
                ("12.1) Lote 1:", &winner("Faros, S.L.", "b-00000001.")),
                ("12.2) Lote 2:", &winner("Boyas SA.", "***1234**.")),
                ("12.3) Lote 3:", &winner("Desierto.", "")),
                ("12.4) Lote 4:", &winner("Luces SL.", "B00000002.")),
                ("12.5) Lote 5:", &winner("Luces SL.", "B00000002.")),
            ]),
        ),
        (
            "13. Valor de las ofertas:",
            &list(&[
                ("13.1) Lote 2:", &value("0,00 euros.")),
                ("13.2) Lote 1:", &value("1.500,25 euros.")),
                ("13.3) Lote 5:", &value("0,19 euros.")),
            ]),
        ),
    ]);
    assert_eq!(
        brief(&body),
        [
            "1|Faros, S.L.|B00000001|150025|",
            "2|Boyas SA|***1234**|0|zero",
            "4|Luces SL|B00000002||unread",
            "5|Luces SL|B00000002|19|unit_price",
        ]
    );
}

#[test]
fn one_amount_for_several_winners_is_given_to_none() {
    let body = list(&[
        ("12. Adjudicatarios:", &list(&[("Nombre:", "Faros SL."), ("Nombre:", "Boyas SA.")])),
        (
            "13. Valor de las ofertas:",
            &list(&[("Valor de la oferta seleccionada:", "5.000,00 euros.")]),
        ),
    ]);
    assert_eq!(brief(&body), ["|Faros SL|||shared", "|Boyas SA|||shared"]);
}

#[test]
fn older_notices_are_read_from_their_paragraphs() {
    let body = "<p>1. Entidad adjudicadora: a) Organismo: Junta de Faros. c) Número de expediente: 3/01.</p>\
        <p>4. Presupuesto base de licitación: Importe total: 9.000,00 euros.</p>\
        <p>5. Adjudicación:</p><p>a) Fecha: 3 de mayo de 2001.</p>\
        <p>b) Contratista: Lote 1: Faros, S.A. Lote 2: Boyas, S.L.</p>\
        <p>d) Importe de adjudicación: Lote 1: 2.000,00 euros; lote 2: 500.000 pesetas.</p>";
    assert_eq!(brief(body), ["1|Faros, S.A.||200000|", "2|Boyas, S.L.|||unread"]);
    let first = read(
        "Resolución de la Junta de Faros por la que se hace pública la adjudicación de una obra.",
        body,
    )
    .remove(0);
    assert_eq!(first.awarded_on, Some(jiff::civil::date(2001, 5, 3)));
    assert_eq!([first.buyer.unwrap(), first.file_number.unwrap()], ["Junta de Faros", "3/01"]);
    let taxed = list(&[(
        "6. Formalización del contrato:",
        &list(&[
            ("c) Contratista:", "Faros, S.A."),
            (
                "d) Importe o canon de adjudicación:",
                "Importe neto: 2.000,00 euros. Importe total: 2.420,00 euros.",
            ),
        ]),
    )]);
    assert_eq!(brief(&taxed), ["|Faros, S.A.||200000|"]);
}

#[test]
fn a_notice_that_cannot_be_read_is_listed_and_a_tender_is_not() {
    let [row] = &read(SIGNED, "<p>Véase el perfil.</p>")[..] else { panic!() };
    assert_eq!(
        (row.buyer.as_deref(), &row.winner, row.amount),
        (Some("Puerto de Soria"), &None, None)
    );
    for title in [
        "Anuncio de licitación de: Puerto de Soria. Objeto: Informe sobre la adjudicación de amarres.",
        "Resolución por la que se anuncia concurso para la adjudicación de una obra.",
        "Anuncio de corrección de errores de la formalización de un contrato.",
    ] {
        assert_eq!(read(title, ""), [], "{title}");
    }
}

#[test]
fn winners_are_told_apart_in_a_sentence_in_paragraphs_and_in_a_table() {
    let sentence = "<p>5. Adjudicación:</p><p>b) Contratistas: Faros, S.A. (CIF A-00000001), 2.000,00 euros; Boyas, S.L., \
        3.000,00 euros.</p><p>d) Importe de adjudicación: 5.000,00 euros.</p>";
    assert_eq!(brief(sentence), ["|Faros, S.A.|A00000001|200000|", "|Boyas, S.L.||300000|"]);
    let lots = ["1|Faros, S.A.||200000|", "2|Boyas, S.L.||300000|"];
    let paragraphs = "<p>5. Adjudicación:</p><p>b) Contratistas:</p><p>Lote 1: Faros, S.A., 2.000,00 euros.</p>\
        <p>Lote 2: Boyas, S.L., por un importe de 3.000,00 euros.</p>";
    assert_eq!(brief(paragraphs), lots);
    let table = "<table><tr><th>Lote</th><th>Adjudicatario</th><th>Importe (euros)</th></tr>\
        <tr><td>1</td><td>Faros, S.A.</td><td>2.000,00</td></tr><tr><td>2</td><td>Boyas, S.L.</td><td>3.000,00</td></tr></table>";
    assert_eq!(brief(table), lots);
}
