//! The files that a user names: finding them, batching them, and reading their bytes.

mod batch;
mod contain;
pub mod export_record;
mod file;
mod find;
mod guess;
mod packed;
mod reader;
mod text;
mod upload;

pub use self::batch::{Batches, FileBatch};
pub use self::contain::contain;
pub use self::file::{Cuts, FILE_BYTES_MAX, FILE_OVERHEAD_BYTES, FilePart, InputFile};
pub use self::find::{Inputs, files_below};
pub use self::guess::Guess;
pub use self::reader::{Prefilter, Reader, TABLE_EXTENSIONS, stored_columns};
pub use self::text::{decode, encoding_named, encoding_of};
pub use self::upload::Uploader;
