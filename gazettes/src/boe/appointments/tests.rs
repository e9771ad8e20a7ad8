use crate::boe::tests::rows;
use crate::document::Field;
use crate::reports::Appointment;

fn read(section: &str, clause: &str, body: &str) -> String {
    let title = format!("Resolución de 3 de mayo de 2031, de Faros, por la que {clause}.");
    let (section, subsection) = section.split_at(1);
    let metadata = format!(
        "<titulo>{title}</titulo><seccion>{section}</seccion><subseccion>{subsection}</subseccion>"
    );
    let show = |row: Appointment| {
        let sign = row.action.map_or("?", |action| {
            if action == crate::reports::Action::Appointed { "+" } else { "-" }
        });
        format!("{sign}{} = {}", row.person.unwrap_or_default(), row.post.unwrap_or_default())
    };
    Vec::from_iter(rows("BOE-A-2031-1", &metadata, body, Field::Appointments).into_iter().map(show))
        .join(" | ")
}

#[test]
fn a_title_names_its_people_and_their_posts_in_any_order() {
    for (clause, expected) in [
        (
            "se nombra Directora General de Faros a doña Ana de la Vega y Soto",
            "+Ana de la Vega y Soto = Directora General de Faros",
        ),
        (
            "se nombra a don Luis Mora Gil Secretario de Estado de Faros",
            "+Luis Mora Gil = Secretario de Estado de Faros",
        ),
        (
            "se nombra, en virtud de concurso, a doña M.ª Eva Sol Rey, Profesora Titular",
            "+M.ª Eva Sol Rey = Profesora Titular",
        ),
        (
            "se nombra Jefe del Mando de Faros al General de Brigada don Luis Mora Gil",
            "+Luis Mora Gil = Jefe del Mando de Faros",
        ),
        (
            "se nombra Catedrática de Universidad a Ana Vega Soto",
            "+Ana Vega Soto = Catedrática de Universidad",
        ),
        (
            "se designa Embajador de España en Ruritania a don Luis J. Mora Gil",
            "+Luis J. Mora Gil = Embajador de España en Ruritania",
        ),
        (
            "se promueve al empleo de Almirante al Vicealmirante don Luis Mora Gil",
            "+Luis Mora Gil = Almirante",
        ),
        (
            "se nombran Vocales del Consejo de Faros a don Luis Mora Gil y a doña Ana Vega Soto",
            "+Luis Mora Gil = Vocales del Consejo de Faros | +Ana Vega Soto = Vocales del Consejo de Faros",
        ),
        (
            "se nombra Vocal a don Luis Mora Gil, en sustitución de doña Ana Vega Soto",
            "+Luis Mora Gil = Vocal",
        ),
        (
            "se dispone el cese de doña Ana Vega Soto como Directora de Faros",
            "-Ana Vega Soto = Directora de Faros",
        ),
        (
            "se dispone el cese, a petición propia, de don Luis Mora Gil como Vocal",
            "-Luis Mora Gil = Vocal",
        ),
        (
            "se dispone el cese del General de Brigada don Luis Mora Gil como Jefe de Faros",
            "-Luis Mora Gil = Jefe de Faros",
        ),
        (
            "se dispone el cese como Vocal del Consejo de don Luis Mora Gil",
            "-Luis Mora Gil = Vocal del Consejo",
        ),
        ("se dispone que don Luis Mora Gil cese en el cargo de Vocal", "-Luis Mora Gil = Vocal"),
        (
            "se dispone el cese de don Luis Mora Gil como Vocal y se nombra Vocal a doña Eva Sol Rey",
            "-Luis Mora Gil = Vocal | +Eva Sol Rey = Vocal",
        ),
        (
            "se corrigen errores en la de 1 de abril, por la que se nombra Vocal a don Luis Mora Gil",
            "",
        ),
        ("se deja sin efecto el nombramiento de don Luis Mora Gil como Vocal", ""),
        ("se declara la jubilación de la Magistrada doña Ana Vega Soto", ""),
        ("se nombran Inspectores de Faros", "+ = Inspectores de Faros"),
    ] {
        assert_eq!(read("2A", clause, "<p>Texto.</p>"), expected, "{clause}");
    }
    assert_eq!(read("3", "se nombra Vocal a don Luis Mora Gil", ""), "+Luis Mora Gil = Vocal");
    assert_eq!(read("2B", "se nombra el tribunal de las pruebas de Faros", ""), "");
}

