//! Proves the rules with a solver. `docs/contributor/proofs.md` says what that means.

mod book;
mod claims;
mod contracts;
mod logic;
mod meaning;
mod mutations;
mod prove;
mod replay;
mod verdicts;

use libtest_mimic::{Arguments, Failed, Trial};

type Outcome<T = ()> = Result<T, Failed>;
type Test = (&'static str, fn() -> Outcome);

fn seed() -> u64 {
    std::env::var("GISEL_SEED").map_or(0, |seed| seed.parse().expect("GISEL_SEED is a number"))
}

fn main() {
    let lacks_solver = gisel_tests::tool(logic::solver::PROGRAM).is_none();
    let mut trials =
        vec![Trial::test("the_manual_has_the_counts", verdicts::the_manual_has_the_counts)];
    let others = [logic::TESTS, contracts::TESTS, mutations::TESTS].into_iter().flatten();
    let others = others.map(|&(name, test)| Trial::test(name, test));
    let rules = book::rules().map(|rule| Trial::test(rule.name(), move || verdicts::check(rule)));
    trials.extend(others.chain(rules).map(|trial| trial.with_ignored_flag(lacks_solver)));
    let mut arguments = Arguments::from_args();
    arguments.quiet |= arguments.filter.is_none() && arguments.format.is_none();
    let conclusion = libtest_mimic::run(&arguments, trials);
    logic::solver::stop();
    verdicts::save();
    conclusion.exit();
}
