//! Each optimisation happens where it should, and not where it would be wrong.

use gisel::analysis::cfg::{Loops, Structure};
use gisel::ir::{Body, Module};
use gisel::{Stage, Type};
use gisel_amdgpu::{Context, Target};
use gisel_amdgpu_isa::GFX1100;
use gisel_amdgpu_run::Interpreter;
use gisel_interp::Value;
use gisel_tests::fuzz::Program;

fn context() -> Context {
    let mut context = Context::new(&Target::new("gfx1100").unwrap());
    context.set_verify_each(true);
    context
}

fn body(module: &Module) -> &Body {
    &module.functions[module.function_ids()[0]].body
}

fn loops(module: &Module) -> Loops {
    let mut structure = Structure::default();
    structure.compute(body(module));
    structure.loops
}

fn loop_count(module: &Module) -> usize {
    let loops = loops(module);
    body(module).blocks().filter(|&block| loops.is_header(block)).count()
}

/// The selected code of a kernel.
struct Code(Module);

impl Code {
    fn of(instructions: &str) -> Code {
        let text = format!(
            r#"@table = addrspace(4) constant [3 x i32] [i32 11, i32 2222, i32 33]
               @setting = addrspace(4) externally_initialized constant i32 2222
               @shared = addrspace(3) global [64 x float] undef, align 16
               define amdgpu_kernel void @k(ptr noalias align 32 %out, ptr noalias align 32 %in,
                                            i32 %n, ptr %p, ptr %q) #0 {{
               entry:
                 %lane = call i32 @llvm.amdgcn.workitem.id.x()
                 %group = call i32 @llvm.amdgcn.workgroup.id.x()
                 {instructions}
                 ret void
               }}
               attributes #0 = {{ "amdgpu-flat-work-group-size"="1,64" }}"#
        );
        Code(context().compile(&text, Stage::Selected).expect(&text))
    }

    /// How many instructions have a name that starts so, in loops and outside them.
    fn places(&self, name: &str) -> (usize, usize) {
        let (body, loops) = (body(&self.0), loops(&self.0));
        let count = |is_inside| {
            let blocks = body.blocks().filter(|&block| (loops.depth(block) > 0) == is_inside);
            let lines = blocks.flat_map(|block| body.insts(block));
            let lines = lines.map(|&inst| gisel::mir::print_inst(body, inst));
            lines.filter(|line| line.split(' ').any(|word| word.starts_with(name))).count()
        };
        (count(true), count(false))
    }

    fn count(&self, name: &str) -> usize {
        let (inside, outside) = self.places(name);
        inside + outside
    }
}

/// A loop that tests first, and adds each `%term` to a stack slot.
fn sum(bound: &str, term: &str) -> String {
    format!(
        "%slot = alloca float
         store float 0.0, ptr %slot
         br label %head
         head:
           %i = phi i32 [0, %entry], [%next, %latch]
           %next = add i32 %i, 1
           %more = icmp ult i32 %i, {bound}
           br i1 %more, label %trip, label %done
         trip:
           {term}
           %old = load float, ptr %slot
           %new = fadd float %old, %term
           store float %new, ptr %slot
           br label %latch
         latch:
           br label %head
         done:
           %total = load float, ptr %slot
           %to = getelementptr float, ptr %out, i32 %lane
           store float %total, ptr %to"
    )
}

const ROW: &str = "%row = shl i32 %lane, 10
                   %column = add nsw i32 %row, %i
                   %start = shl i32 %group, 16
                   %index = add nsw i32 %column, %start
                   %from = getelementptr float, ptr %in, i32 %index
                   %term = load float, ptr %from";

#[test]
fn a_short_loop_becomes_wide_loads_from_one_address() {
    let code = Code::of(&sum("16", ROW));
    assert_eq!(code.places("GLOBAL_LOAD_DWORDX4"), (0, 4));
    assert_eq!(code.count("V_MAD_I64_I32"), 1);
}

#[test]
fn a_long_loop_is_unrolled_in_part_and_computes_its_row_once() {
    let code = Code::of(&sum("1024", ROW));
    assert_eq!(code.places("GLOBAL_LOAD_DWORDX4"), (4, 0));
    assert_eq!(code.places("V_MAD_I64_I32"), (0, 1));
}

