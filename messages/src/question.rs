//! A request, which its engine defines, and the question that carries any of them.

use std::any::Any;
use std::fmt::Debug;
use std::sync::Arc;

use serde::Serialize;
use serde_json::{Map, Value as Json};

use crate::{DatasetName, Error, ErrorCode, JobOptions, Result, Source};

pub const REQUEST_BYTES_MAX: usize = 256 << 10;
/// For a request that holds rules or places. It leaves room for headers in a NATS message of 1 MiB.
pub const LARGE_REQUEST_BYTES_MAX: usize = 1000 << 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum CallerRole {
    Reader,
    Admin,
}

/// Who answers a request.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Handler {
    /// An engine, in a job.
    Engine,
    /// An engine in the process of whoever asks, since the request names a path there. It has no
    /// subject.
    LocalEngine,
    /// The service, in a job that only waits.
    Waiting,
    /// The service, at once.
    Service,
    /// The service, at once. The request is about another one, and takes no [`JobOptions`].
    FollowUp,
}

/// What is the same for every request of a type.
#[derive(Clone, Copy, Debug)]
pub struct RequestType {
    /// The last word of its subject. With dashes, it is also its command.
    pub name: &'static str,
    /// The least that a caller needs.
    pub role: CallerRole,
    pub handler: Handler,
    pub bytes_max: usize,
    /// Its engine packs or uploads what is large in it, so over HTTP it can be larger than a message.
    pub is_sent_ahead: bool,
    /// How many rows are shown unless the user says otherwise.
    pub rows_default: Option<u64>,
    /// Whether it may touch the dataset of standing searches, which holds what others follow.
    pub reaches_searches: bool,
}

impl RequestType {
    pub const fn for_readers(name: &'static str) -> Self {
        Self {
            name,
            role: CallerRole::Reader,
            handler: Handler::Engine,
            bytes_max: REQUEST_BYTES_MAX,
            is_sent_ahead: false,
            rows_default: None,
            reaches_searches: false,
        }
    }

    pub const fn for_admins(name: &'static str) -> Self {
        Self { role: CallerRole::Admin, ..Self::for_readers(name) }
    }

    pub const fn handled_by(self, handler: Handler) -> Self {
        Self { handler, ..self }
    }

    pub const fn large(self) -> Self {
        Self { bytes_max: LARGE_REQUEST_BYTES_MAX, ..self }
    }

    pub const fn sent_ahead(self) -> Self {
        Self { is_sent_ahead: true, ..self.large() }
    }

    pub const fn reaching_searches(self) -> Self {
        Self { reaches_searches: true, ..self }
    }

    pub fn is_job(self) -> bool {
        matches!(self.handler, Handler::Engine | Handler::LocalEngine | Handler::Waiting)
    }

    pub fn subject(self) -> String {
        match self.role {
            CallerRole::Reader => format!("crisol.ask.{}", self.name),
            CallerRole::Admin => format!("crisol.admin.{}", self.name),
        }
    }

    pub(crate) fn check_size(self, body: &[u8]) -> Result<()> {
        if body.len() > self.bytes_max {
            let message = format!("the request is over the limit of {} KiB", self.bytes_max >> 10);
            return Err(Error::new(ErrorCode::TooLarge, message).hint("split the question"));
        }
        Ok(())
    }
}

/// What an answer's rows are, which decides how a person is shown them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RowKind {
    /// The documents that a search has found. To find none is an outcome of its own.
    Hits,
    /// The same, with a row for each match.
    Matches,
    /// The same, with a row for each name of a list and each document that has it.
    Names,
    /// The names of a list that no document has.
    MissingNames,
    Documents,
    /// What a report reads in documents, of which one can give several.
    Entries,
    /// The headings, paragraphs and tables of one document.
    Blocks,
    Rows,
    Alerts,
    /// The alerts of one turn of a watch.
    NewAlerts,
    Datasets,
    Jobs,
    Queries,
    /// Standing searches.
    Searches,
    /// What one of them has found.
    Found,
    Plan,
    Clusters,
    Other,
}

