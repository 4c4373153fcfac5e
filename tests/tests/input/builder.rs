//! The builder: it gives what the same text would, and misuse is an error.

use crate::{run, translate};
use gisel::build::{
    Access, AtomicOp, BinaryOp, CastOp, Flags, FunctionBuilder, ModuleBuilder, Param, Signature,
    Variable,
};
use gisel::{FloatPredicate, IntPredicate, Module, Ordering, Result, Stage, Type};
use gisel_amdgpu::{Context, Target};

fn builder() -> ModuleBuilder {
    Target::new("gfx1100").unwrap().builder()
}

/// A module whose `@f` takes an `i32` and returns a `ty`.
fn function(ty: Type, build: impl FnOnce(&mut FunctionBuilder) -> Result<()>) -> Result<Module> {
    let mut module = builder();
    let mut f = module.function(Signature::function("f").exported().param(Type::I32).result(ty))?;
    build(&mut f)?;
    f.finish()?;
    module.finish()
}

#[test]
fn loops_switches_calls_and_globals_run() -> Result<()> {
    let mut module = builder();
    let constant = module.pointer("constant")?;
    let table =
        module.global(Variable::new("table", "constant", 4, 1).data([3, 5, 7, 11]).constant())?;
    let link = module.global(Variable::new("link", "constant", 8, 8).data([0; 8]).constant())?;
    module.set_address(link, 0, table, 1)?;

    let mut f =
        module.function(Signature::function("look_up").param(Type::I32).result(Type::I32))?;
    let link = f.address_of(link)?;
    let table = f.load(constant, link, Access::new())?;
    let address = f.offset(table, f.param(0)?, 1)?;
    let byte = f.load(Type::I8, address, Access::new())?;
    let word = f.cast(CastOp::ZExt, byte, Type::I32)?;
    f.ret(&[word])?;
    let look_up = f.finish()?;

    // The product of table[1 + i] for i from the parameter until it is not -1 to 2.
    let signature = Signature::function("f").exported().param(Type::I32).result(Type::I32);
    let mut f = module.function(signature)?;
    let (entry, head, work, done) = (f.current_block(), f.block(), f.block(), f.block());
    let (one, product) = (f.int(Type::I32, 1)?, f.stack_slot(4, 4)?);
    f.store(one, product, Access::new())?;
    f.jump(head)?;
    f.switch_to(head)?;
    let i = f.phi(Type::I32)?;
    f.switch(i, &[-1, 0, 1, 2].map(|case| (case, work)), done)?;
    f.switch_to(work)?;
    let (old, factor) = (f.load(Type::I32, product, Access::new())?, f.call(look_up, &[i])?[0]);
    let new = f.binary(BinaryOp::Mul, old, factor)?;
    f.store(new, product, Access::new())?;
    let next = f.binary(BinaryOp::Add, i, one)?;
    f.jump(head)?;
    f.add_input(i, f.param(0)?, entry)?;
    f.add_input(i, next, work)?;
    f.switch_to(done)?;
    let result = f.load(Type::I32, product, Access::new())?;
    f.ret(&[result])?;
    f.finish()?;

    let module = translate(module.finish()?)?;
    assert_eq!([u32::MAX, 1, 3].map(|start| run(&module, &[start])), [1155, 77, 1]);
    Ok(())
}

#[test]
fn a_built_kernel_selects_as_its_text_does() -> Result<()> {
    let text = r#"
        @lds = internal addrspace(3) global [64 x i8] undef, align 16
        define amdgpu_kernel void @k(ptr addrspace(1) noalias %p, float %x) {
          %id = call i32 @llvm.amdgcn.workitem.id.x()
          call void @llvm.memcpy(ptr addrspace(3) align 4 @lds, ptr addrspace(1) align 4 %p, i32 8, i1 0)
          fence syncscope("workgroup") release
          call void @llvm.amdgcn.s.barrier()
          %v = load <2 x float>, ptr addrspace(3) @lds
          %w = insertelement <2 x float> %v, float %x, i32 1
          %s = shufflevector <2 x float> %w, <2 x float> %v, <2 x i32> <i32 1, i32 2>
          %q = fdiv afn <2 x float> %s, %w
          %e = extractelement <2 x float> %q, i32 0
          %c = fcmp olt float %e, %x
          %r = select i1 %c, i32 %id, i32 1
          %old = atomicrmw umax ptr addrspace(1) %p, i32 %r syncscope("agent") monotonic
          cmpxchg ptr addrspace(1) %p, i32 %old, i32 %id syncscope("agent") monotonic monotonic
          ret void
        }"#;
    let mut module = builder();
    let lds = module.global(Variable::new("lds", "local", 64, 16))?;
    let buffer = Param::new(module.pointer("global")?).no_alias().name("p");
    let signature = Signature::kernel("k").param(buffer).param(Param::new(Type::F32).name("x"));
    let mut f = module.function(signature)?;
    let (p, x, lds) = (f.param(0)?, f.param(1)?, f.address_of(lds)?);
    let (eight, one, zero) = (f.int(Type::I32, 8)?, f.int(Type::I32, 1)?, f.int(Type::I32, 0)?);
    let id = f.intrinsic("llvm.amdgcn.workitem.id.x", Type::I32, &[])?;
    f.memcpy(lds, p, eight, Access::new().align(4))?;
    f.fence(Ordering::Release, "workgroup")?;
    f.call_intrinsic("llvm.amdgcn.s.barrier", &[], &[])?;
    let v = f.load(Type::F32.vector(2).unwrap(), lds, Access::new())?;
    let w = f.insert(v, x, one)?;
    let s = f.shuffle(w, v, &[Some(1), Some(2)])?;
    let q = f.binary(BinaryOp::FDiv, s, w)?;
    f.set_flags(q, Flags::AFN)?;
    let e = f.extract(q, zero)?;
    let c = f.fcmp(FloatPredicate::Olt, e, x)?;
    let r = f.select(c, id, one)?;
    let access = Access::new().atomic(Ordering::Monotonic, "agent");
    let old = f.atomic(AtomicOp::UMax, p, r, access)?;
    f.compare_exchange(p, old, id, access, Ordering::Monotonic)?;
    f.ret(&[])?;
    f.finish()?;

    let mut context = Context::new(&Target::new("gfx1100")?);
    let built = context.run_until(module.finish()?, Stage::Selected)?;
    let read = context.compile(text, Stage::Selected)?;
    assert_eq!(context.print_mir(&built), context.print_mir(&read));
    Ok(())
}

