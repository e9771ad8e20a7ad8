//! Every name here is invented.

use crate::document::{Document, Field};

fn document(metadata: &str, rest: &str) -> Document {
    let id = "<identificador>BOE-A-2031-7</identificador>";
    let source = format!("<documento><metadatos>{id}{metadata}</metadatos>{rest}</documento>");
    let mut document = Document::default();
    crate::boe::read::derive(&mut document, &source).unwrap();
    document
}

/// A line `class|text` is a paragraph of that class. One that starts with `<` is markup.
fn act(title: &str, lines: &[&str]) -> Document {
    let paragraph = |line: &&str| match line.split_once('|') {
        Some((class, text)) => format!("<p class='{class}'>{text}</p>"),
        None if line.starts_with('<') => (*line).to_owned(),
        None => format!("<p>{line}</p>"),
    };
    let body: String = lines.iter().map(paragraph).collect();
    document(
        &format!("<titulo>{title}</titulo><departamento>Ministerio de Ríos</departamento>"),
        &format!("<texto>{body}</texto>"),
    )
}

fn show(document: &Document, fields: &[Field]) -> String {
    fields.iter().map(|&field| document[field].to_string()).collect::<Vec<_>>().join("|")
}

#[test]
fn the_title_says_what_is_granted_and_to_whom() {
    let decree = "Real Decreto 184/2031, de 23 de marzo,";
    let letter = "por el que se concede la nacionalidad española por carta de naturaleza";
    for (title, expected) in [
        (format!("{decree} por el que se indulta a doña Ana Vega Soto."), "pardon|Ana Vega Soto"),
        (
            format!(
                "{decree} por el que se indulta al ex Cabo Primero de la Guardia Civil don Luis Mora Gil."
            ),
            "pardon|Luis Mora Gil",
        ),
        (
            format!("{decree} por el que se concede el indulto, a Doña M.ª de la O Pons i Riu"),
            "pardon|M.ª de la O Pons i Riu",
        ),
        (
            format!(
                "{decree} por el que se concede el indulto parcial a Don Gil Paz, del resto de su pena."
            ),
            "pardon|Gil Paz",
        ),
        (
            format!("{decree} por el que se indulta a don Gil Paz y a doña Eva Sol."),
            "pardon|Gil Paz; Eva Sol",
        ),
        (
            "REAL DECRETO 9/1999 de 2 de mayo por el que se indulta parcialmente a Luis Mora Gil."
                .to_owned(),
            "pardon|Luis Mora Gil",
        ),
        (format!("{decree} por el que se indulta a los penados que se citan."), "pardon|"),
        (format!("{decree} por el que se indulta."), "pardon|"),
        (format!("{decree} de indulto de don Gil Paz."), "pardon|Gil Paz"),
        (
            format!("{decree} por el que se concede a don Gil Paz el indulto parcial."),
            "pardon|Gil Paz",
        ),
        (
            format!("{decree} por el que se conmuta la pena impuesta a don\u{303}a Eva Sol."),
            "pardon|Eva Sol",
        ),
        (
            "Reales Decretos 1 y 2/1980, por los que se indulta a don Gil Paz y don Iv Rus."
                .to_owned(),
            "pardon|Gil Paz; Iv Rus",
        ),
        (
            format!(
                "{decree} por el que se concede a don Iv Rus la nacionalidad española por carta de naturaleza."
            ),
            "nationality|Iv Rus",
        ),
        (format!("{decree} de regulación del derecho de indulto."), "|"),
        (
            format!(
                "{decree} por el que se concede a la Cofradía del Faro el privilegio de pedir un indulto."
            ),
            "|",
        ),
        (format!("{decree} {letter} a don Omar Ilescu."), "nationality|Omar Ilescu"),
        (
            format!("{decree} {letter} a doña Sara (Sol) Toledano y Paz."),
            "nationality|Sara (Sol) Toledano y Paz",
        ),
        (
            format!("{decree} {letter} a determinados sefardíes originarios de España."),
            "nationality|",
        ),
        (
            format!(
                "{decree} por el que se concede la nacionalidad española a don Iv Rus por carta de naturaleza."
            ),
            "nationality|Iv Rus",
        ),
        (
            format!(
                "Corrección de errores del {decree} por el que se indulta a doña Ana Vega Soto."
            ),
            "|",
        ),
        (
            format!(
                "{decree} por el que se anula el {decree} por el que se indulta a doña Ana Vega Soto."
            ),
            "|",
        ),
        (
            format!(
                "Real Decreto 5/2031, de 2 de mayo, de corrección del {decree} por el que se indulta a don Gil Paz."
            ),
            "|",
        ),
        (format!("{decree} por el que se regula la tramitación de los indultos."), "|"),
        (format!("{decree} sobre concesión de indultos."), "|"),
        (format!("{decree} sobre concesión de la nacionalidad española por residencia."), "|"),
        (format!("Sentencia que anula el {decree} por el que se indulta a don Gil Paz."), "|"),
    ] {
        assert_eq!(show(&act(&title, &[]), &[Field::Grant, Field::Person]), expected, "{title}");
    }
}

