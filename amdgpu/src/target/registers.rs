//! Register classes and physical registers, under the names that LLVM's MIR gives them.

use gisel::ir::{Bank, PhysReg, RegClass, Type};
use gisel_amdgpu_isa::WaveSize;

/// One class of virtual registers.
#[derive(Debug)]
pub struct ClassInfo {
    pub name: &'static str,
    pub bank: Bank,
    pub words: u8,
}

const fn row(name: &'static str, bank: Bank, words: u8) -> ClassInfo {
    ClassInfo { name, bank, words }
}

/// By [`RegClass`]. Each is the narrowest of LLVM's classes of its size, so it suits every operand.
/// Only lane masks may be given VCC, which the short encodings of compares and selects need.
const CLASSES: &[ClassInfo] = &[
    row("sgpr_32", Bank::Scalar, 1),
    row("sgpr_64", Bank::Scalar, 2),
    row("sgpr_96", Bank::Scalar, 3),
    row("sgpr_128", Bank::Scalar, 4),
    row("sgpr_256", Bank::Scalar, 8),
    row("sgpr_512", Bank::Scalar, 16),
    row("vgpr_32", Bank::Vector, 1),
    row("vreg_64", Bank::Vector, 2),
    row("vreg_96", Bank::Vector, 3),
    row("vreg_128", Bank::Vector, 4),
    row("vreg_256", Bank::Vector, 8),
    row("vreg_512", Bank::Vector, 16),
    row("sreg_32_xm0_xexec", Bank::Mask, 1),
    row("sreg_64_xexec", Bank::Mask, 2),
    row("vreg_1024", Bank::Vector, 32),
    // These tell LLVM that gfx908 keeps an MFMA's accumulator in AGPRs. Our allocator reads them as
    // VGPRs.
    row("areg_128", Bank::Vector, 4),
    row("areg_512", Bank::Vector, 16),
    row("areg_1024", Bank::Vector, 32),
    // The address of a tail call, which must outlive the restoring of callee-saved registers.
    row("ccr_sgpr_64", Bank::Scalar, 2),
    // Only inline assembly has the rest, and 6-bit floats those of 192 bits.
    row("sgpr_160", Bank::Scalar, 5),
    row("sgpr_192", Bank::Scalar, 6),
    row("sgpr_224", Bank::Scalar, 7),
    row("sgpr_288", Bank::Scalar, 9),
    row("sgpr_320", Bank::Scalar, 10),
    row("sgpr_352", Bank::Scalar, 11),
    row("sgpr_384", Bank::Scalar, 12),
    row("sgpr_1024", Bank::Scalar, 32),
    row("vreg_160", Bank::Vector, 5),
    row("vreg_192", Bank::Vector, 6),
    row("vreg_224", Bank::Vector, 7),
    row("vreg_288", Bank::Vector, 9),
    row("vreg_320", Bank::Vector, 10),
    row("vreg_352", Bank::Vector, 11),
    row("vreg_384", Bank::Vector, 12),
    row("agpr_32", Bank::Vector, 1),
    row("areg_64", Bank::Vector, 2),
    row("areg_96", Bank::Vector, 3),
    row("areg_160", Bank::Vector, 5),
    row("areg_192", Bank::Vector, 6),
    row("areg_224", Bank::Vector, 7),
    row("areg_256", Bank::Vector, 8),
    row("areg_288", Bank::Vector, 9),
    row("areg_320", Bank::Vector, 10),
    row("areg_352", Bank::Vector, 11),
    row("areg_384", Bank::Vector, 12),
];

/// The first of the vector classes.
const VGPR_32: RegClass = RegClass(6);
pub const TAIL_CALL_ADDRESS: RegClass = RegClass(18);

#[inline]
pub fn class_info(class: RegClass) -> &'static ClassInfo {
    &CLASSES[usize::from(class.0)]
}

/// The class with LLVM's `name`.
pub fn class_named(name: &str) -> Option<RegClass> {
    CLASSES.iter().position(|class| class.name == name).map(|index| RegClass(index as u8))
}

/// The class of `words` registers of `bank`, if there is one.
#[inline]
pub fn class(bank: Bank, words: u32) -> Option<RegClass> {
    let size = match words {
        1..=4 => words as u8 - 1,
        8 => 4,
        16 => 5,
        _ => return rare_class(bank, words, false),
    };
    match bank {
        Bank::Scalar | Bank::Float => Some(RegClass(size)),
        Bank::Vector => Some(RegClass(VGPR_32.0 + size)),
        Bank::Mask => (words <= 2).then_some(RegClass(12 + size)),
    }
}

