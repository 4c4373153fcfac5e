//! Every matrix instruction, on every processor and size of wave that has it.
//!
//! The expected values come from the equations that AMD's matrix instruction calculator prints for
//! the element that a lane's register holds. The simulator goes the other way, from the element.

use crate::*;
use fastrand::Rng;
use gisel_amdgpu_isa::{Element, Family, PRODUCTS, Processor, Product, Traits, WaveSize};
use std::collections::HashMap;

/// A matrix's block, its row or (for B) its column, and its other coordinate.
type Coordinates = [u32; 3];

struct Trial {
    product: Product,
    processor: &'static Processor,
    wave: WaveSize,
    /// Whether the sum is the constant zero.
    starts: bool,
}

impl Trial {
    fn words(&self, source: usize) -> u32 {
        match self.has_formats() && source < 2 {
            true => self.element(source).bits(),
            false => self.product.opcode.info().srcs[source].ty.dwords(self.wave).into(),
        }
    }

    fn has_formats(&self) -> bool {
        self.product.has(Traits::FORMATS)
    }

    fn is_sparse(&self) -> bool {
        self.product.has(Traits::SPARSE)
    }

    /// How many elements a row of A or a column of B has in registers.
    fn depth(&self, source: usize) -> u32 {
        self.product.depth >> u32::from(source == 0 && self.is_sparse())
    }

    fn element(&self, source: usize) -> Element {
        match source {
            2 => self.product.sum,
            _ => self.product.factors[source],
        }
    }

    /// The type that LLVM's intrinsic has for an operand.
    fn ty(&self, source: usize) -> String {
        let is_old_bf16 =
            self.element(source) == Element::Bf16 && self.depth(0) * self.product.size < 512;
        let (name, bits) = match self.element(source) {
            Element::F16 => ("half", 16),
            Element::Bf16 => (if is_old_bf16 { "i16" } else { "bfloat" }, 16),
            Element::F32 | Element::Xf32 => ("float", 32),
            Element::F64 => ("double", 64),
            _ if self.product.is_mfma() && !self.is_sparse() && self.words(source) == 2 => {
                ("i64", 64)
            }
            _ => ("i32", 32),
        };
        match 32 * self.words(source) / bits {
            1 => name.into(),
            count => format!("<{count} x {name}>"),
        }
    }

    /// `cbsz`, `abid` and `blgp`: the second block's A is everyone's, and B's lanes are rotated.
    fn broadcast(&self) -> [u32; 3] {
        let is_wanted =
            !self.starts && self.product.blocks() > 1 && self.product.sum != Element::F64;
        if is_wanted { [1, 1, 3] } else { [0; 3] }
    }

    /// Which of the sets of indices in a register an SMFMAC takes: the last.
    fn index_set(&self) -> u32 {
        if self.product.is_mfma() { self.element(0).bits() / 2 / self.words(0) - 1 } else { 0 }
    }