#[test]
fn a_loop_that_ends_with_another_is_unrolled() {
    let inner = "br label %inner
                 inner:
                   %j = phi i32 [0, %trip], [%j1, %work]
                   %j1 = add i32 %j, 1
                   %again = icmp ult i32 %j, 2
                   br i1 %again, label %work, label %latch
                 work:
                   %cell = getelementptr [2 x i32], ptr %p, i32 %i, i32 %j
                   store i32 %n, ptr %cell
                   br label %inner
                 unused:
                   %term = bitcast i32 %n to float";
    assert_eq!(loop_count(&Code::of(&sum("8", inner)).0), 0);
}

/// A loop over `%i` with the flags `wraps` on its sums. It loads element `%i * stride + %group`.
fn strided(wraps: &str, stride: &str) -> Code {
    Code::of(&format!(
        "br label %trip
         trip:
           %i = phi i32 [0, %entry], [%next, %trip]
           %old = phi i32 [0, %entry], [%new, %trip]
           %row = mul {wraps} i32 %i, {stride}
           %index = add {wraps} i32 %row, %group
           %from = getelementptr i32, ptr %in, i32 %index
           %term = load i32, ptr %from
           %new = xor i32 %old, %term
           %next = add {wraps} i32 %i, 1
           %more = icmp ne i32 %next, %n
           br i1 %more, label %trip, label %done
         done:
           store i32 %new, ptr %out"
    ))
}

#[test]
fn an_address_steps_unless_its_index_may_wrap() {
    let extensions = |wraps, stride| strided(wraps, stride).places("S_ASHR_I32").0;
    assert_eq!([extensions("nsw", "1"), extensions("nsw", "%n"), extensions("", "%n")], [0, 0, 1]);
}

#[test]
fn local_memory_is_read_with_the_alignment_of_its_variable() {
    let term = "%flat = addrspacecast ptr addrspace(3) @shared to ptr
                %from = getelementptr float, ptr %flat, i32 %i
                %term = load float, ptr %from";
    assert_eq!(Code::of(&sum("8", term)).places("DS_READ_B128"), (0, 2));
}

#[test]
fn an_array_that_a_loop_indexes_lives_in_registers() {
    let term = "%at = getelementptr float, ptr %array, i32 %i
                %float = uitofp i32 %lane to float
                store float %float, ptr %at
                %half = lshr i32 %i, 1
                %from = getelementptr float, ptr %array, i32 %half
                %term = load float, ptr %from";
    let code = Code::of(&format!("%array = alloca [64 x float]\n{}", sum("64", term)));
    assert_eq!((loop_count(&code.0), body(&code.0).slots.len()), (0, 0));
}

#[test]
fn invariant_code_leaves_a_loop_of_any_length() {
    let term = "%from = getelementptr float, ptr %in, i32 %lane
                %x = load float, ptr %from
                %term = call afn float @llvm.sqrt.f32(float %x)";
    let code = Code::of(&sum("%n", term));
    assert_eq!([code.places("GLOBAL_LOAD"), code.places("V_SQRT_F32")], [(0, 1); 2]);
    assert_eq!(code.places("S_CBRANCH").0, 1);
}

#[test]
fn a_load_that_the_loop_may_change_stays_in_it() {
    let term = "%from = getelementptr float, ptr %p, i32 %lane
                %term = load float, ptr %from
                %into = getelementptr float, ptr %q, i32 %i
                store float 1.0, ptr %into";
    assert_eq!(Code::of(&sum("%n", term)).places("GLOBAL_LOAD"), (1, 0));
}

#[test]
fn a_stored_value_is_reused_unless_something_may_have_changed_it() {
    let loads = |between: &str| {
        let code = Code::of(&format!(
            "%at = getelementptr i32, ptr %p, i32 %lane
             %beside = getelementptr i8, ptr %at, i32 4
             %across = getelementptr i8, ptr %at, i32 3
             store i32 %n, ptr %at
             {between}
             %again = load i32, ptr %at
             store i32 %again, ptr %out"
        ));
        code.count("GLOBAL_LOAD")
    };
    assert_eq!(loads("store i8 1, ptr %beside"), 0);
    assert_eq!(loads("store i8 1, ptr addrspace(3) @shared"), 0);
    assert_eq!(loads("store i8 1, ptr %across"), 1);
    assert_eq!(loads("store i8 1, ptr %q"), 1);
    assert_eq!(loads("call void @llvm.amdgcn.s.barrier()"), 1);
    assert_eq!(loads("fence acquire"), 1);
}