#[cold]
fn rare_class(bank: Bank, words: u32, in_agprs: bool) -> Option<RegClass> {
    (0..CLASSES.len() as u8).map(RegClass).find(|&class| {
        let info = class_info(class);
        (info.bank, info.words.into(), is_agpr_class(class)) == (bank, words, in_agprs)
    })
}

/// The class of so many AGPRs, if there is one.
pub fn agpr_class(words: u8) -> Option<RegClass> {
    rare_class(Bank::Vector, words.into(), true)
}

pub fn is_agpr_class(class: RegClass) -> bool {
    class_info(class).name.starts_with('a')
}

/// The class that holds a legal value. An `i1` is a lane mask in either of its banks.
#[inline]
pub fn class_of(ty: Type, bank: Bank, wave: WaveSize) -> Option<RegClass> {
    if ty == Type::I1 {
        class(Bank::Mask, wave.mask_dwords().into())
    } else {
        class(bank, ty.bits().div_ceil(32))
    }
}

// A physical register is its file, its width in words and its first number.
const SGPR_FILE: u32 = 1 << 24;
const VGPR_FILE: u32 = SGPR_FILE << 1;
const AGPR_FILE: u32 = SGPR_FILE << 2;
const WORDS_SHIFT: u32 = 16;

/// A run of registers of a file, which is numbered from zero: SGPRs, VGPRs, AGPRs.
#[inline]
pub(crate) const fn run_in(file: u8, first: u16, words: u8) -> PhysReg {
    PhysReg(SGPR_FILE << file | (words as u32) << WORDS_SHIFT | first as u32)
}

#[inline]
pub const fn sgprs(first: u16, words: u8) -> PhysReg {
    run_in(0, first, words)
}

#[inline]
pub const fn vgprs(first: u16, words: u8) -> PhysReg {
    run_in(1, first, words)
}

/// Only the allocator gives these out: selected code has VGPRs in their place.
pub const fn agprs(first: u16, words: u8) -> PhysReg {
    run_in(2, first, words)
}

pub const EXEC: PhysReg = PhysReg(0);
pub const EXEC_LO: PhysReg = PhysReg(1);
pub const VCC: PhysReg = PhysReg(2);
pub const VCC_LO: PhysReg = PhysReg(3);
pub const SCC: PhysReg = PhysReg(4);
pub const M0: PhysReg = PhysReg(5);
pub const SHARED_BASE: PhysReg = PhysReg(6);
pub const PRIVATE_BASE: PhysReg = PhysReg(7);
pub const EXITING_WAVE_ID: PhysReg = PhysReg(8);
/// It stands for the descriptor of private memory until `llc` has chosen its SGPRs.
pub const UNPLACED_SCRATCH_RESOURCE: PhysReg = PhysReg(9);

/// The trap handler's registers, under the numbers that follow those of the SGPRs from gfx9 on.
pub const TTMP7: PhysReg = sgprs(115, 1);
pub const TTMP8: PhysReg = sgprs(116, 1);
pub const TTMP9: PhysReg = sgprs(117, 1);
const TRAP_NAMES: [(PhysReg, &str); 3] = [(TTMP7, "ttmp7"), (TTMP8, "ttmp8"), (TTMP9, "ttmp9")];

const SPECIAL_NAMES: [&str; 10] = [
    "exec",
    "exec_lo",
    "vcc",
    "vcc_lo",
    "scc",
    "m0",
    "src_shared_base",
    "src_private_base",
    "src_pops_exiting_wave_id",
    "private_rsrc_reg",
];

/// A call's last operand names the registers that survive it, by one of these.
const MASK_NAMES: [&str; 4] =
    ["csr_amdgpu", "csr_amdgpu_gfx90ainsts", "csr_amdgpu_si_gfx", "csr_amdgpu_si_gfx_gfx90ainsts"];
const MASKS: u32 = SGPR_FILE << 3;

/// The mask for a callee of the convention `amdgpu_gfx` or of the default one.
pub const fn mask(is_graphics: bool, has_unified_vgprs: bool) -> PhysReg {
    PhysReg(MASKS | (is_graphics as u32) << 1 | has_unified_vgprs as u32)
}

pub fn mask_name(reg: PhysReg) -> Option<&'static str> {
    MASK_NAMES.get(reg.0.checked_sub(MASKS)? as usize).copied()
}

pub fn mask_named(name: &str) -> Option<PhysReg> {
    MASK_NAMES.iter().position(|mask| *mask == name).map(|index| PhysReg(MASKS | index as u32))
}

/// The part of EXEC that a wave uses.
pub const fn exec(wave: WaveSize) -> PhysReg {
    match wave {
        WaveSize::Wave32 => EXEC_LO,
        WaveSize::Wave64 => EXEC,
    }
}

