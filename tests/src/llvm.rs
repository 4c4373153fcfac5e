//! Code objects made by LLVM 22, kept on disk so that each is made once.

use crate::llvm_tool;
use gisel_amdgpu_sim::{Error, Simulator};
use serde::Serialize;
use serde::de::DeserializeOwned;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::{fs, io};

const TRIPLE: &str = "-mtriple=amdgcn-amd-amdhsa";

/// Loads a code object that LLVM 22 finished, and so lacks the workarounds that came later.
pub fn simulator(object: &[u8]) -> Result<Simulator, Error> {
    let mut simulator = Simulator::load(object)?;
    simulator.tolerate(Simulator::UNKNOWN_TO_LLVM_22);
    Ok(simulator)
}

/// LLVM 22's tools. Each method gives its product, or what the failing tool printed.
pub struct Llvm {
    cache: PathBuf,
}

impl Llvm {
    /// `None` where a tool is not installed.
    pub fn find() -> Option<Llvm> {
        for tool in ["llc", "opt", "llvm-mc", "ld.lld"] {
            llvm_tool(tool)?;
        }
        let cache = Path::new(env!("CARGO_MANIFEST_DIR")).join("../target/tmp/llvm-22");
        fs::create_dir_all(&cache).expect("a folder for the cache");
        Some(Llvm { cache })
    }

    /// The code object that `llc -O2` makes of IR text.
    pub fn compile(&self, ir: &str, cpu: &str) -> Result<Vec<u8>, String> {
        self.link(&self.llc(ir, cpu, "-filetype=obj")?)
    }

    /// The assembly text that `llc -O2` makes of IR text.
    pub fn compile_to_assembly(&self, ir: &str, cpu: &str) -> Result<String, String> {
        Ok(String::from_utf8_lossy(&self.llc(ir, cpu, "-filetype=asm")?).into_owned())
    }

    /// The code object for assembly text.
    pub fn assemble(&self, assembly: &str, cpu: &str) -> Result<Vec<u8>, String> {
        self.link(&self.mc(assembly, cpu)?)
    }

    /// The one code object for assembly text and for what `llc -O2` makes of IR text.
    pub fn assemble_with(&self, assembly: &str, ir: &str, cpu: &str) -> Result<Vec<u8>, String> {
        let mut objects = [self.mc(assembly, cpu)?, self.llc(ir, cpu, "-filetype=obj")?];
        // Each brings a note of metadata, and the simulator reads the first.
        if ir.contains("amdgpu_kernel") {
            objects.reverse();
        }
        let path = self.entry(&objects[0]).with_extension("o");
        self.keep(&path, &objects[0]).map_err(|error| error.to_string())?;
        self.run("ld.lld", &["-shared", &path.to_string_lossy()], &objects[1], "o")
    }

    fn mc(&self, assembly: &str, cpu: &str) -> Result<Vec<u8>, String> {
        let flags = ["-triple=amdgcn-amd-amdhsa", &format!("-mcpu={cpu}"), "-filetype=obj"];
        self.run("llvm-mc", &flags, assembly.as_bytes(), "s")
    }

    /// The code object for selected MIR, with LLVM doing everything after instruction selection.
    pub fn finish_mir(&self, mir: &str, cpu: &str) -> Result<Vec<u8>, String> {
        let flags = [
            TRIPLE,
            &format!("-mcpu={cpu}"),
            "-global-isel",
            "-global-isel-abort=1",
            "-start-after=instruction-select",
            "-verify-machineinstrs",
            "-filetype=obj",
        ];
        self.link(&self.run("llc", &flags, mir.as_bytes(), "mir")?)
    }

    /// IR as `llc` is given it. tinygrad writes no triple, and IR that only passes the verifier once
    /// it is optimised, so that goes through `opt -O2` as it does in tinygrad.
    pub fn optimised(&self, ir: &str, cpu: &str) -> Result<Vec<u8>, String> {
        if ir.contains("target triple") {
            return Ok(ir.into());
        }
        let flags =
            [TRIPLE, &format!("-mcpu={cpu}"), "-disable-verify", "-passes=default<O2>", "-S"];
        self.run("opt", &flags, ir.as_bytes(), "ll")
    }

    fn llc(&self, ir: &str, cpu: &str, file_type: &str) -> Result<Vec<u8>, String> {
        let flags = [TRIPLE, &format!("-mcpu={cpu}"), "-O2", file_type];
        self.run("llc", &flags, &self.optimised(ir, cpu)?, "ll")
    }

    fn link(&self, object: &[u8]) -> Result<Vec<u8>, String> {
        self.run("ld.lld", &["-shared"], object, "o")
    }

    /// What `compute` gives, from the cache if it has succeeded before with the same `key`.
    pub fn remember<T: Serialize + DeserializeOwned>(
        &self,
        key: impl Hash,
        compute: impl FnOnce() -> Result<T, String>,
    ) -> Result<T, String> {
        let cached = self.entry(key).with_extension("msgpack");
        if let Some(value) = fs::read(&cached).ok().and_then(|it| rmp_serde::from_slice(&it).ok()) {
            return Ok(value);
        }
        let value = compute()?;
        let bytes = rmp_serde::to_vec(&value).map_err(|error| error.to_string())?;
        self.keep(&cached, &bytes).map_err(|error| error.to_string())?;
        Ok(value)
    }

    /// What `tool` writes for `input`, from the cache if it has been asked before.
    pub fn run(
        &self,
        tool: &str,
        flags: &[&str],
        input: &[u8],
        extension: &str,
    ) -> Result<Vec<u8>, String> {
        let cached = self.entry((tool, flags, input));
        if let Ok(output) = fs::read(&cached) {
            return Ok(output);
        }
        let describe = |error: io::Error| format!("{tool}: {error}");
        let folder = tempfile::tempdir_in(&self.cache).map_err(describe)?;
        let source = format!("input.{extension}");
        fs::write(folder.path().join(&source), input).map_err(describe)?;
        let mut command = llvm_tool(tool).ok_or_else(|| format!("{tool} is not installed"))?;
        command.current_dir(&folder).args(flags).args([&source, "-o", "output"]);
        let result = command.output().map_err(describe)?;
        if !result.status.success() {
            return Err(format!("{tool}: {}", String::from_utf8_lossy(&result.stderr)));
        }
        let output = fs::read(folder.path().join("output")).map_err(describe)?;
        self.keep(&cached, &output).map_err(describe)?;
        Ok(output)
    }

    fn entry(&self, key: impl Hash) -> PathBuf {
        let mut hasher = DefaultHasher::new();
        key.hash(&mut hasher);
        self.cache.join(format!("{:016x}", hasher.finish()))
    }

    /// Writes an entry by a rename, so that tests running at once never see half a file.
    fn keep(&self, entry: &Path, bytes: &[u8]) -> io::Result<()> {
        let file = tempfile::NamedTempFile::new_in(&self.cache)?.into_temp_path();
        fs::write(&file, bytes)?;
        Ok(file.persist(entry)?)
    }
}
