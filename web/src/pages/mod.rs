//! A module for each kind of page. Each asks the service, and fills a template.

pub(crate) mod add;
pub(crate) mod areas;
pub(crate) mod cluster;
pub(crate) mod dataset;
pub(crate) mod detect;
pub(crate) mod document;
mod document_body;
mod error;
pub(crate) mod events;
pub(crate) mod follow;
mod form;
pub(crate) mod home;
pub(crate) mod login;
pub(crate) mod original;
pub(crate) mod points;
mod projection;
pub(crate) mod report;
pub(crate) mod screen;
mod search;
pub(crate) mod sql;
mod upload;

pub(crate) use self::error::failure;
