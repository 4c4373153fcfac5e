/* Holds the library to what its header promises. It is valid C and C++. */

#include <gisel.h>

#include <assert.h>
#include <pthread.h>
#include <string.h>

static const char TWO_KERNELS[] =
    "@tile = internal addrspace(3) global [64 x i32] undef\n"
    "define amdgpu_kernel void @first() { ret void }\n"
    "define amdgpu_kernel void @\"gr\\C3\\B6\\C3\\9Fe\"(i32 %i) {\n"
    "  %at = getelementptr i32, ptr addrspace(3) @tile, i32 %i\n"
    "  store volatile i32 1, ptr addrspace(3) %at\n"
    "  ret void\n"
    "}";

static GiselOutput *compile(GiselContext *context, uint32_t format) {
  GiselOutput *output;
  assert(!gisel_compile(context, TWO_KERNELS, strlen(TWO_KERNELS), format, &output));
  return output;
}

static void expect(GiselError *error, uint32_t kind, size_t line, size_t column, const char *cause) {
  assert(gisel_error_kind(error) == kind && strstr(gisel_error_message(error), cause));
  assert(gisel_error_line(error) == line && gisel_error_column(error) == column);
  gisel_error_free(error);
}

static GiselError *refusal(GiselContext *context, const char *text) {
  GiselOutput *output = (GiselOutput *)context;
  GiselError *error = gisel_compile(context, text, strlen(text), GISEL_FORMAT_OBJECT, &output);
  assert(!output);
  return error;
}

static void errors_have_a_kind_a_place_and_a_cause(GiselContext *context) {
  expect(refusal(context, "\r\ndefine i8 @\"\xC3\xA9\"() { ret i8 %x }"), GISEL_ERROR_INVALID, 2, 27,
         "`%x` is not defined");
  expect(refusal(context, "@g = global fp128 undef"), GISEL_ERROR_UNSUPPORTED, 1, 13, "fp128");
  expect(refusal(context, "@g = global i9999 undef"), GISEL_ERROR_LIMIT, 1, 13, "1024");
  GiselTarget *target;
  expect(gisel_target_new("sm_90", NULL, &target), GISEL_ERROR_UNSUPPORTED, 0, 0, "gfx1100");
  expect(gisel_target_new("gfx900", "+\xFF", &target), GISEL_ERROR_UNSUPPORTED, 0, 0, "feature");
  assert(!target);
}

static void wrong_calls_are_errors(GiselContext *context) {
  GiselTarget *target;
  GiselContext *other;
  GiselOutput *output;
  expect(gisel_target_new(NULL, NULL, &target), GISEL_ERROR_MISUSE, 0, 0, "processor");
  expect(gisel_target_new("gfx900", NULL, NULL), GISEL_ERROR_MISUSE, 0, 0, "result");
  expect(gisel_context_new(NULL, &other), GISEL_ERROR_MISUSE, 0, 0, "target");
  expect(gisel_compile(NULL, "", 0, 0, &output), GISEL_ERROR_MISUSE, 0, 0, "context");
  expect(gisel_compile(context, NULL, 1, 0, &output), GISEL_ERROR_MISUSE, 0, 0, "text");
  expect(gisel_compile(context, "", (size_t)-1, 0, &output), GISEL_ERROR_MISUSE, 0, 0, "bytes");
  expect(gisel_compile(context, "", 0, 99, &output), GISEL_ERROR_MISUSE, 0, 0, "99");
  assert(!gisel_output_data(NULL) && !gisel_output_size(NULL) && !gisel_output_kernel(NULL, 0));
  assert(!gisel_error_kind(NULL) && !gisel_error_message(NULL));
}

static void texts_are_strings(GiselContext *context) {
  GiselOutput *assembly = compile(context, GISEL_FORMAT_ASSEMBLY);
  GiselOutput *mir = compile(context, GISEL_FORMAT_MIR);
  assert(strlen(gisel_output_data(assembly)) == gisel_output_size(assembly));
  assert(strstr(gisel_output_data(assembly), ".amdhsa_wavefront_size32 0"));
  assert(strstr(gisel_output_data(mir), "S_ENDPGM"));
  gisel_output_free(assembly);
  gisel_output_free(mir);
}

