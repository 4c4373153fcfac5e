use crate::*;

const WITH_IMAGES: [&str; 7] =
    ["gfx600", "gfx700", "gfx803", "gfx900", "gfx1030", "gfx1100", "gfx1200"];

/// A pixel shader that adds two components of a sample.
fn sample(name: &str, descriptor: &str, mask: u32, [first, second]: [u32; 2]) -> String {
    format!(
        "define amdgpu_ps float @{name}(<8 x i32> {descriptor} %r, <4 x i32> inreg %s, float %u, float %v) {{
           %t = call <4 x float> @llvm.amdgcn.image.sample.2d.v4f32.f32(i32 {mask}, float %u, float %v, <8 x i32> %r, <4 x i32> %s, i1 false, i32 0, i32 0)
           %a = extractelement <4 x float> %t, i32 {first}
           %b = extractelement <4 x float> %t, i32 {second}
           %sum = fadd float %a, %b
           ret float %sum
         }}\n"
    )
}

const COPY: &str = "
    define amdgpu_cs void @copy(<8 x i32> inreg %from, <8 x i32> inreg %to, i32 %x, i32 %y, i32 %z) {
      %t = call <4 x float> @llvm.amdgcn.image.load.mip.2darray.v4f32.i32(i32 15, i32 %x, i32 %y, i32 %z, i32 1, <8 x i32> %from, i32 0, i32 1)
      call void @llvm.amdgcn.image.store.1d.v4f32.i32(<4 x float> %t, i32 15, i32 %x, <8 x i32> %to, i32 0, i32 0)
      ret void
    }\n";

#[test]
fn masks_and_results_shrink_to_the_components_that_are_used() {
    let text = sample("two", "inreg", 15, [1, 3])
        + &sample("one", "inreg", 0b1101, [1, 1])
        + &sample("divergent", "", 15, [0, 2])
        + COPY;
    for processor in WITH_IMAGES {
        select(processor, &text)
            .has("two", "IMAGE_SAMPLE_V2_V2")
            .has("two", "%, %, %, 10, ")
            .lacks("two", "SI_LOOP")
            .has("one", "IMAGE_SAMPLE_V1_V2")
            .has("one", "%, %, %, 4, ")
            .has("divergent", "SI_LOOP")
            .has("copy", "IMAGE_LOAD_MIP_V4_V4")
            .has("copy", "IMAGE_STORE_V4_V1");
    }
    // The mask, `unorm`, the policy, three unused flags and `da`; later the mask and `dim` lead.
    select("gfx900", &text).has("copy", "IMAGE_LOAD_MIP_V4_V4 %, %, 15, 1, 1, 0, 0, 0, 1, 0");
    select("gfx1100", &text).has("copy", "_nsa_gfx11 %, %, %, %, %, 15, 5, 1, 1, 0");
}

#[test]
fn what_images_cannot_do_is_an_error() {
    refuses("gfx942", COPY, "images are not available");
    refuses("gfx900", &COPY.replace("i32 0, i32 1)", "i32 1, i32 1)"), "failed fetches");
    refuses("gfx900", &COPY.replace("float", "half"), "32 bits");
    refuses("gfx900", &COPY.replace("4 x float", "2 x float"), "more components");
}
