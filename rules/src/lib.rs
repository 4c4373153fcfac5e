//! gisel's generic rewrites, and the rules and tables of its AMDGPU target, as text.
//!
//! This crate serves gisel's other crates, and changes with them.
#![doc(hidden)]

/// A file of a table.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct TableFile {
    /// The path below this crate's folder, for messages.
    pub path: &'static str,
    /// The file's contents.
    pub text: &'static str,
}

macro_rules! table_files {
    ($folder:literal: $($name:literal),* $(,)?) => {
        &[$(TableFile {
            path: concat!($folder, $name),
            text: include_str!(concat!("../", $folder, $name)),
        }),*]
    };
}

/// The AMDGPU instruction table, a file for each family.
pub const AMDGPU_INSTRUCTIONS: &[TableFile] = table_files!("amdgpu/instructions/":
    "scalar.txt",
    "program.txt",
    "scalar_memory.txt",
    "vector.txt",
    "compare.txt",
    "vop3.txt",
    "packed.txt",
    "lds.txt",
    "flat.txt",
    "buffer.txt",
    "image.txt",
    "graphics.txt",
    "matrix.txt",
    "narrow.txt",
    "expanded.txt",
);

/// AMDGPU's intrinsics and generic opcodes, after the tables that their families are stamped from.
pub const AMDGPU_INTRINSICS: &[TableFile] =
    table_files!("amdgpu/": "families.rules", "intrinsics.txt");

/// AMDGPU's selection rules, a file for each family. Tables and fragments come before their uses.
pub const AMDGPU_RULES: &[TableFile] = table_files!("amdgpu/":
    "common.rules",
    "integer.rules",
    "bits.rules",
    "compare.rules",
    "float.rules",
    "packed.rules",
    "control.rules",
    "fragments.rules",
    "memory.rules",
    "atomic.rules",
    "families.rules",
    "buffer.rules",
    "image.rules",
    "shaders.rules",
    "matrix.rules",
    "intrinsics.rules",
    "lds_loads.rules",
    "dot.rules",
    "narrow.rules",
    "ternary.rules",
);

/// The simplifications and idioms that serve every target.
pub const GENERIC_SIMPLIFICATIONS: &[TableFile] =
    table_files!("generic/": "common.rules", "simplify.rules", "idioms.rules");

/// AMDGPU's own idioms. They are checked together with [`GENERIC_SIMPLIFICATIONS`].
pub const AMDGPU_IDIOMS: &[TableFile] = table_files!("amdgpu/": "idioms.rules");

/// The lowerings that serve every target.
pub const GENERIC_LOWERINGS: &[TableFile] = table_files!("generic/": "common.rules", "lower_int.rules", "lower_float.rules", "convert.rules");

/// AMDGPU's own lowerings. They are checked together with [`GENERIC_LOWERINGS`], and come after them.
pub const AMDGPU_LOWERINGS: &[TableFile] = table_files!("amdgpu/lower/": "float.rules", "elementary.rules", "integer.rules", "bytes.rules", "intrinsics.rules");