    fn kernel(&self, name: &str) -> String {
        let ([a, b, c], [cbsz, abid, blgp]) = ([0, 1, 2].map(|it| self.ty(it)), self.broadcast());
        let (product, sum) = (self.product, if self.starts { "zeroinitializer" } else { "%c" });
        let plain = format!("{a} %a, {b} %b, {c} {sum}");
        let arguments = match product.sum {
            _ if self.has_formats() => {
                let code = |it| Element::FORMATS.iter().position(|&format| format == it).unwrap();
                let [first, second] = product.factors.map(code);
                let scales = if product.has(Traits::SCALED) { "%x" } else { "0" };
                format!(
                    "{plain}, i32 {first}, i32 {second}, i32 1, i32 {scales}, i32 2, i32 {scales}"
                )
            }
            _ if self.is_sparse() && product.is_mfma() => {
                format!("{plain}, i32 %x, i32 0, i32 {}", self.index_set())
            }
            Element::I32 if self.is_sparse() => {
                format!("i1 true, {a} %a, i1 false, {b} %b, {c} {sum}, i32 %x, i1 false")
            }
            _ if self.is_sparse() => format!("{plain}, i32 %x"),
            _ if product.is_mfma() => format!("{plain}, i32 {cbsz}, i32 {abid}, i32 {blgp}"),
            Element::I32 => format!("i1 true, {a} %a, i1 false, {b} %b, {c} {sum}, i1 false"),
            Element::F32 => plain,
            _ => format!("{plain}, i1 {}", self.processor.family == Family::Gfx11),
        };
        let loads =
            [(0, "a", &*a), (1, "b", &b), (2, "c", &c), (3, "x", "i32")].map(|(source, it, ty)| {
                let words = if source < 3 { self.words(source) } else { 1 };
                format!(
                    "%at.{it} = getelementptr [{words} x i32], ptr addrspace(1) %in.{it}, i32 %id
                 %{it} = load {ty}, ptr addrspace(1) %at.{it}, align 4\n"
                )
            });
        // Only that intrinsic promises the halves that it does not write.
        let tied = if self.processor.family == Family::Gfx11 && product.sum.bits() == 16 {
            ".tied"
        } else {
            ""
        };
        format!(
            "define amdgpu_kernel void @{name}(ptr addrspace(1) %in.a, ptr addrspace(1) %in.b, ptr addrspace(1) %in.c, ptr addrspace(1) %in.x) #0 {{
               %id = call i32 @llvm.amdgcn.workitem.id.x()
               {}
               %d = call {c} @llvm.amdgcn.{}{tied}({arguments})
               store {c} %d, ptr addrspace(1) %at.c, align 4
               ret void
             }}\n",
            loads.concat(),
            product.intrinsic,
        )
    }

    /// What the item of that number in a lane's registers is an element of.
    fn coordinates(&self, source: usize, lane: u32, item: u32) -> Option<Coordinates> {
        let (size, blocks, depth) = (self.product.size, self.product.blocks(), self.depth(source));
        let (lanes, bits) = (self.wave.lanes(), self.element(source).bits());
        let (items, quarter, column) = (32 * self.words(source) / bits, lane / 16, lane % size);
        Some(match (self.processor.family, source) {
            (Family::Gfx11, 2) if bits == 16 && item.is_multiple_of(2) => return None,
            (Family::Gfx11, 2) => [0, lanes / 16 * (item * bits / 32) + quarter, column],
            (Family::Gfx11, _) => [0, column, item],
            (Family::Gfx12, 2) => [0, 8 * (quarter % 2) + 4 * (lane / 32) + item, column],
            (Family::Gfx12, _) if bits == 16 => {
                let run = depth / 4;
                [0, column, 2 * run * (item / run) + run * quarter + item % run]
            }
            (Family::Gfx12, _) if bits * depth == 64 && lane >= 32 => return None,
            (Family::Gfx12, _) => {
                [0, column, depth / 2 * (quarter % 2) + depth / 4 * (lane / 32) + item]
            }
            (_, 2) if bits == 64 && size == 4 => [lane / 4 % 4, quarter, column],
            (_, 2) if bits == 64 => [0, 4 * item + quarter, column],
            (_, 2) if size == 4 => [lane / 4, item, column],
            (_, 2) if size == 16 => [item / 4, 4 * quarter + item % 4, column],
            (_, 2) => [item / 16, 8 * (item / 4) % 32 + 4 * (lane / 32) + item % 4, column],
            // Registers 4 to 7 have the second half of the line.
            _ if self.words(source) == 8 => {
                let run = items / 2;
                [0, column, depth / 2 * (item / run) + run * (lane / size) + item % run]
            }
            _ => [lane / size % blocks, column, items * (lane / size / blocks) + item],
        })
    }

    fn encoded(&self, element: Element, value: i32) -> u64 {
        let narrowed = |exponent_bits: u32, fraction_bits: u32, more_bias: u32| {
            let bits = (value as f32).abs().to_bits() >> (23 - fraction_bits);
            let bias = (1 << (exponent_bits - 1)) - 1 + more_bias;
            let magnitude = bits.saturating_sub((127 - bias) << fraction_bits);
            u64::from(u32::from(value < 0) << (exponent_bits + fraction_bits) | magnitude)
        };
        let more_bias = u32::from(self.processor.name == "gfx942");
        match element {
            Element::I4 | Element::I8 | Element::I32 => value as u64,
            Element::Fp8 => narrowed(4, 3, more_bias),
            Element::Bf8 => narrowed(5, 2, more_bias),
            Element::Fp6 => narrowed(2, 3, 0),
            Element::Bf6 => narrowed(3, 2, 0),
            Element::Fp4 => narrowed(2, 1, 0),
            Element::F16 => narrowed(5, 10, 0),
            Element::Bf16 => narrowed(8, 7, 0),
            Element::F32 | Element::Xf32 => narrowed(8, 23, 0),
            Element::F64 => f64::from(value).to_bits(),
        }
    }

    /// The bytes of all lanes' registers, in hexadecimal.
    fn registers(&self, source: usize, mut value: impl FnMut(Coordinates) -> i32) -> String {
        let (element, [_, _, blgp]) = (self.element(source), self.broadcast());
        let mut pairs = Vec::new();
        for lane in 0..self.wave.lanes() {
            let reader = if source == 1 && blgp == 3 { (lane + 48) % 64 } else { lane };
            for item in 0..32 * self.words(source) / element.bits() {
                let bits = self
                    .encoded(element, self.coordinates(source, reader, item).map_or(0, &mut value));
                pairs.extend((0..element.bits()).step_by(2).map(|at| bits >> at & 3));
            }
        }
        let byte = |pairs: &[u64]| pairs.iter().rev().fold(0, |byte, pair| byte << 2 | pair);
        pairs.chunks(4).map(|pairs| format!("{:02x}", byte(pairs))).collect()
    }

    /// Where in its group of four an element of a sparse A belongs.
    fn position(&self, [_, row, k]: Coordinates) -> u32 {
        const PAIRS: [[u32; 2]; 6] = [[0, 1], [0, 2], [0, 3], [1, 2], [1, 3], [2, 3]];
        PAIRS[(row + k / 2) as usize % 6][k as usize % 2]
    }

    /// The binary logarithm of the scale of an element of a factor.
    fn scale(&self, source: u32, line: u32, k: u32) -> u32 {
        if self.product.has(Traits::SCALED) { (source + line + k / 32) % 3 } else { 0 }
    }

    /// A lane's word of indices, or of scales.
    fn extra_word(&self, lane: u32) -> u32 {
        if !self.is_sparse() {
            let (line, k) = (lane % self.product.size, lane / self.product.size * 32);
            return (127 + self.scale(0, line, k)) << 8 | (127 + self.scale(1, line, k)) << 16;
        }
        let items = 32 * self.words(0) / self.element(0).bits();
        let index = |item| Some(self.position(self.coordinates(0, lane, item)?) << (2 * item));
        (0..items).filter_map(index).sum::<u32>() << (2 * items * self.index_set())
    }

    /// Small integers, whose sums every format holds exactly.
    fn case(&self, name: &str, rng: &mut Rng) -> String {
        let mut matrices = [(); 3].map(|()| HashMap::new());
        let is_unsigned = !self.product.is_mfma() && self.product.sum == Element::I32;
        let inputs = [0, 1, 2].map(|source| {
            let range = if is_unsigned && source == 1 { 0..16 } else { -3..4 };
            self.registers(source, |at| {
                *matrices[source].entry(at).or_insert_with(|| rng.i32(range.clone()))
            })
        });
        let ([a, b, c], [_, abid, _]) = (&matrices, self.broadcast());
        let sum = self.registers(2, |[block, row, column]| {
            let terms = (0..self.depth(0)).map(|k| {
                let other =
                    if self.is_sparse() { k / 2 * 4 + self.position([0, row, k]) } else { k };
                let term = a[&[block | abid, row, k]] * b[&[block, column, other]];
                term << (self.scale(0, row, k) + self.scale(1, column, k))
            });
            terms.sum::<i32>() + if self.starts { 0 } else { c[&[block, row, column]] }
        });
        let expect = format!(r#", "expect": {{"type": "i32", "hex": "{sum}"}}"#);
        let word = |lane| format!("{:08x}", self.extra_word(lane).swap_bytes());
        let extra: String = (0..self.wave.lanes()).map(word).collect();
        let buffers =
            inputs.iter().chain([&extra]).zip(["", "", &expect, ""]).map(|(hex, expect)| {
                format!(
                    r#"{{"kind": "buffer", "size": {}, "hex": "{hex}"{expect}}}"#,
                    hex.len() / 2
                )
            });
        format!(
            r#"{{"name": "{}", "kernel": "{name}", "grid": [{lanes}, 1, 1], "group": [{lanes}, 1, 1], "args": [{}]}}"#,
            self.product.intrinsic,
            buffers.collect::<Vec<_>>().join(", "),
            lanes = self.wave.lanes(),
        )
    }
}

