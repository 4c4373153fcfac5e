//! What a target does with each attribute, metadata kind and other annotation of LLVM IR.

use crate::{Error, Loc, Result};

/// What becomes of an annotation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Treatment {
    /// The output does what it says. A value that cannot be obeyed is an error.
    Honoured,
    /// The program means the same without it. A string attribute stays in the module.
    Hint,
    /// A string attribute that is removed, since it would mislead the tools that read our MIR.
    Dropped,
    /// It is an error.
    Refused,
}

/// Annotations that are treated alike.
#[derive(Debug)]
pub struct Annotation {
    /// As LLVM IR spells them, without quotes or sigils. A final `*` stands for any ending.
    pub names: &'static [&'static str],
    /// What becomes of them.
    pub treatment: Treatment,
    /// For the manual and, if they are refused, the cause in the error.
    pub note: &'static str,
}

impl Annotation {
    /// The row that gives `name` this treatment, and its own spelling of the name.
    #[inline]
    pub fn find(
        rows: &'static [Annotation],
        treatment: Treatment,
        name: &[u8],
    ) -> Option<(&'static Annotation, &'static str)> {
        let matches = |pattern: &&&str| match pattern.as_bytes() {
            [prefix @ .., b'*'] => name.starts_with(prefix),
            exact => name == exact,
        };
        let mut rows = rows.iter().filter(|row| row.treatment == treatment);
        rows.find_map(|row| Some((row, *row.names.iter().find(matches)?)))
    }

    /// Fails if `rows` refuse `name`, which the input has at `loc`.
    #[inline]
    pub fn check(rows: &'static [Annotation], name: &[u8], loc: Loc) -> Result<()> {
        Annotation::find(rows, Treatment::Refused, name).map_or(Ok(()), |(row, _)| {
            let name = name[..name.len().min(100)].escape_ascii();
            Err(Error::unsupported(loc, format!("`{name}` is not supported. {}", row.note)))
        })
    }
}

/// A kernel that the runtime launches when it loads or unloads a module.
#[derive(Debug)]
pub struct StructorKernel {
    /// Its symbol's name.
    pub name: &'static str,
    /// Its string attributes, as keys and values.
    pub attributes: &'static [(&'static str, &'static str)],
}

/// A target's table of annotations, by where they stand. One that no row names is a hint.
#[derive(Debug)]
pub struct Annotations {
    /// A triple stands for all with its operating system, which is its third part. One with no
    /// operating system stands for the rest.
    pub triples: &'static [Annotation],
    /// The entries of a data layout.
    pub data_layout: &'static [Annotation],
    /// Linkage, visibility and the other properties of functions and variables.
    pub symbols: &'static [Annotation],
    /// Function attributes that are keywords.
    pub function_keywords: &'static [Annotation],
    /// Function attributes that are strings.
    pub function_strings: &'static [Annotation],
    /// The entries of `"target-features"`.
    pub features: &'static [Annotation],
    /// The attributes of parameters, arguments and results.
    pub parameters: &'static [Annotation],
    /// What else a call can have.
    pub calls: &'static [Annotation],
    /// Metadata on functions. An entry point keeps the honoured kinds.
    pub function_metadata: &'static [Annotation],
    /// Metadata on variables and instructions.
    pub other_metadata: &'static [Annotation],
    /// Named metadata. The module keeps the honoured kinds.
    pub named_metadata: &'static [Annotation],
    /// Module flags. The module keeps the honoured ones.
    pub module_flags: &'static [Annotation],
    /// The kernels that run `llvm.global_ctors` and `llvm.global_dtors`, which are otherwise errors.
    pub structor_kernels: Option<[StructorKernel; 2]>,
}

impl Annotations {
    /// For a target that reads no annotations of its own.
    pub const PLAIN: Annotations = Annotations {
        triples: &[],
        data_layout: &[],
        symbols: &[],
        function_keywords: &[],
        function_strings: &[Annotations::HOST_ATTRIBUTES],
        features: &[],
        parameters: &[],
        calls: &[],
        function_metadata: &[],
        other_metadata: &[],
        named_metadata: &[],
        module_flags: &[],
        structor_kernels: None,
    };

    /// The string attributes that clang puts on every function, for any target.
    pub const HOST_ATTRIBUTES: Annotation = Annotation {
        names: &[
            "frame-pointer",
            "min-legal-vector-width",
            "no-builtin*",
            "no-trapping-math",
            "stack-protector*",
        ],
        treatment: Treatment::Dropped,
        note: "They concern debuggers, C libraries and CPUs",
    };

    /// Checks a function's string attribute, and says whether the function keeps it.
    #[inline]
    pub fn keeps_attribute(&self, key: &[u8], loc: Loc) -> Result<bool> {
        if Annotation::find(self.function_strings, Treatment::Dropped, key).is_some() {
            return Ok(false);
        }
        Annotation::check(self.function_strings, key, loc).map(|()| true)
    }

    /// The triple of the table that stands for `triple`.
    pub fn canonical_triple(&self, triple: &[u8]) -> Option<&'static str> {
        let system = |ours: &'static str| ours.rsplit('-').next().unwrap_or_default().as_bytes();
        let mut ours = self.triples.iter().flat_map(|row| row.names).copied();
        // LLVM takes the parts in any order, and a version after the system's name.
        let is_named = |&ours: &&'static str| {
            let mut parts = triple.split(|&byte| byte == b'-');
            !system(ours).is_empty() && parts.any(|part| part.starts_with(system(ours)))
        };
        ours.clone().find(is_named).or_else(|| ours.find(|ours| system(ours).is_empty()))
    }
}