static void options_hold_until_they_are_changed(GiselContext *context) {
  const char *names[] = {"first", NULL};
  assert(!gisel_context_set_kernels(context, names, 1) && !gisel_context_set_jobs(context, 2));
  assert(!gisel_context_set_fp_contract(context, GISEL_FP_CONTRACT_FAST));
  assert(!gisel_context_set_line_tables(context, 1));
  expect(gisel_context_set_kernels(context, names, 2), GISEL_ERROR_MISUSE, 0, 0, "name");
  expect(gisel_context_set_fp_contract(context, 9), GISEL_ERROR_MISUSE, 0, 0, "9");
  expect(gisel_context_set_jobs(context, 0), GISEL_ERROR_MISUSE, 0, 0, "thread");
  expect(gisel_context_set_line_tables(NULL, 0), GISEL_ERROR_MISUSE, 0, 0, "context");

  GiselOutput *both = compile(context, GISEL_FORMAT_OBJECT_AND_ASSEMBLY), *listing;
  assert(gisel_output_kernel_count(both) == 1 && strstr(gisel_output_assembly(both), "first:"));
  assert(!gisel_disassemble(gisel_output_data(both), gisel_output_size(both), &listing));
  assert(strstr(gisel_output_data(listing), "s_endpgm") && !gisel_output_assembly(listing));
  gisel_output_free(listing);
  gisel_output_free(both);

  assert(!gisel_context_set_launch_lds_bytes(context, 1 << 20));
  expect(refusal(context, TWO_KERNELS), GISEL_ERROR_LIMIT, 2, 1, "at launch");
  assert(!gisel_context_set_launch_lds_bytes(context, 0));
  assert(!gisel_context_set_kernels(context, NULL, 0));
}

static void a_library_leaves_fewer_refusals(const GiselTarget *plain) {
  const char *library = "define void @a() { ret void }";
  const char *text = "declare void @a() declare void @b() declare void @c() define void @f() {\n"
                     "call void @a()\ncall void @b()\ncall void @c()\nret void }";
  GiselTarget *target;
  GiselContext *context;
  expect(gisel_target_with_library(plain, "\n?", 2, &target), GISEL_ERROR_INVALID, 2, 1, "`?`");
  assert(!gisel_target_with_library(plain, library, strlen(library), &target));
  assert(!gisel_context_new(target, &context));
  gisel_target_free(target);
  GiselError *first = gisel_check(context, text, strlen(text));
  const GiselError *second = gisel_error_next(first);
  assert(gisel_error_line(second) == 4 && !gisel_error_next(second));
  expect(first, GISEL_ERROR_UNSUPPORTED, 3, 1, "`b`");
  assert(!gisel_check(context, TWO_KERNELS, strlen(TWO_KERNELS)));
  gisel_context_free(context);
}

static void *compile_in_own_context(void *target) {
  GiselContext *context;
  assert(!gisel_context_new((const GiselTarget *)target, &context));
  GiselOutput *output = compile(context, GISEL_FORMAT_OBJECT);
  gisel_context_free(context);
  return output;
}

int main(void) {
  GiselTarget *target;
  GiselContext *context;
  assert(strchr(gisel_version(), '.'));
  assert(!gisel_target_new("gfx1100", "+wavefrontsize64", &target));
  assert(!gisel_context_new(target, &context));

  enum { THREADS = 4 };
  pthread_t threads[THREADS];
  void *outputs[THREADS];
  pthread_attr_t small_stack;
  assert(!pthread_attr_init(&small_stack) && !pthread_attr_setstacksize(&small_stack, 64 << 10));
  for (int i = 0; i < THREADS; i++)
    assert(!pthread_create(&threads[i], &small_stack, compile_in_own_context, target));
  for (int i = 0; i < THREADS; i++) assert(!pthread_join(threads[i], &outputs[i]));
  a_library_leaves_fewer_refusals(target);
  gisel_target_free(target);

  errors_have_a_kind_a_place_and_a_cause(context);
  wrong_calls_are_errors(context);
  texts_are_strings(context);
  options_hold_until_they_are_changed(context);
  GiselOutput *object = compile(context, GISEL_FORMAT_OBJECT);
  gisel_context_free(context);

  assert(gisel_output_kernel_count(object) == 2 && !gisel_output_kernel(object, 2));
  const GiselKernel *kernel = gisel_output_kernel(object, 1);
  assert(strcmp(kernel->name, "gr\xC3\xB6\xC3\x9F" "e") == 0 && kernel->lds_bytes == 256);
  for (int i = 0; i < THREADS; i++) {
    GiselOutput *output = (GiselOutput *)outputs[i];
    assert(gisel_output_size(output) == gisel_output_size(object));
    assert(!memcmp(gisel_output_data(output), gisel_output_data(object), gisel_output_size(object)));
    gisel_output_free(output);
  }
  gisel_output_free(object);
  return 0;
}
