//! A folder of this machine, as objects. Only their owner can read them.

use std::fs::{self, File, Metadata};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use bytes::Bytes;
use crisol_messages::{Error, Result};
use walkdir::WalkDir;

use crate::durable;
use crate::objects::{Listed, Objects, Tag};

pub struct ObjectFolder(pub PathBuf);

fn tag_of(bytes: &[u8]) -> Tag {
    Tag(blake3::hash(bytes).to_string())
}

fn unless_missing<T>(path: &Path, result: io::Result<T>) -> Result<Option<T>> {
    match result {
        Err(cause) if cause.kind() == ErrorKind::NotFound => Ok(None),
        result => result.map(Some).map_err(|cause| Error::io("read", path, &cause)),
    }
}

fn listed(key: String, file: &Metadata) -> Listed {
    let written_at = file.modified().ok().and_then(|at| at.try_into().ok()).unwrap_or_default();
    Listed { key, bytes: file.len(), written_at, tag: None }
}

impl Objects for ObjectFolder {
    fn address(&self) -> String {
        self.0.display().to_string()
    }

    fn get(&self, key: &str) -> Result<Option<(Bytes, Tag)>> {
        let path = self.0.join(key);
        let with_tag = |bytes: Vec<u8>| {
            let tag = tag_of(&bytes);
            (bytes.into(), tag)
        };
        Ok(unless_missing(&path, fs::read(&path))?.map(with_tag))
    }

    fn put(&self, key: &str, bytes: Bytes) -> Result<()> {
        durable::write_private(&self.0.join(key), &bytes)
    }

    fn put_if(&self, key: &str, bytes: Bytes, expected: Option<&Tag>) -> Result<Option<Tag>> {
        durable::create_folder(&self.0)?;
        let path = self.0.join(key).with_extension("lock");
        let _lock = File::create(&path)
            .and_then(|lock| lock.lock().map(|()| lock))
            .map_err(|cause| Error::io("lock", &path, &cause))?;
        if self.get(key)?.map(|(_, tag)| tag).as_ref() != expected {
            return Ok(None);
        }
        let tag = tag_of(&bytes);
        self.put(key, bytes).map(|()| Some(tag))
    }

    fn head(&self, key: &str) -> Result<Option<Listed>> {
        let path = self.0.join(key);
        Ok(unless_missing(&path, path.metadata())?.map(|file| listed(key.to_owned(), &file)))
    }

    fn list(&self, folder: &str) -> Result<Vec<Listed>> {
        let folder = self.0.join(folder);
        // Each disk has this one, which only root can read.
        let entries =
            WalkDir::new(&folder).into_iter().filter_entry(|it| it.file_name() != "lost+found");
        let mut found = Vec::new();
        for entry in entries {
            let described = entry.and_then(|entry| Ok((entry.metadata()?, entry.into_path())));
            if let Some((file, path)) = unless_missing(&folder, described.map_err(Into::into))?
                && let Ok(key) = path.strip_prefix(&self.0)
                && file.is_file()
            {
                found.push(listed(key.to_string_lossy().into_owned(), &file));
            }
        }
        Ok(found)
    }

    fn delete(&self, keys: Vec<String>) -> Result<()> {
        for path in keys.into_iter().map(|key| self.0.join(key)).filter(|path| path.exists()) {
            durable::remove(&path)?;
            // It fails, rightly, at the first folder that holds anything.
            let _ = path
                .ancestors()
                .skip(1)
                .take_while(|it| *it != self.0)
                .try_for_each(fs::remove_dir);
        }
        Ok(())
    }
}
