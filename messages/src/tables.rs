//! Storing tables, and asking in SQL.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// What to do with a file whose name a table knows, but whose content is new.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Revision {
    #[default]
    Refuse,
    Replace,
    Append,
}

/// The columns that hold a table's points. Manifests store it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct PointColumns {
    pub lat: String,
    pub lon: String,
}

/// In order of preference, in lowercase and with letters only.
const LATITUDES: [&str; 6] =
    ["latitude", "lat", "latitud", "decimallatitude", "latitudedeg", "stoplat"];
const LONGITUDES: [&str; 8] =
    ["longitude", "lon", "lng", "long", "longitud", "decimallongitude", "longitudedeg", "stoplon"];

impl PointColumns {
    /// Those that have the usual names.
    pub fn usual<'a>(names: impl Iterator<Item = &'a str> + Clone) -> Option<Self> {
        let letters = |name: &str| name.to_lowercase().replace(|c: char| !c.is_alphabetic(), "");
        let find =
            |usual: &&str| names.clone().find(|name| letters(name) == *usual).map(str::to_owned);
        Some(Self { lat: LATITUDES.iter().find_map(find)?, lon: LONGITUDES.iter().find_map(find)? })
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct TableOptions {
    pub revision: Revision,
    pub point: Option<PointColumns>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Sql {
    pub query: String,
    pub explain: bool,
    pub memory_bytes: Option<u64>,
    pub limit: Option<u64>,
    /// Each path that the query names, and the data folder that it has been read into. No request
    /// over NATS can set this.
    pub files: Vec<(String, PathBuf)>,
}

/// The dataset that holds a file's rows in such a folder.
pub const SCRATCH_DATASET: &str = "file";
