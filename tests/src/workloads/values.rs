//! Random inputs for tinygrad's kernels, and the comparison of what two compilers' code makes of them.

use gisel_amdgpu_sim::{Arg, Launch};
use half::{bf16, f16};
use serde::{Deserialize, Serialize};

/// A buffer repeats this many random elements. It is prime, so no stride of a tensor meets it.
const PERIOD: usize = 8191;
/// Buffers are large and mostly untouched, so they are searched for results in blocks of this size.
const BLOCK: usize = 256;

#[derive(Clone, Copy, Default, PartialEq, Eq, Deserialize, Serialize)]
pub enum Inputs {
    /// Floats from -1 to 1, and any bytes.
    #[default]
    Wide,
    /// Floats that have square roots, and bytes that make no large half.
    Tame,
}

#[derive(Clone, Copy, PartialEq, Deserialize, Serialize)]
enum Element {
    Bool,
    Byte,
    Int,
    Half,
    Bfloat,
    Float,
}

impl Element {
    /// From a parameter such as `half* noalias %data0`.
    fn of(parameter: &str) -> Result<Element, String> {
        Ok(match parameter.trim_start().split('*').next().unwrap_or_default() {
            "i1" => Element::Bool,
            "i8" => Element::Byte,
            "i32" => Element::Int,
            "half" => Element::Half,
            "bfloat" => Element::Bfloat,
            "float" => Element::Float,
            _ => return Err(format!("no random values for `{parameter}`")),
        })
    }

    fn size(self) -> usize {
        match self {
            Element::Bool | Element::Byte => 1,
            Element::Half | Element::Bfloat => 2,
            Element::Int | Element::Float => 4,
        }
    }

    fn random(self, inputs: Inputs, random: &mut fastrand::Rng) -> u32 {
        let is_tame = inputs == Inputs::Tame;
        let float = if is_tame { 0.5 * random.f32() } else { 2.0 * random.f32() - 1.0 };
        match self {
            Element::Bool => random.u32(0..2),
            Element::Byte => random.u32(0..256) & if is_tame { 0xbf } else { 0xff },
            // They may be indices.
            Element::Int => random.u32(0..16),
            Element::Half => f16::from_f32(float).to_bits().into(),
            Element::Bfloat => bf16::from_f32(float).to_bits().into(),
            Element::Float => float.to_bits(),
        }
    }

    fn value(self, bytes: &[u8]) -> f64 {
        let bits = bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | u32::from(byte));
        match self {
            Element::Bool | Element::Byte | Element::Int => bits.into(),
            Element::Half => f16::from_bits(bits as u16).into(),
            Element::Bfloat => bf16::from_bits(bits as u16).into(),
            Element::Float => f32::from_bits(bits).into(),
        }
    }

    /// tinygrad's flags let a compiler fuse and approximate, so floats may differ by a few roundings.
    fn tolerance(self) -> f64 {
        match self {
            Element::Bool | Element::Byte | Element::Int => 0.0,
            Element::Half => 4.0 * f64::from(f16::EPSILON),
            Element::Bfloat => 2.0 * f64::from(bf16::EPSILON),
            Element::Float => 1e-4,
        }
    }
}

/// What one buffer held before a launch.
pub struct Pattern {
    argument: usize,
    element: Element,
    /// A whole number of periods, and of blocks.
    bytes: Vec<u8>,
}

impl Inputs {
    /// Fills each buffer with values of the type that the kernel's parameter points to.
    pub fn fill(self, launch: &mut Launch, ir: &str) -> Result<Vec<Pattern>, String> {
        let signature = ir.split_once(&format!("@{}(", launch.kernel)).ok_or("no such kernel")?.1;
        let mut patterns = Vec::new();
        for (argument, (arg, parameter)) in
            launch.args.iter_mut().zip(signature.split(',')).enumerate()
        {
            let Arg::Buffer(buffer) = arg else { continue };
            let element = Element::of(parameter)?;
            let (mut random, mut period) = (fastrand::Rng::with_seed(argument as u64), Vec::new());
            for _ in 0..PERIOD {
                period.extend(&element.random(self, &mut random).to_le_bytes()[..element.size()]);
            }
            let bytes = period.repeat(BLOCK / element.size());
            for part in buffer.bytes.chunks_mut(bytes.len()) {
                part.copy_from_slice(&bytes[..part.len()]);
            }
            patterns.push(Pattern { argument, element, bytes });
        }
        Ok(patterns)
    }
}

/// An element that a kernel changed.
#[derive(Clone, Copy, Deserialize, Serialize)]
struct Change {
    /// The argument, and the index in it.
    place: (usize, usize),
    element: Element,
    before: f64,
    after: f64,
}

/// For each launch, its changes in order.
#[derive(Default, Deserialize, Serialize)]
pub struct Outputs(Vec<Vec<Change>>);

impl Outputs {
    pub fn add(&mut self, launch: &Launch, patterns: &[Pattern]) -> Result<(), String> {
        let mut changes = Vec::new();
        for &Pattern { argument, element, ref bytes } in patterns {
            let buffer = launch.buffer(argument).expect("it was filled");
            if let Some(undefined) = buffer.undefined.first() {
                return Err(format!("argument {argument} is undefined: {}", undefined.cause));
            }
            let blocks = buffer.bytes.chunks(BLOCK).zip(bytes.chunks(BLOCK).cycle()).enumerate();
            for (block, (new, old)) in blocks.filter(|(_, (new, old))| new != old) {
                let size = element.size();
                let pairs = (block * BLOCK / size..).zip(new.chunks(size).zip(old.chunks(size)));
                changes.extend(pairs.filter(|(_, (new, old))| new != old).map(|(index, pair)| {
                    let (after, before) = (element.value(pair.0), element.value(pair.1));
                    Change { place: (argument, index), element, before, after }
                }));
            }
        }
        self.0.push(changes);
        Ok(())
    }

    /// Whether wrong code would show: every launch wrote something, and most of it is finite.
    pub fn are_telling(&self) -> bool {
        let finite = |changes: &[Change]| changes.iter().filter(|it| it.after.is_finite()).count();
        self.0.iter().all(|changes| 2 * finite(changes) > changes.len())
    }

    pub fn agree_with(&self, llvm: &Outputs) -> Result<(), String> {
        for (ours, theirs) in self.0.iter().zip(&llvm.0) {
            // Terms cancel, so the error of a small sum goes by the size of a usual one.
            let mut sizes: Vec<f64> = theirs.iter().map(|it| it.after.abs()).collect();
            sizes.retain(|size| size.is_finite() && *size != 0.0);
            sizes.sort_by(f64::total_cmp);
            let usual = sizes.get(sizes.len() / 2).copied().unwrap_or(0.0);
            for &Change { place, element, before, .. } in ours.iter().chain(theirs) {
                let [got, want] = [ours, theirs].map(|changes| {
                    let found = changes.binary_search_by_key(&place, |it| it.place);
                    found.map_or(before, |index| changes[index].after)
                });
                let bound = element.tolerance() * want.abs().max(usual);
                let is_close = want.is_finite() && (got - want).abs() <= bound;
                if !(is_close || got == want || got.is_nan() && want.is_nan()) {
                    let (argument, index) = place;
                    return Err(format!(
                        "argument {argument}, element {index}: LLVM's code gives {want}, and ours {got}"
                    ));
                }
            }
        }
        Ok(())
    }
}
