//! The instruction that each kind of access becomes on each processor, and the offsets that it takes.

use gisel_amdgpu::{Context, Stage, Target};
use gisel_amdgpu_isa::{MAIN_PROCESSORS, OperandName, Pseudo};
use gisel_tests::llvm::Llvm;

const FLAT: u8 = 0;
const GLOBAL: u8 = 1;
const REGION: u8 = 2;
const LOCAL: u8 = 3;
const CONSTANT: u8 = 4;
const PRIVATE: u8 = 5;
const CONSTANT_32BIT: u8 = 6;

/// The names of the pseudos, with `*` for the operation and its size. An empty one is a refusal.
struct Row {
    cpus: &'static [&'static str],
    flat: &'static str,
    /// For a divergent address, and for a uniform one.
    global: [&'static str; 2],
    private: [&'static str; 2],
    local: &'static str,
    region: &'static str,
}

const ADDR64: [&str; 2] = ["BUFFER_*_ADDR64", "BUFFER_*_OFFSET"];
const SEGMENT: [&str; 2] = ["GLOBAL_*", "GLOBAL_*_SADDR"];
const OFFEN: [&str; 2] = ["BUFFER_*_OFFEN"; 2];
const SCRATCH: [&str; 2] = ["SCRATCH_*", "SCRATCH_*_SADDR"];

#[rustfmt::skip]
const ROWS: [Row; 8] = [
    Row { cpus: &["gfx600"], flat: "", global: ADDR64, private: OFFEN, local: "DS_*", region: "DS_*" },
    Row { cpus: &["gfx700"], flat: "FLAT_*", global: ADDR64, private: OFFEN, local: "DS_*", region: "DS_*" },
    Row { cpus: &["gfx803"], flat: "FLAT_*", global: ["FLAT_*"; 2], private: OFFEN, local: "DS_*", region: "DS_*" },
    Row { cpus: &["gfx900"], flat: "FLAT_*", global: SEGMENT, private: OFFEN, local: "DS_*_gfx9", region: "DS_*" },
    Row { cpus: &["gfx90a"], flat: "FLAT_*", global: SEGMENT, private: OFFEN, local: "DS_*_gfx9", region: "" },
    Row { cpus: &["gfx1030"], flat: "FLAT_*", global: SEGMENT, private: OFFEN, local: "DS_*_gfx9", region: "DS_*_gfx9" },
    Row { cpus: &["gfx1100"], flat: "FLAT_*", global: SEGMENT, private: SCRATCH, local: "DS_*_gfx9", region: "DS_*_gfx9" },
    Row { cpus: &["gfx942", "gfx1200"], flat: "FLAT_*", global: SEGMENT, private: SCRATCH, local: "DS_*_gfx9", region: "" },
];

/// The memory type, its bytes, its extension to `i32`, and its names in vector memory and in DS.
type Kind = (&'static str, u32, &'static str, &'static str, &'static str);

const LOADS: [Kind; 10] = [
    ("i8", 1, "", "UBYTE", "U8"),
    ("i8", 1, "zext", "UBYTE", "U8"),
    ("i8", 1, "sext", "SBYTE", "I8"),
    ("i16", 2, "", "USHORT", "U16"),
    ("i16", 2, "zext", "USHORT", "U16"),
    ("i16", 2, "sext", "SSHORT", "I16"),
    ("i32", 4, "", "DWORD", "B32"),
    ("i64", 8, "", "DWORDX2", "B64"),
    ("<3 x i32>", 12, "", "DWORDX3", "B96"),
    ("<4 x i32>", 16, "", "DWORDX4", "B128"),
];
const STORES: [Kind; 6] = [
    ("i8", 1, "", "BYTE", "B8"),
    ("i16", 2, "", "SHORT", "B16"),
    LOADS[6],
    LOADS[7],
    LOADS[8],
    LOADS[9],
];

#[derive(Clone, Copy, Debug)]
struct Cell {
    space: u8,
    kind: Kind,
    is_store: bool,
    is_atomic: bool,
    is_uniform: bool,
}

/// Lines that define `%p` from the argument `%a`.
fn pointer(space: u8, is_uniform: bool) -> String {
    let address = match is_uniform {
        true => "call i64 @llvm.amdgcn.readfirstlane.i64(i64 %a)",
        false => "freeze i64 %a",
    };
    format!("%b = {address}\n%p = inttoptr i64 %b to ptr addrspace({space})\n")
}

impl Cell {
    fn all() -> Vec<Cell> {
        let kinds = LOADS.map(|kind| (kind, false)).into_iter().chain(STORES.map(|it| (it, true)));
        let mut cells = Vec::new();
        for (kind, is_store) in kinds {
            for space in FLAT..=CONSTANT_32BIT {
                for (is_atomic, is_uniform) in
                    [(false, false), (false, true), (true, false), (true, true)]
                {
                    let is_constant = matches!(space, CONSTANT | CONSTANT_32BIT);
                    if !(is_atomic && kind.1 > 8 || is_store && is_constant) {
                        cells.push(Cell { space, kind, is_store, is_atomic, is_uniform });
                    }
                }
            }
        }
        cells
    }

    /// The signature and the body of a function that makes the access.
    fn function(&self) -> (&str, String) {
        let Cell { space, kind: (ty, bytes, extension, ..), .. } = *self;
        let (atomic, order) = if self.is_atomic { ("atomic", "monotonic") } else { ("", "") };
        let place =
            format!("ptr addrspace({space}) %p {order}, align {}", bytes.next_power_of_two());
        let (result, code) = match extension {
            _ if self.is_store => ("void", format!("store {atomic} {ty} %x, {place}\nret void")),
            "" => (ty, format!("%v = load {atomic} {ty}, {place}\nret {ty} %v")),
            _ => (
                "i32",
                format!(
                    "%v = load {atomic} {ty}, {place}\n%w = {extension} {ty} %v to i32\nret i32 %w"
                ),
            ),
        };
        (result, pointer(space, self.is_uniform) + &code)
    }

    /// The same for an entry point, whose arguments may be uniform and which returns nothing.
    fn entry_point(&self) -> String {
        let (result, body) = self.function();
        let lane = "%l = call i32 @llvm.amdgcn.mbcnt.lo(i32 -1, i32 0)\n%a = zext i32 %l to i64";
        let (cast, kept) =
            if matches!(result, "i8" | "i16") { ("zext", "i32") } else { ("bitcast", result) };
        let body = match body.rsplit_once(&format!("ret {result} ")) {
            Some((code, value)) => format!(
                "{code}%k = {cast} {result} {value} to {kept}
                 call void asm sideeffect \"\", \"v\"({kept} %k)\nret void"
            ),
            None => body,
        };
        // Otherwise nothing can have written global memory, and a uniform load of it is scalar.
        let clobber = "call void asm sideeffect \"\", \"~{memory}\"()";
        format!("() {{\n{clobber}\n{lane}\n{}\n}}\n", body.replace("%x", "zeroinitializer"))
    }

    /// The pseudos, or the address space that the processor lacks.
    fn expected(&self, cpu: &str, has_stack: bool) -> Result<Vec<String>, &'static str> {
        let row = ROWS.iter().find(|row| row.cpus.contains(&cpu)).unwrap();
        let (bytes, uniform) = (self.kind.1, usize::from(self.is_uniform));
        let is_scalar = self.is_uniform && !self.is_atomic && bytes >= 4;
        if self.is_uniform
            && !self.is_atomic
            && bytes < 4
            && cpu == "gfx1200"
            && matches!(self.space, CONSTANT | CONSTANT_32BIT)
        {
            return Ok(vec![format!("S_LOAD_{}_IMM", self.kind.4)]);
        }
        let pattern = match self.space {
            CONSTANT | CONSTANT_32BIT if is_scalar => "S_*_IMM",
            FLAT => Some(row.flat).filter(|it| !it.is_empty()).ok_or("flat")?,
            REGION => Some(row.region).filter(|it| !it.is_empty()).ok_or("region")?,
            LOCAL => row.local,
            PRIVATE => row.private[uniform],
            _ => row.global[uniform],
        };
        let is_ds = pattern.starts_with("DS");
        // Where a flat access may land in private memory, it is split as a private one is.
        let is_word_wise = pattern == OFFEN[0]
            || self.space == FLAT
                && matches!(cpu, "gfx700" | "gfx803")
                && !self.is_atomic
                && has_stack;
        let [word, pair] = [LOADS[6], LOADS[7]];
        let pieces = match bytes {
            8.. if is_word_wise => vec![word; bytes as usize / 4],
            12 if cpu == "gfx600" || pattern.starts_with("S_") => vec![pair, word],
            16 if cpu == "gfx600" && is_ds => vec![pair, pair],
            _ => vec![self.kind],
        };
        let name = |(.., vector, ds): Kind| match (is_ds, self.is_store) {
            (true, true) => format!("WRITE_{ds}"),
            (true, false) => format!("READ_{ds}"),
            (false, true) => format!("STORE_{vector}"),
            (false, false) => format!("LOAD_{vector}"),
        };
        Ok(pieces.into_iter().map(|piece| pattern.replace('*', &name(piece))).collect())
    }
}

