//! The one-word properties of rows and pseudos. The build script shares this file.

use bitflags::bitflags;

bitflags! {
    /// The forms and modifiers that an operation has, and how it may be moved.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Traits: u64 {
        /// In VOP3 and VOP3P, each source has modifiers.
        const MODS = 1 << 0;
        /// In VOP3, only source 0 has modifiers.
        const SRC0_MODS = 1 << 1;
        const CLAMP = 1 << 2;
        const OMOD = 1 << 3;
        const OP_SEL = 1 << 4;
        const OP_SEL_HI = 1 << 5;
        /// The halves of each source are negated separately.
        const NEG_HALVES = 1 << 6;
        const SDWA = 1 << 7;
        const DPP = 1 << 8;
        /// A VOP1 or VOP2 operation with no VOP3 form.
        const SHORT_ONLY = 1 << 9;
        /// Constants must be inline.
        const NO_LITERAL = 1 << 10;
        /// A `v_cmpx` that writes nothing but EXEC.
        const EXEC_ONLY = 1 << 11;
        /// The result may share no register with a source.
        const EARLY_CLOBBER = 1 << 12;
        /// M0 is added to the number of the result's register.
        const INDIRECT_DEF = 1 << 13;
        const COMMUTES = 1 << 14;
        const FP_EXCEPTION = 1 << 15;
        const SIDE_EFFECTS = 1 << 16;
        const CONVERGENT = 1 << 17;
        const TERMINATOR = 1 << 18;
        const BRANCH = 1 << 19;
        const BARRIER = 1 << 20;
        const RETURN = 1 << 21;
        const LOADS = 1 << 22;
        const STORES = 1 << 23;
        /// A DS operation that reads M0 only before gfx9 or with `gds`, so LLVM has two pseudos.
        const M0_VARIANT = 1 << 24;
        const NO_OFFSET = 1 << 25;
        const LDS_ONLY = 1 << 26;
        const GDS_ONLY = 1 << 27;
        /// The pseudo's name has `_fake16` in it.
        const FAKE16 = 1 << 28;
        /// The pseudo's name has no `_e32` or `_e64`.
        const BARE = 1 << 29;
        const NO_PSEUDO = 1 << 30;
        /// A matrix operation whose registers may be AGPRs.
        const MFMA = 1 << 31;
        /// An atomic that cannot return the old value.
        const NO_RETURN = 1 << 32;
        /// A cache control whose policy bits say how far it reaches.
        const SCOPED = 1 << 33;
        /// SDWA selects only a part of the source.
        const WHOLE_RESULT = 1 << 40;
        /// It writes the half that `op_sel` names. Its tied source gives the other, and has no field.
        const KEEPS_HALF = 1 << 41;
        /// An MFMA whose `cbsz` and `blgp` name the formats of its factors, and that has no `abid`.
        const FORMATS = 1 << 42;
        /// An MFMA that follows a prefix with the scales of its factors.
        const SCALED = 1 << 43;
        /// A product whose first factor has two of every four elements. Source 3 says which.
        const SPARSE = 1 << 44;
        /// Both sources are tied, each to the result in the same place.
        const SWAPS = 1 << 45;
        /// Source 3 is a truth table, which lies in the fields of the modifiers.
        const TRUTH_TABLE = 1 << 46;
        /// The syntax has `byte_sel` for two bits of `op_sel`.
        const BYTE_SEL = 1 << 47;
        /// It sets SCC if its result is not zero, and clears it otherwise.
        const SCC_NONZERO = 1 << 48;
        /// A load that writes LDS, at M0 and the lane's number, and no register.
        const TO_LDS = 1 << 49;
        /// It has the mnemonic of the plain load, and `lds` after its operands.
        const LDS_BIT = 1 << 50;
        /// In VOP3P, only source 2 has modifiers.
        const SRC2_MODS = 1 << 51;
        /// A buffer load that also has forms with a word of status.
        const TFE = 1 << 55;

        // The groups of operations that errata name.

        const DOT = 1 << 56;
        const PERMLANE = 1 << 57;
        const SHIFT64 = 1 << 58;
        /// The hardware exchanges the sources first, so DPP would act on source 1.
        const DPP_SRC1 = 1 << 59;
        /// A conversion that writes a byte or a half of its register.
        const WRITES_PART = 1 << 60;
    }
}

bitflags! {
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct PseudoFlags: u16 {
        const SALU = 1 << 0;
        const VALU = 1 << 1;
        const MAY_LOAD = 1 << 2;
        const MAY_STORE = 1 << 3;
        const SIDE_EFFECTS = 1 << 4;
        const TERMINATOR = 1 << 5;
        const BRANCH = 1 << 6;
        /// Control never reaches the next instruction.
        const BARRIER = 1 << 7;
        const RETURN = 1 << 8;
        const CONVERGENT = 1 << 9;
        const MAY_RAISE_FP_EXCEPTION = 1 << 10;
        /// Exchanging sources 0 and 1, with their modifiers, changes nothing.
        const COMMUTABLE = 1 << 11;
        /// A source may be a literal. Ask `Pseudo::allows_literal`, which knows of VOP3.
        const LITERAL = 1 << 12;
        /// A vector compare that leaves EXEC alone.
        const COMPARE = 1 << 13;
    }
}