#[test]
fn a_title_names_each_person_once_and_whole() {
    for (clause, expected) in [
        ("se conmuta a Ana Vega Soto la pena privativa de libertad.", "Ana Vega Soto"),
        ("se conmuta a doña Ana Vega Soto el resto de la pena.", "Ana Vega Soto"),
        ("se conmutan a Gil Paz Ros y a Eva Sol las penas impuestas.", "Gil Paz Ros; Eva Sol"),
        ("se conmuta la pena impuesta a Ana Vega Soto por la de multa.", "Ana Vega Soto"),
        ("se concede a Ana Vega Soto el indulto parcial.", "Ana Vega Soto"),
        ("se indulta a Luis Mora Gil y Ana Vega Soto.", "Luis Mora Gil; Ana Vega Soto"),
        ("se indulta a Luis Mora e Inés Vega.", "Luis Mora; Inés Vega"),
        (
            "se indulta a Gil Paz Ros, Eva Sol Rey y María del Mar Rus Gil.",
            "Gil Paz Ros; Eva Sol Rey; María del Mar Rus Gil",
        ),
        ("se indulta a don Luis Mora Gil y Ana Vega Soto.", "Luis Mora Gil; Ana Vega Soto"),
        ("se indulta a Luis Mora Gil y a doña Ana Vega.", "Luis Mora Gil; Ana Vega"),
        ("SE INDULTA A DON GIL PAZ Y A DOÑA EVA SOL.", "GIL PAZ; EVA SOL"),
        ("se indulta a D. Gil Paz y D.ª Eva Sol.", "Gil Paz; Eva Sol"),
        ("se indulta a Luis Mora y Gil.", "Luis Mora y Gil"),
        ("se indulta a Luis Mora y de la Vega.", "Luis Mora y de la Vega"),
        ("se indulta a Luis Mora y Ruiz de Alarcón.", "Luis Mora y Ruiz de Alarcón"),
        ("se indulta a Luis Mora y Fernández Soto.", "Luis Mora y Fernández Soto"),
        ("se indulta a don Luis Mora y Vega Soto.", "Luis Mora y Vega Soto"),
        ("se indulta a Luis Mora Gil, Guardia Civil.", "Luis Mora Gil"),
        ("se indulta a Luis Mora Gil y otros.", "Luis Mora Gil"),
        (
            "se indulta a don Luis Mora–Gil Paz, condenado por el Juzgado y Audiencia de Soria.",
            "Luis Mora–Gil Paz",
        ),
    ] {
        let pardon = act(&format!("Real Decreto 1/2031, de 2 de mayo, por el que {clause}"), &[]);
        assert_eq!(pardon.text(Field::Person), expected, "{clause}");
    }
}

#[test]
fn every_way_to_set_a_closing_gives_its_minister() {
    let dated = "Dado en Madrid a 2 de mayo de 1990";
    for (closing, minister) in [
        ("JUAN CARLOS\nEl Ministro de Minas,\nGIL PAZ ROS".to_owned(), "GIL PAZ ROS"),
        ("JUAN CARLOS R.\nEl Ministro de Minas,\nGIL PAZ–ROS REY".to_owned(), "GIL PAZ–ROS REY"),
        ("JUAN CARLOS R.\nEl Ministro de Minas,\nGIL PAZ - ROS".to_owned(), "GIL PAZ - ROS"),
        ("Juan Carlos R.\nEl Ministro de Minas\nGil d'Ors y Paz".to_owned(), "GIL D'ORS Y PAZ"),
        ("JUAN CARLOS R.\nEl Ministro de Minas,GIL PAZ ROS".to_owned(), "GIL PAZ ROS"),
        (format!("{dated}. JUAN CARLOS R. El Ministro de Minas, GIL PAZ ROS"), "GIL PAZ ROS"),
        (format!("{dated} JUAN CARLOS El Ministro de Minas, Gil Paz Ros."), "GIL PAZ ROS"),
        (format!("{dated}.—JUAN CARLOS.—El Ministro de Minas.—GIL PAZ ROS."), "GIL PAZ ROS"),
        (format!("firma_rey|{dated}. JUAN CARLOS R. El Ministro de Minas, GIL PAZ"), "GIL PAZ"),
        (
            "Así lo dispongo por el presente Real Decreto, dado en Madrid a dos de mayo de mil \
             novecientos setenta y siete.\nJUAN CARLOS\nEl Ministro de Minas,\nGIL PAZ"
                .to_owned(),
            "GIL PAZ",
        ),
    ] {
        let decree = act("Real Decreto 1/1990, de aguas.", &Vec::from_iter(closing.lines()));
        let found = show(&decree, &[Field::Monarch, Field::Office, Field::Minister]);
        assert_eq!(found, format!("JUAN CARLOS|Ministro de Minas|{minister}"), "{closing}");
    }
    let lines = ["FELIPE R.", "La Ministra de Ríos,", "Medio Ambiente", "ANA VEGA SOTO"];
    let decree = act("Real Decreto 1/2031, de aguas.", &lines);
    assert_eq!(decree.text(Field::Minister), "ANA VEGA SOTO");
}

