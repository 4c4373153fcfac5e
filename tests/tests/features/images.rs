use crate::*;

pub const WITH_IMAGES: [&str; 7] =
    ["gfx600", "gfx700", "gfx803", "gfx900", "gfx1030", "gfx1100", "gfx1200"];

/// Its descriptor differs between lanes.
const DIVERGENT: &str = "
    define amdgpu_ps float @divergent(<8 x i32> %r, <4 x i32> inreg %s, float %u, float %v) {
      %t = call float @llvm.amdgcn.image.sample.2d.f32.f32(i32 1, float %u, float %v, <8 x i32> %r, <4 x i32> %s, i1 false, i32 0, i32 0)
      ret float %t
    }";

const COPY: &str = "
    define amdgpu_cs void @copy(<8 x i32> inreg %from, <8 x i32> inreg %to, i32 %x, i32 %y, i32 %z) {
      %t = call <4 x float> @llvm.amdgcn.image.load.mip.2darray.v4f32.i32(i32 15, i32 %x, i32 %y, i32 %z, i32 1, <8 x i32> %from, i32 0, i32 1)
      call void @llvm.amdgcn.image.store.1d.v4f32.i32(<4 x float> %t, i32 15, i32 %x, <8 x i32> %to, i32 0, i32 0)
      ret void
    }\n";

#[test]
fn llvm_finishes_a_waterfall_loop_around_a_sample() {
    for processor in WITH_IMAGES {
        select(processor, DIVERGENT).has("divergent", "SI_LOOP");
    }
}

#[test]
fn what_images_cannot_do_is_an_error() {
    refuses("gfx942", COPY, "images are not available");
    refuses("gfx900", &COPY.replace("i32 0, i32 1)", "i32 1, i32 1)"), "failed fetches");
    refuses("gfx900", &COPY.replace("float", "half"), "32 bits");
    refuses("gfx900", &COPY.replace("4 x float", "2 x float"), "more components");
}