/// A selected access.
#[derive(Debug)]
struct Access {
    pseudo: &'static str,
    offset: i64,
    is_region: bool,
    follows_m0: bool,
}

/// Compiles functions one at a time, and at the end has LLVM verify and finish them all in one run.
struct Bench {
    context: Context,
    /// It starts with the triple.
    accepted: String,
    caller: Caller,
}

/// A calling convention, and the end of a triple.
type Caller = (&'static str, &'static str);

const FUNCTION: Caller = ("", "amd-amdhsa");
const ENTRIES: [Caller; 3] =
    [("amdgpu_kernel", "amd-amdhsa"), ("amdgpu_ps", "amd-amdpal"), ("amdgpu_cs", "mesa-mesa3d")];

fn triple((_, system): Caller) -> String {
    format!("target triple = \"amdgcn-{system}\"\n")
}

impl Bench {
    fn new(cpu: &str) -> Bench {
        Bench::of(cpu, FUNCTION)
    }

    fn of(cpu: &str, caller: Caller) -> Bench {
        Bench {
            context: Context::new(&Target::new(cpu).unwrap()),
            accepted: triple(caller),
            caller,
        }
    }

    fn function(&mut self, result: &str, ty: &str, body: &str) -> Result<Vec<Access>, String> {
        self.select(result, &format!("(i64 %a, {ty} %x) {{\n{body}\n}}\n"))
    }

