//! What the engines for tables share.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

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

/// The dataset that holds a file's rows while a question reads the file in place.
pub const SCRATCH_DATASET: &str = "file";

/// Bytes, or such as `512MiB`.
pub fn parse_size(text: &str) -> crate::Result<u64> {
    text.parse::<bytesize::ByteSize>().map(|size| size.as_u64()).map_err(crate::Error::bad_request)
}