#[test]
fn a_load_from_a_constant_table_is_its_value() {
    let code = Code::of(
        "%from = getelementptr i32, ptr addrspace(4) @table, i32 1
         %x = load i32, ptr addrspace(4) %from
         store i32 %x, ptr %out",
    );
    assert_eq!([code.count("2222"), code.count("SI_PC_ADD_REL_OFFSET")], [1, 0]);
}

#[test]
fn a_constant_that_the_host_sets_is_loaded() {
    let code = Code::of("%x = load i32, ptr addrspace(4) @setting\nstore i32 %x, ptr %out");
    assert_eq!([code.count("2222"), code.count("SI_PC_ADD_REL_OFFSET")], [0, 1]);
}

#[test]
fn distant_neighbours_share_a_base() {
    let sums = |index: &str| {
        let store = |k| {
            format!(
                "%i{k} = add nsw i32 {index}, {}
                 %to{k} = getelementptr i32, ptr %out, i32 %i{k}
                 store i32 %n, ptr %to{k}\n",
                0x10000 + 64 * k
            )
        };
        let stores: String = (0..8).map(store).collect();
        let code = Code::of(&format!("%any = add i32 %lane, %n\n{stores}"));
        code.count("V_ADD_CO_U32")
    };
    assert_eq!([sums("%lane"), sums("%any")], [0, 1]);
}

#[test]
fn work_for_one_lane_goes_behind_its_branch() {
    let is_sunk = |between: &str| {
        let code = Code::of(&format!(
            "%x = load float, ptr addrspace(3) @shared
             {between}
             %is_first = icmp eq i32 %lane, 0
             br i1 %is_first, label %first, label %rest
             first:
               store float %x, ptr %out
               br label %rest
             rest:"
        ));
        let text = gisel::mir::print(&code.0);
        text.find("DS_READ").unwrap() > text.find("SI_IF").unwrap()
    };
    assert!(is_sunk(""));
    assert!(!is_sunk("store float 1.0, ptr addrspace(3) @shared"));
}

#[test]
fn neighbouring_halves_are_computed_together() {
    let half = |k| {
        format!(
            "%i{k} = add nsw i32 %first, {k}
             %from{k} = getelementptr i16, ptr %in, i32 %i{k}
             %x{k} = load i16, ptr %from{k}
             %square{k} = mul i16 %x{k}, %x{k}
             %less{k} = icmp slt i16 %square{k}, 100
             %y{k} = select i1 %less{k}, i16 100, i16 %square{k}
             %to{k} = getelementptr i16, ptr %out, i32 %i{k}\n"
        )
    };
    let stores = "store i16 %y1, ptr %to1\nstore i16 %y0, ptr %to0";
    let code = Code::of(&format!("%first = shl i32 %lane, 1\n{}{}{stores}", half(0), half(1)));
    let counts =
        ["V_PK_MUL_LO_U16", "V_PK_MAX_I16", "V_PERM", "V_LSHRREV"].map(|it| code.count(it));
    assert_eq!(counts, [1, 1, 0, 0]);
}

#[test]
fn idioms_take_one_instruction() {
    let float = "%x = uitofp i32 %lane to float";
    let cases = [
        ("%a = shl i32 %v, 13\n%b = lshr i32 %v, 19\n%r = add i32 %a, %b", "i32", "V_ALIGNBIT"),
        ("%a = icmp sgt i32 %v, 2\n%b = icmp slt i32 %v, 9\n%r = and i1 %a, %b", "i1", "V_CMP"),
        ("%a = icmp slt i32 %v, 0\n%b = icmp slt i32 %n, 0\n%r = icmp ne i1 %a, %b", "i1", "V_CMP"),
        (
            "%a = fmul float %x, 3.0\n%b = fcmp olt float 0.0, %a
             %r = select i1 %b, float %a, float 0.0",
            "float",
            "V_MAX_F32",
        ),
        (
            "%a = call float @llvm.sqrt.f32(float %x)\n%r = fdiv afn arcp contract float 1.0, %a",
            "float",
            "V_RSQ_F32",
        ),
        // Without `arcp` the root stays exact, since `v_rsq_f32` would flush a subnormal.
        (
            "%a = call float @llvm.sqrt.f32(float %x)\n%r = fdiv afn contract float 1.0, %a",
            "float",
            "V_SQRT_F32",
        ),
    ];
    for (idiom, ty, name) in cases {
        let start = format!("{float}\n%v = mul i32 %lane, %n");
        let code = Code::of(&format!("{start}\n{idiom}\nstore {ty} %r, ptr %out"));
        assert_eq!(code.count(name), 1, "{idiom}");
    }
}