    fn select(&mut self, before_name: &str, rest: &str) -> Result<Vec<Access>, String> {
        let text = format!("define {before_name} @f{}{rest}", self.accepted.len());
        let module = self
            .context
            .compile(triple(self.caller) + &text, Stage::Selected)
            .map_err(|it| it.message().to_owned())?;
        self.accepted += &text;
        let mut functions = module.function_ids().iter().map(|&id| &module.functions[id]);
        let body = &functions.find(|function| !function.is_declaration()).unwrap().body;
        let (mut accesses, mut follows_m0) = (Vec::new(), false);
        for &inst in body.blocks().flat_map(|block| body.insts(block)) {
            follows_m0 |=
                body.defs(inst) == [gisel::ir::Operand::Phys(gisel_amdgpu::target::registers::M0)];
            let pseudo = body.opcode(inst).machine_index().and_then(Pseudo::from_index);
            let Some(info) = pseudo.filter(|_| body.mem(inst).is_some()).map(Pseudo::info) else {
                continue;
            };
            let field = |name| {
                info.position(name)
                    .map_or(0, |at| body.uses(inst)[at - usize::from(info.defs)].imm())
            };
            let (offset, is_region) = (field(OperandName::Offset), field(OperandName::Gds) != 0);
            accesses.push(Access { pseudo: info.name.as_str(), offset, is_region, follows_m0 });
        }
        Ok(accesses)
    }

