//! Rule files: finding them, and packing them for a request.

use std::io::Read;
use std::path::PathBuf;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use crisol_inputs::Inputs;
use crisol_messages::{Error, ErrorCode, Reading, Result};
use encoding_rs::UTF_8;

use crate::request::{RuleFile, Rules};

pub const RULE_EXTENSIONS: &[&str] = &["yml", "yaml"];
const RULES_BYTES_MAX: usize = 16 << 20;
const ZSTD_LEVEL: i32 = 9;

/// A path that gives no rule file is an error, so that a misspelt one is not passed over.
pub fn read_rule_files(paths: &[PathBuf]) -> Result<Vec<RuleFile>> {
    let (found, tally) = Inputs::find(paths, RULE_EXTENSIONS, &Reading::default())?.into_files();
    if let Some(refusal) = tally.refused.first() {
        return Err(Error::bad_input(format!("--rules {}: {}", refusal.source, refusal.message)));
    }
    let (mut files, mut bytes) = (Vec::new(), 0);
    for file in found {
        let name = file.path.display().to_string();
        let named = |error: Error| Error::bad_input(format!("--rules {name}: {}", error.message));
        let content = file.read().map_err(named)?;
        bytes += content.len();
        check_size(bytes)?;
        files.push(RuleFile { name, text: UTF_8.decode(&content).0.into_owned() });
    }
    Ok(files)
}

fn check_size(bytes: usize) -> Result<()> {
    if bytes > RULES_BYTES_MAX {
        let message = format!("the rules are over the limit of {} MiB", RULES_BYTES_MAX >> 20);
        return Err(Error::new(ErrorCode::TooLarge, message).hint("run them a part at a time"));
    }
    Ok(())
}

pub(crate) fn into_files(rules: Rules) -> Result<Vec<RuleFile>> {
    let packed = match rules {
        Rules::Paths(paths) => return read_rule_files(&paths),
        Rules::Given(files) => return Ok(files),
        Rules::Packed(packed) => packed,
    };
    let garbled = |cause: &dyn std::fmt::Display| {
        Error::bad_request(format!("`packed_rules` cannot be read: {cause}"))
    };
    let compressed = BASE64_STANDARD.decode(packed).map_err(|it| garbled(&it))?;
    let mut json = Vec::new();
    zstd::Decoder::new(&compressed[..])
        .and_then(|content| content.take(RULES_BYTES_MAX as u64 + 1).read_to_end(&mut json))
        .map_err(|cause| garbled(&cause))?;
    check_size(json.len())?;
    serde_json::from_slice(&json).map_err(|cause| garbled(&cause))
}

pub fn pack(rules: Rules) -> Result<String> {
    let json = serde_json::to_vec(&into_files(rules)?).map_err(Error::internal)?;
    let compressed = zstd::bulk::compress(&json, ZSTD_LEVEL).map_err(Error::internal)?;
    Ok(BASE64_STANDARD.encode(compressed))
}