/// `(x + constant) + y` may fit 32 bits where `x + y` does not.
#[test]
fn an_index_keeps_its_value_where_a_part_of_it_would_overflow() {
    const EDGES: [i32; 7] = [0, 3, -3, i32::MAX, i32::MAX - 3, i32::MIN, i32::MIN + 3];
    let mut context = context();
    for (constant, x_mask, y_mask) in [5, -5]
        .into_iter()
        .flat_map(|it| [(it, -1, -1), (it, 7, -1), (it, -1, 7), (it, i32::MAX, i32::MAX)])
    {
        let text = format!(
            "define i64 @f(i32 %a, i32 %b) {{
               %x = and i32 %a, {x_mask}
               %y = and i32 %b, {y_mask}
               %first = add nsw i32 %x, {constant}
               %index = add nsw i32 %first, %y
               %address = getelementptr i32, ptr addrspace(1) null, i32 %index
               %bits = ptrtoint ptr addrspace(1) %address to i64
               ret i64 %bits
             }}"
        );
        let module = context.compile(&text, Stage::Legalized).unwrap();
        for (a, b) in EDGES.into_iter().flat_map(|a| EDGES.map(|b| (a, b))) {
            let first = (a & x_mask).checked_add(constant);
            let Some(index) = first.and_then(|it| it.checked_add(b & y_mask)) else { continue };
            let arguments = [a, b].map(|it| Value::new(Type::I32, (it as u32).into()));
            let words = Interpreter::new(&module, GFX1100).call("f", &arguments).unwrap();
            let found =
                words[0].to_u64().zip(words[1].to_u64()).map(|(low, high)| high << 32 | low);
            assert_eq!(found, Some((4 * i64::from(index)) as u64), "{a} and {b} in {text}");
        }
    }
}

/// Otherwise the fuzzer would check little of the loop passes.
#[test]
fn generated_loops_are_often_unrolled_and_often_kept() {
    let (mut context, mut unrolled, mut kept) = (context(), 0, 0);
    for program in (0..40).map(Program::with_loops) {
        let before = context.run_until(program.module, Stage::Translated).unwrap();
        let loops = loop_count(&before);
        let left = loop_count(&context.run_until(before, Stage::Legalized).unwrap());
        unrolled += usize::from(left < loops);
        kept += usize::from(loops > 0 && left > 0);
    }
    assert!(unrolled >= 8 && kept >= 8, "{unrolled} and {kept}");
}

#[test]
fn some_generated_loops_step_a_pointer() {
    let mut context = context();
    let steps = |program: Program| {
        let module = context.run_until(program.module, Stage::Legalized).unwrap();
        let body = body(&module);
        let mut phis = body.blocks().flat_map(|block| body.phis(block));
        phis.any(|&phi| body.ty(body.result(phi)).is_pointer())
    };
    let count = (0..300).map(Program::with_loops).map(steps).filter(|&it| it).count();
    assert!(count >= 5, "{count}");
}

#[test]
fn a_load_after_an_acquire_is_made_anew_and_not_through_the_scalar_cache() {
    let acquires = [
        "%flag = load atomic i32, ptr %p acquire, align 4",
        "%flag = atomicrmw xchg ptr %p, i32 0 acquire",
        "%flag = load atomic i32, ptr %p monotonic, align 4 fence acquire",
    ];
    for acquire in acquires {
        let code = Code::of(&format!(
            "%first = load i64, ptr %in
             br label %spin
             spin:
               %total = phi i64 [%first, %entry], [%sum, %spin]
               %again = load i64, ptr %in
               {acquire}
               %next = getelementptr i64, ptr %in, i32 1
               %data = load i64, ptr %next
               %both = xor i64 %again, %data
               %sum = add i64 %total, %both
               %waits = icmp eq i32 %flag, 0
               br i1 %waits, label %spin, label %done
             done:
               store i64 %sum, ptr %out"
        ));
        assert_eq!(code.places("GLOBAL_LOAD_DWORDX2"), (2, 0), "{acquire}");
    }
}
