//! What the doors know of a request's type: how to read it from JSON or from typed words, and how
//! to describe it.

use clap::{ArgMatches, Args, Command};
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::de::DeserializeOwned;
use serde_json::{Map, Value as Json};

use crate::{Error, Handler, JobOptions, Question, Request, RequestType, Result, Source};

type Keys = Map<String, Json>;

#[derive(Clone, Copy)]
pub struct Endpoint {
    pub of: RequestType,
    pub schema: fn() -> Schema,
    /// `None` if it has no command, or one that does more than ask it.
    pub command: Option<CommandLine>,
    read: fn(&Keys) -> Result<(Question, JobOptions)>,
}

/// Turns a typed word into a dataset, if it names one.
pub type FindSource<'a> = &'a dyn Fn(Source) -> Result<Source>;

#[derive(Clone, Copy)]
pub struct CommandLine {
    pub define: fn(Command) -> Command,
    pub read: fn(&ArgMatches, &JobOptions, FindSource) -> Result<Question>,
}

impl Endpoint {
    pub fn without_command<R: Request + DeserializeOwned + JsonSchema>() -> Self {
        Self { of: R::TYPE, schema: schema::<R>, command: None, read: from_json::<R> }
    }

    pub fn of<R: Request + DeserializeOwned + JsonSchema + Args>() -> Self {
        let command = CommandLine { define: R::augment_args, read: from_words::<R> };
        Self { command: Some(command), ..Self::without_command::<R>() }
    }

    /// Whether a door other than the command line offers it.
    pub fn is_public(&self) -> bool {
        self.of.handler != Handler::LocalEngine
    }

    pub fn parse(&self, body: &[u8]) -> Result<(Question, JobOptions)> {
        self.of.check_size(body)?;
        self.parse_any_size(body)
    }

    /// For a body that has not come in a message, and whose size the caller has limited.
    pub fn parse_any_size(&self, body: &[u8]) -> Result<(Question, JobOptions)> {
        if !self.is_public() {
            return Err(Error::bad_request(format!("`{}` is only a command", self.of.name)));
        }
        let keys = match body.trim_ascii() {
            b"" => Map::new(),
            body if body.starts_with(b"{") => {
                serde_json::from_slice(body).map_err(|cause| unreadable(self.of, &cause))?
            }
            _ => return Err(Error::bad_request("the request is not a JSON object")),
        };
        // Serde cannot flatten a struct and still refuse a misspelt key.
        let schema = (self.schema)();
        let known = schema.get("properties").and_then(Json::as_object);
        let known = Vec::from_iter(known.into_iter().flat_map(Map::keys).map(String::as_str));
        if let Some(key) = keys.keys().find(|key| !known.contains(&key.as_str())) {
            let cause = format!("unknown field `{key}`, expected one of `{}`", known.join("`, `"));
            return Err(unreadable(self.of, &cause));
        }
        (self.read)(&keys)
    }
}

fn schema<R: Request + JsonSchema>() -> Schema {
    let mut generator = SchemaGenerator::default();
    let options =
        (R::TYPE.handler != Handler::FollowUp).then(|| JobOptions::json_schema(&mut generator));
    let mut schema = generator.into_root_schema_for::<R>();
    let keys = options.iter().chain([&schema]).filter_map(|it| it.get("properties")?.as_object());
    let keys: Map<String, Json> = keys.flat_map(Map::clone).collect();
    schema.insert("properties".to_owned(), keys.into());
    schema.insert("additionalProperties".to_owned(), false.into());
    schema
}

fn from_json<R: Request + DeserializeOwned>(keys: &Keys) -> Result<(Question, JobOptions)> {
    let options = deserialize(keys, R::TYPE)?;
    Ok((Question::checked(deserialize::<R>(keys, R::TYPE)?, &options)?, options))
}

fn deserialize<T: DeserializeOwned>(keys: &Keys, of: RequestType) -> Result<T> {
    serde_path_to_error::deserialize(keys).map_err(|cause| {
        let message = cause.to_string();
        if cause.path().iter().next().is_some() || message.starts_with("missing field") {
            return unreadable(of, &message);
        }
        // Serde does not name a key of a flattened struct. It is the one that this error goes with.
        let is_at_fault = |key: &&String| {
            let mut others = keys.clone();
            others.remove(*key);
            T::deserialize(&others).err().is_none_or(|other| {
                let other = other.to_string();
                other != message && !other.starts_with("missing field")
            })
        };
        match keys.keys().find(is_at_fault) {
            Some(key) => unreadable(of, &format_args!("{key}: {message}")),
            None => unreadable(of, &message),
        }
    })
}

fn unreadable(of: RequestType, cause: &dyn std::fmt::Display) -> Error {
    Error::bad_request(format!("the request cannot be read: {cause}"))
        .hint(format!("`crisol schema {}` describes it", of.name))
}

fn from_words<R: Request + Args>(
    matches: &ArgMatches,
    options: &JobOptions,
    find_source: FindSource,
) -> Result<Question> {
    let mut request = R::from_arg_matches(matches).map_err(Error::internal)?;
    if let Some(source) = request.source_mut() {
        *source = find_source(source.clone())?;
    }
    request.find_more_sources(find_source)?;
    Question::checked(request, options)
}
