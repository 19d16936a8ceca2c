// Preloaded into exfat-fuse, this adds two mount options that the driver does not pass on. Without them Linux
// remembers each spelling of a name for a second, even once the file is gone, and tests would depend on timing.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stddef.h>
#include <string.h>

int fuse_main_real(int count, char **given, const void *operations, size_t size, void *data) {
  int (*real)(int, char **, const void *, size_t, void *) = dlsym(RTLD_NEXT, "fuse_main_real");
  char *words[count + 2];
  memcpy(words, given, count * sizeof *given);
  words[count] = "-oentry_timeout=0,attr_timeout=0";
  words[count + 1] = NULL;
  return real(count + 1, words, operations, size, data);
}