    /// The one load of `ty` from `%q`, which `address` defines.
    fn load(&mut self, space: u8, is_uniform: bool, ty: &str, address: &str) -> Access {
        let body = format!(
            "{}{address}\n%v = load {ty}, ptr addrspace({space}) %q\nret {ty} %v",
            pointer(space, is_uniform)
        );
        let mut accesses = self.function(ty, "i32", &body).unwrap();
        assert_eq!(accesses.len(), 1, "{body}");
        accesses.remove(0)
    }

    fn load_at(&mut self, space: u8, is_uniform: bool, flags: &str, offset: i64) -> Access {
        let address =
            format!("%q = getelementptr {flags} i8, ptr addrspace({space}) %p, i64 {offset}");
        self.load(space, is_uniform, if is_uniform { "i32" } else { "i8" }, &address)
    }

    fn verify(mut self) {
        let Some(llvm) = Llvm::find() else { return };
        let module = self.context.compile(&self.accepted, Stage::Selected).unwrap();
        let (mir, cpu) = (self.context.print_mir(&module), self.context.target().processor());
        let flags = ["-global-isel", "-start-after=instruction-select", "-verify-machineinstrs"];
        let cpu_flag = format!("-mcpu={cpu}");
        let finished = match self.caller.1 {
            "amd-amdhsa" => llvm.finish_mir(&mir, cpu),
            _ => llvm.run(
                "llc",
                &[&flags[..], &[&cpu_flag, "-filetype=obj"]].concat(),
                mir.as_bytes(),
                "mir",
            ),
        };
        if let Err(complaint) = finished {
            panic!("{cpu}: {:.2000}", &complaint[complaint.find("*** Bad").unwrap_or(0)..]);
        }
    }
}

fn on_each_processor(check: impl Fn(&'static str, &mut Bench)) {
    for processor in MAIN_PROCESSORS {
        let mut bench = Bench::new(processor.name);
        check(processor.name, &mut bench);
        bench.verify();
    }
}

fn is_before_gfx9(cpu: &str) -> bool {
    matches!(cpu, "gfx600" | "gfx700" | "gfx803")
}

fn names(accesses: &[Access]) -> Vec<&'static str> {
    accesses.iter().map(|access| access.pseudo).collect()
}

#[test]
fn every_cell_selects_its_pseudo() {
    on_each_processor(|cpu, bench| check_cells(cpu, bench, Cell::all()));
}

#[test]
fn kernels_and_shaders_select_the_same() {
    // It has no factor in common with the numbers of cells for a space and for a type.
    let stride = if gisel_tests::is_full_run() { 1 } else { 11 };
    let benches = MAIN_PROCESSORS.into_iter().flat_map(|it| ENTRIES.map(|entry| (it.name, entry)));
    for (turn, (cpu, entry)) in benches.enumerate() {
        let mut bench = Bench::of(cpu, entry);
        check_cells(cpu, &mut bench, Cell::all().into_iter().skip(turn % stride).step_by(stride));
        bench.verify();
    }
}

fn check_cells(cpu: &str, bench: &mut Bench, cells: impl IntoIterator<Item = Cell>) {
    let mut wrong = Vec::new();
    let caller = bench.caller;
    for cell in cells {
        let (result, body) = cell.function();
        let accesses = match caller {
            FUNCTION => bench.function(result, cell.kind.0, &body),
            (convention, _) => bench.select(&format!("{convention} void"), &cell.entry_point()),
        };
        for access in accesses.iter().flatten() {
            let needs_m0 = cell.space == REGION || cell.space == LOCAL && is_before_gfx9(cpu);
            let flags = (access.is_region, access.follows_m0);
            assert_eq!(flags, (cell.space == REGION, needs_m0), "{cpu} {cell:?}");
        }
        // Whether a scalar load's result is early-clobber is a matter of its alignment.
        let name = |access: &Access| access.pseudo.trim_end_matches("_ec").to_owned();
        let got = accesses.map(|accesses| accesses.iter().map(name).collect::<Vec<_>>());
        let expected = cell
            .expected(cpu, caller == FUNCTION)
            .map_err(|space| format!("{cpu} has no {space} address space"));
        if got != expected {
            wrong.push(format!("{cpu} {cell:?}: {got:?}, not {expected:?}"));
        }
    }
    assert!(wrong.is_empty(), "{caller:?}\n{}", wrong.join("\n"));
}

