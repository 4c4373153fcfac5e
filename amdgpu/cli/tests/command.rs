//! The command, as a script sees it.

use std::fs;
use std::io::Write;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use tempfile::TempDir;

const KERNEL: &str = "\
define amdgpu_kernel void @k(ptr addrspace(1) %out, i32 %n) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %sum = add i32 %id, %n
  store i32 %sum, ptr addrspace(1) %out
  ret void
}
";

const CASES: &str = r#"{"cases": [{
  "name": "seven", "kernel": "k", "grid": [1, 1, 1], "group": [1, 1, 1],
  "args": [
    {"kind": "buffer", "size": 4, "expect": {"type": "i32", "hex": "07000000"}},
    {"kind": "value", "hex": "07000000"}
  ]
}]}"#;

struct Outcome {
    status: i32,
    stdout: String,
    stderr: String,
}

/// A folder with `k.ll`, `k.json`, and `bad.ll`, which uses a value that it never defines.
struct Folder(TempDir);

impl Folder {
    fn new() -> Folder {
        let folder = Folder(TempDir::new().unwrap());
        folder.write("k.ll", KERNEL);
        folder.write("k.json", CASES);
        folder.write("bad.ll", KERNEL.replace("%id, %n", "%id, %m"));
        folder
    }

    fn path(&self) -> &Path {
        self.0.path()
    }

    fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::write(self.path().join(name), contents).unwrap();
    }

    fn read(&self, name: &str) -> Option<String> {
        fs::read_to_string(self.path().join(name)).ok()
    }

    fn start(&self, arguments: &str) -> Child {
        self.start_logging(arguments, "")
    }

    fn start_logging(&self, arguments: &str, filter: &str) -> Child {
        let mut command = Command::new(env!("CARGO_BIN_EXE_gisel"));
        command.env("GISEL_LOG", filter);
        command.args(arguments.split(' ')).current_dir(self.path());
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
    }

    fn gisel(&self, arguments: &str) -> Outcome {
        finish(self.start(arguments), "")
    }

    /// What a call that must succeed prints.
    fn output(&self, arguments: &str) -> String {
        let outcome = self.gisel(arguments);
        assert_eq!((outcome.status, &*outcome.stderr), (0, ""), "{arguments}");
        outcome.stdout
    }
}

fn finish(mut child: Child, stdin: &str) -> Outcome {
    child.stdin.take().unwrap().write_all(stdin.as_bytes()).unwrap();
    let output = child.wait_with_output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    let status = output.status.code().unwrap();
    Outcome { status, stdout: text(output.stdout), stderr: text(output.stderr) }
}

#[track_caller]
fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "no {part:?} in:\n{text}");
}

#[test]
fn every_way_in_and_out_gives_the_same_mir() {
    let folder = Folder::new();
    let mir = folder.output("compile k.ll --mcpu gfx1100 --emit mir");
    assert_has(&mir, "V_ADD_U32_e64");
    assert_eq!(
        finish(folder.start("compile - --mcpu=gfx1100 --emit mir -o -"), KERNEL).stdout,
        mir
    );
    assert_eq!(folder.output("compile k.ll --mcpu gfx1100 --emit mir -o out.mir"), "");
    assert_eq!(folder.read("out.mir").unwrap(), mir);
    assert_eq!(folder.output("compile out.mir --mcpu gfx1100 --emit mir"), mir);
    folder.write("saved.v2.ll", format!("\u{feff}{}", KERNEL.replace('\n', " \r\n").trim_end()));
    folder.output("compile saved.v2.ll --mcpu gfx1100 --emit mir --out-dir new/folder");
    assert_eq!(folder.read("new/folder/saved.v2.mir").unwrap(), mir);
}

#[test]
fn the_default_is_a_code_object_that_runs() {
    let folder = Folder::new();
    let outcome = folder.gisel("compile k.ll --mcpu gfx1100 --out-dir . --stats");
    assert_eq!((outcome.status, &*outcome.stdout), (0, ""));
    for part in ["kernel \"k\"", "VGPRs", "occupancy", "assign"] {
        assert_has(&outcome.stderr, part);
    }
    assert_has(&folder.output("run k.hsaco --mcpu gfx1100 --cases k.json"), "pass \"seven\"");

    let unfinished = folder.gisel("compile k.ll --mcpu gfx600 -o other.hsaco");
    assert_eq!(unfinished.status, 1);
    assert_has(&unfinished.stderr, "gfx600 has no HSA, and so no code objects; use --emit asm");
    assert!(!folder.path().join("other.hsaco").exists());
}

