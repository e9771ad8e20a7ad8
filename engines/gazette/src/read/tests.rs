use encoding_rs::{Encoding, WINDOWS_1252};

use super::*;

fn read(format: &str, bytes: &[u8], encoding: Option<&'static Encoding>) -> Result<Document> {
    let mut document = Document::default();
    document[Field::Format] = format.into();
    load::put_source(&mut document, bytes.to_vec(), encoding)?;
    set_origin(&mut document, &Default::default())?;
    derive(&mut document).map(|()| document)
}

fn source(metadata: &str, rest: &str) -> String {
    format!(
        "<documento><metadatos><identificador>BOE-A-2031-7</identificador>{metadata}</metadatos>{rest}</documento>"
    )
}

fn document(metadata: &str, rest: &str) -> Document {
    read("xml", source(metadata, rest).as_bytes(), None).unwrap()
}

fn list(items: &[&str]) -> Value {
    Value::List(items.iter().map(|&item| Some(item.to_owned())).collect())
}

#[test]
fn text_is_the_title_then_a_line_for_each_paragraph_row_or_item() {
    let document = document(
        "<titulo>Orden\n de prueba.</titulo>",
        "<analisis><referencias><anteriores><anterior><texto>no es el cuerpo</texto></anterior></anteriores></referencias></analisis>
         <texto>
           <p class='parrafo'>El artículo\u{a0}3,\u{2003}de <em>I</em>+D &amp; m<sup>2</sup>,&#13;\n sigue<br/>aquí. </p><p/>
           <table><caption><p>Cuadro</p></caption><tbody>
             <tr><th>Uno</th><td><p>dos</p><p>tres</p></td><td/></tr>
             <tr><td>fuera<table><tr><td>dentro</td></tr></table></td></tr>
           </tbody></table>
           <dl><dt>1. Lugar: </dt><dd><dl><dt>a) Calle:</dt><dd><![CDATA[Mayor <2>]]></dd></dl></dd></dl>
           <blockquote><p>«Cita.»</p></blockquote><p class='imagen'><img src=''/><img/></p>suelto
         </texto>",
    );
    let lines = [
        "Orden de prueba.",
        "El artículo 3, de I+D & m2, sigue aquí.",
        "Cuadro",
        "Uno dos tres",
        "fuera",
        "dentro",
        "1. Lugar:",
        "a) Calle:",
        "Mayor <2>",
        "«Cita.»",
        "suelto",
    ];
    assert_eq!(document.text(Field::Text), lines.join("\n"));
    assert_eq!(document[Field::Images], Value::Integer(2));
}

#[test]
fn raised_text_is_part_of_a_word_only_where_a_reader_takes_it_so() {
    for (published, expected) in [
        ("Berta Olmo<sup>1</sup>, vocal", "Berta Olmo, vocal"),
        ("Ana Li<sup>2</sup> y la UE<sup>3</sup> con ab<sup>2</sup>", "Ana Li y la UE con ab²"),
        ("Berta Olmo<sup>a</sup> y otra", "Berta Olmo y otra"),
        ("Berta Gil<sup><em>1</em>, 12</sup>dijo", "Berta Gil dijo"),
        ("1.500<sup>2</sup> euros en 2031<sup>(3)</sup>.", "1.500 euros en 2031."),
        ("1.500<sup>a</sup> euros<sup>*</sup>", "1.500 euros"),
        ("el 21 %<sup>4</sup> y 120,50<sup>5</sup>", "el 21 % y 120,50"),
        (
            "45<sup>2</sup> euros, 10<sup>-6</sup>, (1+tasa)<sup>12</sup>",
            "45² euros, 10⁻⁶, (1+tasa)¹²",
        ),
        ("<sup>1</sup>Nota al pie", "¹Nota al pie"),
        ("5 m<sup>2 </sup>y 3,5hm<sup>3</sup>, €/Km<sup>2</sup>", "5 m2 y 3,5hm3, €/Km2"),
        (
            "3.<sup>a</sup>, 1<sup>er</sup>, n.<sup>o</sup> 7, M<sup>a</sup> Paz",
            "3.a, 1er, n.o 7, Ma Paz",
        ),
        ("149.1.13<sup>a</sup> y 2<sup>º</sup>", "149.1.13a y 2º"),
        ("13<sup>1/4</sup>, Faro<sup>TM</sup>, CO<sub>2</sub>", "13 1/4, Faro TM, CO2"),
    ] {
        let in_body = document("", &format!("<texto><p>{published}</p></texto>"));
        let in_title = document(&format!("<titulo>{published}</titulo>"), "");
        assert_eq!([in_body.text(Field::Text), in_title.text(Field::Title)], [expected; 2]);
    }
}

#[test]
fn only_the_start_of_a_paragraph_loses_an_editors_marker() {
    let body =
        "<p>[precepto]Artículo 1. [firma]</p><p>[ignorar]</p><p>[encabezado] [ignorar]ANEXO</p>
        <p>[Firma]</p><table><tr><td>a</td><td><p>[firma]b</p></td></tr></table>";
    let document = document("", &format!("<texto>{body}</texto>"));
    assert_eq!(document.text(Field::Text), "Artículo 1. [firma]\nANEXO\n[Firma]\na b");
    let plain = read("md", b"[ignorar]Ley\n## [precepto]Uno", None).unwrap();
    assert_eq!(plain.text(Field::Text), "Ley\n## Uno");
}

#[test]
fn a_document_with_no_text_is_its_title() {
    for rest in ["<analisis/><texto/>", ""] {
        assert_eq!(
            document("<titulo>Decreto antiguo.</titulo>", rest).text(Field::Text),
            "Decreto antiguo."
        );
    }
}