#[test]
fn vector_offsets_fold_up_to_each_edge() {
    const HUGE: (i64, i64) = (-(1 << 23), (1 << 23) - 1);
    // The least and the greatest offset in flat, global and private memory.
    let limits = |cpu| match cpu {
        "gfx600" | "gfx700" => [(0, 0), (0, 4095), (0, 4095)],
        "gfx803" => [(0, 0), (0, 0), (0, 4095)],
        "gfx1030" => [(0, 2047), (-2048, 2047), (0, 4095)],
        "gfx1200" => [HUGE, HUGE, (0, HUGE.1)],
        _ => [(0, 4095), (-4096, 4095), (0, 4095)],
    };
    on_each_processor(|cpu, bench| {
        let spaces = [FLAT, GLOBAL, PRIVATE].into_iter().zip(limits(cpu));
        for (space, (least, most)) in spaces.chain([(LOCAL, (0, 65535))]) {
            if (cpu, space) == ("gfx600", FLAT) {
                continue;
            }
            // Past an edge, a global base moves by the whole range so that neighbours can share it.
            let moves = space == GLOBAL && !is_before_gfx9(cpu);
            let (below, above) = if moves { (most, least) } else { (0, 0) };
            let edges = [(least - 1, below), (least, least), (most, most), (most + 1, above)];
            for (offset, folded) in edges {
                let flags = if offset < 0 { "inbounds" } else { "inbounds nuw" };
                let access = bench.load_at(space, false, flags, offset);
                assert_eq!(access.offset, folded, "{cpu}, space {space}, offset {offset}");
            }
        }
    });
}

#[test]
fn an_offset_is_not_folded_where_wrapping_would_change_the_address() {
    on_each_processor(|cpu, bench| {
        let checks_private_base = !matches!(cpu, "gfx900" | "gfx90a" | "gfx1030" | "gfx1200");
        for (space, is_kept) in
            [(FLAT, true), (LOCAL, cpu == "gfx600"), (PRIVATE, checks_private_base)]
        {
            if (cpu, space) != ("gfx600", FLAT) {
                let offset = bench.load_at(space, false, "", 16).offset;
                assert_eq!(offset, if is_kept { 0 } else { 16 }, "{cpu}, space {space}");
            }
        }
    });
}

#[test]
fn scalar_loads_take_each_offset_form() {
    on_each_processor(|cpu, bench| {
        // The last offset of `_IMM`, its unit, and the form and the immediate for the next one.
        let (last, unit, beyond) = match cpu {
            "gfx600" => (1020, 4, ("S_LOAD_DWORD_SGPR", 0)),
            "gfx700" => (1020, 4, ("S_LOAD_DWORD_IMM_ci", 256)),
            "gfx803" => ((1 << 20) - 4, 1, ("S_LOAD_DWORD_SGPR", 0)),
            "gfx1200" => ((1 << 23) - 4, 1, ("S_LOAD_DWORD_SGPR_IMM", 0)),
            _ => ((1 << 20) - 4, 1, ("S_LOAD_DWORD_SGPR_IMM", 0)),
        };
        let imm = |offset| ("S_LOAD_DWORD_IMM", offset);
        for (offset, expected) in
            [(last, imm(last / unit)), (last + 4, beyond), (-4, imm(0)), (1 << 32, imm(0))]
        {
            let access = bench.load_at(CONSTANT, true, "inbounds", offset);
            assert_eq!((access.pseudo, access.offset), expected, "{cpu}, offset {offset}");
        }

        let indexed = |offset| {
            format!(
                "%u = call i32 @llvm.amdgcn.readfirstlane.i32(i32 %x)
                %s = shl i32 %u, 2
                %i = zext i32 %s to i64
                %r = getelementptr i8, ptr addrspace(4) %p, i64 %i
                %q = getelementptr i8, ptr addrspace(4) %r, i64 {offset}"
            )
        };
        let expected = match is_before_gfx9(cpu) {
            true => [("S_LOAD_DWORD_SGPR", 0), imm(16 / unit)],
            false => [("S_LOAD_DWORD_SGPR_IMM", 0), ("S_LOAD_DWORD_SGPR_IMM", 16)],
        };
        let accesses = [0, 16].map(|offset| bench.load(CONSTANT, true, "i32", &indexed(offset)));
        assert_eq!(accesses.map(|access| (access.pseudo, access.offset)), expected, "{cpu}");
    });
}

