//! The columns of a document. Their names and types are a stored format: add, never change.

use std::ops::{Index, IndexMut};
use std::sync::LazyLock;

use crisol_messages::{Column, ColumnType, Value};

use crate::pattern::pattern;

crisol_messages::fields! {
    Id "id" Text,
    Date "date" Date,
    Title "title" Text,
    Section "section" Text,
    Subsection "subsection" Text,
    Department "department" Text,
    DepartmentCode "department_code" Text,
    Rank "rank" Text,
    RankCode "rank_code" Text,
    Url "url" Text,
    Text "text" Text,
    Images "images" Integer,

    Gazette "gazette" Text,
    GazetteCode "gazette_code" Text,
    Issue "issue" Integer,
    FirstPage "first_page" Integer,
    LastPage "last_page" Integer,
    PageSeries "page_series" Text,
    SupplementFirstPage "supplement_first_page" Integer,
    SupplementLastPage "supplement_last_page" Integer,
    SupplementPageSeries "supplement_page_series" Text,
    OfficialNumber "official_number" Text,
    NoticeNumber "notice_number" Text,
    EnactedOn "enacted_on" Date,
    InForceOn "in_force_on" Date,
    RepealedOn "repealed_on" Date,
    AnnulledOn "annulled_on" Date,
    Repealed "repealed" Boolean,
    Annulled "annulled" Boolean,
    Expired "expired" Boolean,
    Origin "origin" Text,
    OriginCode "origin_code" Text,
    LegislativeStatus "legislative_status" Text,
    Consolidation "consolidation" Text,
    ConsolidationCode "consolidation_code" Text,
    Updated "updated" Text,
    UrlPdf "url_pdf" Text,
    UrlEpub "url_epub" Text,
    UrlEli "url_eli" Text,
    UrlPdfCatalan "url_pdf_catalan" Text,
    UrlPdfBasque "url_pdf_basque" Text,
    UrlPdfGalician "url_pdf_galician" Text,
    UrlPdfValencian "url_pdf_valencian" Text,

    Subjects "subjects" List,
    Alerts "alerts" List,
    Notes "notes" List,
    ReferenceIds "reference_ids" List,
    ReferenceNotes "reference_notes" List,
    LaterReferenceIds "later_reference_ids" List,
    LaterReferenceNotes "later_reference_notes" List,
    ContractNotice "contract_notice" Text,
    ContractType "contract_type" Text,
    ContractProcedure "contract_procedure" Text,
    ContractUrgency "contract_urgency" Text,
    ContractPriceBand "contract_price_band" Text,
    ContractAmount "contract_amount" Text,
    ContractBidsDue "contract_bids_due" Text,
    ContractBidsOpened "contract_bids_opened" Text,
    ContractArea "contract_area" Text,
    ContractCpv "contract_cpv" List,
    ContractRemarks "contract_remarks" Text,
    OtherFields "other_fields" List,

    Agency "agency" Text,
    Agencies "agencies" List,
    Type "type" Text,
    Docket "docket" List,
    Rin "rin" List,
    CfrParts "cfr_parts" List,
    President "president" Text,
    SignedOn "signed_on" Date,
    Celex "celex" Text,
    Language "language" Text,
    Pages "pages" Integer,
    ScannedPages "scanned_pages" List,

    Format "format" Text,
    Source "source" Text,
    AddedAt "added_at" Instant,
    Xml "xml" Text,
    Original "original" Bytes,
    Withheld "withheld" Boolean,

    Digest "_digest" Bytes,
    Grant "_grant" Text,
    Person "_person" Text,
    Court "_court" Text,
    Offences "_offences" Text,
    SignedBy "_signed_by" Text,
    Monarch "_monarch" Text,
    Office "_office" Text,
    Minister "_minister" Text,
    Delegated "_delegated" Boolean,
    Signer "_signer" Text,
    Appointments "_appointments" Text,
    Awards "_awards" Text,
    References "_references" Text,
    NoText "_no_text" Boolean,
    Commit "_commit" Integer,
    GazetteName "_gazette" Text,
    CameWith "_origin" Text,
    PageStarts "_pages" Text,
}