#[test]
fn a_pardon_has_its_courts_and_offences_as_published() {
    for (recital, expected) in [
        (
            "condenada por la Audiencia Provincial de Soria, Sección Primera, en sentencia de 3 de mayo de 2029, como autora de \
             un delito de estafa, a la pena de dos años de prisión; y dos faltas de hurto a un mes de multa, por hechos cometidos en 2027,",
            "Audiencia Provincial de Soria, Sección Primera|un delito de estafa; dos faltas de hurto",
        ),
        (
            "con los informes del Ministerio Fiscal, condenado en sentencia de 1 de junio de 2028 por el Juzgado de lo Penal núm. 4 de \
             Lugo, como cómplice del delito de contrabando, previsto en el artículo 2,",
            "Juzgado de lo Penal núm. 4 de Lugo|delito de contrabando",
        ),
        (
            "condenada en sentencia de 3 de mayo de 2029 de la Sala Segunda del Tribunal Supremo, por un delito de robo, a la \
             pena de un año de prisión y otro de multa, y de otro de lesiones, a la pena de un año,",
            "Sala Segunda del Tribunal Supremo|un delito de robo; otro de lesiones",
        ),
        ("en el que constan los informes,", "|"),
    ] {
        let opening = format!("Visto el expediente de indulto de doña Ana Vega Soto, {recital}");
        let grant = "Vengo en indultar a doña Ana Vega Soto, a condición de que no cometa un delito doloso.";
        let pardon = act(
            "Real Decreto 1/2031, por el que se indulta a doña Ana Vega Soto.",
            &[&opening, grant],
        );
        assert_eq!(show(&pardon, &[Field::Court, Field::Offences]), expected);
    }
}

#[test]
fn a_royal_signature_is_read_from_its_markup_or_its_words() {
    let dated = "Dado en Madrid, el 2 de mayo de 2031.";
    let full = "monarch|FELIPE|Ministra de Ríos, Caza y Pesca|ANA VEGA SOTO";
    let cases: [(&[&str], &str); 14] = [
        (
            &["FELIPE R.", "EI Ministro de Minas,", "GIL PAZ\u{200b}"],
            "monarch|FELIPE|Ministro de Minas|GIL PAZ",
        ),
        (
            &[
                "firma_rey|FELIPE R.",
                "firma_ministro|La Ministra de Ríos,<br/>Caza y Pesca,",
                "firma_ministro|ANA VEGA SOTO",
                "ANEXO I",
            ],
            full,
        ),
        (
            &[
                "firma_rey|FELIPE R",
                "firma_ministro|La Ministra de Ríos, Caza y Pesca<br/>ANA VEGA SOTO",
            ],
            full,
        ),
        (&["firma_rey|FELIPE R.", "La Ministra de Ríos,", "Caza y Pesca", "ANA VEGA SOTO"], full),
        (
            &[
                dated,
                "FELIPE R.",
                "La Ministra de Ríos, Caza y Pesca,",
                "Ana Vega Soto.",
                "NORMAS DE USO",
            ],
            full,
        ),
        (
            &[
                "Dado en Madrid a 2 de mayo de 2031.–FELIPE R.–La Ministra de Ríos, Caza y Pesca, Ana Vega Soto.",
            ],
            full,
        ),
        (
            &[
                "JUAN CARLOS R.",
                "El Ministro de Minas,",
                "GIL PAZ ROS",
                "firma_rey|FELIPE R.",
                "firma_ministro|La Ministra de Ríos, Caza y Pesca,",
                "firma_ministro|ANA VEGA SOTO",
            ],
            full,
        ),
        (
            &[dated, "JUAN CARLOS", "EL MINISTRO DE MINAS,", "JUAN CARLOS PAZ Y ROS"],
            "monarch|JUAN CARLOS|MINISTRO DE MINAS|JUAN CARLOS PAZ Y ROS",
        ),
        (
            &[dated, "LEONOR R.", "El Presidente del Gobierno,", "GIL M.ª PAZ-ROS"],
            "monarch|LEONOR|Presidente del Gobierno|GIL M.ª PAZ-ROS",
        ),
        (
            &["firma_rey|FELIPE R.", "firma_ministro|La Ministra de Ríos,", "CUADRO DE TARIFAS"],
            "monarch|FELIPE|Ministra de Ríos|",
        ),
        (&[dated, "FELIPE R.", "ANEXO I", "Tarifas."], "monarch|FELIPE||"),
        (&["firma_rey|[firma ilegible]"], "monarch|||"),
        (&["<blockquote><p class='firma_rey'>FELIPE R.</p></blockquote>"], "|||"),
        (&["JUAN CARLOS I", "REY DE ESPAÑA", dated, "ANEXO"], "|||"),
    ];
    let fields = [Field::SignedBy, Field::Monarch, Field::Office, Field::Minister];
    for (lines, expected) in cases {
        assert_eq!(
            show(&act("Real Decreto-ley 1/2031, de aguas.", lines), &fields),
            expected,
            "{lines:?}"
        );
    }
    assert_eq!(show(&act("Ley 1/2031, de aguas.", cases[1].0), &fields), "|||");
}

