//! Every pseudo against `llc`: its verifier must accept the operands, and emit the same bytes.

use std::io::Write;
use std::process::Command;

use gisel_amdgpu_isa::*;
use gisel_tests::llvm_tool;

use crate::Target;

/// These came after LLVM 22.
const NEWER: [Pseudo; 2] = [Pseudo::ASYNCMARK, Pseudo::WAIT_ASYNCMARK];

/// Those that the next test leaves out, which runs the verifier too.
#[test]
fn the_verifier_accepts_terminators_and_expanded_pseudos() {
    Target::check_all(|target| {
        let Some(mut llc) = llvm_tool("llc") else { return String::new() };
        llc.arg("-run-pass=none");
        let mut uses = uses(target);
        // A call needs a mask of registers, so LLVM verifies those in whole programs.
        let is_call = |it: &Use| matches!(it.pseudo, Pseudo::SI_CALL | Pseudo::SI_TCRETURN);
        uses.retain(|it| !it.is_emitted() && !is_call(it));
        let check = |printed: String| {
            let functions = printed.lines().filter(|line| line.starts_with("name:")).count();
            assert_eq!(functions, functions_of(&uses).count());
        };
        run(llc, target, &uses).map(check).err().unwrap_or_default()
    });
}

#[test]
fn every_pseudo_verifies_and_encodes_as_llvm_does() {
    Target::check_all(|target @ Target { processor, wave }| {
        let Some(mut llc) = llvm_tool("llc") else { return String::new() };
        llc.args(["-start-after=branch-relaxation", "-show-mc-encoding"]);
        let mut uses = uses(target);
        uses.retain(Use::is_emitted);
        let listing = match run(llc, target, &uses) {
            Ok(listing) => listing,
            Err(errors) => return errors,
        };
        let theirs: Vec<_> =
            listing.lines().filter_map(|line| line.split_once("; encoding: ")).collect();

        let mut faults = String::new();
        for (ours, (text, bytes)) in uses.iter().zip(&theirs) {
            let code = ours.encoding(target).unwrap_or_else(|error| error.to_string());
            if code != *bytes {
                faults += &format!("{}: ours {code}, LLVM's {text} {bytes}\n", ours.mir(wave));
            }
        }
        assert!(theirs.len() >= uses.len());
        println!("{} {wave:?}: {} uses", processor.name, uses.len());
        faults
    });
}

