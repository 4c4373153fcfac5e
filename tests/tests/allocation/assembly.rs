//! Random constraints of inline assembly, proved by the allocator's checker.

use gisel_amdgpu::Stage;
use gisel_tests::compare::{context, seeds};

const TYPES: [(&str, u32); 4] = [("i32", 1), ("i64", 2), ("<3 x i32>", 3), ("<8 x i32>", 8)];

struct Generator {
    rng: fastrand::Rng,
    files: &'static [char],
    /// The names of the values that dominate this point, with the indices of their types.
    values: Vec<(String, usize)>,
    text: String,
}

impl Generator {
    /// A class or a named tuple. `taken` has a bit for each named register, whatever its file.
    fn code(&mut self, words: u32, taken: &mut u32) -> String {
        let file = self.files[self.rng.usize(..self.files.len())];
        // The first four SGPRs may describe the stack.
        let first = 4 * self.rng.u32(u32::from(file == 's')..5);
        let bits = ((1 << words) - 1) << first;
        if self.rng.u32(..3) != 0 || *taken & bits != 0 {
            return file.to_string();
        }
        *taken |= bits;
        format!("{{{file}[{first}:{}]}}", first + words - 1)
    }

    fn value_of(&mut self, ty: usize) -> String {
        let names = self.values.iter().filter(|it| it.1 == ty).map(|it| it.0.as_str());
        self.rng.choice(names.chain(["zeroinitializer"]).collect::<Vec<_>>()).unwrap().into()
    }

    fn statement(&mut self) {
        let (mut codes, mut arguments, mut taken) = (Vec::new(), Vec::new(), 0);
        let outputs: Vec<usize> = (0..self.rng.usize(2..4)).map(|_| self.rng.usize(..4)).collect();
        for &ty in &outputs {
            let early = if self.rng.u32(..4) == 0 { "&" } else { "" };
            codes.push(format!("={early}{}", self.code(TYPES[ty].1, &mut taken)));
        }
        for (index, &ty) in outputs.iter().enumerate() {
            let (code, ty) = match self.rng.u32(..3) {
                0 => (index.to_string(), ty),
                _ => (self.code(TYPES[index].1, &mut taken), index),
            };
            codes.push(code);
            arguments.push(format!("{} {}", TYPES[ty].0, self.value_of(ty)));
        }
        let clobber = self.code(3, &mut taken);
        codes.extend(clobber.starts_with('{').then(|| format!("~{clobber}")));
        let name = format!("%s{}", self.text.len());
        let ty = format!(
            "{{ {} }}",
            outputs.iter().map(|&it| TYPES[it].0).collect::<Vec<_>>().join(", ")
        );
        let effects = if self.rng.bool() { "sideeffect" } else { "" };
        let (codes, arguments) = (codes.join(","), arguments.join(", "));
        self.text += &format!(
            "{name} = call {ty} asm {effects} \"s_cmp_eq_u32 0, 0\", \"{codes}\"({arguments})\n"
        );
        for (index, output) in outputs.into_iter().enumerate() {
            self.text += &format!("{name}.{index} = extractvalue {ty} {name}, {index}\n");
            self.values.push((format!("{name}.{index}"), output));
        }
    }

    fn statements(&mut self) {
        (0..self.rng.u32(1..5)).for_each(|_| self.statement());
    }

    /// A loop that carries a value of each type, round a divergent branch.
    fn kernel(mut self) -> String {
        self.statements();
        self.text += "br label %loop\nloop:\n";
        let starts = [0, 1, 2, 3].map(|ty| self.value_of(ty));
        for (index, ((ty, _), start)) in TYPES.iter().zip(starts).enumerate() {
            self.text +=
                &format!("%carried{index} = phi {ty} [{start}, %entry], [%next{index}, %join]\n");
            self.values.push((format!("%carried{index}"), index));
        }
        self.statements();
        let (condition, dominating) = (self.value_of(0), self.values.len());
        let skipped = [0, 1, 2, 3].map(|ty| self.value_of(ty));
        self.text += &format!(
            "%c = icmp ult i32 %id, {condition}\nbr i1 %c, label %then, label %join\nthen:\n"
        );
        self.statements();
        self.text += "br label %join\njoin:\n";
        for (index, (ty, _)) in TYPES.iter().enumerate() {
            let (taken, skipped) = (self.value_of(index), &skipped[index]);
            self.text += &format!("%next{index} = phi {ty} [{taken}, %then], [{skipped}, %loop]\n");
        }
        self.values.truncate(dominating);
        self.text +=
            "%more = icmp ult i32 %next0, %n\nbr i1 %more, label %loop, label %end\nend:\n";
        self.statements();
        for (name, ty) in &self.values {
            self.text +=
                &format!("store volatile {} {name}, ptr addrspace(1) %out\n", TYPES[*ty].0);
        }
        format!(
            "define amdgpu_kernel void @k(ptr addrspace(1) %out, i32 %n) {{
             entry:
             %id = call i32 @llvm.amdgcn.workitem.id.x()
             {}ret void }}",
            self.text
        )
    }
}

#[test]
fn any_constraints_are_met() {
    for seed in seeds(0..24) {
        let (processor, files): (_, &[char]) = match seed % 3 {
            0 => ("gfx900", &['v', 's']),
            1 => ("gfx942", &['v', 's', 'a']),
            _ => ("gfx1100", &['v', 'v', 's']),
        };
        let (rng, values) =
            (fastrand::Rng::with_seed(seed), vec![("%id".into(), 0), ("%n".into(), 0)]);
        let text = Generator { rng, files, values, text: String::new() }.kernel();
        let mut context = context(processor, "", seed % 2 == 1);
        let object = context.compile(&text, Stage::Selected).and_then(|it| context.emit_object(it));
        object.unwrap_or_else(|error| panic!("seed {seed} on {processor}: {error}\n{text}"));
    }
}
