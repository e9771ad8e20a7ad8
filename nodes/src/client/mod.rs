//! A client of a cluster. It asks on the public subjects, and reads the public JSON.

mod connection;
mod exchange;
mod producer;
mod reply;
mod streams;

pub use self::connection::Client;
pub use self::producer::Producer;
pub use self::streams::Heard;