#[test]
fn a_table_gives_the_new_post_and_no_row_for_a_vacant_one() {
    let table = r#"<table><thead>
        <tr><th rowspan="2">N.º</th><th colspan="2">Puesto de procedencia</th><th colspan="2">Puesto adjudicado</th><th>Datos personales</th></tr>
        <tr><th>Puesto</th><th>Nivel</th><th>Nivel</th><th>Puesto</th><th>Apellidos y nombre</th></tr></thead>
        <tr><td colspan="6">DIRECCIÓN GENERAL DE FAROS</td></tr>
        <tr><td>1</td><td>Farera.</td><td>20</td><td>30</td><td>Subdirectora.</td><td>VEGA SOTO, ANA DE LA.</td></tr>
        <tr><td>2</td><td/><td/><td>28</td><td>Asesor.</td><td>Desierto.</td></tr>
        <tr><td>3</td><td>Farero.</td><td>20</td><td>26</td><td>Jefe.</td><td>***1234**</td></tr></table>
        <table><tr><td>4</td><td>Farero.</td><td>20</td><td>26</td><td>Vigía.</td><td>Mora Gil, Luis.</td></tr></table>"#;
    assert_eq!(
        read("2A", "se resuelve la convocatoria de libre designación", table),
        "+VEGA SOTO, ANA DE LA = Subdirectora | + = Jefe | +Mora Gil, Luis = Vigía"
    );
    let split = "<table><tr><td>Primer apellido</td><td>Segundo apellido</td><td>Nombre</td></tr>\
                 <tr><td>Vega.</td><td>Soto.</td><td>Ana.</td></tr></table>";
    assert_eq!(
        read("2A", "se nombran Fareros a los aspirantes", split),
        "+Vega Soto Ana = Fareros"
    );
}

#[test]
fn paragraphs_name_people_as_a_form_a_list_or_a_sentence() {
    let form = "<p>Puesto adjudicado:</p><p>Número de orden: 1. Puesto: Jefa de Área. Nivel: 28.</p>\
        <p>Puesto de procedencia:</p><p>Ministerio: Faros. Puesto: Farera.</p>\
        <p>Datos personales: Apellidos y nombre: Vega Soto, Ana. N.R.P.: ***1234**. Cuerpo: A1.</p>\
        <p>Número de orden: 2. Puesto: Asesor. Adjudicatario: Desierto.</p>";
    assert_eq!(
        read("2A", "se resuelve la convocatoria de libre designación", form),
        "+Vega Soto, Ana = Jefa de Área"
    );
    let lists = "<p>Este Ministerio, oído el Consejo, dispone el cese de los siguientes Vocales:</p><p>Don Luis Mora Gil.</p>\
        <p>Y nombra a:</p><p>– Eva Sol Rey, con DNI ***1234**, Vocal titular.</p><p>Soria, 3 de mayo de 2031.–La Ministra, Ana Vega Soto.</p>";
    assert_eq!(
        read("2A", "se dispone el cese y nombramiento de Vocales", lists),
        "-Luis Mora Gil =  | +Eva Sol Rey = Vocal titular"
    );
    let moved = "<p>Vengo en disponer:</p><p>Uno. Doña Ana Vega Soto, magistrada, que sirve el Juzgado de Soria, pasará a desempeñar la plaza de Presidenta de la Audiencia.</p>";
    assert_eq!(
        read("2A", "se destina a los Magistrados que se relacionan", moved),
        "+Ana Vega Soto = Presidenta de la Audiencia"
    );
}

#[test]
fn each_list_has_its_own_action_and_the_excluded_have_none() {
    let lists = "<p>Cesan como vocales:</p><p>Ilmo. Sr. D. Luis Mora Gil.</p><p>Juan Paz Roca.</p>\
        <p>Vengo en nombrar:</p><p>Ministra de Faros a doña Ana Vega Soto.</p>\
        <p>Aspirantes excluidos del nombramiento.</p><p>Doña Eva Sol Rey.</p>";
    assert_eq!(
        read("2A", "se nombran Vocales", lists),
        "-Luis Mora Gil = Vocales | -Juan Paz Roca = Vocales | +Ana Vega Soto = Ministra de Faros"
    );
    let table = "<table><tr><th>Puesto</th><th>Cesa</th><th>Nombrado</th></tr>\
        <tr><td>Vigía.</td><td>Luis Mora Gil.</td><td>Eva Sol Rey.</td></tr></table>";
    assert_eq!(
        read("2A", "se renuevan puestos", table),
        "-Luis Mora Gil = Vigía | +Eva Sol Rey = Vigía"
    );
    let town = read("2A", "se nombra Juez Decano de Don Benito a don Luis Mora Gil", "");
    assert_eq!(town, "+Luis Mora Gil = Juez Decano de Don Benito");
}
