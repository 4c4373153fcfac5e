//! Every pseudo against `llc`: its verifier must accept the operands, and emit the same bytes.

use std::io::Write;
use std::process::Command;

use gisel_amdgpu_isa::*;
use gisel_tests::llvm_tool;

const TARGETS: [(&Processor, WaveSize); 3] =
    [(GFX900, WaveSize::Wave64), (GFX1100, WaveSize::Wave32), (GFX1100, WaveSize::Wave64)];

#[test]
fn the_verifier_accepts_every_pseudo() {
    for (processor, wave) in TARGETS {
        let Some(mut llc) = llvm_tool("llc") else { return };
        llc.arg("-run-pass=none");
        let uses = uses(processor, wave);
        let printed = run(llc, processor, wave, &uses);
        let functions = printed.lines().filter(|line| line.starts_with("name:")).count();
        assert_eq!(functions, functions_of(&uses).count());
    }
}

#[test]
fn every_pseudo_encodes_as_llvm_does() {
    for (processor, wave) in TARGETS {
        let Some(mut llc) = llvm_tool("llc") else { return };
        llc.args(["-start-after=branch-relaxation", "-show-mc-encoding"]);
        let mut uses = uses(processor, wave);
        uses.retain(|it| it.pseudo.info().opcode.is_some() && !it.ends_block());
        let listing = run(llc, processor, wave, &uses);
        let theirs: Vec<_> =
            listing.lines().filter_map(|line| line.split_once("; encoding: ")).collect();

        let mut faults = String::new();
        for (ours, (text, bytes)) in uses.iter().zip(&theirs) {
            let instruction = ours.pseudo.instruction(processor, wave, &ours.operands).unwrap();
            let mut code = Vec::new();
            encode(processor, &instruction, &mut code).unwrap();
            let code: Vec<_> = code.iter().map(|byte| format!("{byte:#04x}")).collect();
            let code = format!("[{}]", code.join(","));
            if code != *bytes {
                let shown = instruction.display(processor);
                faults +=
                    &format!("{:?}: ours {shown} {code}, LLVM's {text} {bytes}\n", ours.pseudo);
            }
        }
        assert!(faults.is_empty(), "{} {wave:?}:\n{faults}", processor.name);
        assert!(theirs.len() >= uses.len());
        println!("{} {wave:?}: {} uses agree", processor.name, uses.len());
    }
}

fn run(mut llc: Command, processor: &Processor, wave: WaveSize, uses: &[Use]) -> String {
    let mut source = tempfile::NamedTempFile::with_suffix(".mir").unwrap();
    for (index, uses) in functions_of(uses).enumerate() {
        let body: String = uses.iter().map(|it| format!("    {}\n", it.mir(wave))).collect();
        // A branch goes to the block that follows.
        let has_target = uses[0].pseudo.info().position(OperandName::Target).is_some();
        let next = if has_target { "  bb.1:\n" } else { "" };
        write!(source, "---\nname: f{index}\nbody: |\n  bb.0:\n{body}{next}...\n").unwrap();
    }
    let output = llc
        .args(["-mtriple=amdgcn-amd-amdhsa", "-verify-machineinstrs", "-o", "-"])
        .arg(format!("-mcpu={}", processor.name))
        .arg(format!("-mattr=+wavefrontsize{},-real-true16", wave.lanes()))
        .arg(source.path())
        .output()
        .unwrap();
    let errors = String::from_utf8_lossy(&output.stderr);
    // Without the dump of the function, which is long.
    let errors: Vec<_> = errors.lines().filter(|line| !line.starts_with([' ', '#'])).collect();
    assert!(output.status.success(), "{} {wave:?}:\n{}", processor.name, errors.join("\n"));
    String::from_utf8(output.stdout).unwrap()
}

/// A terminator has a function of its own.
fn functions_of(uses: &[Use]) -> impl Iterator<Item = &[Use]> {
    uses.chunk_by(|first, second| !first.ends_block() && !second.ends_block())
}

/// A pseudo with physical operands.
#[derive(Clone)]
struct Use {
    pseudo: Pseudo,
    operands: Vec<MirOperand>,
}

/// Each pseudo with its defaults, and then with one operand changed at a time.
fn uses(processor: &Processor, wave: WaveSize) -> Vec<Use> {
    let mut uses = Vec::new();
    for pseudo in Pseudo::all().filter(|pseudo| pseudo.is_on(processor)) {
        let info = pseudo.info();
        if matches!(info.form, Form::Matrix(size) if size != wave) {
            continue;
        }
        let usual = |(index, operand)| usual_operand(info, index, operand);
        let basic = Use { pseudo, operands: info.operands.iter().enumerate().map(usual).collect() };
        uses.push(basic.clone());
        for (index, operand) in info.operands.iter().enumerate() {
            for value in other_values(processor, pseudo, operand) {
                let mut changed = basic.clone();
                changed.operands[index] = MirOperand::Imm(value);
                uses.push(changed);
            }
        }
    }
    uses
}