/// The part of VCC that a wave uses.
pub const fn vcc(wave: WaveSize) -> PhysReg {
    match wave {
        WaveSize::Wave32 => VCC_LO,
        WaveSize::Wave64 => VCC,
    }
}

/// The bank and the numbers of a run of SGPRs or VGPRs; `None` for a special register or AGPRs.
#[inline]
pub fn numbers(reg: PhysReg) -> Option<(Bank, std::ops::Range<u32>)> {
    let bank = match reg.0 & (SGPR_FILE | VGPR_FILE) {
        SGPR_FILE => Bank::Scalar,
        VGPR_FILE => Bank::Vector,
        _ => return None,
    };
    Some((bank, run(reg)))
}

/// The numbers of a run of AGPRs.
#[inline]
pub fn agpr_numbers(reg: PhysReg) -> Option<std::ops::Range<u32>> {
    (reg.0 & AGPR_FILE != 0).then(|| run(reg))
}

#[inline]
fn run(reg: PhysReg) -> std::ops::Range<u32> {
    let (first, words) = (reg.0 & 0xffff, reg.0 >> WORDS_SHIFT & 0xff);
    first..first + words
}

/// Appends a name such as `sgpr4_sgpr5`, without the `$`.
pub fn write_name(reg: PhysReg, out: &mut String) {
    if let Some((_, name)) = TRAP_NAMES.iter().find(|entry| entry.0 == reg) {
        return out.push_str(name);
    }
    let file = match reg.0 & (SGPR_FILE | VGPR_FILE | AGPR_FILE) {
        SGPR_FILE => "sgpr",
        VGPR_FILE => "vgpr",
        AGPR_FILE => "agpr",
        _ if let Some(name) = mask_name(reg) => return out.push_str(name),
        _ => return out.push_str(SPECIAL_NAMES[reg.0 as usize]),
    };
    let numbers = run(reg);
    for number in numbers.clone() {
        if number != numbers.start {
            out.push('_');
        }
        out.push_str(file);
        out.push_str(itoa::Buffer::new().format(number));
    }
}

/// The inverse of [`write_name`].
pub fn from_name(name: &str) -> Option<PhysReg> {
    if let Some(index) = SPECIAL_NAMES.iter().position(|special| *special == name) {
        return Some(PhysReg(index as u32));
    }
    if let Some(&(reg, _)) = TRAP_NAMES.iter().find(|entry| entry.1 == name) {
        return Some(reg);
    }
    let files = [("sgpr", sgprs as fn(u16, u8) -> PhysReg), ("vgpr", vgprs), ("agpr", agprs)];
    let (file, run) = files.into_iter().find(|file| name.starts_with(file.0))?;
    let mut numbers = name.split('_').map(|part| part.strip_prefix(file)?.parse::<u8>().ok());
    let first = u16::from(numbers.next()??);
    let mut words = 1;
    for number in numbers {
        if u16::from(number?) != first + u16::from(words) || words == 32 {
            return None;
        }
        words += 1;
    }
    Some(run(first, words))
}

/// The kinds of `Operand::Relocated`: halves of the distance to a global, or to its GOT entry.
pub mod relocation {
    pub const REL32_LO: u8 = 0;
    pub const REL32_HI: u8 = 1;
    pub const GOTPCREL32_LO: u8 = 2;
    pub const GOTPCREL32_HI: u8 = 3;

    /// By kind, as `target-flags(...)` spells them.
    pub const NAMES: [&str; 4] =
        ["amdgpu-rel32-lo", "amdgpu-rel32-hi", "amdgpu-gotprel32-lo", "amdgpu-gotprel32-hi"];
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn classes_are_found_by_bank_and_size() {
        for (index, info) in CLASSES.iter().enumerate() {
            let usual = class(info.bank, info.words.into());
            assert_eq!(usual == Some(RegClass(index as u8)), !info.name.starts_with(['a', 'c']));
            assert_eq!(class_named(info.name), Some(RegClass(index as u8)));
        }
        assert_eq!(class(Bank::Vector, 13), None);
        assert_eq!(class(Bank::Mask, 3), None);
    }

    #[test]
    fn names_read_back() {
        for (reg, name) in [(sgprs(4, 2), "sgpr4_sgpr5"), (vgprs(31, 1), "vgpr31"), (M0, "m0")] {
            let mut text = String::new();
            write_name(reg, &mut text);
            assert_eq!(text, name);
            assert_eq!(from_name(name), Some(reg));
        }
        for name in ["", "sgpr4_sgpr6", "sgpr4_vgpr5", "vgpr256", "xgpr0"] {
            assert_eq!(from_name(name), None, "{name}");
        }
    }
}
