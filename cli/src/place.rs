//! Where data or a backup is kept: in a folder or in a bucket.

use std::path::{Path, PathBuf};
use std::sync::Arc;

#[cfg(feature = "bucket")]
use crisol_bucket::S3Bucket;
use crisol_messages::{Error, Result};
use crisol_store::{ObjectFolder, Objects};

#[derive(Clone)]
pub(crate) enum Place {
    Folder(PathBuf),
    #[cfg(feature = "bucket")]
    Bucket(Arc<S3Bucket>),
}

/// The `s3` of `s3://…`. With one slash it is a slip, and no folder that anybody means.
pub(crate) fn scheme_of(typed: &Path) -> Option<&str> {
    let (scheme, _) = typed.to_str()?.split_once(":/")?;
    (scheme.len() > 1 && scheme.chars().all(|letter| letter.is_ascii_alphanumeric()))
        .then_some(scheme)
}

impl Place {
    pub(crate) fn parse(typed: &Path) -> Result<Self> {
        match scheme_of(typed) {
            None if typed.is_file() => Err(Error::bad_request(format!("{} is a file", typed.display())).hint("name a folder")),
            None => Ok(Self::Folder(typed.to_owned())),
            #[cfg(feature = "bucket")]
            Some("s3" | "S3") => Ok(Self::Bucket(Arc::new(S3Bucket::open(&typed.to_string_lossy())?))),
            #[cfg(not(feature = "bucket"))]
            Some("s3" | "S3") => Err(Error::left_out("bucket")),
            Some(scheme) => Err(Error::bad_request(format!("Crisol cannot keep data at a {scheme}:// address"))
                .hint("name a folder, or s3://BUCKET/PREFIX with any other server than Amazon's in AWS_ENDPOINT_URL")),
        }
    }

    pub(crate) fn objects(&self) -> Arc<dyn Objects> {
        match self {
            Self::Folder(folder) => Arc::new(ObjectFolder(folder.clone())),
            #[cfg(feature = "bucket")]
            Self::Bucket(bucket) => bucket.clone(),
        }
    }

    pub(crate) fn is_folder(&self) -> bool {
        matches!(self, Self::Folder(_))
    }

    /// Where this machine keeps its own files. For a bucket they can all be deleted.
    pub(crate) fn local_folder(&self) -> Result<PathBuf> {
        match self {
            Self::Folder(folder) => Ok(folder.clone()),
            #[cfg(feature = "bucket")]
            Self::Bucket(bucket) => {
                use std::os::unix::fs::DirBuilderExt;
                let cache = dirs::cache_dir().ok_or_else(|| {
                    Error::bad_request("this user has no folder for copies")
                        .hint("set XDG_CACHE_HOME")
                })?;
                let name = blake3::hash(bucket.place().as_bytes()).to_hex();
                let folder = cache.join("crisol").join("buckets").join(&name[..16]);
                // The bucket's keys guard what it holds.
                let made = std::fs::DirBuilder::new().recursive(true).mode(0o700).create(&folder);
                made.map_err(|cause| Error::io("create", &folder, &cause)).map(|()| folder)
            }
        }
    }
}