#[test]
fn a_compile_stops_after_any_pass_and_goes_on_from_there() {
    let folder = Folder::new();
    let selected = folder.output("compile k.ll --mcpu gfx900 --emit mir");
    for (pass, sign) in [
        ("irtranslator", "G_ARGUMENT"),
        ("legalizer", ":_(p4) = G_AMDGPU_KERNARG_SEGMENT_PTR"),
        ("regbankselect", ":vgpr(i32) = G_ADD"),
        ("instruction-select", "S_ENDPGM"),
    ] {
        folder.output(&format!("compile k.ll --mcpu gfx900 --stop-after {pass} -o k.mir"));
        assert_has(&folder.read("k.mir").unwrap(), sign);
        assert_eq!(folder.output("compile k.mir --mcpu gfx900 --emit mir"), selected, "{pass}");
    }
    let backwards = folder.gisel("compile k.mir --mcpu gfx900 --stop-after legalizer");
    assert_eq!(backwards.status, 1);
    assert_has(&backwards.stderr, "at the stage selected, which comes after legalized");
}

#[test]
fn bad_input_is_shown_in_its_place_and_writes_nothing() {
    let folder = Folder::new();
    let outcome = folder.gisel("compile bad.ll --mcpu gfx1100 -o out.mir");
    assert_eq!((outcome.status, &*outcome.stdout), (1, ""));
    assert_has(&outcome.stderr, "bad.ll:3:23");
    assert_has(&outcome.stderr, "%sum = add i32 %id, %m");
    assert_eq!(folder.read("out.mir"), None);

    folder.write("cut.ll", KERNEL.trim_end_matches("}\n"));
    folder.write("code.bc", b"BC\xc0\xde\xff");
    folder.write("accent.ll", "@\"é\" = global i32 ?");
    for (input, cause) in [
        ("cut.ll", "cut.ll:5:11"),
        ("code.bc", "code.bc: the bitcode is malformed at byte 4"),
        ("accent.ll", "accent.ll:1:19"),
        ("absent.ll", "absent.ll: "),
    ] {
        let outcome = folder.gisel(&format!("compile {input} --mcpu gfx1100"));
        assert_eq!(outcome.status, 1, "{input}");
        assert_has(&outcome.stderr, cause);
    }
}

#[test]
fn a_batch_goes_on_past_failures_and_reports_them_in_order() {
    let folder = Folder::new();
    let assembly = folder.output("compile k.ll --mcpu gfx900 --emit asm");
    for jobs in [1, 3] {
        let call = format!(
            "compile bad.ll k.ll absent.ll --mcpu gfx900 --emit asm --out-dir {jobs} --jobs {jobs}"
        );
        let outcome = folder.gisel(&call);
        assert_eq!(outcome.status, 1);
        assert!(outcome.stderr.find("bad.ll").unwrap() < outcome.stderr.find("absent.ll").unwrap());
        assert_eq!(folder.read(&format!("{jobs}/k.s")).unwrap(), assembly);
        assert_eq!(folder.path().join(jobs.to_string()).read_dir().unwrap().count(), 1);
    }
}

#[test]
fn a_wrong_call_has_status_2() {
    let folder = Folder::new();
    for (call, cause) in [
        ("compile k.ll", "--mcpu"),
        ("compile k.ll --mcpu gfx1", "the known ones are"),
        ("compile k.ll --mcpu gfx900 --stop-after isel", "instruction-select"),
        ("compile k.ll --mcpu gfx900 --jobs 0", "--jobs"),
        ("compile k.ll --mcpu gfx900 -o a --out-dir out", "cannot be used with"),
        ("compile k.ll bad.ll --mcpu gfx900", "several inputs need --out-dir"),
        ("compile k.ll other/k.mir --mcpu gfx900 --out-dir out", "would both be written"),
        ("compile k.ll --mcpu gfx900 -o ./k.ll", "overwritten by its own result"),
        ("compile k.ll --mcpu gfx900 --emit asm --stop-after legalizer", "writes only MIR"),
        ("run k.ll --mcpu gfx900", "--cases"),
    ] {
        let outcome = folder.gisel(call);
        assert_eq!((outcome.status, &*outcome.stdout), (2, ""), "{call}");
        assert_has(&outcome.stderr, cause);
    }
    assert!(!folder.path().join("out").exists());
}