fn run(
    mut llc: Command,
    Target { processor, wave }: Target,
    uses: &[Use],
) -> Result<String, String> {
    let mut source = tempfile::NamedTempFile::with_suffix(".mir").unwrap();
    for (index, uses) in functions_of(uses).enumerate() {
        let body: String = uses.iter().map(|it| format!("    {}\n", it.mir(wave))).collect();
        // A branch goes to the block that follows.
        let has_target = uses[0].pseudo.info().position(OperandName::Target).is_some();
        let next = if has_target { "  bb.1:\n" } else { "" };
        write!(source, "---\nname: f{index}\nbody: |\n  bb.0:\n{body}{next}...\n").unwrap();
    }
    let output = llc
        .args(["-mtriple=amdgcn-amd-amdpal", "-verify-machineinstrs", "-o", "-"])
        .arg(format!("-mcpu={}", processor.name))
        .arg(format!("-mattr=+wavefrontsize{},-real-true16", wave.lanes()))
        .arg(source.path())
        .output()
        .unwrap();
    let errors = String::from_utf8_lossy(&output.stderr);
    // Without the dump of the function, which is long.
    let errors: Vec<_> = errors.lines().filter(|line| !line.starts_with([' ', '#'])).collect();
    match output.status.success() {
        true => Ok(String::from_utf8(output.stdout).unwrap()),
        false => Err(format!("llc failed\n{}", errors.join("\n"))),
    }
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
fn uses(target @ Target { processor, wave }: Target) -> Vec<Use> {
    let mut uses = Vec::new();
    for pseudo in Pseudo::all().filter(|pseudo| target.checks(|it| pseudo.is_on(it))) {
        let info = pseudo.info();
        if matches!(info.form, Form::Matrix(size) if size != wave) || NEWER.contains(&pseudo) {
            continue;
        }
        // Image operations have thousands of sizes.
        let is_image = matches!(info.form, Form::Image { .. });
        if is_image && pseudo.index() % 7 != 0 && !gisel_tests::is_full_run() {
            continue;
        }
        // gfx90a has a fifth register only for `lwe`, which no assembler counts.
        if matches!(info.form, Form::Image { data: 5, .. })
            && info.position(OperandName::Tfe).is_none()
        {
            continue;
        }
        let usual = |(index, operand)| usual_operand(processor, info, index, operand);
        let basic = Use { pseudo, operands: info.operands.iter().enumerate().map(usual).collect() };
        uses.push(basic.clone());
        if info.form.is_for_llc() || is_image && pseudo.index() % 5 != 0 {
            continue;
        }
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

fn usual_operand(
    processor: &Processor,
    info: &PseudoInfo,
    index: usize,
    operand: &PseudoOperand,
) -> MirOperand {
    // The value that a division scales must be one of its other two sources.
    let is_scaled = info.name.starts_with("V_DIV_SCALE") && operand.name == OperandName::Src0;
    let index = if is_scaled { info.position(OperandName::Src1).unwrap() } else { index };
    let register = 16 + 8 * operand.tied_to.unwrap_or(index as u8);
    match operand.kind {
        OperandKind::Vgpr | OperandKind::AnyRegister | OperandKind::AnySource => {
            MirOperand::Vgpr(register)
        }
        OperandKind::Agpr => MirOperand::Agpr(2 * register),
        OperandKind::LaneMask
            if info.form == Form::Sdwa && !processor.has(Features::SDWA_SCALAR) =>
        {
            MirOperand::Sgpr(sgpr::VCC)
        }
        // A scalar store on gfx8 can have no other.
        _ if operand.name == OperandName::Soffset && processor.family == Family::Gfx8 => {
            MirOperand::Sgpr(sgpr::M0)
        }
        // One register for all, to stay within the constant bus.
        OperandKind::ScalarSource if info.flags.contains(PseudoFlags::VALU) => MirOperand::Sgpr(8),
        OperandKind::Sgpr | OperandKind::ScalarSource | OperandKind::LaneMask => {
            MirOperand::Sgpr(register)
        }
        _ if operand.name == OperandName::Offset && info.name.ends_with("_ci") => {
            MirOperand::Imm(0x1234)
        }
        _ if operand.name == OperandName::Offset && !has_offset(processor, info) => {
            MirOperand::Imm(0)
        }
        OperandKind::Field { default } if let Some(image) = image_fields(processor, info) => {
            MirOperand::Imm(match operand.name {
                OperandName::Dmask => image.dmask.into(),
                OperandName::Dim => image.dim as i64,
                OperandName::A16 => image.a16.into(),
                OperandName::D16 => image.d16.into(),
                OperandName::Tfe => image.tfe.into(),
                _ => default.into(),
            })
        }
        // gfx9 has two encodings of an SGPR offset with no immediate; we always use that of `_SGPR`.
        _ if operand.name == OperandName::Offset => MirOperand::Imm(16),
        OperandKind::Field { default } => MirOperand::Imm(default.into()),
        OperandKind::Immediate | OperandKind::Symbol | OperandKind::Block => MirOperand::Imm(3),
    }
}

fn has_offset(processor: &Processor, info: &PseudoInfo) -> bool {
    info.opcode.is_some_and(|opcode| opcode.info().offsets(processor).len() > 1)
}

/// The first fields under which an image pseudo has its sizes. `None` for another pseudo.
fn image_fields(processor: &Processor, info: &PseudoInfo) -> Option<ImageFields> {
    let (Form::Image { data, address }, Some(opcode)) = (info.form, info.opcode) else {
        return None;
    };
    let gathers = opcode.image_traits().contains(ImageTraits::GATHER);
    let dmask = if gathers { 1 } else { (1 << data.clamp(1, 4)) - 1 };
    let texel =
        ImageFields { dmask, d16: gathers && data == 2, tfe: data == 5, ..Default::default() };
    let shapes =
        [false, true].map(|a16| ImageDim::ALL.map(|dim| ImageFields { dim, a16, ..texel }));
    let fits = |it: &ImageFields| {
        info.position(OperandName::Dim).is_none() || it.address_dwords(opcode, processor) == address
    };
    let fields = shapes.into_iter().flatten().find(fits)?;
    // Before gfx10 only the least size is known, and only `a16` makes that smaller.
    Some(ImageFields {
        a16: fields.a16 || fields.address_dwords(opcode, processor) > address,
        ..fields
    })
}

fn other_values(processor: &Processor, pseudo: Pseudo, operand: &PseudoOperand) -> Vec<i64> {
    use OperandName::*;
    use source_modifier::*;
    let info = pseudo.info();
    let traits = info
        .opcode
        .and_then(|it| it.info().edition(processor))
        .map_or(Traits::empty(), |it| it.traits);
    let default = match operand.kind {
        OperandKind::Field { default } => i64::from(default),
        OperandKind::AnySource | OperandKind::ScalarSource => {
            return constants(processor, pseudo, operand.ty);
        }
        _ => return Vec::new(),
    };
    let changes: &[i64] = match operand.name {
        Src0Modifiers | Src1Modifiers if traits.contains(Traits::SCALED) => &[OP_SEL, OP_SEL_HI],
        Src0Modifiers | Src1Modifiers | Src2Modifiers => {
            let source = &info.operands[info.position(operand.name).unwrap() + 1];
            match info.form {
                _ if source.tied_to.is_some() || info.opcode == Some(Opcode::VCndmaskB32) => &[],
                Form::Sdwa if traits.contains(Traits::WHOLE_RESULT) => &[],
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
        Clamp
            if !processor.has(Features::INT_CLAMP)
                && (info.defs > 1 || !info.operands[0].ty.is_float()) =>
        {
            &[]
        }
        Omod if info.form == Form::Sdwa && !processor.has(Features::SDWA_SCALAR) => &[],
        Gds if !processor.has(Features::GDS) => &[],
        Offset if !has_offset(processor, info) || info.name.ends_with("_ci") => &[],
        Cpol if info.operands.len() == 1 => &[cache_policy::GLC],
        Cpol if info.position(Sbase).is_none() && processor.family == Family::Gfx12 => {
            &[cache_policy::SLC, cache_policy::SCOPE]
        }
        Cpol if info.position(Sbase).is_none() && processor.family == Family::Gfx942 => {
            &[cache_policy::SLC, cache_policy::SC1]
        }
        // Only one format has four bits.
        Cbsz | Blgp if default == 4 => &[],
        Clamp | BoundCtrl | Gds | Unorm | Da | Cbsz | Abid | Blgp | Fi | IndexKey | ByteSel => &[1],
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
    // `llc` spends a literal on 2.0 in some scalar operations on halves.
    let is_scalar_half = ty == ValueType::F16 && info.flags.contains(PseudoFlags::SALU);
    let two = InlineFloat::Two.bits(ty) as i64;
    if Operand::inline(two, ty) == Some(Operand::Float(InlineFloat::Two)) && !is_scalar_half {
        values.push(two);
    }
    values.retain(|&value| processor.is_inline_constant(value, ty));
    let uses_bus = info.flags.contains(PseudoFlags::VALU)
        && (info.implicit_uses.iter().any(|it| matches!(it, ImplicitReg::Vcc | ImplicitReg::M0))
            || info.operands[info.defs.into()..].iter().any(|it| it.kind == OperandKind::LaneMask));
    if pseudo.allows_literal(processor) && !uses_bus {
        values.push(if ty == ValueType::F64 { 0x1234 << 48 } else { 0x1234 });
    }
    values
}

impl Use {
    fn is_emitted(&self) -> bool {
        self.pseudo.info().opcode.is_some()
            && !self.pseudo.info().form.is_for_llc()
            && !self.ends_block()
    }

    /// The bytes as `llc` lists them.
    fn encoding(
        &self,
        Target { processor, wave }: Target,
    ) -> Result<String, Box<dyn std::error::Error>> {
        let mut code = Vec::new();
        encode(processor, &self.pseudo.instruction(processor, wave, &self.operands)?, &mut code)?;
        let code: Vec<_> = code.iter().map(|byte| format!("{byte:#04x}")).collect();
        Ok(format!("[{}]", code.join(",")))
    }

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
                MirOperand::Sgpr(sgpr::M0) => "$m0".into(),
                MirOperand::Sgpr(sgpr::VCC) => "$vcc".into(),
                MirOperand::Sgpr(first) => tuple("sgpr", first),
                MirOperand::Vgpr(first) => tuple("vgpr", first),
                MirOperand::Agpr(first) => tuple("agpr", first),
                MirOperand::Imm(value) if operand.kind != OperandKind::Block => value.to_string(),
                _ => "%bb.1".into(),
            }
        };
        let mut defs: Vec<_> = info.operands.iter().zip(&self.operands).map(text).collect();
        let mut rest = defs.split_off(info.defs.into());
        rest.extend(info.implicit_defs.iter().map(|it| format!("implicit-def ${}", it.name())));
        rest.extend(info.implicit_uses.iter().map(|it| format!("implicit ${}", it.name())));
        let assign = if defs.is_empty() { "" } else { " = " };
        let has_status = info.position(OperandName::Tfe).map(|at| self.operands[at]);
        if has_status == Some(MirOperand::Imm(1)) {
            rest.push(format!("implicit {}(tied-def 0)", defs[0]));
        }
        let access = match info.name.starts_with("IMAGE_") {
            true if info.flags.contains(PseudoFlags::MAY_LOAD) => " :: (load (s32))",
            true if info.flags.contains(PseudoFlags::MAY_STORE) => " :: (store (s32))",
            _ => "",
        };
        format!("{}{assign}{} {}{access}", defs.join(", "), info.name, rest.join(", "))
    }
}
