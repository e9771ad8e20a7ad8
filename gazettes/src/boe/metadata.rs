//! `<metadatos>` and `<analisis>`. Their order varies with the day of download, so they are read
//! by name. What has no column, or does not fit its column's type, goes to `other_fields`.

use crisol_messages::{ColumnType, Period, Result, Value};

use super::references;
use crate::document::{Document, Field};
use crate::lines::Lines;
use crate::reports::Reference;
use crate::xml::Parser;

/// The column of an element's text, and that of its `codigo`.
fn columns_of(element: &str) -> Option<(Field, Option<Field>)> {
    let field = match element {
        "departamento" => return Some((Field::Department, Some(Field::DepartmentCode))),
        "rango" => return Some((Field::Rank, Some(Field::RankCode))),
        "diario" => return Some((Field::Gazette, Some(Field::GazetteCode))),
        "origen_legislativo" => return Some((Field::Origin, Some(Field::OriginCode))),
        "estado_consolidacion" => {
            return Some((Field::Consolidation, Some(Field::ConsolidationCode)));
        }
        "identificador" => Field::Id,
        "titulo" => Field::Title,
        "fecha_publicacion" => Field::Date,
        "seccion" => Field::Section,
        "subseccion" => Field::Subsection,
        "diario_numero" => Field::Issue,
        "pagina_inicial" => Field::FirstPage,
        "pagina_final" => Field::LastPage,
        "letra_imagen" => Field::PageSeries,
        "suplemento_pagina_inicial" => Field::SupplementFirstPage,
        "suplemento_pagina_final" => Field::SupplementLastPage,
        "suplemento_letra_imagen" => Field::SupplementPageSeries,
        "numero_oficial" => Field::OfficialNumber,
        "numero_anuncio" => Field::NoticeNumber,
        "fecha_disposicion" => Field::EnactedOn,
        "fecha_vigencia" => Field::InForceOn,
        "fecha_derogacion" => Field::RepealedOn,
        "fecha_anulacion" => Field::AnnulledOn,
        "estatus_derogacion" => Field::Repealed,
        "judicialmente_anulada" => Field::Annulled,
        "vigencia_agotada" => Field::Expired,
        "estatus_legislativo" => Field::LegislativeStatus,
        "url_pdf" => Field::UrlPdf,
        "url_epub" => Field::UrlEpub,
        "url_eli" => Field::UrlEli,
        "url_pdf_catalan" => Field::UrlPdfCatalan,
        "url_pdf_euskera" => Field::UrlPdfBasque,
        "url_pdf_gallego" => Field::UrlPdfGalician,
        "url_pdf_valenciano" => Field::UrlPdfValencian,
        "modalidad" => Field::ContractNotice,
        "tipo" => Field::ContractType,
        "procedimiento" => Field::ContractProcedure,
        "tramitacion" => Field::ContractUrgency,
        "precio" => Field::ContractPriceBand,
        "importe" => Field::ContractAmount,
        "fecha_presentacion_ofertas" => Field::ContractBidsDue,
        "fecha_apertura_ofertas" => Field::ContractBidsOpened,
        "ambito_geografico" => Field::ContractArea,
        "observaciones" => Field::ContractRemarks,
        "materias" => Field::Subjects,
        "materias_cpv" => Field::ContractCpv,
        "alertas" => Field::Alerts,
        "notas" => Field::Notes,
        _ => return None,
    };
    Some((field, None))
}

/// Reads the children of either element.
pub(super) fn read(
    parser: &mut Parser,
    document: &mut Document,
    links: &mut Vec<Reference>,
) -> Result<()> {
    while let Some(element) = parser.child()? {
        let name = element.local_name();
        match (name.as_ref(), columns_of(name.as_ref())) {
            ("referencias", _) => read_references(parser, document, links)?,
            (_, Some((list, _))) if list.kind() == ColumnType::List => {
                read_list(parser, document, list)?
            }
            (name, columns) => {
                if let Some((_, Some(code))) = columns {
                    document[code] = parser.attribute(&element, "codigo")?.into();
                }
                read_single(parser, document, name, columns.map(|(field, _)| field))?;
            }
        }
    }
    Ok(())
}

fn read_single(
    parser: &mut Parser,
    document: &mut Document,
    name: &str,
    field: Option<Field>,
) -> Result<()> {
    let text = parser.line()?;
    if text.is_empty() {
        return Ok(());
    }
    let field = field.filter(|&field| document[field] == Value::Null);
    match field.map(|field| (field, typed(field.kind(), &text))) {
        Some((field, Some(value))) => document[field] = value,
        // Without its date, a document would drop out of every period unnoticed.
        Some((Field::Date, None)) => {
            return Err(parser.error(format_args!(
                "<{name}> holds `{text:.40}`, which is not a date as AAAAMMDD"
            )));
        }
        _ => document.push(Field::OtherFields, format!("{name}={text}")),
    }
    Ok(())
}

fn typed(kind: ColumnType, text: &str) -> Option<Value> {
    match (kind, text) {
        (ColumnType::Integer, _) => text.parse().ok().map(Value::Integer),
        (ColumnType::Date, _) => Period::day(text).map(Value::Date),
        (ColumnType::Boolean, "S" | "s") => Some(Value::Boolean(true)),
        (ColumnType::Boolean, "N" | "n") => Some(Value::Boolean(false)),
        (ColumnType::Boolean, _) => None,
        _ => Some(text.into()),
    }
}

/// Items are child elements in acts, and lines of bare text in notices.
fn read_list(parser: &mut Parser, document: &mut Document, list: Field) -> Result<()> {
    let mut items = Lines::default();
    while parser.child_after(|text| items.push_lines(text))?.is_some() {
        items.end_line();
        parser.add_to(&mut items)?;
        items.end_line();
    }
    items.as_str().lines().for_each(|item| document.push(list, item.to_owned()));
    Ok(())
}

fn read_references(
    parser: &mut Parser,
    document: &mut Document,
    links: &mut Vec<Reference>,
) -> Result<()> {
    while let Some(direction) = parser.child()? {
        let is_later = direction.local_name().as_ref() == "posteriores";
        let (ids, notes) = match is_later {
            true => (Field::LaterReferenceIds, Field::LaterReferenceNotes),
            false => (Field::ReferenceIds, Field::ReferenceNotes),
        };
        while let Some(reference) = parser.child()? {
            let (mut whole, mut relation, mut note) =
                (Lines::default(), String::new(), Lines::default());
            while let Some(part) = parser.child()? {
                let text = parser.line()?;
                whole.push(&text);
                whole.space();
                if part.local_name().as_ref() == "palabra" {
                    relation = text;
                } else {
                    note.push(&text);
                    note.space();
                }
            }
            let target = parser.attribute(&reference, "referencia")?.unwrap_or_default();
            links.push(references::listed(is_later, &target, &relation, note.as_str()));
            document.push(ids, target);
            document.push(notes, whole.finish());
        }
    }
    Ok(())
}
