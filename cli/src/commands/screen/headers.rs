//! What people call a column of names.

use crisol_text::letters;

const WHOLE: [&str; 30] = [
    "name",
    "names",
    "fullname",
    "nombre",
    "nombres",
    "nombrecompleto",
    "nombreyapellidos",
    "apellidosynombre",
    "apellidosnombre",
    "razonsocial",
    "nombreorazonsocial",
    "nombrerazonsocial",
    "denominacion",
    "denominacionsocial",
    "empresa",
    "empresas",
    "company",
    "companyname",
    "persona",
    "personas",
    "person",
    "entidad",
    "entity",
    "proveedor",
    "proveedores",
    "supplier",
    "cliente",
    "clientes",
    "customer",
    "titular",
];
const GIVEN: [&str; 4] = ["nombre", "name", "firstname", "givenname"];

pub(super) fn key(header: &str) -> String {
    letters::fold(header).chars().filter(char::is_ascii_alphanumeric).collect()
}

pub(super) fn is_for_names(header: &str) -> bool {
    WHOLE.contains(&key(header).as_str())
}

/// As `Apellidos`, `1er apellido`, `Ape2` or `Last name`.
fn is_surname(key: &str) -> bool {
    let is_whole_name = key.contains("nombre");
    let is_short = key.trim_matches(|c: char| c.is_ascii_digit()) == "ape";
    !is_whole_name
        && (is_short
            || ["apellido", "surname", "lastname", "familyname"].iter().any(|it| key.contains(it)))
}

/// The places of the columns that make up each name, if the headers leave no doubt.
pub(super) fn name_columns(headers: &[&str]) -> Option<Vec<usize>> {
    let keys = Vec::from_iter(headers.iter().map(|header| key(header)));
    let places =
        |fits: &dyn Fn(&str) -> bool| Vec::from_iter((0..keys.len()).filter(|&it| fits(&keys[it])));
    let mut surnames = places(&is_surname);
    surnames.sort_by_key(|&place| {
        ["2", "segund", "second", "matern"].iter().any(|it| keys[place].contains(it))
    });
    match (
        &places(&|key| GIVEN.contains(&key))[..],
        &surnames[..],
        &places(&|key| WHOLE.contains(&key))[..],
    ) {
        ([given], [_, ..], _) => Some([vec![*given], surnames].concat()),
        (_, [], [only]) => Some(vec![*only]),
        _ => None,
    }
}
