//! Random unoptimised functions, which must give the same values before and after preparation.

use crate::{prepare_module, read, run, translate, verified};
use fastrand::Rng;
use gisel::opt::{DefaultTuning, Env, Optimizer};
use gisel::translate::Translator;
use std::fmt::Write;

const SLOTS: usize = 3;
const SLOT_BYTES: usize = 16;
/// A type, its size, and the integer that it is cast from.
const TYPES: [(&str, usize, &str); 9] = [
    ("i8", 1, "i8"),
    ("i16", 2, "i16"),
    ("i24", 3, "i24"),
    ("i32", 4, "i32"),
    ("<2 x i16>", 4, "i32"),
    ("<3 x i8>", 3, "i24"),
    ("float", 4, "i32"),
    ("i64", 8, "i64"),
    ("<3 x i32>", 12, "i96"),
];

struct Writer {
    rng: Rng,
    text: String,
    names: usize,
    /// The share of statements, in eighths, that use memory or calls.
    heaviness: usize,
}

impl Writer {
    fn line(&mut self, line: String) {
        writeln!(self.text, "  {line}").unwrap();
    }

    fn value(&mut self, operation: String) -> String {
        self.names += 1;
        self.line(format!("%v{} = {operation}", self.names));
        format!("%v{}", self.names)
    }

    fn resize(&mut self, value: &str, from: &str, to: &str) -> String {
        let bits = |ty: &str| ty[1..].parse::<u32>().unwrap();
        let cast = match bits(from).cmp(&bits(to)) {
            std::cmp::Ordering::Less => "sext",
            std::cmp::Ordering::Equal => "bitcast",
            std::cmp::Ordering::Greater => "trunc",
        };
        self.value(format!("{cast} {from} {value} to {to}"))
    }

    /// A flat pointer to `bytes` bytes of some slot, and its alignment.
    fn address(&mut self, x: &str, bytes: usize) -> (String, usize) {
        let slot = self.rng.usize(..SLOTS);
        let mut base = format!("%slot{slot}");
        if slot == 0 && self.rng.usize(..4) == 0 {
            let condition = self.condition(x);
            base = self.value(format!("select i1 {condition}, ptr %slot0, ptr %escaped"));
        }
        if slot < 2 && bytes <= 8 && self.rng.usize(..3) == 0 {
            let (stride, index) = (1 << self.rng.usize(..3), self.value(format!("and i32 {x}, 1")));
            let pointer =
                self.value(format!("getelementptr [{stride} x i8], ptr {base}, i32 {index}"));
            return (self.value(format!("getelementptr i32, ptr {pointer}, i32 1")), stride);
        }
        let offset = self.rng.usize(..=SLOT_BYTES - bytes) & !((1 << self.rng.usize(..4)) - 1);
        (self.value(format!("getelementptr i8, ptr {base}, i32 {offset}")), 1)
    }

    fn condition(&mut self, x: &str) -> String {
        if self.rng.usize(..8) == 0 {
            return self.rng.bool().to_string();
        }
        let mask = 1 << self.rng.usize(..6);
        let bit = self.value(format!("and i32 {x}, {mask}"));
        self.value(format!("icmp eq i32 {bit}, 0"))
    }

    /// Does something with `x`, and gives its next value.
    fn statement(&mut self, x: String, may_call: bool) -> String {
        let (ty, bytes, int) = TYPES[self.rng.usize(..TYPES.len())];
        if self.rng.usize(..8) >= self.heaviness {
            let (operation, constant) =
                (["add", "xor", "mul"][self.rng.usize(..3)], self.rng.u16(..) | 1);
            return self.value(format!("{operation} i32 {x}, {constant}"));
        }
        let (pointer, align) = self.address(&x, bytes);
        match self.rng.usize(..8) {
            0 => {
                let byte = self.resize(&x, "i32", "i8");
                self.line(format!(
                    "call void @llvm.memset(ptr {pointer}, i8 {byte}, i32 {bytes}, i1 0)"
                ));
            }
            1 => {
                let (source, _) = self.address(&x, bytes);
                self.line(format!(
                    "call void @llvm.memmove(ptr {pointer}, ptr {source}, i32 {bytes}, i1 0)"
                ));
            }
            2 if may_call => {
                let slot = self.rng.usize(..SLOTS);
                return self
                    .value(format!("call i32 @g(i32 {x}, ptr byval([4 x i32]) %slot{slot})"));
            }
            2..5 => {
                let bits = self.resize(&x, "i32", int);
                let value = self.value(format!("bitcast {int} {bits} to {ty}"));
                self.line(format!("store {ty} {value}, ptr {pointer}, align {align}"));
            }
            _ => {
                let value = self.value(format!("load {ty}, ptr {pointer}, align {align}"));
                let bits = self.value(format!("bitcast {ty} {value} to {int}"));
                let turned = self.value(format!("call {int} @llvm.bitreverse({int} {bits})"));
                let bits = self.value(format!("add {int} {bits}, {turned}"));
                let word = self.resize(&bits, int, "i32");
                return self.value(format!("add i32 {x}, {word}"));
            }
        }
        x
    }

