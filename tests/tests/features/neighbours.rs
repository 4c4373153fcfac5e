//! Loads and stores that are joined into fewer. Random kernels of overlapping accesses must leave
//! what a byte-by-byte model does. `GISEL_SEEDS=0..5000` picks the kernels.

use crate::{one_case, passes, select};
use fastrand::Rng;
use std::fmt::Write;

const LANES: usize = 64;
/// The bytes that each lane has of each memory.
const WINDOW: usize = 96;
/// A lane's output: its global window, copies of its local and private ones, and all that it loaded.
const RECORD: usize = 1024;
/// What a case's output holds at first.
const UNWRITTEN: u8 = 0xcd;
const TYPES: [(&str, usize); 12] = [
    ("i8", 1),
    ("i16", 2),
    ("i16", 2),
    ("half", 2),
    ("<3 x i8>", 3),
    ("i32", 4),
    ("i32", 4),
    ("float", 4),
    ("<2 x i16>", 4),
    ("i64", 8),
    ("<3 x i32>", 12),
    ("<8 x i32>", 32),
];

#[derive(Clone, Copy, PartialEq)]
enum Memory {
    Global,
    Local,
    Private,
    Input,
    /// The first lane's input, which all lanes read.
    Shared,
}

/// A name, an address space, and where it points. A twin hides that it equals another.
const POINTERS: [(&str, u8, Memory); 9] = [
    ("global", 1, Memory::Global),
    ("global.twin", 1, Memory::Global),
    ("local", 3, Memory::Local),
    ("local", 3, Memory::Local),
    ("local.twin", 3, Memory::Local),
    ("flat", 0, Memory::Local),
    ("private", 5, Memory::Private),
    ("input", 4, Memory::Input),
    ("shared", 4, Memory::Shared),
];

