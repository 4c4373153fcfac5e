//! Many small computations in one kernel, each with the value that it must give.

use crate::*;
use gisel_amdgpu::RegisterLimit;

/// What one active lane has. `%id`, `%x`, `%y` and the uniform `%s` hold these; `%f` and `%g` are
/// the floats [`Lane::f`] and [`Lane::g`].
#[derive(Clone, Copy)]
pub struct Lane {
    pub id: u32,
    pub x: u32,
    pub y: u32,
    pub s: u32,
    pub size: u32,
}

/// Instructions that end by defining the `i32` `%v`, and its value. Names of two letters or more,
/// but `%id`, `%in`, `%out` and `%mine`, are the row's own.
pub type Row<'a> = (&'a str, &'a dyn Fn(Lane) -> u32);

const ITEMS: u32 = 64;

fn input(index: u32) -> u32 {
    (index + 1).wrapping_mul(0x9e37_79b9)
}

impl Lane {
    fn new(id: u32, size: u32) -> Lane {
        Lane { id, x: input(id), y: input(ITEMS + id), s: input(0), size }
    }

    pub fn is_active(self) -> bool {
        !self.id.is_multiple_of(3)
    }

    pub fn number(self) -> u32 {
        self.id % self.size
    }

    /// Another lane of its wave.
    pub fn at(self, number: u32) -> Lane {
        Lane::new(self.id - self.number() + number % self.size, self.size)
    }

    pub fn wave(self) -> impl Iterator<Item = Lane> {
        (0..self.size).map(move |number| self.at(number))
    }

    pub fn active(self) -> impl Iterator<Item = Lane> {
        self.wave().filter(|lane| lane.is_active())
    }

    pub fn ballot(self, test: impl Fn(Lane) -> bool) -> u64 {
        self.active().filter(|&lane| test(lane)).map(|lane| 1 << lane.number()).sum()
    }

    /// A multiple of a quarter, from -32 to 32.
    pub fn f(self) -> f32 {
        (self.x as i32 >> 24) as f32 / 4.0
    }

    /// A float that uses all its bits.
    pub fn g(self) -> f32 {
        self.y as i32 as f32 / 65536.0
    }
}

/// Both halves of a wide result in one word.
pub fn folded(wide: u64) -> u32 {
    (wide >> 32) as u32 ^ wide as u32
}

/// Gives the row's own names a suffix, and `FOLD` its meaning: `%v` is the [`folded`] `%wide`.
fn instantiate(text: &str, row: usize, target: &Target) -> String {
    let fold = "%fold.a = lshr i64 %wide, 32
        %fold.b = xor i64 %wide, %fold.a
        %v = trunc i64 %fold.b to i32";
    let text = text.replace("FOLD", fold).replace("MASK", &format!("i{}", target.wave_size()));
    let mut pieces = text.split('%');
    let mut renamed = pieces.next().unwrap().to_owned();
    for piece in pieces {
        let end = piece.find(|c: char| !c.is_alphanumeric() && c != '.').unwrap_or(piece.len());
        let (name, rest) = piece.split_at(end);
        let is_shared = ["id", "in", "out", "mine", "x", "y", "s", "f", "g"].contains(&name);
        renamed +=
            &format!("%{name}{}{rest}", if is_shared { "".into() } else { format!(".{row}") });
    }
    renamed
}

/// A kernel that runs the rows in two lanes of every three, and its case.
pub fn module(target: &Target, rows: &[Row]) -> (String, String) {
    let (mut body, mut output) = (String::new(), Vec::new());
    for (index, (text, value)) in rows.iter().enumerate() {
        let store = format!(
            "{text}
            %place = getelementptr i32, ptr addrspace(1) %mine, i32 {}
            store i32 %v, ptr addrspace(1) %place\n",
            index as u32 * ITEMS
        );
        body += &instantiate(&store, index, target);
        let lanes = (0..ITEMS).map(|id| Lane::new(id, target.wave_size()));
        output.extend(lanes.map(|lane| if lane.is_active() { value(lane) } else { 0 }));
    }
    let text = kernel(&format!(
        "%s = load i32, ptr addrspace(1) %in
         %xs = getelementptr i32, ptr addrspace(1) %in, i32 %id
         %x = load i32, ptr addrspace(1) %xs
         %ys = getelementptr i32, ptr addrspace(1) %xs, i32 {ITEMS}
         %y = load i32, ptr addrspace(1) %ys
         %top = ashr i32 %x, 24
         %whole = sitofp i32 %top to float
         %f = fmul float %whole, 0.25
         %large = sitofp i32 %y to float
         %g = fmul float %large, 0x3EF0000000000000
         %third = urem i32 %id, 3
         %idle = icmp eq i32 %third, 0
         br i1 %idle, label %done, label %rows
       rows:
         {body}
         br label %done
       done:"
    ));
    let features = format!("\"target-features\"=\"+wavefrontsize{}\"", target.wave_size());
    let text = text.replacen("%in) {", &format!("%in) {features} {{"), 1);
    let cases = one_case(&scrambled(2 * ITEMS), &output);
    let zeros = format!("\"hex\": \"{}\", \"expect\"", "0".repeat(8 * output.len()));
    (text, cases.replacen("\"expect\"", &zeros, 1))
}

/// The rows hold in llc's own code, and in ours. A failure at element `n` is in row `n / 64`.
#[track_caller]
pub fn hold_as_in_llvm(processors: &[&str], rows: &[Row]) {
    for target in processors.iter().map(|name| target(name)) {
        let (text, cases) = module(&target, rows);
        agrees_with_llvm(&target, &text, &cases);
    }
}

/// The rows hold in our code, with all the registers and with as few as can be.
#[track_caller]
pub fn hold(processors: &[&str], rows: &[Row]) {
    for target in processors.iter().map(|name| target(name)) {
        let (text, cases) = module(&target, rows);
        for limit in [RegisterLimit::NONE, RegisterLimit { sgprs: 1, vgprs: 1, agprs: 0 }] {
            let mut context = context(&target);
            context.set_register_limit(limit);
            let module = context.compile(&text, Stage::Selected).unwrap();
            let object = context.emit_object(module).unwrap();
            run(&object.bytes, &[], &cases, &format!("{target:?}, {limit:?}"));
        }
    }
}

/// A processor, with `/64` after it for waves of 64 where those of 32 are the default.
fn target(name: &str) -> Target {
    match name.strip_suffix("/64") {
        Some(name) => Target::new(name).unwrap().with_features("+wavefrontsize64").unwrap(),
        None => Target::new(name).unwrap(),
    }
}
