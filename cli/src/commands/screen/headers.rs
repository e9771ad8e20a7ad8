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
/// In the order of a name.
const SURNAMES: [&str; 9] = [
    "apellidos",
    "apellido",
    "apellido1",
    "primerapellido",
    "lastname",
    "surname",
    "familyname",
    "apellido2",
    "segundoapellido",
];

pub(super) fn key(header: &str) -> String {
    letters::fold(header).chars().filter(char::is_ascii_alphanumeric).collect()
}

pub(super) fn is_for_names(header: &str) -> bool {
    WHOLE.contains(&key(header).as_str())
}

/// The places of the columns that make up each name, if the headers leave no doubt.
pub(super) fn name_columns(headers: &[&str]) -> Option<Vec<usize>> {
    let keys = Vec::from_iter(headers.iter().map(|header| key(header)));
    let places = |wanted: &[&str]| {
        Vec::from_iter(wanted.iter().filter_map(|it| keys.iter().position(|key| key == it)))
    };
    match (&places(&GIVEN)[..], &places(&SURNAMES)[..], &places(&WHOLE)[..]) {
        ([given], surnames @ [_, ..], _) => Some([&[*given], surnames].concat()),
        (_, _, [only]) => Some(vec![*only]),
        _ => None,
    }
}