/// The input's first word is zero.
const PROLOGUE: &str = "
@lds = addrspace(3) global [6144 x i8] poison, align 16
define amdgpu_kernel void @k(ptr addrspace(1) %out, ptr addrspace(4) %shared) {
  %stack = alloca [112 x i8], align 16, addrspace(5)
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %zero = load i32, ptr addrspace(4) %shared
  %global = getelementptr [1024 x i8], ptr addrspace(1) %out, i32 %id
  %input = getelementptr [96 x i8], ptr addrspace(4) %shared, i32 %id
  %local = getelementptr [96 x i8], ptr addrspace(3) @lds, i32 %id
  %private = getelementptr [16 x i8], ptr addrspace(5) %stack, i32 %zero
  %global.twin = getelementptr [16 x i8], ptr addrspace(1) %global, i32 %zero
  %local.twin = getelementptr [16 x i8], ptr addrspace(3) %local, i32 %zero
  %cast = addrspacecast ptr addrspace(3) %local to ptr
  %bits = ptrtoint ptr %cast to i64
  %wide.zero = zext i32 %zero to i64
  %same.bits = xor i64 %bits, %wide.zero
  %flat = inttoptr i64 %same.bits to ptr
";

#[derive(Clone, Copy)]
struct Place {
    pointer: usize,
    offset: usize,
}

/// An SSA value, and its bytes in each lane.
#[derive(Clone)]
struct Value {
    name: String,
    ty: &'static str,
    lanes: Vec<Vec<u8>>,
}

struct Kernel {
    random: Rng,
    text: String,
    /// By [`Memory`], and then by lane.
    memories: [Vec<Vec<u8>>; 4],
    values: Vec<Value>,
}

impl Kernel {
    fn new(seed: u64) -> Kernel {
        let mut random = Rng::with_seed(seed);
        let mut input = vec![vec![0; WINDOW]; LANES];
        input.iter_mut().flatten().skip(4).for_each(|byte| *byte = random.u8(..));
        let blank = |bytes| vec![vec![UNWRITTEN; bytes]; LANES];
        let memories = [blank(RECORD), blank(WINDOW), blank(WINDOW), input];
        Kernel { random, text: PROLOGUE.into(), memories, values: Vec::new() }
    }

    /// Whether the access is volatile, and the rest of its text.
    fn address(&mut self, Place { pointer, offset }: Place) -> (&'static str, String) {
        let ((base, space, _), name) = (POINTERS[pointer], format!("%p{}", self.text.len()));
        let ty = format!("ptr addrspace({space})");
        writeln!(self.text, "{name} = getelementptr inbounds i8, {ty} %{base}, i32 {offset}")
            .unwrap();
        let most = if self.random.u8(..6) == 0 { self.random.u32(..4) } else { 4 };
        let align = 1 << offset.trailing_zeros().min(most);
        let volatile = if self.random.u8(..12) == 0 { "volatile" } else { "" };
        (volatile, format!("{ty} {name}, align {align}"))
    }

    fn load(&mut self, place: Place, (ty, bytes): (&'static str, usize)) -> Value {
        let ((volatile, address), name) = (self.address(place), format!("%v{}", self.text.len()));
        writeln!(self.text, "{name} = load {volatile} {ty}, {address}").unwrap();
        let window = |lane: usize| match POINTERS[place.pointer].2 {
            Memory::Shared => &self.memories[Memory::Input as usize][0],
            memory => &self.memories[memory as usize][lane],
        };
        let lanes = (0..LANES).map(|lane| window(lane)[place.offset..][..bytes].to_vec()).collect();
        Value { name, ty, lanes }
    }

    fn store(&mut self, place: Place, Value { name, ty, lanes }: &Value) {
        let (volatile, address) = self.address(place);
        writeln!(self.text, "store {volatile} {ty} {name}, {address}").unwrap();
        let windows = &mut self.memories[POINTERS[place.pointer].2 as usize];
        for (window, bytes) in windows.iter_mut().zip(lanes) {
            window[place.offset..][..bytes.len()].copy_from_slice(bytes);
        }
    }

    fn copy_window(&mut self, from: Memory, to: Memory, offset: usize) {
        let pointer = |memory| POINTERS.iter().position(|it| it.2 == memory).unwrap();
        let value = self.load(Place { pointer: pointer(from), offset: 0 }, ("<24 x i32>", WINDOW));
        self.store(Place { pointer: pointer(to), offset }, &value);
    }

    /// Some loads, or some stores, that mostly follow each other in memory.
    fn burst(&mut self) -> Vec<(bool, Place, (&'static str, usize))> {
        let random = &mut self.random;
        let (pointer, mut ty) = (random.usize(..POINTERS.len()), random.choice(TYPES).unwrap());
        let is_store = POINTERS[pointer].1 != 4 && random.bool();
        let step = random.choice([1, 2, 4, 8, 16]).unwrap();
        let (mut offset, mut accesses) = (random.usize(..48) / step * step, Vec::new());
        while offset + ty.1 <= WINDOW && accesses.len() < 8 {
            accesses.push((is_store, Place { pointer, offset }, ty));
            offset += [0, 4, 2 * ty.1].get(random.usize(..12)).unwrap_or(&ty.1);
            ty = if random.u8(..6) == 0 { random.choice(TYPES).unwrap() } else { ty };
        }
        accesses
    }

    fn access(&mut self, (is_store, place, ty): (bool, Place, (&'static str, usize))) {
        if !is_store {
            let value = self.load(place, ty);
            return self.keep(value);
        }
        let known = self.values.iter().filter(|value| value.ty == ty.0).collect::<Vec<_>>();
        let value = self.random.choice(known).cloned().unwrap_or_else(|| {
            let place = Place { pointer: self.random.usize(7..9), offset: self.random.usize(..64) };
            self.load(place, ty)
        });
        self.store(place, &value);
    }

    /// Two 16-bit integers in a row are often kept as one vector.
    fn keep(&mut self, mut value: Value) {
        let packs = value.ty == "i16" && self.random.u8(..4) != 0;
        if let Some(other) = self.values.pop_if(|last| packs && last.ty == "i16") {
            let [low, high] =
                if self.random.u8(..4) == 0 { [value, other] } else { [other, value] };
            let (first, name) = (&low.name, format!("{}.pair", high.name));
            writeln!(self.text, "{name}.0 = insertelement <2 x i16> poison, i16 {first}, i32 0")
                .unwrap();
            writeln!(
                self.text,
                "{name} = insertelement <2 x i16> {name}.0, i16 {}, i32 1",
                high.name
            )
            .unwrap();
            let lanes = low.lanes.iter().zip(&high.lanes).map(|(x, y)| [&x[..], y].concat());
            value = Value { name, ty: "<2 x i16>", lanes: lanes.collect() };
        }
        self.values.push(value);
    }

    /// The text, and the case that it must pass.
    fn generate(mut self) -> (String, String) {
        for memory in [Memory::Global, Memory::Local, Memory::Private] {
            self.copy_window(Memory::Input, memory, 0);
        }
        self.text += "call void @llvm.amdgcn.wave.barrier()\n";
        for _ in 0..4 {
            let mut accesses = [self.burst(), self.burst()].concat();
            for _ in 0..self.random.usize(..4).min(accesses.len()) {
                let moved = accesses.remove(self.random.usize(..accesses.len()));
                accesses.insert(self.random.usize(..=accesses.len()), moved);
            }
            accesses.into_iter().for_each(|access| self.access(access));
        }
        self.copy_window(Memory::Local, Memory::Global, WINDOW);
        self.copy_window(Memory::Private, Memory::Global, 2 * WINDOW);
        let mut offset = 3 * WINDOW;
        for value in std::mem::take(&mut self.values) {
            if offset + value.lanes[0].len() <= RECORD {
                self.store(Place { pointer: 0, offset }, &value);
                offset += value.lanes[0].len();
            }
        }
        let [input, output] = [Memory::Input, Memory::Global].map(|memory| {
            let bytes = self.memories[memory as usize].concat();
            bytes.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect::<Vec<_>>()
        });
        (self.text + "ret void\n}\n", one_case(&input, &output))
    }
}

#[test]
fn random_accesses_keep_their_order() {
    let range = std::env::var("GISEL_SEEDS").unwrap_or("0..24".into());
    let (first, end) = range.split_once("..").expect("GISEL_SEEDS is FIRST..END");
    for seed in first.parse().unwrap()..end.parse::<u64>().unwrap() {
        let processor = ["gfx1100", "gfx900", "gfx803", "gfx942", "gfx1030", "gfx1200"];
        let target = gisel_amdgpu::Target::new(processor[seed as usize % 6]).unwrap();
        let (text, case) = Kernel::new(seed).generate();
        let object = crate::context(&target).compile_object(&text).unwrap();
        crate::run(&object.bytes, &[], &case, &format!("{text}\nseed {seed} on {target:?}"));
    }
}

#[test]
fn neighbours_become_one_instruction() {
    let text = "
@lds = addrspace(3) global [1024 x i32] poison, align 16
define amdgpu_kernel void @k(ptr addrspace(1) %out, ptr addrspace(1) %in) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %from = getelementptr i32, ptr addrspace(1) %in, i32 %id
  %far = getelementptr i8, ptr addrspace(1) %from, i32 256
  %low = load i16, ptr addrspace(1) %from
  %high = load i16, ptr addrspace(1) %far
  %half = insertelement <2 x i16> poison, i16 %low, i32 0
  %halves = insertelement <2 x i16> %half, i16 %high, i32 1
  %first = getelementptr i32, ptr addrspace(3) @lds, i32 %id
  %second = getelementptr i32, ptr addrspace(3) %first, i32 512
  store <2 x i16> %halves, ptr addrspace(3) %first
  store i32 %id, ptr addrspace(3) %second
  call void @llvm.amdgcn.s.barrier()
  %other = xor i32 %id, 1
  %third = getelementptr i32, ptr addrspace(3) @lds, i32 %other
  %fourth = getelementptr i32, ptr addrspace(3) %third, i32 512
  %x = load i32, ptr addrspace(3) %third
  %y = load i32, ptr addrspace(3) %fourth
  %to = getelementptr i64, ptr addrspace(1) %out, i32 %id
  %next = getelementptr i32, ptr addrspace(1) %to, i32 1
  store i32 %y, ptr addrspace(1) %next
  store i32 %x, ptr addrspace(1) %to
  ret void
}";
    select("gfx1100", text)
        .has("k", "GLOBAL_LOAD_SHORT_D16_HI_SADDR")
        .has("k", "DS_WRITE2ST64_B32")
        .has("k", "DS_READ2ST64_B32")
        .has("k", "GLOBAL_STORE_DWORDX2")
        .lacks("k", "V_PERM");
    select("gfx942", text).lacks("k", "D16");
    let input: Vec<u32> = (0..128).map(|index| 0xabcd_0000 | index).collect();
    let output: Vec<u32> =
        (0..64).map(|id| id ^ 1).flat_map(|id| [(id + 64) << 16 | id, id]).collect();
    for processor in ["gfx900", "gfx1100"] {
        passes(processor, text, &one_case(&input, &output));
    }
}
