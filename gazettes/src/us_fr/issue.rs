//! A whole day's issue, as govinfo gives it in bulk.

use crisol_messages::Result;
use jiff::civil::Date;

use super::kinds::kind;
use crate::xml::{self, Parser};
use crate::{Issue, dates};

pub(super) const ROOT: &str = "FEDREG";

pub(super) fn read(source: &str) -> Result<Option<Issue>> {
    if xml::root_name(source).as_deref() != Some(ROOT) {
        return Ok(None);
    }
    let mut parser = Parser::new(source);
    parser.root(ROOT)?;
    let (mut date, mut documents): (Option<Date>, _) = (None, Vec::new());
    let mut depth = 1;
    while depth > 0 {
        let Some(element) = parser.child()? else {
            depth -= 1;
            continue;
        };
        match element.local_name().as_ref() {
            "DATE" if depth == 1 && date.is_none() => {
                date = dates::only(dates::in_text(&parser.line()?, false));
            }
            "CNTNTS" => parser.skip()?,
            name if kind(name).is_some() => {
                // No attribute can hold this sign.
                let start = source[..parser.position()].rfind('<').unwrap_or_default();
                parser.skip()?;
                documents.push(start..parser.position());
            }
            "FRDOC" => return Err(parser.error("it has a document of an unknown kind")),
            _ => depth += 1,
        }
    }
    parser.end()?;
    let date = date.ok_or_else(|| parser.error("the issue has no <DATE> that can be read"))?;
    if documents.is_empty() {
        return Err(parser.error("the issue holds no document"));
    }
    Ok(Some(Issue { file: format!("issues/FR-{date}.xml"), date, documents }))
}
