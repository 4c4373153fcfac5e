//! Floats against LLVM's APFloat, and undefined bits against every value that they could have.

use gisel::ir::Dialect;
use gisel::{Module, Stage, Type, mir};
use gisel_interp::{Byte, Value, call};
use rustc_apfloat::ieee::{BFloat, Double, Half, Single};
use rustc_apfloat::{Float, FloatConvert};

static PLAIN: Dialect = Dialect::PLAIN;

/// A function that applies one instruction to its arguments.
fn function(results: &[Type], opcode: &str, params: &[Type]) -> Module {
    let list = |names: Vec<String>| names.join(", ");
    let mut text = String::new();
    for (index, ty) in params.iter().enumerate() {
        text += &format!("%a{index}:_({ty}) = G_ARGUMENT {index}\n");
    }
    text += &format!(
        "{} = {opcode} {}\nG_RETURN {}",
        list(results.iter().enumerate().map(|(index, ty)| format!("%r{index}:_({ty})")).collect()),
        list((0..params.len()).map(|index| format!("%a{index}")).collect()),
        list((0..results.len()).map(|index| format!("%r{index}")).collect()),
    );
    mir::parse_body(&text, &PLAIN, Stage::Translated).unwrap()
}

/// Bits with long runs of zeros or ones, which is where rounding goes wrong.
fn sparse(rng: &mut fastrand::Rng) -> u64 {
    let run = u64::MAX >> rng.u32(0..64) << rng.u32(0..64);
    [rng.u64(..), rng.u64(..) & !run, rng.u64(..) | run, run][rng.usize(0..4)]
}

fn check_format<F: Float>(ty: Type)
where
    Double: FloatConvert<F>,
{
    type Reference<F> = fn([F; 3], [u64; 3]) -> F;
    let operations: [(&str, &[Type], Reference<F>); 8] = [
        ("G_FADD", &[ty; 2], |[a, b, _], _| (a + b).value),
        ("G_FMUL", &[ty; 2], |[a, b, _], _| (a * b).value),
        ("G_FDIV", &[ty; 2], |[a, b, _], _| (a / b).value),
        ("G_FREM", &[ty; 2], |[a, b, _], _| a.c_fmod(b).value),
        ("G_FMA", &[ty; 3], |[a, b, c], _| a.mul_add(b, c).value),
        ("G_FLDEXP", &[ty, Type::I8], |[a, ..], bits| a.scalbn((bits[1] as i8).into())),
        ("G_SITOFP", &[Type::I64], |_, bits| F::from_i128((bits[0] as i64).into()).value),
        ("G_FPTRUNC", &[Type::F64], |_, bits| {
            Double::from_bits(bits[0].into()).convert(&mut false).value
        }),
    ];
    let mut rng = fastrand::Rng::with_seed(1);
    for (opcode, params, reference) in operations {
        let module = function(&[ty], opcode, params);
        for _ in 0..5000 {
            let bits = [(); 3].map(|()| sparse(&mut rng));
            let arguments: Vec<Value> =
                params.iter().zip(bits).map(|(&ty, bits)| Value::new(ty, bits)).collect();
            let floats =
                bits.map(|bits| F::from_bits((bits & u64::MAX >> (64 - ty.bits())).into()));
            let expected = reference(floats, bits);
            let found =
                F::from_bits(call(&module, "f", &arguments).unwrap()[0].to_u64().unwrap().into());
            let same = found.bitwise_eq(expected) || found.is_nan() && expected.is_nan();
            assert!(same, "{opcode} {arguments:?} is {expected}, not {found}");
        }
    }
}

#[test]
fn floats_round_as_apfloat_does() {
    check_format::<Half>(Type::F16);
    check_format::<BFloat>(Type::BF16);
    check_format::<Single>(Type::F32);
    check_format::<Double>(Type::F64);
}

#[test]
fn a_defined_bit_is_the_same_for_every_value_of_the_undefined_ones() {
    const BINARY: &str = "G_ADD,G_SUB,G_MUL,G_UMULH,G_SMULH,G_AND,G_OR,G_XOR,G_SHL,G_LSHR,G_ASHR,G_SMIN,\
        G_UMAX,G_UADDSAT,G_SADDSAT,G_USUBSAT,G_SSUBSAT,G_SSHLSAT,G_SCMP,G_UCMP,G_UDIV,G_SDIV,G_UREM,G_SREM,\
        nsw G_ADD,nuw G_MUL,nsw G_SHL,exact G_ASHR,disjoint G_OR";
    let (ty, bit) = (Type::int(5), Type::I1);
    let mut modules: Vec<Module> =
        BINARY.split(',').map(|opcode| function(&[ty], opcode, &[ty; 2])).collect();
    modules.extend(
        ["G_ABS", "G_CTPOP", "G_CTLZ", "G_CTTZ"].map(|opcode| function(&[ty], opcode, &[ty])),
    );
    modules.extend(
        ["G_UADDO", "G_USUBO", "G_SSUBO", "G_SMULO"]
            .map(|opcode| function(&[ty, bit], opcode, &[ty; 2])),
    );
    modules.extend(
        ["eq", "ule", "sgt"]
            .map(|name| function(&[bit], &format!("G_ICMP intpred({name}),"), &[ty; 2])),
    );
    modules
        .extend([function(&[ty], "G_FSHL", &[ty; 3]), function(&[ty], "G_SELECT", &[bit, ty, ty])]);

    let mut rng = fastrand::Rng::with_seed(2);
    for module in modules {
        let params = &module.functions[module.function_ids()[0]].params;
        let run = |bytes: [Byte; 3]| {
            let arguments =
                params.iter().zip(bytes).map(|(param, byte)| Value::from_bytes(param.ty, &[byte]));
            call(&module, "f", &arguments.collect::<Vec<_>>())
        };
        for _ in 0..400 {
            let partial = [(); 3].map(|()| {
                let undefined = rng.u8(..) & rng.u8(..) & rng.u8(..);
                Byte { bits: rng.u8(..) & !undefined, undefined, poison: 0 }
            });
            let Ok(claimed) = run(partial) else { continue };
            for _ in 0..8 {
                let whole =
                    run(partial.map(|byte| (byte.bits | byte.undefined & rng.u8(..)).into()))
                        .unwrap();
                let holds =
                    whole.iter().zip(&claimed).all(|(whole, claimed)| whole.refines(claimed));
                assert!(
                    holds,
                    "{partial:?} gave {claimed:?}, but may give {whole:?}\n{}",
                    mir::print(&module)
                );
            }
        }
    }
}
