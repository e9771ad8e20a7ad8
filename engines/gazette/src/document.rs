//! The columns of a document. Their names and types are a stored format: add, never change.

use std::ops::{Index, IndexMut};
use std::sync::LazyLock;

use arrow_array::RecordBatch;
use arrow_schema::SchemaRef;
use crisol_inputs::FILE_OVERHEAD_BYTES;
use crisol_messages::{Column, ColumnType, Result, Value};
use crisol_store::columns;

macro_rules! fields {
    ($($field:ident $name:literal $kind:ident,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub(crate) enum Field { $($field,)* }

        const FIELDS: &[(&str, ColumnType)] = &[$(($name, ColumnType::$kind),)*];
    };
}

fields! {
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
    NoText "_no_text" Boolean,
}

impl Field {
    pub(crate) const fn name(self) -> &'static str {
        FIELDS[self as usize].0
    }

    pub(crate) fn kind(self) -> ColumnType {
        FIELDS[self as usize].1
    }
}

pub(crate) static COLUMNS: LazyLock<Vec<Column>> = LazyLock::new(|| Column::list(FIELDS));

pub(crate) static SCHEMA: LazyLock<SchemaRef> = LazyLock::new(|| {
    columns::schema(&COLUMNS, &[Field::Id, Field::Title, Field::Text, Field::Xml].map(Field::name))
});

/// Tells whether two documents have the same source.
pub(crate) type Digest = [u8; 16];

/// One row of a dataset of documents.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Document(Vec<Value>);

impl Document {
    pub(crate) fn new() -> Self {
        let blank = |&(_, kind)| {
            if kind == ColumnType::List { Value::List(Vec::new()) } else { Value::Null }
        };
        let mut document = Self(FIELDS.iter().map(blank).collect());
        document[Field::Withheld] = Value::Boolean(false);
        document
    }

    /// Empty where there is no value.
    pub(crate) fn text(&self, field: Field) -> &str {
        self[field].as_text().unwrap_or_default()
    }

    pub(crate) fn push(&mut self, list: Field, item: String) {
        if let Value::List(items) = &mut self[list] {
            items.push(Some(item));
        }
    }

    pub(crate) fn digest(&self) -> Digest {
        digest_in(&self[Field::Digest])
    }

    /// What it counts for when segments are sized.
    pub(crate) fn source_bytes(&self) -> u64 {
        self.text(Field::Xml).len() as u64 + FILE_OVERHEAD_BYTES
    }
}

pub(crate) fn digest_in(value: &Value) -> Digest {
    match value {
        Value::Bytes(bytes) => bytes.first_chunk().copied().unwrap_or_default(),
        _ => Digest::default(),
    }
}

/// The order of every table of documents, and of every answer.
pub(crate) fn sort(documents: &mut [Document]) {
    documents
        .sort_by(|a, b| (&a[Field::Date], &a[Field::Id]).cmp(&(&b[Field::Date], &b[Field::Id])));
}

pub(crate) fn batch(documents: &[Document]) -> Result<RecordBatch> {
    columns::batch(&SCHEMA, &COLUMNS, documents)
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
