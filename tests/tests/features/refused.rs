//! `docs/user/refused.md` lists each of LLVM's intrinsics that has no row in our tables, with a reason.

use crate::intrinsics::llvm_names;
use gisel_amdgpu::{Context, Stage, Target};
use gisel_tests::llvm_header;
use std::collections::BTreeSet;

/// The patterns of a kind of intrinsic, and why it is refused. A name belongs to the first kind that
/// has a pattern for it. `*` at either end of a pattern stands for any text.
type Kind = (&'static str, &'static str);

const AMDGPU: &[Kind] = &[
    ("reloc.constant", "It needs a symbol that only PAL's linker defines"),
    (
        "init.whole.wave cs.chain call.whole.wave set.inactive.chain.arg",
        "They belong to the conventions `amdgpu_cs_chain` and `amdgpu_gfx_whole_wave`",
    ),
    (
        "if if.break else loop end.cf unreachable lds.kernel.id",
        "LLVM's own back end makes them, for its later passes",
    ),
    (
        "s.barrier.* s.wakeup.barrier s.get.barrier.state s.get.named.barrier.state",
        "Named barriers and the state of a barrier are not implemented",
    ),
    (
        "cluster.* s.cluster.* cooperative.* tensor.* *.async.to.lds.* *.async.from.lds.* ds.atomic.* *.monitor* \
         *.prefetch s.wait.asynccnt s.wait.tensorcnt s.setprio.inc.wg ds.load.tr* global.load.tr* permlane.* \
         perm.pk16.* add.m* pk.add.m* sat.pk4.* tanh cvt.* wmma.* swmmac.*",
        "They are for gfx1250, which is not [a supported processor](processors.md)",
    ),
];

const GENERIC: &[Kind] = &[
    (
        "*acos *asin *atan *atan2 *cosh *sinh *tan *tanh sincospi",
        "They need a math library, as they do in `llc`: link the device libraries",
    ),
    (
        "vp.* experimental.vp.* experimental.get.vector.length vscale experimental.vector.histogram.* loop.dependence.*",
        "They are made by vectorisers for scalable and predicated vectors",
    ),
    (
        "matrix.* coro.* instrprof.* type.* public.type.test preserve.* icall.* alloc.token.id protected.field.ptr \
         experimental.guard experimental.memset.pattern load.relative allow.sanitize.*",
        "A pass of `opt` is meant to lower them first",
    ),
    ("*.loop.iterations loop.decrement*", "They are for hardware loops"),
    ("reset.fpenv reset.fpmode", "`llc` lacks them too: save the modes, and set them again"),
    (
        "eh.* seh.* gc* experimental.gc.* experimental.deoptimize experimental.stackmap experimental.patchpoint* \
         *.element.unordered.atomic objc.* swift.* *.trampoline call.preallocated.* callbr.* local*",
        "They are for exceptions, garbage collectors and other languages' runtimes",
    ),
    (
        "asan.* hwasan.* xray.* ptrauth.* stackguard stackprotector thread* clear_cache pcmarker reloc.none \
         addressofreturnaddress sponentry stackaddress get.dynamic.area.offset returnaddress frameaddress va_*",
        "They need a CPU's runtime or its stack layout",
    ),
];

fn fits(pattern: &str, name: &str) -> bool {
    let middle = pattern.trim_matches('*');
    match (pattern.starts_with('*'), pattern.ends_with('*')) {
        (true, true) => name.contains(middle),
        (true, false) => name.ends_with(middle),
        (false, true) => name.starts_with(middle),
        (false, false) => name == middle,
    }
}

/// A call that fits no signature is refused by its name only if nothing has that name.
fn is_refused(context: &mut Context, name: &str) -> bool {
    let register = if name.ends_with("_register") { ", metadata !{!\"m0\"}" } else { "" };
    let text = format!("define void @f() {{\ncall void @{name}(i8 0{register})\nret void\n}}");
    let error = context.compile(&text, Stage::Translated).err();
    error.is_some_and(|error| error.message().starts_with("the intrinsic `"))
}

/// Large families are shown by their first words.
fn shown(name: &str) -> String {
    let families = ["cvt.", "wmma.", "swmmac.", "cluster."];
    let words = if families.iter().any(|it| name.starts_with(it)) { 2 } else { 1 };
    let is_large =
        words == 2 || ["vp.", "coro.", "objc.", "eh."].iter().any(|it| name.starts_with(it));
    let stem: Vec<&str> = name.split('.').take(words).collect();
    if is_large && stem.join(".") != name {
        format!("`{}.*`", stem.join("."))
    } else {
        format!("`{name}`")
    }
}

fn section(prefix: &str, names: &[&str], kinds: &[Kind]) -> String {
    let mut context = Context::new(&Target::new("gfx1200").unwrap());
    let mut lists = vec![(0, BTreeSet::new()); kinds.len()];
    let refused = names.iter().filter(|name| is_refused(&mut context, &format!("{prefix}{name}")));
    let mut unexplained = Vec::new();
    for name in refused {
        match kinds.iter().position(|kind| kind.0.split_whitespace().any(|it| fits(it, name))) {
            Some(kind) => {
                (lists[kind].0, _) = (lists[kind].0 + 1, lists[kind].1.insert(shown(name)))
            }
            None => unexplained.push(name),
        }
    }
    assert!(unexplained.is_empty(), "these need a reason: {unexplained:?}");
    let accepted = names.len() - lists.iter().map(|list| list.0).sum::<usize>();
    let rows = kinds.iter().zip(lists).filter(|row| row.1.0 != 0).map(|(kind, (count, list))| {
        format!("| {} | {count} | {} |\n", kind.1, Vec::from_iter(list).join(", "))
    });
    let (rows, all): (String, _) = (rows.collect(), names.len());
    format!(
        "\n## `{prefix}*`\n\n{accepted} of the {all} are accepted.\n\n| Why | Count | Names |\n| --- | --- | --- |\n{rows}"
    )
}

#[test]
fn the_manual_lists_every_refused_intrinsic() {
    let (Some(all), Some(enums)) = (llvm_names(), llvm_header("llvm/IR/IntrinsicEnums.inc")) else {
        return;
    };
    let amdgpu: Vec<_> = all.iter().filter_map(|name| name.strip_prefix("llvm.amdgcn.")).collect();
    let generic = enums.lines().filter_map(|line| line.split_once("// llvm.")?.1.split(' ').next());
    let tables = section("llvm.amdgcn.", &amdgpu, AMDGPU)
        + &section("llvm.", &Vec::from_iter(generic), GENERIC);
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../docs/user/refused.md");
    let page = std::fs::read_to_string(path).unwrap().replace('\r', "");
    let expected = page[..page.find("\n## `").unwrap()].to_owned() + &tables;
    if std::env::var_os("GISEL_BLESS").is_some() {
        return std::fs::write(path, expected).unwrap();
    }
    assert!(
        page == expected,
        "docs/user/refused.md is out of date; run this test with GISEL_BLESS=1"
    );
}