/// One struct is a request's JSON body, its schema and its command-line options. Programs rely on
/// them: add requests and keys, and never rename or remove one.
pub trait Request: Serialize + Debug + Send + Sync + 'static {
    const TYPE: RequestType;

    /// For lists of running jobs.
    fn dataset(&self) -> Option<&DatasetName> {
        None
    }

    /// All those that it names.
    fn datasets(&self) -> &[DatasetName] {
        self.dataset().map_or(&[], std::slice::from_ref)
    }

    /// For the command line, which finds out whether a typed word is a dataset or a path.
    fn source_mut(&mut self) -> Option<&mut Source> {
        None
    }

    /// For a request that takes more sources than that one.
    fn find_more_sources(&mut self, _find: &dyn Fn(Source) -> Result<Source>) -> Result<()> {
        Ok(())
    }

    /// Takes the number of rows to give, and refuses keys that do not go together.
    fn complete(&mut self, _limit: Option<u64>) -> Result<()> {
        Ok(())
    }

    fn row_kind(&self) -> RowKind {
        RowKind::Other
    }

    /// The same request, kept to what can be published. `None` if the public may not ask it.
    fn for_public(&self) -> Option<Result<Question>> {
        None
    }
}

trait AnyRequest: Any + Debug + Send + Sync {
    fn dataset(&self) -> Option<&DatasetName>;
    fn datasets(&self) -> &[DatasetName];
    fn row_kind(&self) -> RowKind;
    fn for_public(&self) -> Option<Result<Question>>;
    fn to_json(&self) -> serde_json::Result<Json>;
}

impl<R: Request> AnyRequest for R {
    fn dataset(&self) -> Option<&DatasetName> {
        Request::dataset(self)
    }

    fn datasets(&self) -> &[DatasetName] {
        Request::datasets(self)
    }

    fn row_kind(&self) -> RowKind {
        Request::row_kind(self)
    }

    fn for_public(&self) -> Option<Result<Question>> {
        Request::for_public(self)
    }

    fn to_json(&self) -> serde_json::Result<Json> {
        serde_json::to_value(self)
    }
}

/// Any request, as doors, the service and the coordinator carry it without knowing its type.
#[derive(Clone, Debug)]
pub struct Question {
    pub of: RequestType,
    request: Arc<dyn AnyRequest>,
}

impl<R: Request> From<R> for Question {
    fn from(request: R) -> Self {
        Self { of: R::TYPE, request: Arc::new(request) }
    }
}

impl Question {
    /// For a request as a user has given it.
    pub fn checked<R: Request>(mut request: R, options: &JobOptions) -> Result<Self> {
        if options.all && options.limit.is_some() {
            return Err(Error::bad_request("`all` and `limit` cannot both be given"));
        }
        request.complete(options.limit.or(R::TYPE.rows_default.filter(|_| !options.all)))?;
        Ok(request.into())
    }

    /// `None` if it is of another type.
    pub fn get<R: Request>(&self) -> Option<&R> {
        (self.request.as_ref() as &dyn Any).downcast_ref()
    }

    pub fn is<R: Request>(&self) -> bool {
        self.get::<R>().is_some()
    }

    /// For an engine that has claimed it.
    pub fn claimed<R: Request>(&self) -> Result<&R> {
        self.get().ok_or_else(|| Error::internal(format_args!("not a `{}`", R::TYPE.name)))
    }

    pub fn dataset(&self) -> Option<&DatasetName> {
        self.request.dataset()
    }

    pub fn datasets(&self) -> &[DatasetName] {
        self.request.datasets()
    }

    pub fn row_kind(&self) -> RowKind {
        self.request.row_kind()
    }

    /// See [`Request::for_public`].
    pub fn for_public(&self) -> Option<Result<Self>> {
        self.request.for_public()
    }

    /// The public JSON that asks for this.
    pub fn encode(&self, options: &JobOptions) -> Result<Vec<u8>> {
        let options = (self.of.handler != Handler::FollowUp).then(|| serde_json::to_value(options));
        let mut keys = Map::new();
        for part in options.into_iter().chain([self.request.to_json()]) {
            let Json::Object(part) = part.map_err(Error::internal)? else { continue };
            // So that a node of an earlier version meets no key of an option that was not used.
            keys.extend(part.into_iter().filter(|(_, value)| !value.is_null() && value != false));
        }
        let body = serde_json::to_vec(&keys).map_err(Error::internal)?;
        self.of.check_size(&body).map(|()| body)
    }
}
