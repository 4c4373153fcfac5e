//! Reads a case file. Checks run inside deserialisation, so that their errors get a place too.

use super::compare::Expectation;
use super::{Case, CaseArg, CaseFile};
use crate::Launch;
use serde::Deserialize;

/// The most that one case's buffers may hold together.
const MAX_BUFFER_BYTES: usize = 256 << 20;

/// What is wrong with a case file, and where.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{line}:{column}: {message}")]
#[non_exhaustive]
pub struct CaseFileError {
    /// The line, from 1.
    pub line: usize,
    /// The column, in bytes from 1.
    pub column: usize,
    /// The cause.
    pub message: String,
}

pub(super) fn case_file(text: &str) -> Result<CaseFile, CaseFileError> {
    let text = text.strip_prefix('\u{feff}').unwrap_or(text);
    let file: FileFields = serde_json::from_str(text).map_err(|error| {
        let (line, column) = (error.line(), error.column());
        let message = error.to_string();
        let place = format!(" at line {line} column {column}");
        let message = message.strip_suffix(&place).unwrap_or(&message).to_owned();
        CaseFileError { line, column: column.max(1), message }
    })?;
    Ok(CaseFile { needs: file.needs, cases: file.cases.into_iter().map(|case| case.0).collect() })
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a case file")]
struct FileFields {
    #[serde(default)]
    needs: Vec<String>,
    cases: Vec<CheckedCase>,
}

#[derive(Deserialize)]
#[serde(try_from = "CaseFields")]
struct CheckedCase(Case);

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a case")]
struct CaseFields {
    name: String,
    kernel: String,
    grid: [u32; 3],
    group: [u32; 3],
    dims: Option<u8>,
    #[serde(default)]
    offset: [u64; 3],
    #[serde(default)]
    lds: u32,
    args: Vec<CaseArg>,
}

impl TryFrom<CaseFields> for CheckedCase {
    type Error = String;

    fn try_from(fields: CaseFields) -> Result<Self, String> {
        let CaseFields { name, kernel, grid, group, dims, offset, lds, args } = fields;
        let dims = dims.unwrap_or(3);
        if !(1..=3).contains(&dims) {
            return Err(format!("case {name:?}: `dims` is {dims}, and must be 1, 2 or 3"));
        }
        if grid.contains(&0) || group.contains(&0) {
            return Err(format!("case {name:?}: `grid` and `group` must be at least 1"));
        }
        let sizes = args.iter().map(|arg| match arg {
            CaseArg::Buffer { size, .. } => *size,
            _ => 0,
        });
        if sizes.fold(0, usize::saturating_add) > MAX_BUFFER_BYTES {
            return Err(format!("case {name:?}: buffers may hold {MAX_BUFFER_BYTES} bytes in all"));
        }
        let shape = Launch { dims, offset, lds, ..Launch::new(&kernel, grid, group, Vec::new()) };
        Ok(CheckedCase(Case { name, shape, args }))
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Kind {
    Value,
    Buffer,
    Local,
}

#[derive(Deserialize)]
struct Hex(#[serde(with = "hex")] Vec<u8>);

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "an argument")]
pub(super) struct ArgFields {
    kind: Kind,
    size: Option<u32>,
    hex: Option<Hex>,
    expect: Option<Expectation>,
}

impl TryFrom<ArgFields> for CaseArg {
    type Error = String;

    fn try_from(fields: ArgFields) -> Result<Self, String> {
        match (fields.kind, fields.size, fields.hex.map(|hex| hex.0), fields.expect) {
            (Kind::Value, None, Some(bytes), None) => Ok(CaseArg::Value(bytes)),
            (Kind::Value, ..) => Err("a `value` has `hex` and nothing else".into()),
            (Kind::Local, Some(size), None, None) => Ok(CaseArg::Local(size)),
            (Kind::Local, ..) => Err("a `local` has `size` and nothing else".into()),
            (Kind::Buffer, None, ..) => Err("a `buffer` needs a `size`".into()),
            (Kind::Buffer, Some(size), contents, expect) => {
                let size = size as usize;
                if let Some(bytes) = &contents {
                    check_length("hex", bytes, size)?;
                }
                let expect = expect.map(|expect| checked(expect, size)).transpose()?;
                Ok(CaseArg::Buffer { size, contents, expect })
            }
        }
    }
}

fn check_length(field: &str, bytes: &[u8], size: usize) -> Result<(), String> {
    if bytes.len() == size {
        return Ok(());
    }
    Err(format!("`{field}` holds {} bytes, and the buffer's `size` is {size}", bytes.len()))
}

fn checked(mut expect: Expectation, size: usize) -> Result<Expectation, String> {
    check_length("expect.hex", &expect.bytes, size)?;
    let element = expect.element.size();
    if !size.is_multiple_of(element) {
        return Err(format!("{size} bytes are no whole number of {element}-byte elements"));
    }
    if [expect.ulp, expect.abs, expect.rel].into_iter().flatten().any(|bound| bound < 0.0) {
        return Err("a tolerance cannot be negative".into());
    }
    expect.skip.sort_unstable();
    match expect.skip.last() {
        Some(&last) if last >= size / element => {
            Err(format!("`skip` names element {last} of a buffer that has {}", size / element))
        }
        _ => Ok(expect),
    }
}