/// Values of `_grant`.
pub const PARDON: &str = "pardon";
pub const NATIONALITY: &str = "nationality";
/// Values of `_signed_by`.
pub const MONARCH: &str = "monarch";
pub const MINISTER: &str = "minister";
pub const PRESIDENT: &str = "president";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Xml,
    Text,
    Markdown,
    Html,
    Pdf,
}

impl Format {
    /// They are also the values of the column `format`.
    pub const EXTENSIONS: &[&str] =
        &["xml", "txt", "md", "markdown", "html", "htm", "xhtml", "pdf"];

    pub fn of_extension(extension: &str) -> Option<Self> {
        Some(match extension {
            "xml" => Self::Xml,
            "txt" => Self::Text,
            "md" | "markdown" => Self::Markdown,
            "html" | "htm" | "xhtml" => Self::Html,
            "pdf" => Self::Pdf,
            _ => return None,
        })
    }

    /// `None` for an id that is not a file's path.
    pub fn of_name(name: &str) -> Option<Self> {
        Self::of_extension(&name.rsplit_once('.')?.1.to_lowercase())
    }

    pub fn of_column(format: &Value) -> Self {
        format.as_text().and_then(Self::of_extension).unwrap_or(Self::Text)
    }
}

impl Field {
    pub const fn name(self) -> &'static str {
        FIELDS[self as usize].0
    }

    pub fn kind(self) -> ColumnType {
        FIELDS[self as usize].1
    }
}

pub static COLUMNS: LazyLock<Vec<Column>> = LazyLock::new(|| Column::list(FIELDS));

/// Tells whether two documents have the same source.
pub type Digest = [u8; 16];

/// One row of a dataset of documents.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Document(Vec<Value>);

impl Default for Document {
    fn default() -> Self {
        let blank = |&(_, kind)| {
            if kind == ColumnType::List { Value::List(Vec::new()) } else { Value::Null }
        };
        let mut document = Self(FIELDS.iter().map(blank).collect());
        document[Field::Withheld] = Value::Boolean(false);
        document
    }
}

impl Document {
    /// Empty where there is no value.
    pub fn text(&self, field: Field) -> &str {
        self[field].as_text().unwrap_or_default()
    }

    pub fn format(&self) -> Format {
        Format::of_column(&self[Field::Format])
    }

    pub fn push(&mut self, list: Field, item: String) {
        if let Value::List(items) = &mut self[list] {
            items.push(Some(item));
        }
    }

    pub fn digest(&self) -> Digest {
        digest_in(&self[Field::Digest])
    }
}

/// Whether an address can be a link. One with another scheme could run a script.
pub(crate) fn is_web_address(address: &str) -> bool {
    pattern!(r"^https?://\S+$").is_match(address)
}

/// An id becomes a file name on export, and part of an address.
pub(crate) fn is_id(text: &str) -> bool {
    text.starts_with(|c: char| c.is_ascii_alphanumeric())
        && text.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
        && text.len() <= 128
}

pub fn digest_in(value: &Value) -> Digest {
    match value {
        Value::Bytes(bytes) => bytes.first_chunk().copied().unwrap_or_default(),
        _ => Digest::default(),
    }
}

impl AsRef<[Value]> for Document {
    fn as_ref(&self) -> &[Value] {
        &self.0
    }
}

impl Index<Field> for Document {
    type Output = Value;

    fn index(&self, field: Field) -> &Value {
        &self.0[field as usize]
    }
}

impl IndexMut<Field> for Document {
    fn index_mut(&mut self, field: Field) -> &mut Value {
        &mut self.0[field as usize]
    }
}
