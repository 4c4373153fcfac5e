//! The example target and the examples of custom passes name nothing that the documentation hides.
//!
//! This reads source as rustfmt leaves it, and goes by names alone: a hidden member passes only if
//! some documented one has its name.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

const HIDDEN: &str = "#[doc(hidden)]";

/// All that is `pub` in these is documented, unless it is marked.
const FACADES: [&str; 12] = [
    "gisel/src/lib.rs",
    "gisel/src/error.rs",
    "gisel/src/code",
    "gisel/src/target/mod.rs",
    "gisel/src/target/compiler.rs",
    "gisel/src/target/lowering.rs",
    "gisel/llvm/src/lib.rs",
    "rules/compiler/src/lib.rs",
    "rules/compiler/src/description.rs",
    "amdgpu/src/lib.rs",
    "amdgpu/src/context/mod.rs",
    "amdgpu/src/emit/output.rs",
];
/// The items that the facades take from hidden modules, and where they are.
const EXPORTED: &str = "Module Stage Type Opcode Operand PhysReg op Query Rules RuleList Selection";
const HOMES: [&str; 3] = ["gisel/src/ir", "gisel/src/legalize/rules.rs", "gisel/src/select"];

fn sources(paths: &[&str]) -> Vec<(PathBuf, String)> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("..");
    let files = paths.iter().map(|path| root.join(path)).flat_map(|path| match path.read_dir() {
        Ok(entries) => entries.map(|entry| entry.unwrap().path()).collect(),
        Err(_) => vec![path],
    });
    files.map(|path| (path.clone(), std::fs::read_to_string(path).unwrap())).collect()
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| !word.is_empty())
}

/// The name that a line declares: an item, a field, a variant or a row of the opcode table.
fn declared(line: &str) -> Option<&str> {
    let keywords = ["pub", "const", "fn", "mod", "struct", "enum", "trait", "static"];
    let is_item =
        line.starts_with("pub ") && !line.starts_with("pub use") || line.starts_with("fn ");
    let is_variant = line.starts_with(|c: char| c.is_ascii_uppercase());
    words(line).find(|word| !keywords.contains(word)).filter(|_| is_item || is_variant)
}

/// The names that are declared only under `#[doc(hidden)]`.
fn hidden_names() -> BTreeSet<String> {
    let (mut hidden, mut shown) = (BTreeSet::new(), BTreeSet::new());
    for (paths, is_facade) in [(&FACADES[..], true), (&HOMES, false)] {
        // `hidden_at` is the indentation of the item with the attribute, while the walk is inside it.
        let (mut is_next_hidden, mut hidden_at, mut is_exported) = (false, None, false);
        let files = sources(paths);
        for line in files.iter().flat_map(|(_, text)| text.lines()) {
            let (code, indent) = (line.trim(), line.len() - line.trim_start().len());
            is_next_hidden |= code == HIDDEN;
            if code.is_empty() || code.starts_with(['#', '/']) {
                continue;
            }
            if indent == 0 {
                is_exported =
                    is_facade || words(code).any(|it| words(EXPORTED).any(|name| name == it));
            }
            hidden_at = hidden_at.filter(|&outer| indent > outer);
            if std::mem::take(&mut is_next_hidden) {
                hidden_at.get_or_insert(indent);
            }
            match declared(code).filter(|_| is_exported).map(String::from) {
                Some(name) if hidden_at.is_some() => hidden.insert(name),
                Some(name) if !code.starts_with("fn ") => shown.insert(name),
                _ => false,
            };
        }
    }
    &hidden - &shown
}

/// The hidden names that `text` reaches by a path, an import, a method or a field.
fn offences<'a>(text: &'a str, hidden: &BTreeSet<String>) -> Vec<&'a str> {
    let is_own = |line: &str| line.starts_with("//") || line.starts_with("use crate::");
    let lines = text.lines().map(str::trim).filter(|line| !is_own(line));
    let named = lines.flat_map(|line| match line.starts_with("use gisel") {
        true => words(line).collect::<Vec<_>>(),
        false => {
            let after = line.split("::").skip(1).chain(line.split('.').skip(1));
            after
                .filter_map(|rest| words(rest).next().filter(|word| rest.starts_with(word)))
                .collect()
        }
    });
    named.filter(|&name| hidden.contains(name)).collect()
}

#[test]
fn examples_name_nothing_hidden() {
    let hidden = hidden_names();
    let bad = "use gisel::ir::Body;\ncx.body.ty(x); Operand::Slot(s); Type::int(3); cx.storage(x)";
    assert_eq!(offences(bad, &hidden), ["ir", "Slot", "int", "body", "storage"]);
    let examples = [
        "gisel/riscv/build.rs",
        "gisel/riscv/src",
        "amdgpu/examples/custom_pass.rs",
        "amdgpu/examples/walk_pseudos.rs",
    ];
    for (path, text) in sources(&examples) {
        assert_eq!(offences(&text, &hidden), [""; 0], "in {}", path.display());
    }
}

#[test]
fn generated_code_names_only_its_support_module() {
    let mut machine = gisel_rulegen::Description::new("Toy", "riscv32", "gpr");
    machine.register("x0").instruction("LW").result("rd").register("rs1").loads();
    machine.instruction("RET").returns();
    let rules = "version 1\nguard is_fine(reg)
        rule load: G_LOAD:i32(p) if is_fine(p) => LW(p)\n example G_LOAD:i32(p:p0)";
    let code = machine.compile(&[("toy.rules", rules)]).unwrap();
    let paths: Vec<_> = code.split("gisel::").skip(1).collect();
    assert!(
        !paths.is_empty() && paths.iter().all(|path| path.starts_with("generated::")),
        "{code}"
    );
}
