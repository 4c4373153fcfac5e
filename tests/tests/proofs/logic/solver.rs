//! Z3, as a few long-lived processes, and the cache of its verdicts.
//!
//! Its limit counts steps and not seconds, and each query starts from a reset, so a busy machine
//! gives the same verdicts.

use super::Term;
use super::smt::Query;
use std::collections::HashMap;
use std::fs::{self, File, OpenOptions};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Child, ChildStdout, Command, Stdio};
use std::sync::{LazyLock, Mutex};

pub const PROGRAM: &str = "z3";
/// Of steps. That is about ten seconds' worth.
pub const LIMIT: u64 = 20_000_000;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Answer {
    Impossible,
    /// With these values of the variables.
    Possible(Vec<(Term, u128)>),
    OutOfSteps,
}

static IDLE: Mutex<Vec<Process>> = Mutex::new(Vec::new());
static CACHE: LazyLock<Mutex<Cache>> = LazyLock::new(|| Mutex::new(Cache::open()));

/// Whether `truth` can hold, and how many steps it took to tell.
pub fn solve(truth: Term, limit: u64) -> (Answer, u64) {
    match truth.value() {
        Some(0) => return (Answer::Impossible, 0),
        Some(_) => return (Answer::Possible(Vec::new()), 0),
        None => {}
    }
    let query = Query::new(truth);
    let key = [0u8, 1].map(|half| {
        let mut hasher = DefaultHasher::new();
        (half, &query.text).hash(&mut hasher);
        format!("{:016x}", hasher.finish())
    });
    let key = key.concat();
    let known = CACHE.lock().unwrap().verdicts.get(&key).cloned();
    let is_settled = |it: &Verdict| it.word != "unknown" || it.steps >= limit;
    let verdict = known.filter(is_settled).unwrap_or_else(|| {
        let idle = IDLE.lock().unwrap().pop();
        let mut process = idle.unwrap_or_else(Process::start);
        let verdict = process.ask(&query, limit);
        IDLE.lock().unwrap().push(process);
        CACHE.lock().unwrap().add(key, &verdict);
        verdict
    });
    let model =
        || query.variables.iter().map(|it| it.0).zip(verdict.values.iter().copied()).collect();
    match verdict.word.as_str() {
        "unsat" if verdict.steps <= limit => (Answer::Impossible, verdict.steps),
        "sat" if verdict.steps <= limit => (Answer::Possible(model()), verdict.steps),
        _ => (Answer::OutOfSteps, limit),
    }
}

pub fn stop() {
    for mut process in IDLE.lock().unwrap().drain(..) {
        drop(process.child.stdin.take());
        process.child.wait().expect("the solver ends");
    }
}

#[derive(Clone)]
struct Verdict {
    word: String,
    steps: u64,
    values: Vec<u128>,
}

struct Process {
    child: Child,
    output: BufReader<ChildStdout>,
}

impl Process {
    fn start() -> Process {
        let mut command = Command::new(PROGRAM);
        command.arg("-in").stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut child = command.spawn().expect("the solver starts");
        let output = BufReader::new(child.stdout.take().unwrap());
        Process { child, output }
    }

    fn exchange(&mut self, commands: &str) -> String {
        writeln!(self.child.stdin.as_ref().unwrap(), "{commands}(echo \"done\")")
            .expect("the solver reads");
        let lines = (&mut self.output).lines().map(|line| line.expect("the solver writes"));
        lines.take_while(|line| line != "done").collect::<Vec<_>>().join("\n")
    }

    fn steps(&mut self) -> u64 {
        let reply = self.exchange("(get-info :rlimit)");
        reply.trim_matches(|c: char| !c.is_ascii_digit()).parse().expect(&reply)
    }

    fn ask(&mut self, query: &Query, limit: u64) -> Verdict {
        let reply = self.exchange(&format!("(reset)(set-option :rlimit 0){}", query.text));
        assert!(reply.is_empty(), "the solver says {reply} of\n{}", query.text);
        let before = self.steps();
        let word = self
            .exchange(&format!("(set-option :rlimit {limit})(check-sat)(set-option :rlimit 0)"));
        let (steps, mut values) = (self.steps() - before, Vec::new());
        match word.as_str() {
            "sat" => values.extend(query.variables.iter().map(|(_, name)| self.value(name))),
            "unsat" => {}
            _ => {
                let why = self.exchange("(get-info :reason-unknown)");
                assert!(steps >= limit / 2, "the solver says {word} {why} of\n{}", query.text);
                return Verdict { word: "unknown".into(), steps: limit, values };
            }
        }
        Verdict { word, steps, values }
    }

    fn value(&mut self, name: &str) -> u128 {
        let reply = self.exchange(&format!("(eval {name} :completion true)"));
        let radix = if reply.starts_with("#x") { 16 } else { 2 };
        u128::from_str_radix(&reply[2..], radix).expect(&reply)
    }
}

/// A line for each query: its hash, the verdict, the steps, and any values.
struct Cache {
    verdicts: HashMap<String, Verdict>,
    file: File,
}

impl Cache {
    fn open() -> Cache {
        let version =
            Command::new(PROGRAM).arg("--version").output().expect("the solver starts").stdout;
        let version =
            String::from_utf8_lossy(&version).replace(|c: char| !c.is_alphanumeric(), "-");
        let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("proofs");
        fs::create_dir_all(&folder).expect("a folder for verdicts");
        let path = folder.join(version.trim_end_matches('-'));
        let parse = |line: &str| {
            let mut words = line.strip_suffix(';')?.split_whitespace();
            let (key, word, steps) = (words.next()?, words.next()?, words.next()?.parse().ok()?);
            let values = words.map(|it| it.parse().ok()).collect::<Option<_>>()?;
            Some((key.to_owned(), Verdict { word: word.into(), steps, values }))
        };
        let verdicts =
            fs::read_to_string(&path).unwrap_or_default().lines().filter_map(parse).collect();
        let file =
            OpenOptions::new().create(true).append(true).open(path).expect("a file for verdicts");
        Cache { verdicts, file }
    }

    fn add(&mut self, key: String, verdict: &Verdict) {
        let values: String = verdict.values.iter().map(|it| format!(" {it}")).collect();
        let line = format!("{key} {} {}{values};\n", verdict.word, verdict.steps);
        self.file.write_all(line.as_bytes()).expect("the file of verdicts takes a line");
        self.verdicts.insert(key, verdict.clone());
    }
}