#[test]
fn constants_are_rounded_once_and_extended_by_their_sign() -> Result<()> {
    // Just above the middle of two neighbours, by less than an f32 can tell.
    let above = |middle: f64| 1.0 + middle + 2f64.powi(-40);
    let rows = [
        (Type::F16, above(2f64.powi(-11)), 0x3C01),
        (Type::BF16, above(2f64.powi(-8)), 0x3F81),
        (Type::F16, -1e300, 0xFC00),
    ];
    for (ty, value, bits) in rows {
        let module = function(ty, |f| f.float(ty, value).and_then(|value| f.ret(&[value])))?;
        assert_eq!(run(&module, &[0]), bits);
    }
    let wide = Type::integer(200).unwrap();
    let module = function(Type::I32, |f| {
        let (value, by) = (f.int(wide, -2)?, f.int(wide, 190)?);
        let top = f.binary(BinaryOp::LShr, value, by)?;
        let top = f.cast(CastOp::Trunc, top, Type::I32)?;
        f.ret(&[top])
    })?;
    assert_eq!(run(&module, &[0]), 0x3FF);
    Ok(())
}

#[test]
fn a_wrong_call_fails_at_its_own_place_and_adds_nothing() -> Result<()> {
    let mut elsewhere = builder();
    let global = elsewhere.global(Variable::new("g", "global", 4, 4))?;
    let mut other = elsewhere.function(Signature::function("g").param(Type::I32))?;
    let (value, block) = (other.param(0)?, other.current_block());
    other.ret(&[])?;
    let callee = other.finish()?;

    let module = function(Type::I32, |f| {
        let (x, real, slot) = (f.param(0)?, f.float(Type::F32, 1.0)?, f.stack_slot(4, 4)?);
        let here = f.current_block();
        type Call<'a> = &'a dyn Fn(&mut FunctionBuilder) -> Result<()>;
        let rows: [(&str, Call); 22] = [
            ("another builder", &|f| f.freeze(value).map(drop)),
            ("another builder", &|f| f.jump(block)),
            ("another builder", &|f| f.address_of(global).map(drop)),
            ("another builder", &|f| f.call(callee, &[x]).map(drop)),
            ("no parameter 1", &|f| f.param(1).map(drop)),
            ("one type", &|f| f.binary(BinaryOp::Add, x, real).map(drop)),
            ("a float", &|f| f.binary(BinaryOp::FAdd, x, x).map(drop)),
            ("floats", &|f| f.icmp(IntPredicate::Eq, real, real).map(drop)),
            ("cannot widen", &|f| f.cast(CastOp::ZExt, x, Type::I8).map(drop)),
            ("not a value", &|f| f.int(Type::I8, 256).map(drop)),
            ("not a value", &|f| f.int(Type::I8, -129).map(drop)),
            ("8 bits", &|f| f.bits(Type::I8, &[]).map(drop)),
            ("1 to 1024", &|f| f.vector(&[]).map(drop)),
            ("a vector", &|f| f.extract(x, x).map(drop)),
            ("a pointer", &|f| f.load(Type::I8, x, Access::new()).map(drop)),
            ("power of two", &|f| f.store(x, slot, Access::new().align(0))),
            ("monotonic", &|f| f.atomic(AtomicOp::Add, slot, x, Access::new()).map(drop)),
            ("no scope", &|f| f.fence(Ordering::Acquire, "galaxy")),
            ("not supported", &|f| f.intrinsic("llvm.none", Type::I8, &[]).map(drop)),
            ("`llvm.fma`", &|f| f.intrinsic("llvm.fma", Type::F32, &[real]).map(drop)),
            ("only a phi", &|f| f.add_input(x, x, here)),
            ("types", &|f| f.ret(&[real])),
        ];
        for (cause, call) in rows {
            let loc = f.next_loc();
            let error = call(f).expect_err(cause);
            assert!(error.message().contains(cause) && error.loc() == loc, "{cause}: {error:?}");
        }
        f.ret(&[x])?;
        assert!(f.freeze(x).unwrap_err().message().contains("has ended"));
        Ok(())
    })?;
    assert_eq!(run(&module, &[7]), 7);
    Ok(())
}

#[test]
fn faults_of_the_whole_are_found_when_it_is_finished() {
    let fault = |build: &dyn Fn(&mut FunctionBuilder) -> Result<()>| {
        function(Type::I32, build).unwrap_err().message().to_owned()
    };
    assert!(fault(&|_| Ok(())).contains("no terminator"));
    assert!(fault(&|f| f.jump(f.current_block())).contains("entry block"));
    let unfilled_phi = fault(&|f| {
        let next = f.block();
        f.jump(next)?;
        f.switch_to(next)?;
        f.phi(Type::I32).and_then(|phi| f.ret(&[phi]))
    });
    assert!(unfilled_phi.contains("each predecessor"));

    let mut module = builder();
    drop(module.function(Signature::kernel("dropped")));
    assert!(module.finish().unwrap_err().message().contains("not finished"));
}