#[test]
fn a_closed_pipe_is_no_failure() {
    let folder = Folder::new();
    for call in ["compile -", "explain -", "run - --cases k.json --trace"] {
        let mut child = folder.start(&format!("{call} --mcpu gfx1100"));
        drop(child.stdout.take());
        let outcome = finish(child, KERNEL);
        assert_eq!((outcome.status, &*outcome.stderr), (0, ""), "{call}");
    }
}

#[test]
fn explain_gives_each_instruction_its_bank_and_rule() {
    let folder = Folder::new();
    let text = folder.output("explain k.ll --mcpu gfx1100");
    let (_, from_add) = text.split_once("line 3: %sum = add i32 %id, %n\n").expect(&text);
    let (add, _) = from_add.split_once("line 4: store").expect(&text);
    for part in ["  bank  ", "divergent", "  select    G_ADD", "rule"] {
        assert_has(add, part);
    }
    assert_eq!(folder.gisel("explain bad.ll --mcpu gfx1100").status, 1);
}

#[test]
fn run_gives_a_verdict_for_each_case() {
    let folder = Folder::new();
    assert_has(&folder.output("run k.ll --mcpu gfx900 --cases k.json"), "pass \"seven\" (");
    let trace = |input| folder.output(&format!("run {input} --mcpu gfx900 --cases k.json --trace"));
    folder.output("compile k.ll --mcpu gfx900 --stop-after legalizer -o early.mir");
    folder.output("compile k.ll --mcpu gfx900 --emit mir -o selected.mir");
    assert_has(&trace("k.ll"), "global_store_dword");
    assert_has(&trace("selected.mir"), "global_store_dword");
    assert_has(&trace("k.ll --interpret"), "G_STORE");
    assert_has(&trace("early.mir"), "G_STORE");

    folder.write("wrong.json", CASES.replacen("07", "08", 1));
    let wrong = folder.gisel("run k.ll --mcpu gfx900 --cases wrong.json");
    assert_eq!(wrong.status, 1);
    assert_has(&wrong.stdout, "FAIL \"seven\"");
    assert_has(&wrong.stderr, "1 of 1 cases failed");

    folder.write("wide.ll", KERNEL.replace("store i32 %sum", "store i64 0"));
    let stopped = folder.gisel("run wide.ll --mcpu gfx900 --cases k.json --interpret");
    assert_eq!(stopped.status, 1);
    assert_has(&stopped.stderr, "wide.ll:4:3");

    let limited = folder.gisel("run k.ll --mcpu gfx900 --cases k.json --step-limit 2");
    assert_eq!(limited.status, 1);
    assert_has(&limited.stdout, "limit");

    folder.write("wraps.ll", KERNEL.replace("add i32 %id, %n", "sub nuw i32 %id, %n"));
    folder.write("wraps.json", CASES.replacen("07000000", "f9ffffff", 1));
    folder.output("run wraps.ll --mcpu gfx900 --cases wraps.json --interpret");
    assert_eq!(
        folder.gisel("run wraps.ll --mcpu gfx900 --cases wraps.json --interpret --strict").status,
        1
    );

    folder.write("cut.json", "{\n\"cases\": ?");
    let unreadable = folder.gisel("run k.ll --mcpu gfx900 --cases cut.json");
    assert_eq!(unreadable.status, 1);
    assert_has(&unreadable.stderr, "cut.json:2:10");
}

#[test]
fn cycles_are_shown_only_when_asked_for_and_only_on_the_simulator() {
    let folder = Folder::new();
    let run = "run k.ll --mcpu gfx1100 --cases k.json";
    assert!(!folder.output(run).contains("cycles"));
    let report = folder.output(&format!("{run} --cycles"));
    assert_has(&report, "one wave: ");
    assert_has(&report, "with 16 on a SIMD (limited by wave slots)");
    assert_eq!(folder.gisel(&format!("{run} --cycles --interpret")).status, 2);
}