#[test]
fn a_global_load_is_scalar_only_if_nothing_can_have_written_it() {
    on_each_processor(|cpu, bench| {
        for (before, is_scalar) in [("", true), ("store i32 0, ptr addrspace(1) %q", false)] {
            let rest = format!(
                "(ptr addrspace(1) %p, ptr addrspace(1) %q) {{
                {before}
                %v = load <4 x i32>, ptr addrspace(1) %p
                store <4 x i32> %v, ptr addrspace(1) %p
                store volatile <4 x i32> %v, ptr addrspace(1) %q
                ret void\n}}\n"
            );
            let accesses = bench.select("amdgpu_kernel void", &rest).unwrap();
            let load = accesses.iter().rfind(|access| access.pseudo.contains("LOAD")).unwrap();
            assert_eq!(load.pseudo == "S_LOAD_DWORDX4_IMM", is_scalar, "{cpu}: {accesses:?}");
        }
    });
}

#[test]
fn a_store_takes_the_high_half_from_gfx9_on() {
    on_each_processor(|cpu, bench| {
        for (space, ty) in
            [GLOBAL, LOCAL, PRIVATE].into_iter().flat_map(|it| [(it, "i8"), (it, "i16")])
        {
            let body = format!(
                "{}%h = lshr i32 %x, 16\n%t = trunc i32 %h to {ty}\nstore {ty} %t, ptr addrspace({space}) %p\nret void",
                pointer(space, false)
            );
            let accesses = bench.function("void", "i32", &body).unwrap();
            assert_eq!(
                accesses[0].pseudo.contains("_D16_HI"),
                !is_before_gfx9(cpu),
                "{cpu}: {body}"
            );
        }
    });
}

#[test]
fn misalignment_splits_an_access_by_space_size_and_processor() {
    let cases: [(&str, u8, &str, u32, &[&str]); 9] = [
        ("gfx600", GLOBAL, "i32", 2, &["BUFFER_LOAD_USHORT_ADDR64"; 2]),
        ("gfx700", GLOBAL, "i32", 1, &["BUFFER_LOAD_DWORD_ADDR64"]),
        ("gfx803", FLAT, "i32", 2, &["FLAT_LOAD_USHORT"; 2]),
        ("gfx900", FLAT, "i32", 1, &["FLAT_LOAD_DWORD"]),
        ("gfx803", PRIVATE, "i32", 2, &["BUFFER_LOAD_USHORT_OFFEN"; 2]),
        ("gfx803", LOCAL, "i32", 1, &["DS_READ_U8"; 4]),
        ("gfx803", LOCAL, "i64", 4, &["DS_READ2_B32"]),
        ("gfx803", LOCAL, "<4 x i32>", 8, &["DS_READ2_B64"]),
        ("gfx803", REGION, "<3 x i32>", 8, &["DS_READ_B64", "DS_READ_B32"]),
    ];
    for (cpu, space, ty, align, expected) in cases {
        let load = format!("%v = load {ty}, ptr addrspace({space}) %p, align {align}\nret {ty} %v");
        let mut bench = Bench::new(cpu);
        let accesses = bench.function(ty, "i32", &(pointer(space, false) + &load)).unwrap();
        assert_eq!(names(&accesses), expected, "{cpu}: {load}");
        bench.verify();
    }
}