#[test]
fn an_order_counts_if_its_own_closing_is_a_ministers() {
    let on = |rest: &str| format!("Madrid, 2 de mayo de 2031.{rest}");
    let signed = on("–La Ministra de Ríos, Caza y Pesca, Ana Vega Soto.");
    for (lines, expected) in [
        (vec![signed.clone()], "minister|Ministra de Ríos, Caza y Pesca|ANA VEGA SOTO|false|"),
        (
            vec![
                on(
                    "-El Vicepresidente Segundo del Gobierno y Ministro de Minas, Gil J. de la Paz.",
                ),
                "ANEXO".into(),
            ],
            "minister|Vicepresidente Segundo del Gobierno y Ministro de Minas|GIL J. DE LA PAZ|false|",
        ),
        (
            vec![on(
                "–El Ministro de Minas, P. D. (Orden MIN/1/2030, de 4 de abril), la Subsecretaria, Eva Sol Rey.",
            )],
            "minister|Ministro de Minas||true|Eva Sol Rey",
        ),
        (
            vec![on("–El Ministro de Minas, P.D., el Secretario General de Minas Iván Rus.")],
            "minister|Ministro de Minas||true|",
        ),
        (vec![on("–P. D., el Subsecretario, Iván Rus Gil.")], "minister|||true|Iván Rus Gil"),
        (
            vec![on(
                "–El Ministro de Minas, P. S. (Real Decreto 1/2030), la Ministra de Ríos, Ana Vega.",
            )],
            "minister|Ministro de Minas||false|Ana Vega",
        ),
        (
            vec![on(""), "El Ministro de Minas,".into(), "GIL PAZ ROS".into()],
            "minister|Ministro de Minas|GIL PAZ ROS|false|",
        ),
        (
            vec![on(""), "PAZ ROS".into(), "Ilmo. Sr. Subsecretario.".into()],
            "minister||PAZ ROS|false|",
        ),
        (
            vec![on("–El Subsecretario, P. D. (Orden MIN/1/2030), el Director General, Iván Rus.")],
            "||||",
        ),
        (vec![on(""), "DE LA PAZ Y ROS".into()], "minister||DE LA PAZ Y ROS|false|"),
        (vec![on(""), "Paz Ros".into(), "Ilmo. Sr.".into()], "minister||PAZ ROS|false|"),
        (
            vec![on("–El Ministro de Minas, Gil Paz.–La Ministra de Ríos, Ana Vega.")],
            "minister|Ministro de Minas|GIL PAZ|false|",
        ),
        (vec![on("–Paz Ros.")], "minister||PAZ ROS|false|"),
        (
            vec![on("—El Ministro de Minas.—P.D., el Subsecretario, Iván Rus.")],
            "minister|Ministro de Minas||true|Iván Rus",
        ),
        (vec![on("–El Subsecretario, Iván Rus Gil."), "ANEXO".into(), signed.clone()], "||||"),
        (vec![format!("<blockquote><p>{signed}</p></blockquote>")], "||||"),
        (vec![on("–El Presidente del Gobierno de Cantabria, Iván Rus Gil.")], "||||"),
    ] {
        let lines: Vec<&str> = lines.iter().map(String::as_str).collect();
        let fields =
            [Field::SignedBy, Field::Office, Field::Minister, Field::Delegated, Field::Signer];
        assert_eq!(
            show(&act("Orden MIN/2/2031, de aguas.", &lines), &fields),
            expected,
            "{lines:?}"
        );
    }
}
