//! The keys that many requests share.

use super::spelling::Typed;
use crate::{Error, Files, Result};

/// So that a node of an earlier version meets no key of an option that was not used.
pub(super) fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

/// A body with the keys of [`Terms`]. Serde cannot flatten a struct and still refuse a misspelt key.
macro_rules! body {
    (
        $(#[$about:meta])* $name:ident {
            $($(#[$meta:meta])* $key:ident: $kind:ty,)*
        } $(optional {
            $($(#[$optional_meta:meta])* $optional:ident: $optional_kind:ty,)*
        })?
    ) => {
        $(#[$about])*
        #[derive(Serialize, Deserialize, JsonSchema)]
        #[serde(deny_unknown_fields)]
        pub(super) struct $name {
            $($(#[$meta])* $key: $kind,)*
            $($($(#[$optional_meta])* $optional: $optional_kind,)*)?
            /// Show at most this many rows; counts still cover everything. 100 for a search.
            #[serde(skip_serializing_if = "Option::is_none")]
            limit: Option<u64>,
            /// Show every row.
            #[serde(default, skip_serializing_if = "is_default")]
            all: bool,
            /// Compute the answer again.
            #[serde(default, skip_serializing_if = "is_default")]
            no_cache: bool,
            /// The higher is served first.
            #[serde(default, skip_serializing_if = "is_default")]
            priority: i32,
            /// Give up after this long: seconds, or such as `500ms` or `2h`.
            #[serde(skip_serializing_if = "Option::is_none")]
            timeout: Option<Typed>,
            /// A new, random id for the job, by which to follow it, cancel it or safely repeat it.
            #[serde(skip_serializing_if = "Option::is_none")]
            job: Option<JobId>,
        }

        impl $name {
            pub(super) fn new($($key: $kind,)* terms: &Terms) -> Self {
                Self {
                    $($key,)*
                    $($($optional: Default::default(),)*)?
                    limit: terms.limit,
                    all: terms.limit.is_none(),
                    no_cache: terms.no_cache,
                    priority: terms.priority,
                    timeout: terms.timeout.map(|timeout| Typed::Number(timeout.as_secs_f64())),
                    job: terms.job,
                }
            }

            fn terms(&self) -> Result<Terms> {
                if self.all && self.limit.is_some() {
                    return Err(Error::bad_request("`all` and `limit` cannot both be given"));
                }
                let timeout = read("timeout", &self.timeout, parse_duration)?;
                let Self { job, limit, no_cache, priority, .. } = *self;
                Ok(Terms { job, limit, timeout, no_cache, priority })
            }
        }
    };
}

/// A body with the keys of a [`Scope`] and a [`Listing`] too.
macro_rules! survey_body {
    ($(#[$about:meta])* $name:ident $required:tt optional { $($optional:tt)* }) => {
        body! {
            $(#[$about])* $name $required optional {
                $($optional)*
                /// Dated in or after: 2015, `2015-03`, `2015-03-14` or `today`.
                #[serde(skip_serializing_if = "Option::is_none")]
                from: Option<Typed>,
                /// Dated in or before.
                #[serde(skip_serializing_if = "Option::is_none")]
                to: Option<Typed>,
                /// Stored since: `2015-03-14T08:00Z`, `today` or `24h`.
                #[serde(skip_serializing_if = "Option::is_none")]
                added_since: Option<Typed>,
                /// Count by a column, or by `year` or `month`.
                #[serde(skip_serializing_if = "Option::is_none")]
                by: Option<String>,
                /// Columns to add to each row.
                #[serde(skip_serializing_if = "Option::is_none")]
                with: Option<Several>,
            }
        }

        impl $name {
            fn surveying(self, scope: Scope, listing: Listing) -> Self {
                Self {
                    from: scope.from.map(Typed::of),
                    to: scope.to.map(Typed::of),
                    added_since: scope.added_since.map(Typed::of),
                    by: listing.by,
                    with: Several::of(listing.with),
                    limit: listing.limit,
                    all: listing.limit.is_none(),
                    ..self
                }
            }

            fn survey(&self) -> Result<(Scope, Listing)> {
                let scope = Scope {
                    from: read("from", &self.from, str::parse::<Period>)?.map(|from| from.first),
                    to: read("to", &self.to, str::parse::<Period>)?.map(|to| to.last),
                    added_since: read("added_since", &self.added_since, parse_instant)?,
                };
                let with = Several::items(self.with.clone());
                let with: Vec<String> =
                    with.iter().flat_map(|names| names.split(',')).map(str::to_owned).collect();
                if self.by.is_some() && !with.is_empty() {
                    return Err(Error::bad_request("`by` and `with` cannot both be given"));
                }
                Ok((scope, Listing { by: self.by.clone(), with, limit: self.limit }))
            }
        }
    };
}

/// Gives a body its subject, and says what it asks for.
macro_rules! asks {
    ($name:ident, $subject:literal, $(up to $bytes_max:expr,)? |$body:pat_param| $request:expr) => {
        impl Body for $name {
            const SUBJECT: &str = $subject;
            $(const BYTES_MAX: usize = $bytes_max;)?

            fn into_request(self) -> Result<(Request, Terms)> {
                let (terms, $body) = (self.terms()?, self);
                Ok(($request, terms))
            }
        }
    };
}

pub(super) fn read<T>(
    key: &str,
    given: &Option<Typed>,
    parse: fn(&str) -> Result<T>,
) -> Result<Option<T>> {
    let named = |error: Error| Error { message: format!("{key}: {}", error.message), ..error };
    given.clone().map(|given| parse(&given.text())).transpose().map_err(named)
}

pub(super) fn upload_of(files: &Files) -> Result<u64> {
    match files {
        Files::Uploaded(blob) => Ok(blob.0),
        _ => Err(Error::internal("the files have not been uploaded")),
    }
}