#[test]
fn a_fixed_private_address_needs_no_register() {
    let mut bench = Bench::new("gfx803");
    for (address, expected) in
        [(4095, ("BUFFER_LOAD_UBYTE_OFFSET", 4095)), (4096, ("BUFFER_LOAD_UBYTE_OFFEN", 0))]
    {
        let access = bench.load(
            PRIVATE,
            false,
            "i8",
            &format!("%q = inttoptr i32 {address} to ptr addrspace(5)"),
        );
        assert_eq!((access.pseudo, access.offset), expected);
    }
    bench.verify();
}

#[test]
fn atomic_operations_use_the_family_of_their_space() {
    on_each_processor(|cpu, bench| {
        let row = ROWS.iter().find(|row| row.cpus.contains(&cpu)).unwrap();
        let swap = if matches!(cpu, "gfx1100" | "gfx1200") { "CMPSTORE" } else { "CMPST" };
        for (space, pattern) in [(GLOBAL, row.global[0]), (LOCAL, row.local), (REGION, row.region)]
        {
            for (bits, x2) in [(32, ""), (64, "_X2")].into_iter().filter(|_| !pattern.is_empty()) {
                let (ty, place) = (format!("i{bits}"), format!("ptr addrspace({space}) %p"));
                let body = format!(
                    "{}%v = atomicrmw add {place}, {ty} %x monotonic
                    %s = cmpxchg {place}, {ty} %v, {ty} %x monotonic monotonic
                    %w = extractvalue {{{ty}, i1}} %s, 0\nret {ty} %w",
                    pointer(space, false)
                );
                let expected = match space {
                    GLOBAL => ["ADD", "CMPSWAP"]
                        .map(|op| pattern.replace('*', &format!("ATOMIC_{op}{x2}")) + "_RTN"),
                    _ => [format!("ADD_RTN_U{bits}"), format!("{swap}_RTN_B{bits}")]
                        .map(|op| pattern.replace('*', &op)),
                };
                assert_eq!(names(&bench.function(&ty, &ty, &body).unwrap()), expected, "{cpu}");
            }
        }
    });
}

#[test]
fn region_variables_follow_the_reserved_bytes_and_bound_m0() {
    let text = "@counter = addrspace(2) global i32 undef
        define amdgpu_kernel void @k() \"amdgpu-gds-size\"=\"16\" {
          %v = atomicrmw add ptr addrspace(2) @counter, i32 1 monotonic
          store volatile i32 %v, ptr addrspace(2) @counter
          ret void
        }";
    for cpu in ["gfx600", "gfx900", "gfx1100"] {
        let mut bench = Bench::new(cpu);
        let module = bench.context.compile(text, Stage::Selected).unwrap();
        let mir = bench.context.print_mir(&module);
        assert_eq!(mir.matches("$m0 = S_MOV_B32 20\n").count(), 1, "{mir}");
        assert_eq!(mir.matches(", 16, 1, implicit").count(), 2, "{mir}");
        assert_eq!(mir.matches("implicit $m0").count(), 2, "{mir}");
        assert!(mir.contains("gdsSize: 20"), "{mir}");
        bench.accepted = text.into();
        bench.verify();
    }
}

#[test]
fn only_hsa_translates_addresses_and_allows_misalignment() {
    for (system, format, loads) in [("amdhsa", 0x100_f000, 1), ("amdpal", 0xf000, 2)] {
        let text = format!(
            "target triple = \"amdgcn-amd-{system}\"
            define i32 @f(ptr addrspace(1) %p) {{
              %v = load i32, ptr addrspace(1) %p, align 2
              ret i32 %v
            }}"
        );
        let mut context = Bench::new("gfx700").context;
        let module = context.compile(text, Stage::Selected).unwrap();
        let mir = context.print_mir(&module);
        assert!(mir.contains(&format!("S_MOV_B32 {format}\n")), "{mir}");
        assert_eq!(mir.matches("BUFFER_LOAD_").count(), loads, "{mir}");
    }
}