fn usual_operand(info: &PseudoInfo, index: usize, operand: &PseudoOperand) -> MirOperand {
    // The value that a division scales must be one of its other two sources.
    let is_scaled = info.name.starts_with("V_DIV_SCALE") && operand.name == OperandName::Src0;
    let index = if is_scaled { info.position(OperandName::Src1).unwrap() } else { index };
    let register = 16 + 8 * operand.tied_to.unwrap_or(index as u8);
    match operand.kind {
        OperandKind::Vgpr | OperandKind::AnyRegister | OperandKind::AnySource => {
            MirOperand::Vgpr(register)
        }
        // One register for all, to stay within the constant bus.
        OperandKind::ScalarSource if info.flags.contains(PseudoFlags::VALU) => MirOperand::Sgpr(8),
        OperandKind::Sgpr | OperandKind::ScalarSource | OperandKind::LaneMask => {
            MirOperand::Sgpr(register)
        }
        // gfx9 has two encodings of an SGPR offset with no immediate; we always use that of `_SGPR`.
        _ if operand.name == OperandName::Offset => MirOperand::Imm(16),
        OperandKind::Field { default } => MirOperand::Imm(default.into()),
        OperandKind::Immediate | OperandKind::Symbol | OperandKind::Block => MirOperand::Imm(3),
    }
}

fn other_values(processor: &Processor, pseudo: Pseudo, operand: &PseudoOperand) -> Vec<i64> {
    use OperandName::*;
    use source_modifier::*;
    let info = pseudo.info();
    let traits = info.opcode.map_or(Traits::empty(), |opcode| opcode.info().traits);
    let default = match operand.kind {
        OperandKind::Field { default } => i64::from(default),
        OperandKind::AnySource | OperandKind::ScalarSource => {
            return constants(processor, pseudo, operand.ty);
        }
        _ => return Vec::new(),
    };
    let changes: &[i64] = match operand.name {
        Src0Modifiers | Src1Modifiers | Src2Modifiers => {
            let source = &info.operands[info.position(operand.name).unwrap() + 1];
            match info.form {
                _ if source.tied_to.is_some() || info.opcode == Some(Opcode::VCndmaskB32) => &[],
                Form::Sdwa if !source.ty.is_float() => &[SEXT],
                Form::E64 if traits.contains(Traits::OP_SEL_HI) => {
                    &[NEG, NEG_HI, OP_SEL, OP_SEL_HI]
                }
                Form::E64 if traits.contains(Traits::OP_SEL) && source.ty.bits() == 16 => {
                    if operand.name == Src0Modifiers { &[OP_SEL, DST_OP_SEL] } else { &[OP_SEL] }
                }
                _ if source.ty.is_float() && info.defs == 1 => &[NEG, ABS],
                _ => &[],
            }
        }
        Clamp if info.form == Form::Sdwa && info.position(DstSel).is_none() => &[],
        Clamp | BoundCtrl | Gds => &[1],
        Omod | RowMask | BankMask | Src0Sel | Src1Sel | DstSel => &[2],
        Offset | Offset0 | Offset1 => &[0x84],
        Cpol if info.position(Sbase).is_none() => &[cache_policy::SLC],
        _ => &[],
    };
    changes.iter().map(|change| default ^ change).collect()
}

/// Inline constants, and a literal where one fits.
fn constants(processor: &Processor, pseudo: Pseudo, ty: ValueType) -> Vec<i64> {
    let info = pseudo.info();
    let mut values = vec![-16];
    let two = InlineFloat::Two.bits(ty) as i64;
    if Operand::inline(two, ty) == Some(Operand::Float(InlineFloat::Two)) {
        values.push(two);
    }
    let uses_bus = info.flags.contains(PseudoFlags::VALU)
        && (info.implicit_uses.iter().any(|it| matches!(it, ImplicitReg::Vcc | ImplicitReg::M0))
            || info.operands[info.defs.into()..].iter().any(|it| it.kind == OperandKind::LaneMask));
    if pseudo.allows_literal(processor) && !uses_bus {
        values.push(if ty == ValueType::F64 { 0x1234 << 48 } else { 0x1234 });
    }
    values
}

impl Use {
    fn ends_block(&self) -> bool {
        self.pseudo.info().flags.contains(PseudoFlags::TERMINATOR)
    }

    fn mir(&self, wave: WaveSize) -> String {
        let info = self.pseudo.info();
        let text = |(operand, &given): (&PseudoOperand, _)| {
            let tuple = |file: &str, first: u8| {
                let names: Vec<_> = (first..first + operand.ty.dwords(wave))
                    .map(|at| format!("{file}{at}"))
                    .collect();
                let flag = if operand.early_clobber { "early-clobber " } else { "" };
                format!("{flag}${}", names.join("_"))
            };
            match given {
                MirOperand::Sgpr(first) => tuple("sgpr", first),
                MirOperand::Vgpr(first) => tuple("vgpr", first),
                MirOperand::Imm(value) if operand.kind != OperandKind::Block => value.to_string(),
                _ => "%bb.1".into(),
            }
        };
        let mut defs: Vec<_> = info.operands.iter().zip(&self.operands).map(text).collect();
        let mut rest = defs.split_off(info.defs.into());
        rest.extend(info.implicit_defs.iter().map(|it| format!("implicit-def ${}", it.name())));
        rest.extend(info.implicit_uses.iter().map(|it| format!("implicit ${}", it.name())));
        let assign = if defs.is_empty() { "" } else { " = " };
        format!("{}{assign}{} {}", defs.join(", "), info.name, rest.join(", "))
    }
}