#[test]
fn saved_buffers_hold_what_the_kernel_wrote() {
    let folder = Folder::new();
    let options = "--mcpu gfx1100 --cases k.json --save-buffers out";
    folder.output(&format!("run k.ll {options}"));
    assert_eq!(folder.read("out/0.0.bin").unwrap(), "\x07\0\0\0");
    assert_eq!(folder.read("out/0.1.bin"), None);

    folder.write("undefined.ll", KERNEL.replace("store i32 %sum", "store i32 undef"));
    let outcome = folder.gisel(&format!("run undefined.ll --interpret {options}"));
    assert!(outcome.stderr.contains("bytes 0..4 are undefined"), "{}", outcome.stderr);
}

#[test]
fn a_file_compiles_the_same_however_it_was_saved() {
    let folder = Folder::new();
    let compile = |text: &str| {
        folder.write("größe 1.ll", text);
        let mut command = Command::new(env!("CARGO_BIN_EXE_gisel"));
        command.current_dir(folder.path()).args(["compile", "größe 1.ll", "--mcpu", "gfx1100"]);
        let output = command.output().unwrap();
        assert!(output.status.success(), "{text}");
        output.stdout
    };
    let kernel = KERNEL.replace("@k", "@\"核 ü\"");
    let mir = folder.output("compile k.ll --mcpu gfx1100 --emit mir");
    for text in [&kernel, &mir] {
        let plain = compile(text);
        let (marked, crlf) = (format!("\u{feff}{text}"), text.replace('\n', "\r\n"));
        for saved in [&marked, &crlf, text.trim_end(), &text.replace('\n', " \t\n")] {
            assert!(compile(saved) == plain, "{saved}");
        }
    }
    let respelt = kernel.replace("%sum", "%\"Σ\"").replace(", ", " ,\t").replace('\n', " ; é\n\n");
    assert!(compile(&respelt) == compile(&kernel));
}

#[test]
fn refused_input_has_a_place_and_leaves_no_file() {
    let folder = Folder::new();
    let long_line = KERNEL.replace("%id, %n", &format!("%id,{}%m", " ".repeat(100_000)));
    let wide = KERNEL.replace("store i32 %sum", "store [128 x <1024 x i1024>] undef");
    let rows: [(&[u8], &str, &str); 5] = [
        (&KERNEL.as_bytes()[..KERNEL.find("%id, %n").unwrap()], "in.ll:3:17", "the input ends"),
        (&KERNEL.replace("add i32", "add i64").into_bytes(), "in.ll:3:18", "used as `i64`"),
        (&KERNEL.replace("%id, %n", "%sum, %n").into_bytes(), "in.ll:3:3", "not defined on every"),
        (long_line.as_bytes(), "in.ll:3:100022", "`%m` is not defined"),
        (wide.as_bytes(), "in.ll:4:3", "passes the limit"),
    ];
    for (text, place, cause) in rows {
        folder.write("in.ll", text);
        let outcome = folder.gisel("compile in.ll --mcpu gfx1100 -o out.hsaco");
        assert_eq!((outcome.status, folder.path().join("out.hsaco").exists()), (1, false));
        assert_has(&outcome.stderr, &format!("{place}\n"));
        assert_has(&outcome.stderr, cause);
    }
}

#[test]
fn libraries_are_linked_and_an_undefined_callee_is_named() {
    let folder = Folder::new();
    let call = KERNEL.replace("add i32 %id, %n", "call i32 @sum(i32 %id, i32 %n)");
    folder.write("calls.ll", call + "declare i32 @sum(i32, i32)");
    folder.write("sum.ll", "define i32 @sum(i32 %a, i32 %b) { %c = add i32 %a, %b ret i32 %c }");
    for how in ["", " --interpret"] {
        let run = format!("run calls.ll --mcpu gfx1100 --cases k.json --link sum.ll{how}");
        assert_has(&folder.output(&run), "pass");
    }
    for (library, cause) in
        [("k.ll", "`sum` is called"), ("bad.ll", "bad.ll:3:"), ("no.bc", "no.bc: ")]
    {
        let outcome = folder.gisel(&format!("compile calls.ll --mcpu gfx1100 --link {library}"));
        assert_eq!(outcome.status, 1);
        assert_has(&outcome.stderr, cause);
    }
}

