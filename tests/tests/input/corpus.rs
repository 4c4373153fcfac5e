//! Every module of the corpus goes through the target-independent front of the pipeline.

use gisel::translate::Translator;
use gisel::verify::Verifier;
use gisel::{ErrorKind, Result};
use gisel_amdgpu::target::dialect::DIALECT;
use gisel_llvm::Reader;
use gisel_tests::{corpus, modules_in};

#[test]
fn the_corpus_reads_and_translates() {
    let Some(corpus) = corpus() else { return };
    let (mut reader, mut verifier, mut translator) = <(Reader, Verifier, Translator)>::default();
    let mut failures = Vec::new();
    for path in modules_in(&corpus) {
        let text = std::fs::read_to_string(&path).unwrap();
        let mut check = || -> Result<()> {
            let mut module = reader.read(&text, &DIALECT)?;
            verifier.run(&module)?;
            match translator.run(&mut module) {
                // Which of its own intrinsics a target has is not the reader's concern.
                Err(error)
                    if error.kind() == ErrorKind::Unsupported
                        && error.message().contains("`llvm.amdgcn.") => {}
                outcome => outcome.and_then(|()| verifier.run(&module))?,
            }
            reader.recycle(module);
            Ok(())
        };
        if let Err(error) = check() {
            let line = text[..error.loc().offset().unwrap_or(0)].split('\n').count();
            failures.push(format!("{}:{line}: {error}", path.display()));
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}
