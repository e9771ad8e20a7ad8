//! The console, a site rendered on the server from the service's answers, and the HTTP API.
//!
//! Internal to Crisol: it has no stable API.

mod address;
mod api;
mod assets;
mod console;
mod cookies;
mod export;
mod failure;
mod guard;
mod language;
mod lists;
mod lock;
mod login;
mod page_store;
mod pages;
mod routes;
mod server;
mod settings;
mod standing;
mod tasks;
mod views;
mod visit;

pub use self::console::FileReader;
pub use self::login::{Users, new_secret};
pub use self::server::Server;
pub use self::settings::Settings;
