/* Compiles a kernel, and writes its code object to a file: compile gfx1100 twice.hsaco */

#include <gisel.h>
#include <stdio.h>
#include <string.h>

static const char SOURCE[] =
    "define amdgpu_kernel void @twice(ptr addrspace(1) %data) {\n"
    "  %i = call i32 @llvm.amdgcn.workitem.id.x()\n"
    "  %at = getelementptr i32, ptr addrspace(1) %data, i32 %i\n"
    "  %old = load i32, ptr addrspace(1) %at\n"
    "  %new = add i32 %old, %old\n"
    "  store i32 %new, ptr addrspace(1) %at\n"
    "  ret void\n"
    "}\n";

/* A JIT would hand gisel_output_data(output) to hipModuleLoadData instead. */
static int save(const GiselOutput *output, const char *path) {
  FILE *file = fopen(path, "wb");
  size_t written = file ? fwrite(gisel_output_data(output), gisel_output_size(output), 1, file) : 0;
  if (!file || fclose(file) != 0 || !written) {
    perror(path);
    return 1;
  }
  return 0;
}

int main(int argc, char **argv) {
  if (argc != 3) {
    fprintf(stderr, "usage: %s PROCESSOR OUTPUT\n", argv[0]);
    return 2;
  }

  GiselTarget *target = NULL;   /* One for all threads. */
  GiselContext *context = NULL; /* One for each thread, kept from kernel to kernel. */
  GiselOutput *output = NULL;
  GiselError *error = gisel_target_new(argv[1], NULL, &target);
  if (!error) error = gisel_context_new(target, &context);
  if (!error) error = gisel_compile(context, SOURCE, strlen(SOURCE), GISEL_FORMAT_OBJECT, &output);

  int status = 1;
  if (error) {
    if (gisel_error_line(error) != 0)
      fprintf(stderr, "%zu:%zu: ", gisel_error_line(error), gisel_error_column(error));
    fprintf(stderr, "error: %s\n", gisel_error_message(error));
  } else {
    for (size_t i = 0; i < gisel_output_kernel_count(output); i++) {
      const GiselKernel *kernel = gisel_output_kernel(output, i);
      printf("%s: %zu bytes of code, %u VGPRs\n", kernel->name, kernel->code_bytes, kernel->vgprs);
    }
    status = save(output, argv[2]);
  }

  gisel_error_free(error);
  gisel_output_free(output);
  gisel_context_free(context);
  gisel_target_free(target);
  return status;
}
