//! Rules with a mistake put in. Each must be refuted, or proved where the change is harmless.

use crate::Outcome;
use crate::book::rules;
use crate::logic::solver::LIMIT;
use crate::prove::{Effort, Failure, prove};

/// A rule's name, a part of its text, and what takes that part's place.
type Mutation = (&'static str, &'static str, &'static str);

/// The result is wrong only where both operands are 0x12345678.
const FOR_ONE_INPUT: Mutation = (
    "select::s_umin",
    "S_MIN_U32(a, b)",
    "least = S_MIN_U32(a, b); S_OR_B32(S_XOR_B32(a, 0x12345678), S_XOR_B32(b, 0x12345678)); S_CSELECT_B32(least, 0)",
);

const WRONG: &[Mutation] = &[
    // Operands are exchanged.
    ("select::v_sub", "(a, b)", "(b, a)"),
    ("select::v_shl32", "(b, a)", "(a, b)"),
    ("select::v_select", "(no, yes, c)", "(yes, no, c)"),
    ("select::v_fshr", "(high, low, c)", "(low, high, c)"),
    ("select::v_bfi", "(m, a, b)", "(m, b, a)"),
    ("select::v_pack_ll", "(b, a, ", "(a, b, "),
    ("select::s_sub64", "hi(a), hi(b)", "hi(b), hi(a)"),
    ("select::v_pk_shl", "=bm, src1_modifiers=am", "=am, src1_modifiers=bm"),
    ("select::v_olt_f32", "(a, b, ", "(b, a, "),
    ("select::v_div_fixup_f32", "(a, b, c, ", "(a, c, b, "),
    ("select::merge_wave32", "(old, new)", "(new, old)"),
    ("simplify::select_not", "(c, y, x)", "(c, x, y)"),
    ("idioms::add_shifts", "(high, low, k)", "(low, high, k)"),
    ("lower::usubo", "ult, x, y", "ult, y, x"),
    ("amdgpu::mul_bytes", "odds(x), odds_down(y)", "odds_down(x), y"),
    // A constant is off by one.
    ("select::v_ubfe_shifts", "minus(32, ", "minus(31, "),
    ("select::v_ptr_add_scaled_i32", "(k, 1, 30)", "(k, 1, 31)"),
    ("select::v_lshl_add64", "(k, 1, 4)", "(k, 1, 5)"),
    ("select::s_fshr", "(c, 31)", "(c, 32)"),
    ("select::v_pack_hh", "0x07060302", "0x07060303"),
    ("select::v_abs_f64", "0x7fffffff", "0x7ffffffe"),
    ("simplify::urem_power_of_two", "k - 1", "k"),
    ("simplify::shl_twice", "j + k < N", "j + k <= N"),
    ("simplify::sext_inreg_twice", "m >= n", "m + 1 >= n"),
    ("idioms::range_test", "k - j - 1", "k - j"),
    ("lower::round_to_bf16", "0x7fff", "0x8000"),
    ("amdgpu::mul_u24", "(x, y, 24)", "(x, y, 25)"),
    ("amdgpu::ctlz_32", ", 32)", ", 33)"),
    // A guard or a flag is dropped.
    ("select::v_funnel", " if is_funnel(left, right)", ""),
    ("select::v_mask_shift", " if is_low_mask(mask)", ""),
    ("select::v_bfi_constant", " if are_complements(m, n)", ""),
    ("select::v_smed3_min", "if is_at_most(least, most)", ""),
    ("select::v_sext_u_shift", "if is_field(offset, width)", ""),
    ("select::v_neg_add_f32", ".nsz", ""),
    ("select::v_add_mul_f32", "G_FADD.contract", "G_FADD"),
    ("select::v_clamp_f32", ", are_float_bounds(least, most, 32)", ""),
    ("simplify::abs_non_negative", " if is_non_negative(x)", ""),
    ("simplify::udiv_power_of_two", " if is_power_of_two(k)", ""),
    ("simplify::fadd_zero", ".nsz", ""),
    ("simplify::and_of_sext_inreg", " if k <= mask(n)", ""),
    ("amdgpu_idioms::clamp_above", ", is_constant_except(bound, -0.0)", ""),
    ("lower::rotl_to_fshr", " if has_fshr", ""),
    ("lower::minimum_nnan", ".nnan", ""),
    // Signed stands for unsigned, or the reverse.
    ("select::v_umin", "MIN_U32", "MIN_I32"),
    ("select::s_umulh", "HI_U32", "HI_I32"),
    ("select::v_ult64", "LT_U64", "LT_I64"),
    ("select::v_pk_umax", "MAX_U16", "MAX_I16"),
    ("select::v_uitofp_f32", "F32_U32", "F32_I32"),
    ("select::v_umed3_min", "is_at_most_unsigned", "is_at_most"),
    ("select::v_sext", "BFE_I32", "BFE_U32"),
    ("simplify::icmp_true", "always(p,", "always(ult,"),
    ("lower::uaddo", "ult", "slt"),
    ("lower::ldexp_narrow", "G_SEXT", "G_ZEXT"),
    ("amdgpu::sdot", "SDOT4", "UDOT4"),
    // The result is poison where the pattern is not.
    ("simplify::select_same", "G_SELECT(_, x, x) => x", "G_SELECT:i1(c, x, 0) => G_AND(c, x)"),
];

const HARMLESS: &[Mutation] = &[
    ("select::v_add3", "(a, b, c)", "(c, b, a)"),
    ("select::s_eq32_wave64", "EQ_U32", "EQ_I32"),
    ("select::v_pk_add", "ADD_U16", "ADD_I16"),
    ("select::v_funnel", "low, right)", "low, plus(right, 32))"),
    ("select::v_clamp_f32", "computed(", "fmods("),
    ("simplify::ashr_twice_to_sign", "j + k >= N", "j + k >= N - 1"),
    ("lower::uaddo", "ult, r, x", "ult, r, y"),
];

/// The report, if the mutant is refuted.
fn refutation((name, old, new): Mutation) -> Outcome<Option<String>> {
    let rule = rules().find(|it| it.name() == name).ok_or(format!("there is no rule {name}"))?;
    let (before, after) =
        rule.text.rsplit_once(old).ok_or(format!("`{old}` is not in {}", rule.text))?;
    let mutant = rule.rewritten(format!("{before}{new}{after}"));
    match prove(&mutant, Effort { takes_every_width: false, limit: LIMIT }) {
        Ok(_) => Ok(None),
        Err(Failure::Refuted(report)) if report.contains("confirm") => Ok(Some(report)),
        Err(Failure::Refuted(why) | Failure::Untied(why)) => {
            Err(format!("{}: {why}", mutant.text).into())
        }
        Err(Failure::Unproved(reason)) => Err(format!("{}: {reason:?}", mutant.text).into()),
    }
}

fn all(mutations: &[Mutation], are_wrong: bool) -> Outcome {
    let complaint = |&mutation: &Mutation| match refutation(mutation) {
        Ok(report) if report.is_some() == are_wrong => None,
        Ok(report) => Some(format!("{mutation:?}: {}", report.unwrap_or("it is proved".into()))),
        Err(why) => why.message().map(String::from),
    };
    let complaints: Vec<String> = mutations.iter().filter_map(complaint).collect();
    if complaints.is_empty() { Ok(()) } else { Err(complaints.join("\n").into()) }
}

fn one_wrong_input_is_found() -> Outcome {
    let report = refutation(FOR_ONE_INPUT)?.ok_or("it is proved")?;
    let parts = [
        "a = 0x12345678, b = 0x12345678",
        "pattern gives i32 0x12345678",
        "result gives i32 0x0",
        "s_cselect_b32",
    ];
    if parts.iter().all(|it| report.contains(it)) { Ok(()) } else { Err(report.into()) }
}

pub const TESTS: &[crate::Test] = &[
    ("mutations::mistakes_are_refuted", || all(WRONG, true)),
    ("mutations::harmless_changes_are_proved", || all(HARMLESS, false)),
    ("mutations::one_wrong_input_is_found", one_wrong_input_is_found),
];
