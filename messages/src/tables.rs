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
    /// The files are an export, from which the whole dataset is restored.
    Restore,
}

/// The columns that hold a table's points. Manifests store it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct PointColumns {
    pub lat: String,
    pub lon: String,
}

/// In order of preference, in lowercase and with letters only.
const USUAL_NAMES: [[&str; 2]; 8] = [
    ["latitude", "longitude"],
    ["lat", "lon"],
    ["lat", "lng"],
    ["lat", "long"],
    ["latitud", "longitud"],
    ["decimallatitude", "decimallongitude"],
    ["latitudedeg", "longitudedeg"],
    ["stoplat", "stoplon"],
];

fn letters(name: &str) -> String {
    name.to_lowercase().replace(|c: char| !c.is_alphabetic(), "")
}

/// Whether two spellings of a column's name differ only by case, or by the spaces between words.
pub fn is_same_name(one: &str, other: &str) -> bool {
    let [one, other] = [one, other].map(|name| name.split_whitespace().map(str::to_lowercase));
    one.eq(other)
}

impl PointColumns {
    pub fn is_usual(name: &str) -> bool {
        USUAL_NAMES.as_flattened().contains(&letters(name).as_str())
    }

    /// Those that have the usual names: two that go together if there are, and else any two.
    pub fn usual<'a>(names: impl Iterator<Item = &'a str> + Clone) -> Option<Self> {
        let find = |usual: &str| {
            let exact = names.clone().find(|name| *name == usual);
            exact.or_else(|| names.clone().find(|name| letters(name) == usual)).map(str::to_owned)
        };
        let any = |axis: usize| USUAL_NAMES.iter().find_map(|pair| find(pair[axis]));
        let pair = USUAL_NAMES.iter().find_map(|[lat, lon]| find(lat).zip(find(lon)));
        pair.or_else(|| any(0).zip(any(1))).map(|(lat, lon)| Self { lat, lon })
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

/// Bytes, or such as `512MiB`.
pub fn parse_size(text: &str) -> crate::Result<u64> {
    text.parse::<bytesize::ByteSize>().map(|size| size.as_u64()).map_err(crate::Error::bad_request)
}
