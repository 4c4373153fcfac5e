//! Keeps `docs/contributor/errata.md` true to the table of processors, the simulator and the tests.

use gisel_amdgpu_isa::{Features, PROCESSORS, Processor};
use gisel_amdgpu_sim::Simulator;
use gisel_amdgpu_sim::bench::hazards_checked_on;
use gisel_tests::llvm_tool;
use std::fs;
use std::path::Path;

const LEDGER: &str = include_str!("../../../docs/contributor/errata.md");

/// A row of one of the tables of errata that we work around.
struct Row {
    name: &'static str,
    processors: Vec<&'static str>,
    flag: &'static str,
    simulator: &'static str,
    test: &'static str,
}

/// `gfx900 to gfx906, gfx1030`, where a range follows the order of `PROCESSORS`.
fn processors(cell: &str) -> Vec<&'static str> {
    let place = |name| PROCESSORS.iter().position(|it| it.name == name).expect(cell);
    let ranges = cell.split(", ").map(|range| range.split_once(" to ").unwrap_or((range, range)));
    ranges
        .flat_map(|(first, last)| &PROCESSORS[place(first)..=place(last)])
        .map(|it| it.name)
        .collect()
}

fn rows() -> Vec<Row> {
    let rows = LEDGER.lines().filter_map(|line| {
        let cells: Vec<_> =
            line.strip_prefix("| `")?.split('|').map(|it| it.trim().trim_matches('`')).collect();
        let [name, on, _trigger, _cure, _source, flag, simulator, test, ""] = cells[..] else {
            return None;
        };
        Some(Row { name, processors: processors(on), flag, simulator, test })
    });
    rows.collect()
}

/// The names of the real processors that pass `test`.
fn those_that(test: impl Fn(&Processor) -> bool) -> Vec<&'static str> {
    let real = PROCESSORS.iter().filter(|it| !it.is_generic());
    real.filter(|it| test(it)).map(|it| it.name).collect()
}

#[test]
fn each_flag_of_an_erratum_has_rows_with_its_processors() {
    let rows = rows();
    for (name, _) in Features::ERRATA.iter_names() {
        assert!(LEDGER.contains(&format!("`{name}`")), "{name} is not in the ledger");
    }
    for row in rows.iter().filter(|row| !row.flag.is_empty()) {
        let (name, is_lacking) =
            row.flag.strip_prefix('!').map_or((row.flag, false), |it| (it, true));
        let flag = Features::from_name(name).expect(name);
        assert_eq!(row.processors, those_that(|it| it.has(flag) != is_lacking), "{}", row.name);
    }
}

#[test]
fn a_generic_processor_has_every_erratum_of_its_members() {
    for generic in PROCESSORS {
        for member in generic.members {
            assert!(generic.has(member.features & Features::ERRATA), "{}", member.name);
            for id in hazards_checked_on(member) {
                assert!(hazards_checked_on(generic).any(|it| it == id), "{}: {id}", member.name);
            }
        }
    }
}

#[test]
fn no_two_flags_share_a_bit() {
    assert_eq!(
        Features::all().bits().count_ones() as usize,
        <Features as bitflags::Flags>::FLAGS.len()
    );
}

#[test]
fn the_simulator_checks_what_the_ledger_says() {
    let rows = rows();
    for row in &rows {
        let checked = those_that(|it| hazards_checked_on(it).any(|id| id == row.name));
        let is_hazard = row.simulator.starts_with("Hazard");
        assert_eq!(checked, if is_hazard { &row.processors[..] } else { &[] }, "{}", row.name);
        let is_newer = Simulator::UNKNOWN_TO_LLVM_22.contains(&row.name);
        assert_eq!(row.simulator.ends_with('†'), is_newer, "{}", row.name);
    }
    let checked = PROCESSORS.iter().flat_map(|it| hazards_checked_on(it));
    for id in checked.chain(Simulator::UNKNOWN_TO_LLVM_22.iter().copied()) {
        assert_eq!(rows.iter().filter(|row| row.name == id).count(), 1, "{id}");
    }
}

fn sources_in(folder: &Path, text: &mut String) {
    for path in folder.read_dir().unwrap().map(|entry| entry.unwrap().path()) {
        if path.is_dir() {
            sources_in(&path, text);
        } else if path.extension().is_some_and(|it| it == "rs") {
            *text += &fs::read_to_string(path).unwrap();
        }
    }
}

#[test]
fn each_row_names_a_test() {
    let (root, mut tests) = (Path::new(env!("CARGO_MANIFEST_DIR")), String::new());
    sources_in(&root.join("tests"), &mut tests);
    sources_in(&root.join("../amdgpu/sim/tests"), &mut tests);
    sources_in(&root.join("../amdgpu/src/emit/tests"), &mut tests);
    for row in rows() {
        assert!(
            tests.contains(&format!("#[test]\nfn {}()", row.test)),
            "{}: {}",
            row.name,
            row.test
        );
    }
}

#[test]
fn each_bug_and_hazard_that_llvm_lists_is_in_the_ledger() {
    let Some(mut llc) = llvm_tool("llc") else { return };
    let help = llc.args(["-mtriple=amdgcn", "-mattr=help"]).output().unwrap().stderr;
    let help = String::from_utf8(help).unwrap();
    let features = help.lines().filter_map(|line| line.split_whitespace().next());
    let errata: Vec<_> =
        features.filter(|it| it.ends_with("-bug") || it.ends_with("-hazard")).collect();
    assert!(errata.len() > 20, "{help}");
    let missing: Vec<_> = errata.iter().filter(|it| !LEDGER.contains(&format!("`{it}`"))).collect();
    assert!(missing.is_empty(), "{missing:?}");
}
