; Each work-item writes sin(x), pow(|x|, y) and erf(y) of its own x and y, by ROCm's ocml.
target triple = "amdgcn-amd-amdhsa"

define amdgpu_kernel void @floats(ptr addrspace(1) %out, ptr addrspace(1) %in) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %from = getelementptr [2 x float], ptr addrspace(1) %in, i32 %id
  %pair = load [2 x float], ptr addrspace(1) %from
  %x = extractvalue [2 x float] %pair, 0
  %y = extractvalue [2 x float] %pair, 1
  %size = call float @llvm.fabs.f32(float %x)
  %sin = call float @__ocml_sin_f32(float %x)
  %pow = call float @__ocml_pow_f32(float %size, float %y)
  %erf = call float @__ocml_erf_f32(float %y)
  %one = insertvalue [3 x float] poison, float %sin, 0
  %two = insertvalue [3 x float] %one, float %pow, 1
  %all = insertvalue [3 x float] %two, float %erf, 2
  %to = getelementptr [3 x float], ptr addrspace(1) %out, i32 %id
  store [3 x float] %all, ptr addrspace(1) %to
  ret void
}

declare float @__ocml_sin_f32(float)
declare float @__ocml_pow_f32(float, float)
declare float @__ocml_erf_f32(float)

define amdgpu_kernel void @doubles(ptr addrspace(1) %out, ptr addrspace(1) %in) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %from = getelementptr [2 x double], ptr addrspace(1) %in, i32 %id
  %pair = load [2 x double], ptr addrspace(1) %from
  %x = extractvalue [2 x double] %pair, 0
  %y = extractvalue [2 x double] %pair, 1
  %size = call double @llvm.fabs.f64(double %x)
  %sin = call double @__ocml_sin_f64(double %x)
  %pow = call double @__ocml_pow_f64(double %size, double %y)
  %erf = call double @__ocml_erf_f64(double %y)
  %one = insertvalue [3 x double] poison, double %sin, 0
  %two = insertvalue [3 x double] %one, double %pow, 1
  %all = insertvalue [3 x double] %two, double %erf, 2
  %to = getelementptr [3 x double], ptr addrspace(1) %out, i32 %id
  store [3 x double] %all, ptr addrspace(1) %to
  ret void
}

declare double @__ocml_sin_f64(double)
declare double @__ocml_pow_f64(double, double)
declare double @__ocml_erf_f64(double)
