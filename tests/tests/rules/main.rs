//! Tests that are generated from the rules. `cargo test --test rules -- NAME` runs one rule's.

mod assemble;
mod driver;
mod execute;
mod fire;
mod memory;
mod rewrites;
mod vary;

use gisel::ir::Body;
use gisel::notes::Notes;
use gisel::select::Rules;
use gisel::select::example::{Built, Example};
use gisel::select::table::Rule;
use gisel_amdgpu::select::{Amdgpu, EXAMPLES};
use gisel_amdgpu::target::registers::class_of;
use gisel_amdgpu_isa::{Features, Processor, WaveSize};
use libtest_mimic::{Arguments, Failed, Trial};
use std::fmt;

type Outcome<T = ()> = Result<T, Failed>;

/// One of each family, gfx801 for its XNACK, gfx906 for its dot products, and gfx908 and gfx950 for
/// their matrices.
const PROCESSORS: [&str; 13] = [
    "gfx900", "gfx1100", "gfx803", "gfx700", "gfx600", "gfx801", "gfx906", "gfx90a", "gfx942",
    "gfx1030", "gfx1200", "gfx908", "gfx950",
];

fn main() {
    let mut trials = rewrites::trials();
    for examples in EXAMPLES.chunk_by(|one, other| one.rule == other.rule) {
        let name = rule_of(&examples[0]).name;
        trials.push(Trial::test(format!("fires::{name}"), move || fire::check(examples)));
        if examples.iter().any(execute::is_arithmetic) {
            let test = move || execute::check(examples, &|_| {});
            trials.push(Trial::test(format!("executes::{name}"), test));
        }
        if examples.iter().any(memory::is_access) {
            let test = move || memory::check(examples, &|_| {});
            trials.push(Trial::test(format!("accesses::{name}"), test));
        }
    }
    for (name, test) in [driver::TESTS, execute::TESTS, memory::TESTS].into_iter().flatten() {
        trials.push(Trial::test(*name, || {
            test();
            Ok(())
        }));
    }
    let mut arguments = Arguments::from_args();
    arguments.quiet |= arguments.filter.is_none() && arguments.format.is_none();
    libtest_mimic::run(&arguments, trials).exit();
}

fn rule_of(example: &Example) -> &'static Rule {
    &Amdgpu::table().rules[usize::from(example.rule)]
}

/// A processor, and one of its wave sizes.
#[derive(Clone, Copy)]
struct Machine {
    processor: &'static Processor,
    wave: WaveSize,
}

impl Machine {
    fn all() -> impl Iterator<Item = Machine> {
        PROCESSORS.into_iter().filter_map(Processor::from_name).flat_map(Machine::each_wave_size)
    }

    /// Of processors that differ only in their names and sizes, the first.
    fn with_code_objects() -> impl Iterator<Item = Machine> {
        let all = gisel_amdgpu_isa::PROCESSORS.iter().copied();
        let real = all.filter(|it| it.caches.is_some() && !it.is_generic());
        let kind = |it: &Processor| (it.family, it.features);
        let others = real.clone();
        real.filter(move |&it| others.clone().find(|other| kind(other) == kind(it)) == Some(it))
            .flat_map(Machine::each_wave_size)
    }

    fn each_wave_size(processor: &'static Processor) -> impl Iterator<Item = Machine> {
        let narrow = processor.has(Features::WAVE32).then_some(WaveSize::Wave32);
        narrow.into_iter().chain([WaveSize::Wave64]).map(move |wave| Machine { processor, wave })
    }

    fn target(self, built: &Built) -> Amdgpu<'_> {
        Amdgpu::new(self.processor, self.wave, built.function(), &built.module.globals)
    }

    /// The name of the rule that is chosen for the root.
    fn choice(self, built: &Built) -> Outcome<Option<&'static str>> {
        if !gisel_tests::examples::can_occur(built, self.processor, self.wave) {
            return Ok(None);
        }
        Ok(built.choice(&self.target(built))?.map(|rule| rule.name))
    }

    fn select(self, built: &Built) -> Outcome<Body> {
        let (mut target, mut function) = (self.target(built), built.function().clone());
        function.body = built.select(&mut target, &mut Notes::default())?;
        target.finish(&mut function)?;
        let mut body = function.body;
        for &input in &built.inputs {
            let class = body.bank(input).and_then(|bank| class_of(body.ty(input), bank, self.wave));
            body.set_class(input, class.ok_or("no register holds an input")?);
        }
        Ok(body)
    }
}

impl fmt::Display for Machine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} wave{}", self.processor.name, self.wave.lanes())
    }
}

/// Says where a failure happened.
fn within<T>(outcome: Outcome<T>, place: impl FnOnce() -> String) -> Outcome<T> {
    outcome.map_err(|why| format!("{}\n{}", place(), why.message().unwrap_or_default()).into())
}
