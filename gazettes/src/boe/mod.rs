//! Spain's Boletín Oficial del Estado.

mod acts;
mod appointments;
mod awards;
mod body;
mod markup;
mod metadata;
mod plain_acts;
mod read;
mod references;
mod replies;
mod site;
mod values;

use crisol_messages::Result;

use self::acts::SignedText;
use crate::blocks::Block;
use crate::document::{Document, Field, Format, is_id};
use crate::origin::Origin;
use crate::pattern::pattern;
use crate::{Gazette, Publisher};

pub(crate) struct Boe;

impl Gazette for Boe {
    fn name(&self) -> &'static str {
        "boe"
    }

    fn title(&self) -> &'static str {
        "Boletín Oficial del Estado"
    }

    fn published_by(&self) -> &'static str {
        "Agencia Estatal Boletín Oficial del Estado"
    }

    fn language(&self) -> &'static str {
        "es"
    }

    fn time_zone(&self) -> &'static str {
        "Europe/Madrid"
    }

    fn credit(&self) -> &'static str {
        "Fuente: Agencia Estatal Boletín Oficial del Estado (www.boe.es)"
    }

    fn reports(&self) -> &'static [&'static str] {
        &["pardons", "nationality", "signatures", "faults", "appointments", "awards", "references"]
    }

    fn signature_columns(&self) -> &'static [&'static str] {
        &["monarch", "office", "minister"]
    }

    fn address(&self, id: &str) -> String {
        format!("{}/diario_boe/txt.php?id={id}", self.site())
    }

    fn section_name(&self, code: &str) -> Option<&'static str> {
        Some(match code {
            "1" => "Disposiciones generales",
            "2" => "Autoridades y personal",
            "3" => "Otras disposiciones",
            "4" => "Administración de Justicia",
            "5" => "Anuncios",
            "T" => "Tribunal Constitucional",
            _ => return None,
        })
    }

    fn site(&self) -> &'static str {
        markup::SITE
    }

    fn id_in<'a>(&self, address: &'a str) -> Option<&'a str> {
        pattern!(r"(?i)BOE-[A-Z]-[0-9]{4}-[0-9]+").find(address).map(|id| id.as_str())
    }

    fn name_in<'a>(&self, title: &'a str) -> Option<&'a str> {
        references::name_in(title)
    }

    fn blocks(&self, _: Format, source: &str, _: &Origin) -> Result<Vec<Block>> {
        markup::blocks(source)
    }

    fn recognises(&self, format: Format, start: &str) -> bool {
        format == Format::Xml && start.contains("<documento")
    }

    fn likely_id<'a>(&self, source: &'a str) -> Option<&'a str> {
        let (_, rest) = source.split_once("<identificador>")?;
        Some(rest.split_once('<')?.0.trim()).filter(|id| is_id(id))
    }

    fn read(&self, document: &mut Document, source: &str, _: &Origin) -> Result<()> {
        read::derive(document, source)?;
        document[Field::Url] = self.address(document.text(Field::Id)).into();
        Ok(())
    }

    fn characters(&self, source: &str) -> Option<String> {
        read::characters(source).ok()?
    }

    fn read_plain_act(&self, document: &mut Document, text: &str, may_be_wrapped: bool) {
        if let Some((title, text)) = plain_acts::act_in(text, may_be_wrapped) {
            acts::derive(
                document,
                &title,
                &SignedText { text, set_apart: &[], royal_signature: None },
            );
        }
    }

    fn publisher(&self) -> Option<&'static dyn Publisher> {
        Some(&site::OpenData)
    }
}

#[cfg(test)]
mod tests;
