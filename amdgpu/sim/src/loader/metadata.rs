//! The parts of the metadata note that a launch needs.

use serde::Deserialize;

#[derive(Deserialize)]
pub struct Metadata<'a> {
    #[serde(rename = "amdhsa.kernels")]
    pub kernels: Vec<KernelMetadata>,
    #[serde(rename = "amdhsa.printf", default, borrow)]
    pub printf_formats: Vec<&'a [u8]>,
}

#[derive(Deserialize)]
pub struct KernelMetadata {
    #[serde(rename = ".name")]
    pub name: String,
    #[serde(rename = ".symbol")]
    pub symbol: String,
    #[serde(rename = ".args", default)]
    pub arguments: Vec<Argument>,
    #[serde(rename = ".kernarg_segment_size")]
    pub kernarg_size: u32,
    #[serde(rename = ".max_flat_workgroup_size")]
    pub max_group_size: u32,
    #[serde(rename = ".reqd_workgroup_size")]
    pub required_group: Option<[u32; 3]>,
}

#[derive(Deserialize)]
pub struct Argument {
    #[serde(rename = ".value_kind")]
    pub kind: String,
    #[serde(rename = ".offset")]
    pub offset: u32,
    #[serde(rename = ".size")]
    pub size: u32,
    #[serde(rename = ".pointee_align")]
    pub pointee_align: Option<u32>,
}

impl Argument {
    pub fn is_hidden(&self) -> bool {
        self.kind.starts_with("hidden_")
    }
}

pub fn read(note: &[u8]) -> Result<Metadata<'_>, String> {
    let mut reader = rmp_serde::Deserializer::from_read_ref(note);
    reader.set_max_depth(16);
    Metadata::deserialize(&mut reader)
        .map_err(|error| format!("its metadata is malformed: {error}"))
}