#[test]
fn options_reach_the_compiler() {
    let folder = Folder::new();
    let fused = "define amdgpu_kernel void @fused(ptr %p, float %x) {
        %y = fmul float %x, %x %z = fadd float %y, %x store float %z, ptr %p ret void }";
    folder.write("two.ll", [KERNEL, fused].concat());
    let compile = "compile two.ll --mcpu gfx942 --kernel fused --fp-contract fast";
    folder.output(&format!("{compile} --emit hsaco,asm -o out.hsaco"));
    let assembly = folder.read("out.s").unwrap();
    assert_eq!(assembly, folder.output(&format!("{compile} --emit asm")));
    for text in [assembly, folder.output("disassemble out.hsaco")] {
        assert!(
            text.contains("\nfused:") && text.contains("v_fma") && !text.contains("\nk:"),
            "{text}"
        );
    }
    assert_has(&folder.gisel(&format!("{compile} --launch-lds 70000")).stderr, "= kind: limit");
    for wrong in ["--emit hsaco,asm", "--emit hsaco,asm -o out.s", "--emit mir --all-errors"] {
        assert_eq!(folder.gisel(&format!("{compile} {wrong}")).status, 2, "{wrong}");
    }
}

#[test]
fn all_errors_are_shown_with_their_kinds_and_bitcode_as_its_text() {
    let folder = Folder::new();
    folder.write("k.bc", include_bytes!("../../../tests/bitcode/typed.15.bc"));
    let outcome = folder.gisel("compile k.bc --mcpu gfx1100 --launch-lds 70000");
    let text = folder.output("disassemble k.bc");
    let (line, header) = (1..).zip(text.lines()).find(|it| it.1.starts_with("define")).unwrap();
    assert_has(&outcome.stderr, &format!("--> k.bc:{line}:1\n"));
    assert_has(&outcome.stderr, &header[..40]);

    folder.write(
        "in.ll",
        KERNEL.replace("ret void", "call void @llvm.a()\ncall void @llvm.b()\nret void"),
    );
    for (option, count) in [("", 1), (" --all-errors", 2)] {
        let errors = folder.gisel(&format!("compile in.ll --mcpu gfx1100{option}")).stderr;
        assert_eq!(errors.lines().filter(|line| line.starts_with("error: ")).count(), count);
        assert_eq!(errors.matches("= kind: unsupported\n").count(), count, "{errors}");
    }
}

#[test]
fn every_listed_pass_can_be_printed_and_printing_changes_nothing() {
    let folder = Folder::new();
    for cpu in ["gfx803", "gfx942", "gfx1100", "gfx1201"] {
        let compile = format!("compile k.ll --mcpu {cpu} --emit asm");
        let (list, assembly) =
            (folder.output(&format!("passes --mcpu {cpu}")), folder.output(&compile));
        let names: Vec<_> = list.lines().map(|line| line.split(' ').next().unwrap()).collect();
        let outcome = folder.gisel(&format!("{compile} --print-after {}", names.join(",")));
        assert_eq!((outcome.status, outcome.stdout), (0, assembly));
        let mut rest = &*outcome.stderr;
        for name in names {
            rest = rest.split_once(&format!("# After {name}, in \"k\"\n")).expect(name).1;
            assert_has(&rest.split("# After").next().unwrap().to_lowercase(), "store");
        }
    }
    let wrong = folder.gisel("compile k.ll --mcpu gfx1100 --emit asm --print-after nothing");
    assert_eq!((wrong.status, &*wrong.stdout), (2, ""));
    assert_has(&wrong.stderr, "no pass is named \"nothing\"; they are irtranslator, ");
}

#[test]
fn a_variable_turns_tracing_on() {
    let (folder, compile) = (Folder::new(), "compile k.ll --mcpu gfx1100 --emit asm");
    let traced = |filter| finish(folder.start_logging(compile, filter), "");
    let all = traced("trace");
    assert_eq!((all.status, all.stdout), (0, folder.output(compile)));
    for pass in ["legalizer", "regbankselect", "instruction-select", "assign"] {
        assert_has(&all.stderr, &format!("function{{name=\"k\"}}:pass{{name=\"{pass}\"}}"));
    }
    assert_eq!(traced("error").stderr, "");
    assert_eq!(traced("gisel=loud").status, 2);
}