fn multiplies(name: &str, wave: WaveSize, count: usize) {
    let processor = Processor::from_name(name).unwrap();
    let products = PRODUCTS.iter().filter(|it| it.opcode.info().edition(processor).is_some());
    assert_eq!(products.clone().count(), count);
    let mut text = format!(
        "target triple = \"amdgcn-amd-amdhsa\"
         attributes #0 = {{ \"target-features\"=\"+wavefrontsize{}\" }}\n",
        wave.lanes()
    );
    let (mut cases, mut rng) = (Vec::new(), Rng::with_seed(1));
    for (index, &(mut product)) in products.enumerate() {
        let has_formats = product.has(Traits::FORMATS);
        for starts in [false, true].into_iter().filter(|&it| !it || index % 3 == 0 || has_formats) {
            if has_formats {
                product.factors =
                    [1, 2].map(|step| Element::FORMATS[(step * cases.len() + step) % 5]);
            }
            let (trial, name) =
                (Trial { product, processor, wave, starts }, format!("k{}", cases.len()));
            text += &trial.kernel(&name);
            cases.push(trial.case(&name, &mut rng));
        }
    }
    let target =
        Target::new(name).unwrap().with_features(&format!("+wavefrontsize{}", wave.lanes()));
    agrees_with_llvm(&target.unwrap(), &text, &format!(r#"{{"cases": [{}]}}"#, cases.join(",")));
}

#[test]
fn mfma_on_gfx908() {
    multiplies("gfx908", WaveSize::Wave64, 20);
}

#[test]
fn mfma_on_gfx90a() {
    multiplies("gfx90a", WaveSize::Wave64, 27);
}

#[test]
fn mfma_on_gfx942() {
    multiplies("gfx942", WaveSize::Wave64, 46);
}

#[test]
fn mfma_on_gfx950() {
    multiplies("gfx950", WaveSize::Wave64, 68);
}

#[test]
fn wmma_on_gfx1100() {
    multiplies("gfx1100", WaveSize::Wave32, 6);
    multiplies("gfx1100", WaveSize::Wave64, 6);
}

#[test]
fn wmma_on_gfx1200() {
    multiplies("gfx1200", WaveSize::Wave32, 22);
    multiplies("gfx1200", WaveSize::Wave64, 22);
}

#[test]
fn products_that_a_processor_lacks_are_refused() {
    let call = |name: &str, arguments: &str| {
        kernel(&format!(
            "%d = call <4 x float> @llvm.amdgcn.{name}({arguments})
             store <4 x float> %d, ptr addrspace(1) %out"
        ))
    };
    let single = |blgp: u32| {
        let arguments = "float 1.0, float 2.0, <4 x float> zeroinitializer, i32 0, i32 0";
        call("mfma.f32.16x16x4f32", &format!("{arguments}, i32 {blgp}"))
    };
    refuses("gfx1100", &single(0), "no such instruction");
    refuses("gfx906", &single(0), "no such instruction");
    refuses("gfx942", &single(8), "out of range");
    let halves = "<16 x half> poison, <16 x half> poison, <4 x float> poison";
    refuses("gfx1100", &call("wmma.f32.16x16x16.f16", halves), "size of wave");
    refuses("gfx942", &call("wmma.f32.16x16x16.f16", halves), "no such instruction");
}