#[test]
fn metadata_and_analysis_become_typed_columns() {
    let document = document(
        "<rango codigo='1340'>Real Decreto</rango><departamento codigo=''>Ministerio de Ríos</departamento>
         <fecha_publicacion>20310214</fecha_publicacion><fecha_vigencia/><fecha_disposicion>00000000</fecha_disposicion>
         <pagina_inicial>17</pagina_inicial><estatus_derogacion>S</estatus_derogacion><novedad>sí</novedad>",
        "<analisis><materias><materia codigo='1'>Aguas\n bravas</materia><materia>Pesca</materia></materias>
           <materias_cpv>45000000 Obras\n71000000 Proyectos</materias_cpv><modalidad codigo='L'>Licitación</modalidad>
           <referencias><anteriores/><posteriores><posterior referencia='BOE-A-2032-1'>
             <palabra>SE DEROGA</palabra><texto>por Ley 1/2032</texto></posterior></posteriores></referencias>
         </analisis>",
    );
    for (field, expected) in [
        (Field::Date, jiff::civil::date(2031, 2, 14).into()),
        (Field::RankCode, "1340".into()),
        (Field::DepartmentCode, Value::Null),
        (Field::InForceOn, Value::Null),
        (Field::FirstPage, Value::Integer(17)),
        (Field::Repealed, Value::Boolean(true)),
        (Field::Url, "https://www.boe.es/diario_boe/txt.php?id=BOE-A-2031-7".into()),
        (Field::Subjects, list(&["Aguas bravas", "Pesca"])),
        (Field::ContractCpv, list(&["45000000 Obras", "71000000 Proyectos"])),
        (Field::ContractNotice, "Licitación".into()),
        (Field::ReferenceIds, list(&[])),
        (Field::LaterReferenceIds, list(&["BOE-A-2032-1"])),
        (Field::LaterReferenceNotes, list(&["SE DEROGA por Ley 1/2032"])),
        (Field::OtherFields, list(&["fecha_disposicion=00000000", "novedad=sí"])),
    ] {
        assert_eq!(document[field], expected, "{field:?}");
    }
}

#[test]
fn every_encoding_gives_the_same_text_and_keeps_its_bytes() {
    let declaring = |name: &str| {
        format!("<?xml version='1.0' encoding='{name}'?>\r\n{}", source("<titulo>Año</titulo>", ""))
    };
    let latin = |text: String| WINDOWS_1252.encode(&text).0.into_owned();
    let utf_16 = format!("\u{feff}{}", declaring("UTF-16"))
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    for (bytes, given) in [
        (latin(declaring("ISO-8859-1")), None),
        (latin(declaring("UTF-8")), Some(WINDOWS_1252)),
        (format!("\u{feff}{}", declaring("ISO-8859-1")).into_bytes(), Some(WINDOWS_1252)),
        (utf_16, None),
    ] {
        let document = read("xml", &bytes, given).unwrap();
        assert_eq!(document.text(Field::Text), "Año");
        assert_eq!(document[Field::Original], Value::Bytes(bytes));
    }
    assert_eq!(document("", "")[Field::Original], Value::Null);
}

#[test]
fn what_is_not_a_whole_document_is_refused_with_its_cause() {
    let whole = source("", "<texto><p>Año</p></texto>");
    let bomb = format!(
        "<!DOCTYPE d [<!ENTITY a 'aaaa'><!ENTITY b '&a;&a;&a;'>]>{}",
        source("<titulo>&b;</titulo>", "")
    );
    let refused: [(&[u8], &str); 12] = [
        (b"", "it is empty"),
        (b"Service Unavailable", "it is not XML"),
        (
            b"<!DOCTYPE html>\n<HTML><body><p>Error<br></body>",
            "line 2, column 7: it is an HTML page",
        ),
        (b"<error><descripcion>No hay</descripcion></error>", "its root is <error>"),
        (b"<documento><metadatos/></documento>", "<identificador> is missing"),
        (&whole.replace("BOE-A", "../x").into_bytes(), "is not an id"),
        (bomb.as_bytes(), "it declares entities"),
        (&whole.replace("Año", "&nbsp;").into_bytes(), "&nbsp; is not an entity"),
        (&whole.replace("</p>", "</td>").into_bytes(), "not well-formed XML (expected `</p>`"),
        (&whole.repeat(2).into_bytes(), "more after the end"),
        (&whole.replace("Año", &"<b>".repeat(100_000)).into_bytes(), "over the limit of 200 deep"),
        (
            &source("<fecha_publicacion>01/02/2031</fecha_publicacion>", "").into_bytes(),
            "`01/02/2031`, which is not a date",
        ),
    ];
    for (bytes, cause) in refused {
        let error = read("xml", bytes, None).unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
    let error = read("xml", &WINDOWS_1252.encode(&whole).0, None).unwrap_err().to_string();
    assert!(error.contains("line 1 is not valid UTF-8") && error.contains("--encoding"), "{error}");
    for length in 0..whole.len() {
        assert!(read("xml", &whole.as_bytes()[..length], None).is_err(), "cut to {length}");
    }
}

#[test]
fn a_plain_file_is_titled_by_its_first_line() {
    let document =
        read("md", "\r\n# Acta  de\u{a0}mayo\r\n\r\n<b>uno</b>\rdos\n".as_bytes(), None).unwrap();
    assert_eq!(document.text(Field::Title), "Acta de mayo");
    assert_eq!(document.text(Field::Text), "# Acta de mayo\nuno dos");
    assert!(read("txt", b"a\0b\0", None).unwrap_err().to_string().contains("--encoding"));
}