    /// Any graph: `%x` passes through phis, and a branch backwards uses up fuel.
    fn function(&mut self, header: &str, may_call: bool) {
        writeln!(self.text, "define {header} {{\nentry:").unwrap();
        let own = if may_call {
            &["slot0", "slot1", "slot2", "escaped"][..]
        } else {
            &["slot0", "slot1", "escaped"]
        };
        for name in own {
            self.line(format!("%{name} = alloca [{SLOT_BYTES} x i8], align 16"));
            self.line(format!("store <4 x i32> <i32 -7, i32 77777777, i32 3, i32 9>, ptr %{name}"));
        }
        self.line("%fuel = alloca i32 store i32 9, ptr %fuel br label %b0".into());

        let count = self.rng.usize(1..12);
        let mut inputs = vec![Vec::new(); count + 1];
        inputs[0].push("[ %x, %entry ]".to_owned());
        for block in 0..count {
            writeln!(self.text, "b{block}:\n  %x{block} = phi i32 INPUTS{block};").unwrap();
            let mut x = if self.rng.usize(..4) == 0 { "%x".into() } else { format!("%x{block}") };
            for _ in 0..self.rng.usize(..4).saturating_sub(self.rng.usize(..2)) {
                x = self.statement(x, may_call);
            }
            let targets = self.terminator(&x, block, count);
            for target in targets {
                inputs[target].push(format!("[ {x}, %b{block} ]"));
            }
        }
        writeln!(self.text, "b{count}:\n  %last = phi i32 INPUTS{count};\n  ret i32 %last\n}}")
            .unwrap();
        for (block, inputs) in inputs.iter().enumerate() {
            self.text = self.text.replace(&format!("INPUTS{block};"), &inputs.join(", "));
        }
    }

    fn terminator(&mut self, x: &str, block: usize, count: usize) -> Vec<usize> {
        let mut targets: Vec<_> =
            (0..9).map(|_| self.rng.usize(block + 1..=count.min(block + 5))).collect();
        let condition = match self.rng.usize(..12) {
            0 => {
                self.line(format!("ret i32 {x}"));
                return Vec::new();
            }
            1..5 => {
                self.line(format!("br label %b{}", targets[0]));
                return vec![targets[0]];
            }
            5 | 6 => {
                let ty = ["i3", "i4", "i70"][self.rng.usize(..3)];
                let low = self.resize(x, "i32", "i4");
                let selector = self.resize(&low, "i4", ty);
                let mut values: Vec<i32> = (-4..4).collect();
                self.rng.shuffle(&mut values);
                targets.truncate(self.rng.usize(1..=9));
                let case = |(value, target)| format!("{ty} {value}, label %b{target} ");
                let cases: String = values.iter().zip(&targets[1..]).map(case).collect();
                self.line(format!("switch {ty} {selector}, label %b{} [ {cases}]", targets[0]));
                return targets;
            }
            7 => {
                targets[0] = self.rng.usize(..=block);
                let fuel = self.value("load i32, ptr %fuel".into());
                let left = self.value(format!("sub i32 {fuel}, 1"));
                self.line(format!("store i32 {left}, ptr %fuel"));
                self.value(format!("icmp sgt i32 {left}, 0"))
            }
            _ => self.condition(x),
        };
        self.line(format!("br i1 {condition}, label %b{}, label %b{}", targets[0], targets[1]));
        targets[..2].to_vec()
    }
}

#[test]
fn preparation_keeps_the_values_of_random_functions() {
    let (mut translator, mut optimizer) = <(Translator, Optimizer)>::default();
    for seed in 0..1500 {
        let heaviness = [0, 2, 7][seed as usize % 3];
        let mut writer =
            Writer { rng: Rng::with_seed(seed), text: String::new(), names: 0, heaviness };
        writer.function("i32 @f(i32 %x)", true);
        writer.function("internal i32 @g(i32 %x, ptr byval([4 x i32]) %slot2)", false);
        let Writer { mut rng, text, .. } = writer;

        let mut before = read(&text).expect(&text);
        translator.run(&mut before).expect(&text);
        let before = verified(before).expect(&text);
        let mut after = before.clone();
        prepare_module(&mut optimizer, &mut after).expect(&text);
        let mut after = verified(after).expect(&text);
        // Unused phis are gone after this, which opens other ways for branches to be cleaned.
        let env = Env { globals: &after.globals, tuning: &DefaultTuning };
        for function in after.functions.values_mut().filter(|_| seed % 2 == 0) {
            optimizer.begin();
            optimizer.combine(function, env).expect(&text);
            optimizer.simplify_cfg(function, env).expect(&text);
            optimizer.mem2reg(function, env).expect(&text);
        }
        let after = verified(after).expect(&text);
        for x in (0..8).map(|_| rng.u32(..)) {
            assert_eq!(run(&after, &[x]), run(&before, &[x]), "x = {x} in\n{text}");
        }
    }
}

#[test]
fn a_switch_goes_to_the_block_of_its_case() {
    let mut rng = Rng::with_seed(1);
    for _ in 0..150 {
        let (bits, targets, density) = (rng.u32(1..=6), rng.usize(1..9), rng.u32(1..=4));
        // The cases sit at the top of the type too, where signed and unsigned orders part.
        let (ty, shift) = [(bits, 0), (64, 0), (64, 64 - bits), (100, 70)][rng.usize(..4)];
        let mut table = vec![0; 1 << bits];
        let mut cases = String::new();
        let mut target = 0;
        for (value, entry) in table.iter_mut().enumerate() {
            if rng.u32(..4) < density {
                target = if rng.bool() { target } else { rng.usize(..targets) };
                *entry = target as u64;
                write!(cases, "i{ty} {}, label %t{target} ", (value as u128) << shift).unwrap();
            }
        }
        let cast = if ty < 32 { "trunc" } else { "zext" };
        let blocks: String = (0..targets).map(|n| format!("t{n}: ret i32 {n} ")).collect();
        let text = format!(
            "define i32 @f(i32 %x) {{ %y = {cast} i32 %x to i{ty} %z = shl i{ty} %y, {shift} \
             switch i{ty} %z, label %t0 [ {cases}] {blocks}}}"
        );
        let module = translate(read(&text).expect(&text)).expect(&text);
        assert_eq!((0..1 << bits).map(|x| run(&module, &[x])).collect::<Vec<_>>(), table, "{text}");
    }
}
