//! The parts of the metadata note that a launch needs.

use serde::Deserialize;

#[derive(Deserialize)]
struct Metadata {
    #[serde(rename = "amdhsa.kernels")]
    kernels: Vec<KernelMetadata>,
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

pub fn kernels(note: &[u8]) -> Result<Vec<KernelMetadata>, String> {
    let mut reader = rmp_serde::Deserializer::from_read_ref(note);
    reader.set_max_depth(16);
    let metadata = Metadata::deserialize(&mut reader);
    Ok(metadata.map_err(|error| format!("its metadata is malformed: {error}"))?.kernels)
}
